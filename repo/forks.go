package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/fork"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// ForkState says whether a fork can be used.
type ForkState string

// The states of a fork.
const (
	ForkReady      ForkState = "ready"
	ForkUnmounted  ForkState = "unmounted"  // It is a mount that nothing serves.
	ForkUnfinished ForkState = "unfinished" // It is being made or removed, or that was interrupted.
	ForkGone       ForkState = "gone"       // Its folder has been deleted or moved.
)

// ForkInfo describes a fork. What it has changed is known only if it is ready.
type ForkInfo struct {
	Root, Origin string
	Label        string // The one that it is on now.
	IsMount      bool
	State        ForkState
	Start        Revision

	Commits  int   // since it started
	Unmerged int   // those of them that this directory lacks
	Tally    Tally // from its start to its present files
	IsDirty  bool  // it has uncommitted edits
	Private  int   // the private files that differ from the original's
}

func (d *Dir) describeFork(f worktree.KnownFork) ForkInfo {
	info := ForkInfo{
		Root: string(f.Path), Origin: string(f.Fork.OriginPath), Label: cmp.Or(string(f.Label), string(f.Fork.Label)),
		IsMount: home.IsMountWorkspace(f.Workspace.ID), State: ForkReady, Start: f.Fork.Start,
	}
	switch record := d.tree.Home.Mount(info.Root); {
	case info.IsMount && (record == nil || record.State() != home.Mounted):
		info.State = ForkUnmounted
	case !info.IsMount && f.IsGone():
		info.State = ForkGone
	case f.Fork.Ready == 0:
		info.State = ForkUnfinished
	}
	return info
}

func (d *Dir) lastingForks() ([]worktree.KnownFork, error) {
	forks, err := d.tree.Forks()
	return slices.DeleteFunc(forks, func(f worktree.KnownFork) bool { return f.Fork.Temporary }), err
}

// Forks lists the store's forks, sorted by path, with what each has changed.
func (d *Dir) Forks(ctx context.Context) ([]ForkInfo, error) {
	forks, err := d.lastingForks()
	if err != nil {
		return nil, err
	}
	infos := make([]ForkInfo, len(forks))
	for i, f := range forks {
		infos[i] = d.describeFork(f)
		if infos[i].State != ForkReady {
			continue
		}
		if err := d.measureFork(ctx, f, &infos[i]); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func (d *Dir) measureFork(ctx context.Context, f worktree.KnownFork, info *ForkInfo) error {
	forked, err := OpenDir(ctx, info.Root, d.store.options)
	if err != nil {
		return err
	}
	defer forked.Close() //nolint:errcheck // It was only read.
	now, err := forked.store.look(ctx, StatusOptions{})
	if err != nil {
		return err
	}
	defer now.release()
	info.Label = string(now.state.Label)
	info.IsDirty = now.Snapshot.ID() != now.state.Base.CA
	start, err := objects.SnapshotOf(now.objects, info.Start)
	if err != nil {
		return err
	}
	changes, err := objects.Diff(now.objects, start.Files, now.Snapshot.Files)
	if err != nil {
		return err
	}
	info.Tally = objects.Count(Tally{}, changes...)

	_, head, err := d.tree.Head(ctx)
	if err != nil {
		return err
	}
	own := graph.Range{Tips: []ID{now.state.Base.Commit}, Hidden: []ID{info.Start.Commit}}
	info.Commits, err = d.ledger.Graph(ctx).Count(own)
	if err != nil {
		return err
	}
	own.Hidden = append(own.Hidden, head.Commit)
	info.Unmerged, err = d.ledger.Graph(ctx).Count(own)
	if err != nil {
		return err
	}
	private, err := forked.changedPrivate(ctx, *f.Fork, now.Captured)
	info.Private = len(private)
	return err
}

// changedPrivate lists the private files that only this fork has as they are, given its latest capture.
// git's own files are left out if its commits can be saved through git, but those of submodules are not.
func (d *Dir) changedPrivate(ctx context.Context, f dirstate.Fork, now workdir.Captured) ([]string, error) {
	paths := slices.Concat(now.Ignored, now.Withheld, now.Unseen)
	for _, s := range now.Skipped {
		paths = append(paths, s.Path)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == ".snap" || path == ".git" && f.Lender != "" })
	if f.Lender != "" {
		paths = append(paths, ".git/modules")
	}
	slices.Sort(paths)
	return fork.Changed(ctx, d.Root(), string(f.OriginPath), slices.Compact(paths), f.Ready)
}

// findFork finds one by its path or its label.
func (d *Dir) findFork(path, label string) (worktree.KnownFork, error) {
	forks, err := d.lastingForks()
	if err != nil {
		return worktree.KnownFork{}, err
	}
	root, _ := home.MountPoint(path) // It may be no path.
	for _, matches := range []func(worktree.KnownFork) bool{
		func(f worktree.KnownFork) bool { return string(f.Path) == root && !f.IsGone() },
		func(f worktree.KnownFork) bool { return string(f.Path) == root },
		func(f worktree.KnownFork) bool { return string(f.Label) == label },
		func(f worktree.KnownFork) bool { return string(f.Fork.Label) == label },
	} {
		if i := slices.IndexFunc(forks, matches); i >= 0 {
			return forks[i], nil
		}
	}
	return worktree.KnownFork{}, fault.New(ErrNotFound, "there is no fork %.200q", label).Try(nextstep.ListForks)
}

// catchUpWithFork commits the edits of the fork that is on a label, if there is one, so that a merge of the label brings them.
func (d *Dir) catchUpWithFork(ctx context.Context, label string) error {
	forks, err := d.lastingForks()
	if err != nil {
		return err
	}
	for _, f := range forks {
		if string(f.Label) != label || f.Workspace.ID == d.tree.ID() || d.describeFork(f).State != ForkReady {
			continue
		}
		err := d.commitEditsIn(ctx, string(f.Path), label)
		if errors.Is(err, ErrBusy) || fault.Is[*RejectedError](err) {
			d.ledger.Report.Warnf("the uncommitted edits in %s are left out: %v", f.Path, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) commitEditsIn(ctx context.Context, root, label string) error {
	forked, err := OpenDir(ctx, root, d.store.options)
	if err != nil {
		return err
	}
	defer forked.Close() //nolint:errcheck // What it recorded is already durable.
	tx, err := forked.beginAfresh(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	if tx.Label != label { // git has taken it to another branch.
		return nil
	}
	_, _, err = tx.CommitEdits(ctx, "merging "+label)
	return err
}

// meetForkPoint readies a merge of work that began from this directory's uncommitted edits. Those are no part of that
// work, so it returns their commit as the merge's base. If the files still hold just those edits, it moves ahead to that instead.
func (d *Dir) meetForkPoint(ctx context.Context, tx *worktree.Tx, theirs Revision, name string, o MergeOptions) (base string, err error) {
	g := d.ledger.Graph(ctx)
	var point graph.Commit
	for point, err = range g.Walk(graph.Range{Tips: []ID{theirs.Commit}, Hidden: []ID{tx.Base.Commit}, FirstParent: true}) {
		if err != nil {
			return "", err
		}
	}
	if point.Message != ledger.ForkPoint || tx.Base.IsZero() {
		return "", nil
	}
	bases, err := merge.Bases(g.Read, tx.Base.Commit, theirs.Commit)
	if err != nil || !slices.Equal(bases, point.Parents) {
		return "", err
	}
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return "", err
	}
	if now.Snapshot.ID() == point.Snapshot && tx.Base.Commit == bases[0] {
		_, err := tx.FastForward(ctx, "merging "+name, point.Message, point.Revision())
		return "", err
	}
	shared, err := editsMeet(ctx, tx, now.Snapshot, point)
	if shared && !o.FastForwardOnly {
		_, _, err = tx.CommitEdits(ctx, "merging "+name)
	}
	return point.ID.String(), err
}

// editsMeet reports whether a file that a commit changed has uncommitted edits here.
func editsMeet(ctx context.Context, tx *worktree.Tx, now objects.Snapshot, c graph.Commit) (bool, error) {
	parent, err := tx.Ledger.Graph(ctx).FirstParent(c.Commit)
	if err != nil {
		return false, err
	}
	before, after, err := objects.SnapshotsOf(tx.Batch, parent, c.Revision())
	if err != nil {
		return false, err
	}
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return false, err
	}
	committed, err := objects.Diff(tx.Batch, before.Files, after.Files)
	if err != nil {
		return false, err
	}
	edits, err := objects.Diff(tx.Batch, base.Files, now.Files)
	isEdited := map[string]bool{}
	for _, e := range edits {
		isEdited[e.Path] = true
	}
	return slices.ContainsFunc(committed, func(c Change) bool { return isEdited[c.Path] }), err
}
