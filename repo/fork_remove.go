package repo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/gitfork"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/stash"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/refs"
)

// RemoveForkOptions says which fork [Dir.RemoveFork] removes: the one at Path, or else the one with Label.
type RemoveForkOptions struct {
	Path, Label string
	// Discard drops its private files and git commits, and is needed for one that was never finished. Tracked edits are still saved.
	Discard bool
	Mounter Mounter // It is needed for a fork that is a mount.
}

// RemovedFork says where the work of a removed fork now is.
type RemovedFork struct {
	Root  string
	Label string
	// Unmerged counts the commits on the label that this directory lacks. If there are none, the label has been deleted.
	Unmerged int
	Saved    []Revision // Stashes, and edits that could go on no label.
	GitRefs  []string   // The branches and tags that the original's git has gained.
	// Private lists the private files that were saved, and PrivateIn is the checkpoint that has them.
	Private   []string
	PrivateIn string
}

// RemoveFork deletes a fork, once it has saved all that only the fork holds. If anything cannot be saved, nothing is deleted.
func (d *Dir) RemoveFork(ctx context.Context, o RemoveForkOptions) (RemovedFork, error) {
	f, err := d.findFork(o.Path, o.Label)
	if err != nil {
		return RemovedFork{}, err
	}
	info := d.describeFork(f)
	r := RemovedFork{Root: info.Root, Label: info.Label}
	if info.IsMount && o.Mounter == nil {
		return RemovedFork{}, fault.New(ErrInvalid, "the fork %s is a mount", info.Root).Advise("give the means to unmount it")
	}
	switch info.State {
	case ForkUnmounted:
		if err := o.Mounter.Serve(cmp.Or(string(f.Label), f.Base.String()), info.Root); err != nil {
			return RemovedFork{}, err
		}
		fallthrough
	case ForkReady:
		err = d.saveFork(ctx, f, o, &r)
	case ForkUnfinished:
		if !o.Discard {
			err = fault.New(ErrDirty, "the fork %s was never finished, so what it holds cannot be judged", info.Root).Try(nextstep.DiscardFork, info.Root)
		}
	case ForkGone:
	}
	if err != nil {
		return RemovedFork{}, err
	}

	ctx = context.WithoutCancel(ctx)
	if err := d.deleteFork(ctx, f, info, o.Mounter); err != nil {
		return r, err
	}
	return r, d.retireLabel(ctx, f, &r)
}

// saveFork ends by marking a plain fork as unfinished, so that no command takes its half-deleted files for edits.
func (d *Dir) saveFork(ctx context.Context, f worktree.KnownFork, o RemoveForkOptions, r *RemovedFork) error {
	forked, err := OpenDir(ctx, r.Root, d.store.options)
	if err != nil {
		return err
	}
	defer forked.Close() //nolint:errcheck // What it recorded is already durable.
	nested := slices.DeleteFunc(forked.tree.OwnFolders(), func(path string) bool { return path == "." || home.IsEmptyDir(filepath.Join(r.Root, path)) })
	if len(nested) > 0 {
		return fault.New(ErrBusy, "the fork %s holds another working directory or mount: %s", r.Root, words.SomeQuoted(nested)).Advise("remove that first")
	}
	tx, err := forked.tree.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	what := "removing the fork " + cmp.Or(r.Label, filepath.Base(r.Root))
	now, saved, err := tx.SaveEdits(ctx, what)
	if err != nil {
		return err
	}
	r.Label = tx.Label
	if err := keepResults(ctx, tx, f, saved, r); err != nil {
		return err
	}
	if !o.Discard {
		if err := d.saveForkPrivately(ctx, forked, tx, now, what, r); err != nil {
			return err
		}
	}
	if forked.tree.IsMount() {
		return nil
	}
	tx.State.Fork.Ready = 0
	return tx.SaveState(ctx)
}

// keepResults logs the fork's stashes, and any commit that no label has, as unlabelled results.
func keepResults(ctx context.Context, tx *worktree.Tx, f worktree.KnownFork, saved Revision, r *RemovedFork) error {
	if !saved.IsZero() {
		r.Saved = append(r.Saved, saved)
	}
	list := stash.List{Ledger: tx.Ledger, Workspace: f.Workspace.ID}
	stashes, err := list.All(ctx)
	if err != nil {
		return err
	}
	for _, id := range stashes {
		c, err := tx.Ledger.Graph(ctx).Commit(id)
		if err != nil {
			return err
		}
		if err := tx.Ledger.Keep(ctx, tx.Batch, words.Title(c.Message), c.Revision()); err != nil {
			return err
		}
		if err := list.Drop(ctx, tx.Batch, id); err != nil {
			return err
		}
		r.Saved = append(r.Saved, c.Revision())
	}
	return nil
}

func (d *Dir) saveForkPrivately(ctx context.Context, forked *Dir, tx *worktree.Tx, now workdir.Captured, what string, r *RemovedFork) (err error) {
	f := *tx.State.Fork
	if checkout, found := gitcli.Find(r.Root); f.Lender != "" && found && checkout.GitDir == filepath.Join(r.Root, ".git") {
		r.GitRefs, err = gitfork.Save(ctx, r.Root, string(f.Lender), string(f.Label))
		if err != nil && ctx.Err() == nil {
			d.ledger.Report.Warnf("git cannot take the fork's commits, so its .git is saved as private files: %v", err)
			f.Lender = ""
		}
	} else {
		f.Lender = ""
	}
	r.Private, err = forked.changedPrivate(ctx, f, now)
	if err != nil || len(r.Private) == 0 {
		return err
	}
	if err := tx.RequireNoWriters(what, r.Private); err != nil {
		return err
	}
	heir := d.tree.ID()
	if heir == forked.tree.ID() {
		heir = f.Origin
	}
	const mostNamed = 1000 // Beyond that, whole folders are quicker to save.
	var paths []string
	for _, g := range trees.Groups(r.Private, mostNamed) {
		paths = append(paths, g.Path)
	}
	r.PrivateIn, err = tx.SavePrivate(ctx, what, heir, paths)
	return err
}

func (d *Dir) deleteFork(ctx context.Context, f worktree.KnownFork, info ForkInfo, mounter Mounter) error {
	if info.IsMount {
		if err := mounter.Discard(info.Root); err != nil {
			return err
		}
		_ = os.Remove(info.Root) // It is empty, or else not ours to remove.
		return nil
	}
	if info.State != ForkGone {
		if err := disk.RemoveTree(info.Root); err != nil {
			return fault.New(err, "the fork's work is saved, but its folder cannot be deleted: %v", err).Try(nextstep.DiscardFork, info.Root)
		}
	}
	d.tree.ReleaseFork(ctx, f.Workspace.ID, *f.Fork)
	return d.tree.Home.RemoveWorkspace(ctx, f.Workspace, info.Root)
}

// retireLabel deletes the label that was made for a fork, if it has nothing of its own that this directory lacks. Its reflog stays.
func (d *Dir) retireLabel(ctx context.Context, f worktree.KnownFork, r *RemovedFork) error {
	if r.Label == "" {
		return nil
	}
	own, err := d.ledger.LabelHead(ctx, r.Label)
	if err != nil || own.IsZero() {
		return err
	}
	judge := d.tree.ID()
	if judge == f.Workspace.ID {
		judge = f.Fork.Origin
	}
	here, _, err := dirstate.LogOf(d.ledger.Folder.Workspace(judge), d.ledger.Report.Warn).Read()
	if err != nil {
		return err
	}
	r.Unmerged, err = d.ledger.Graph(ctx).Count(graph.Range{Tips: []ID{own.Commit}, Hidden: []ID{f.Fork.Start.Commit, here.Base.Commit}})
	if err != nil || r.Unmerged > 0 || r.Label != string(f.Fork.Label) || r.Label == string(here.Label) {
		return err
	}
	_, err = d.ledger.Delete(ctx, ledger.Request{Ref: refs.Label(r.Label), Message: "Its fork was removed"}, ledger.NoLabel(r.Label))
	return err
}
