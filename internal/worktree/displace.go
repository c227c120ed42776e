package worktree

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// displaced is the private files that stand where a rewrite has to write.
type displaced struct {
	action   string // The one that has saved them.
	removals []workdir.Edit
	files    []string // Those of them that are not directories.
}

// saveObstacles saves, in the private store, whatever is in the target's way and not in r.Present.
// It refuses if the settings leave no room for that. A git folder, or a file that cannot be read, stays in the way.
func (tx *Tx) saveObstacles(ctx context.Context, files Files, r Rewrite) (displaced, error) {
	obstacles, err := files.Obstacles(tx.Batch, r.Present, r.Target)
	if err != nil || len(obstacles) == 0 {
		return displaced{}, err
	}
	// Most are only tracked directories that turn into files.
	inTheWay, err := tx.privateAmong(ctx, files, r.Present, obstacles)
	if err != nil || len(inTheWay) == 0 {
		return displaced{}, err
	}
	if !tx.dir.takesCheckpoints() {
		return displaced{}, tx.cannotDisplace(r.What, inTheWay)
	}

	w, err := tx.openWriter(ctx)
	if err != nil {
		return displaced{}, err
	}
	a := tx.dir.newAction(checkpoint.Displaced, r.What, tx.Base)
	a.GitFolder = ""
	src := checkpoint.Source{Dir: tx.dir.realFiles("saving private files"), Main: tx.Batch, Paths: inTheWay}
	taken, err := w.Take(ctx, a, src)
	if err != nil {
		return displaced{}, err
	}
	view, err := checkpoint.NewView(w.Over(tx.Batch), taken.Checkpoint)
	if err != nil {
		return displaced{}, err
	}

	d := displaced{action: a.ShortID()}
	omitted, err := d.plan(view.Files, inTheWay)
	if err != nil {
		return displaced{}, err
	}
	if len(omitted) > 0 {
		return displaced{}, tx.cannotDisplace(r.What, omitted)
	}
	if r.GuardsUntracked {
		if err := tx.requireUntrackedKept(r, d.removals); err != nil {
			return displaced{}, err
		}
	}
	a.Before = taken.Checkpoint
	a.After = taken.Checkpoint
	return d, w.Record(ctx, a)
}

// privateAmong lists the paths at or beneath obstacles that are there, and that present lacks.
func (tx *Tx) privateAmong(ctx context.Context, files Files, present objects.Snapshot, obstacles []string) ([]string, error) {
	var private, tracked []string
	for _, path := range obstacles {
		e, err := objects.Lookup(tx.Batch, present.Files, path)
		if err != nil {
			return nil, err
		}
		if e.Type == objects.Dir {
			tracked = append(tracked, path)
		} else {
			private = append(private, path)
		}
	}
	if len(tracked) == 0 {
		return private, nil
	}
	o := workdir.Options{Base: present, Paths: tracked, NoIgnore: true, DeferNew: true, Unlock: true}
	within, err := files.Capture(ctx, tx.Batch, o)
	if err != nil {
		return nil, err
	}
	for _, path := range within.New {
		if !slices.Contains(within.New, objects.Parent(path)) {
			private = append(private, path)
		}
	}
	return private, nil
}

// plan lists the removal of all that a view has at paths. It returns the files that the settings left unsaved.
func (d *displaced) plan(view *attrtree.View, paths []string) (omitted []string, err error) {
	visit := func(path string, n attrtree.Node) error {
		switch {
		case n.Name == ".git":
			return objects.Skip
		case checkpoint.IsOmitted(n):
			omitted = append(omitted, path)
		case n.Exists() && n.Class != attrtree.Unsaved:
			d.removals = append(d.removals, workdir.Edit{Change: attrtree.Change{Path: path, From: n}})
		}
		if n.IsSavedLeaf() {
			d.files = append(d.files, path)
		}
		return nil
	}
	for _, path := range paths {
		n, err := view.Lookup(path)
		if err != nil {
			return nil, err
		}
		if err := visit(path, n); err != nil {
			return nil, err
		}
		if err := view.Walk(path, n, visit); err != nil {
			return nil, err
		}
	}
	slices.Sort(d.files)
	return omitted, nil
}

func (tx *Tx) cannotDisplace(what string, paths []string) error {
	err := fault.New(fault.ErrDirty, "%s would replace private files that cannot be saved: %s", what, checkpoint.NamePaths(paths))
	if tx.dir.isUnmounted() {
		return err.Advise("mount the revision that was here before and move them away, or discard that mount")
	}
	public := fault.New(nil, "%s would replace %s that cannot be saved", what, words.Count(len(paths), "private path")).
		Advise("ask the person who owns the directory to pull, which names what to move away")
	return fault.Private(err.Advise("move them away, and try again"), public)
}

// remove deletes the files, each only if it still holds what was saved. One that stays is reported by the write that it blocks.
func (d displaced) remove(ctx context.Context, tx *Tx, what string) error {
	if len(d.removals) == 0 {
		return nil
	}
	if len(d.files) > 0 {
		step := nextstep.Do(nextstep.ReadPrivate, d.action, d.files[0])
		tx.Ledger.Report.Suggest(step, "%s replaces private files, which are saved: %s", what, checkpoint.NamePaths(d.files))
	}
	files := tx.dir.realFiles("writing")
	_, err := files.ApplyEdits(ctx, tx.writer.Batch, d.removals)
	return err
}
