package repo

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// moment is one of an action's two checkpoints.
type moment struct {
	action checkpoint.Action
	checkpoint.Checkpoint
}

// resolve finds the checkpoint that a name stands for, as [Private.Checkpoint] describes.
func (p *Private) resolve(ctx context.Context, name string) (moment, error) {
	m, err := p.find(ctx, name)
	if err == nil && m.IsZero() {
		return moment{}, fault.New(ErrNotFound, "the checkpoints of %s have expired", m.action.Title()).
			Advise("private.retention and private.max-size say how many are kept")
	}
	return m, err
}

func (p *Private) find(ctx context.Context, name string) (moment, error) {
	actions, err := p.actions()
	if err != nil {
		return moment{}, err
	}
	history := undo.History{Actions: actions}
	stem, before := strings.CutSuffix(name, "^")
	if stem == "" {
		i := slices.IndexFunc(actions, func(a checkpoint.Action) bool { return a.Kind != checkpoint.Displaced })
		if i < 0 {
			return moment{}, fault.New(ErrNotFound, "this directory has no checkpoints").Advise("one is taken before and after each run")
		}
		return edgeOf(actions[i:i+1], before), nil
	}
	if run := history.OfRun(stem, nil); len(run) > 0 {
		return edgeOf(run, before), nil
	}

	const shortestBeforeRevision = 8 // A span's id is a revision too, from this length on.
	a, findErr := findAction(actions, stem)
	if c, err := p.dir.store.names.Commit(ctx, name); err == nil && (a.ID == "" || len(stem) < shortestBeforeRevision) {
		if a, at := history.NewestAt(c); a.ID != "" {
			return moment{action: a, Checkpoint: at}, nil
		}
	} else if findErr != nil || a.ID != "" {
		parts := slices.DeleteFunc(slices.Clone(actions), func(other checkpoint.Action) bool { return other.Owner() != a.Owner() })
		if findErr != nil {
			return moment{}, findErr
		}
		return edgeOf(parts, before), nil
	} else if run, err := p.dir.store.RunName(ctx, stem); err == nil && len(history.OfRun(run, nil)) > 0 {
		return edgeOf(history.OfRun(run, nil), before), nil
	}
	return moment{}, fault.New(ErrNotFound, "there is no checkpoint for %.200q here", name).Try(nextstep.ListRuns)
}

// edgeOf is the moment after some actions, which come newest first, or the one before them all.
func edgeOf(actions []checkpoint.Action, before bool) moment {
	newest, oldest := actions[0], actions[len(actions)-1]
	switch {
	case before:
		return moment{action: oldest, Checkpoint: oldest.Before}
	case newest.IsOpen():
		return moment{action: newest, Checkpoint: newest.Before}
	}
	return moment{action: newest, Checkpoint: newest.After}
}

// Checkpoint reads the files of one moment, both tracked and private. It is good until its [Private] is closed.
type Checkpoint struct {
	name    string
	view    *attrtree.View
	objects objects.Reader
}

// Checkpoint opens the files as a run or an action left them or, with "^" after its name, as they were before it.
// An action is named by the start of its id, and the empty name is the newest. A revision stands
// for the newest checkpoint that was taken while the directory was on that commit.
func (p *Private) Checkpoint(ctx context.Context, name string) (*Checkpoint, error) {
	m, err := p.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	r, err := p.reader(ctx)
	if err != nil {
		return nil, err
	}
	view, err := checkpoint.NewView(r, m.Checkpoint)
	if err != nil {
		return nil, err
	}
	return &Checkpoint{name: cmp.Or(name, m.action.ShortID()), view: view.Files, objects: r}, nil
}

func (c *Checkpoint) node(path string) (attrtree.Node, error) {
	n, err := c.view.Lookup(path)
	switch {
	case err != nil:
		return n, err
	case n.Class == attrtree.Unsaved:
		return n, fault.New(ErrNotFound, "%q was not saved in %s, as %s", path, c.name, n.Reason)
	case !n.Exists():
		return n, fault.New(ErrNotFound, "%q is not in the checkpoint %s", path, c.name).Try(nextstep.ListPrivate, c.name)
	}
	return n, nil
}

// Entry describes what is at path, following no symlink.
func (c *Checkpoint) Entry(path string) (Entry, error) {
	n, err := c.node(path)
	return n.Entry(), err
}

// Walk is [Snapshot.Walk] over the files that were saved.
func (c *Checkpoint) Walk(path string, visit func(path string, e Entry) error) error {
	dir, err := c.node(path)
	if err != nil {
		return err
	}
	if !dir.IsDir() {
		return fault.New(ErrInvalid, "%q is a %s, not a directory", path, dir.Type)
	}
	return c.view.Walk(path, dir, func(path string, n attrtree.Node) error {
		if n.Class == attrtree.Unsaved {
			return objects.Skip
		}
		return visit(path, n.Entry())
	})
}

// Content reads the file, or the target of the symlink, at path.
func (c *Checkpoint) Content(path string) (*io.SectionReader, error) {
	e, err := c.Entry(path)
	if err != nil {
		return nil, err
	}
	return openContent(c.objects, path, e)
}

// Diff compares two checkpoints, or only the given paths of them. If to is "", that side is the files
// as they are now. Files in a git folder count only if a path names one, and unsaved files never do.
func (p *Private) Diff(ctx context.Context, from, to string, paths ...string) (Diff, error) {
	if err := trees.CheckPaths(paths...); err != nil {
		return Diff{}, err
	}
	old, err := p.resolve(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	if old.action.Kind == checkpoint.Displaced && trees.IsWhole(paths) {
		return Diff{}, fault.New(ErrInvalid, "%s holds only the files that were replaced", from).Advise("name the paths to compare")
	}
	later, r, err := p.viewOrPresent(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	earlier, err := checkpoint.NewView(r, old.Checkpoint)
	if err != nil {
		return Diff{}, err
	}

	var changes []Change
	err = attrtree.Compare(earlier.Files, later.Files, true, func(c attrtree.Change) error {
		change := Change{Path: c.Path, From: leafOf(c.From), To: leafOf(c.To)}
		isUnsaved := c.From.Class == attrtree.Unsaved || c.To.Class == attrtree.Unsaved
		if isAsked(c, paths) && !isUnsaved && !change.From.Same(change.To) {
			changes = append(changes, change)
		}
		return nil
	})
	if err != nil {
		return Diff{}, err
	}
	d := Diff{Open: worktree.Opener(r, p.dir.Root())}
	d.Changes, err = merge.RenamesOrWarn(changes, d.Open, p.dir.ledger.Report.Warn)
	return d, err
}

// viewOrPresent opens a checkpoint or, for the empty name, the files as they are. The reader reads every checkpoint.
func (p *Private) viewOrPresent(ctx context.Context, name string) (checkpoint.View, objects.Reader, error) {
	if name == "" {
		return p.dir.tree.Look(ctx, p.store, "", false)
	}
	m, err := p.resolve(ctx, name)
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	r, err := p.reader(ctx)
	if err != nil {
		return checkpoint.View{}, nil, err
	}
	view, err := checkpoint.NewView(r, m.Checkpoint)
	return view, r, err
}

// leafOf is the entry of a saved file or symlink, and otherwise none.
func leafOf(n attrtree.Node) Entry {
	if !n.IsSavedLeaf() {
		return Entry{}
	}
	return n.Entry()
}

func isAsked(c attrtree.Change, paths []string) bool {
	folder, _, isGit := checkpoint.SplitGit(c)
	if trees.IsWhole(paths) {
		return !isGit
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		return objects.Within(c.Path, path) && (!isGit || objects.Within(path, folder))
	})
}
