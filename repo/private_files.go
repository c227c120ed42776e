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
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// moment is one of an action's two checkpoints.
type moment struct {
	action checkpoint.Action
	checkpoint.Checkpoint
}

// resolve finds the checkpoint that a name stands for, as [Private.Checkpoint] describes.
func (p *Private) resolve(ctx context.Context, name string) (moment, error) {
	stem, before := strings.CutSuffix(name, "^")
	actions, err := p.named(ctx, stem)
	if err != nil {
		return moment{}, err
	}
	if len(actions) == 0 {
		actions, err = p.firstAfter(ctx, name)
		if err != nil {
			return moment{}, err
		}
		before = true
	}

	m := moment{action: actions[0], Checkpoint: actions[0].After}
	if before || m.action.IsOpen() {
		m.action = actions[len(actions)-1]
		m.Checkpoint = m.action.Before
	}
	if m.IsZero() {
		return moment{}, fault.New(ErrNotFound, "the checkpoints of %q have expired", m.action.Name).Advise("private.retention and private.max-size say how many are kept")
	}
	return m, nil
}

// named lists the actions that a name stands for, newest first.
func (p *Private) named(ctx context.Context, name string) ([]checkpoint.Action, error) {
	history := undo.History{Actions: p.actions}
	if name == "" {
		i := slices.IndexFunc(p.actions, func(a checkpoint.Action) bool { return a.Kind != checkpoint.Displaced })
		if i < 0 {
			return nil, fault.New(ErrNotFound, "this directory has no checkpoints").Advise("one is taken before and after each run")
		}
		return p.actions[i : i+1], nil
	}
	if run := history.OfRun(name, nil); len(run) > 0 {
		return run, nil
	}
	if c, err := p.dir.store.names.Commit(ctx, name); err == nil {
		return history.OfCommits([]graph.Commit{c}), nil
	}
	a, err := findAction(p.actions, name)
	if err != nil || a.ID == "" {
		return nil, err
	}
	return []checkpoint.Action{a}, nil
}

// firstAfter finds the first action that began on a commit.
func (p *Private) firstAfter(ctx context.Context, name string) ([]checkpoint.Action, error) {
	c, err := p.dir.store.names.Commit(ctx, name)
	for _, a := range slices.Backward(p.actions) {
		if err == nil && a.Base == c.ID && a.Kind != checkpoint.Displaced {
			return []checkpoint.Action{a}, nil
		}
	}
	return nil, fault.New(ErrNotFound, "there is no checkpoint for %.200q here", name).Try(nextstep.ListRuns)
}

// Checkpoint reads the private files of one moment, as [Snapshot] does the tracked ones. It is good until its [Private] is closed.
type Checkpoint struct {
	name    string
	view    *attrtree.View
	objects objects.Reader
}

// Checkpoint opens the private files as a run, an action or a commit left them. With "^" after that name, it is
// as they were before it. An action is named by the start of its id, and the empty name is the newest.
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
	case !n.Exists() || n.Class == attrtree.Tracked && !n.IsDir():
		return n, fault.New(ErrNotFound, "%q is no private file in %s", path, c.name).Try(nextstep.ListPrivate, c.name)
	}
	return n, nil
}

// Entry describes what is at path, following no symlink.
func (c *Checkpoint) Entry(path string) (Entry, error) {
	n, err := c.node(path)
	return n.Entry(), err
}

// Walk is [Snapshot.Walk] over the private files that were saved, and the directories that lead to them.
func (c *Checkpoint) Walk(path string, visit func(path string, e Entry) error) error {
	dir, err := c.node(path)
	if err != nil {
		return err
	}
	if !dir.IsDir() {
		return fault.New(ErrInvalid, "%q is a %s, not a directory", path, dir.Type)
	}
	return c.view.Walk(path, dir, func(path string, n attrtree.Node) error {
		shown, err := holdsPrivate(c.view, n)
		if err != nil {
			return err
		}
		if !shown {
			return objects.Skip
		}
		return visit(path, n.Entry())
	})
}

func holdsPrivate(v *attrtree.View, n attrtree.Node) (bool, error) {
	if n.Class != attrtree.Tracked || n.ID == objects.EmptyTree() {
		return n.Class == attrtree.Private, nil
	}
	children, err := v.Children(n)
	if err != nil {
		return false, err
	}
	for _, child := range children {
		if holds, err := holdsPrivate(v, child); holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

// Content reads the file, or the target of the symlink, at path.
func (c *Checkpoint) Content(path string) (*io.SectionReader, error) {
	e, err := c.Entry(path)
	if err != nil {
		return nil, err
	}
	return openContent(c.objects, path, e)
}

// Diff compares the private files of two checkpoints, or only the given paths of them. If to is "", that side
// is the files as they are now. Files in a git folder count only if a path names one, and unsaved files never do.
func (p *Private) Diff(ctx context.Context, from, to string, paths ...string) (Diff, error) {
	old, err := p.resolve(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	whole := old.Snapshot.IsZero()
	var r objects.Reader
	var later checkpoint.View
	if to == "" {
		later, r, err = p.dir.tree.Look(ctx, p.store, "", whole)
		if err != nil {
			return Diff{}, err
		}
	} else {
		r, err = p.reader(ctx)
		if err != nil {
			return Diff{}, err
		}
		m, err := p.resolve(ctx, to)
		if err != nil {
			return Diff{}, err
		}
		later, err = checkpoint.NewView(r, m.Checkpoint)
		if err != nil {
			return Diff{}, err
		}
		whole = whole || m.Snapshot.IsZero()
	}
	earlier, err := checkpoint.NewView(r, old.Checkpoint)
	if err != nil {
		return Diff{}, err
	}
	if old.action.Kind == checkpoint.Displaced && trees.IsWhole(paths) {
		return Diff{}, fault.New(ErrInvalid, "%s holds only the files that were replaced", from).Advise("name the paths to compare")
	}

	d := Diff{Open: worktree.Opener(r, p.dir.Root())}
	err = attrtree.Compare(earlier.Files, later.Files, whole, func(c attrtree.Change) error {
		change := Change{Path: c.Path, From: privateLeaf(c.From, whole), To: privateLeaf(c.To, whole)}
		isUnsaved := c.From.Class == attrtree.Unsaved || c.To.Class == attrtree.Unsaved
		if isAsked(c, paths) && !isUnsaved && !change.From.Same(change.To) {
			d.Changes = append(d.Changes, change)
		}
		return nil
	})
	return d, err
}

// privateLeaf is the entry of a private file or symlink, and otherwise none.
func privateLeaf(n attrtree.Node, all bool) Entry {
	if !n.IsSavedLeaf() || n.Class == attrtree.Tracked && !all {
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

// Restore puts private paths back as they are in a checkpoint, and first saves what they hold now. The empty name
// stands for the newest checkpoint that has them otherwise than they are. A git folder is undone as by [Dir.Revert].
func (p *Private) Restore(ctx context.Context, name string, paths []string) (PrivateUndo, error) {
	m, err := p.restoreSource(ctx, name, paths)
	if err != nil {
		return PrivateUndo{}, err
	}
	tx, err := p.dir.tree.Begin(ctx)
	if err != nil {
		return PrivateUndo{}, err
	}
	defer tx.End()
	undone, err := tx.RestorePrivate(ctx, "restoring "+checkpoint.NamePaths(paths), m.action, m.Checkpoint, paths)
	return privateUndoOf(undone), err
}

func (p *Private) restoreSource(ctx context.Context, name string, paths []string) (moment, error) {
	named, err := p.resolve(ctx, name)
	if err != nil {
		return moment{}, err
	}
	now, r, err := p.dir.tree.Look(ctx, p.store, "", false)
	if err != nil {
		return moment{}, err
	}
	candidates := []moment{named}
	if name == "" {
		candidates = nil
		for _, a := range p.actions {
			for _, c := range slices.Backward(a.Checkpoints()) {
				candidates = append(candidates, moment{action: a, Checkpoint: c})
			}
		}
	}

	for _, m := range candidates {
		view, err := checkpoint.NewView(r, m.Checkpoint)
		if err != nil {
			return moment{}, err
		}
		hasAll, differs := true, false
		for _, path := range paths {
			then, err := view.Files.Lookup(path)
			if err != nil {
				return moment{}, err
			}
			present, err := now.Files.Lookup(path)
			if err != nil {
				return moment{}, err
			}
			// One that was named may lack a path, which is then deleted.
			mayLack := name != "" && m.action.Kind != checkpoint.Displaced && present.Exists()
			hasAll = hasAll && (then.Exists() || mayLack)
			differs = differs || then.ID != present.ID || !then.Same(present)
		}
		isPartial := m.action.Kind == checkpoint.Displaced && trees.IsWhole(paths)
		if hasAll && !isPartial && (differs || name != "") {
			return m, nil
		}
	}
	if name != "" {
		return moment{}, fault.New(ErrNotFound, "%s does not have %s", name, words.SomeQuoted(paths)).Try(nextstep.ListPrivate, name)
	}
	return moment{}, fault.New(ErrNotFound, "no checkpoint has another version of %s", words.SomeQuoted(paths)).Try(nextstep.ListRuns)
}
