package repo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/fork"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/gitfork"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// ForkOptions tunes [Dir.Fork].
type ForkOptions struct {
	Label string // The new label, and git's new branch. If it is empty, it is the name of the fork's folder.
	// From is the revision to take the tracked files from. If it is a step or a run that has a checkpoint, the private files come from that.
	From string
	// Mount, if set, makes the fork a mount, whose private files are read from a checkpoint as they are needed.
	Mount Mounter
}

// Mounter starts and ends mounts, which needs package mount and another process.
type Mounter interface {
	Serve(rev, dir string) error
	// Discard ends a mount, and drops what no snapshot holds.
	Discard(dir string) error
}

// Forked is a fork that has just been made.
type Forked struct {
	Root  string
	Label string // "" for a temporary one
	Start Revision
	// HasGit is set if it has a .git of its own.
	HasGit  bool
	Ties    []Tie
	Skipped []Skipped // What it lacks.
}

// Tie is a path that keeps a fork from standing alone.
type Tie struct {
	Path, Why string
}

// Fork makes path a working directory on a new label, with all that this one holds now: uncommitted edits and
// private files too. Nothing changes here, except that a directory with no commit gets its first.
// If it fails, nothing is left at path.
func (d *Dir) Fork(ctx context.Context, path string, o ForkOptions) (Forked, error) {
	root, err := home.RealPath(path)
	if err != nil {
		return Forked{}, err
	}
	o.Label = cmp.Or(o.Label, filepath.Base(root))
	f := d.newForking(root, o)
	if err := f.check(ctx); err != nil {
		return Forked{}, err
	}
	_, statErr := os.Stat(root)
	f.existed = statErr == nil
	return f.make(ctx)
}

// forking is the making of one fork.
type forking struct {
	ForkOptions
	origin  *Dir
	root    string
	id      string
	existed bool // Its folder was there already.

	temporary bool
	publish   bool // Uncommitted edits are committed in the original first.

	git     *gitfork.Source // nil unless the original is the top of a checkout
	now     workdir.Captured
	step    moment // The one that From names, if any.
	record  dirstate.Fork
	tree    *worktree.Dir // nil until it is a workspace
	mounted bool
	result  Forked
}

func (d *Dir) newForking(root string, o ForkOptions) *forking {
	f := &forking{ForkOptions: o, origin: d, root: root, id: home.NewID()}
	if o.Mount != nil {
		f.id = home.MountWorkspace(root)
	}
	return f
}

func (f *forking) check(ctx context.Context) error {
	d := f.origin
	h := d.tree.Home
	if h.Mount(f.root) != nil {
		return fault.New(ErrExists, "%s is a mount, or has the files of one waiting", f.root).Try(nextstep.DiscardMount, f.root)
	}
	if err := home.RequireEmpty(f.root, nextstep.Say("name a new or empty directory")); err != nil {
		return err
	}
	if f.root == d.Root() || home.IsInside(f.root, d.ledger.Folder.Path) || slices.ContainsFunc(strings.Split(f.root, "/"), objects.Reserved) {
		return fault.New(ErrInvalid, "a fork cannot be at %s", f.root).Advise("name a new directory outside the store and .git")
	}
	if err := ledger.CheckLabel(f.Label); err != nil {
		return fault.New(ErrInvalid, "%v", err).Try(nextstep.NameFork)
	}
	head, err := d.ledger.LabelHead(ctx, f.Label)
	if err != nil {
		return err
	}
	if !head.IsZero() {
		return fault.New(ErrExists, "there is already a label %q", f.Label).Try(nextstep.NameFork)
	}
	return nil
}

func (f *forking) make(ctx context.Context) (Forked, error) {
	err := f.fill(ctx)
	if err == nil {
		f.result.Root = f.root
		f.result.Label = f.Label
		return f.result, nil
	}
	if disk.IsFull(err) {
		err = fault.New(err, "there is no room for a fork at %s", f.root).Advise("free some space, or choose another disk; a fork that is a mount needs almost none")
	}
	return Forked{}, errors.Join(err, f.undo(context.WithoutCancel(ctx)))
}

// undo takes away all that was made.
func (f *forking) undo(ctx context.Context) error {
	d := f.origin
	if f.tree == nil {
		return nil
	}
	if f.mounted {
		if err := f.Mount.Discard(f.root); err != nil {
			return err
		}
	}
	if err := disk.RemoveTree(f.root); err != nil {
		return err
	}
	if f.existed {
		_ = os.Mkdir(f.root, 0o777) // It was empty.
	}
	if f.mounted {
		_, _ = d.store.DeleteLabel(ctx, f.Label, LabelOptions{}) // It has no work of its own.
	}
	d.tree.ReleaseFork(ctx, f.id, f.record)
	return d.tree.Home.RemoveWorkspace(ctx, d.ledger.Folder.Workspace(f.id), f.root)
}

func (f *forking) fill(ctx context.Context) error {
	d := f.origin
	if err := f.findGit(ctx); err != nil {
		return err
	}
	gitStart, err := f.resolveFrom(ctx)
	if err != nil {
		return err
	}
	pinned, err := f.takeFiles(ctx)
	if err != nil {
		return err
	}
	if f.Mount != nil {
		err = f.mount(ctx)
	}
	if err != nil {
		return err
	}
	if f.git != nil {
		o := gitfork.Options{Root: f.root, Branch: f.Label, Start: gitStart, KeepAs: f.id}
		if f.temporary {
			o.KeepAs = ""
		}
		if err := f.git.Make(ctx, o); err != nil {
			return err
		}
	}
	f.result.HasGit = f.git != nil
	f.result.Start = f.record.Start
	f.result.Ties = append(f.result.Ties, d.tiesOf(f.root, f.now)...)
	if f.Mount != nil {
		return nil
	}
	if f.From != "" {
		if err := f.goBack(ctx, pinned); err != nil {
			return err
		}
	}
	return f.tree.FinishFork(ctx)
}

// findGit leaves f.git nil if git is not installed. The checkout is then a plain directory, and is copied whole.
func (f *forking) findGit(ctx context.Context) (err error) {
	f.git, err = f.origin.gitSource(ctx)
	if err != nil || f.git == nil || f.Label == "" {
		return err
	}
	taken, err := f.git.Commit(ctx, "refs/heads/"+f.Label)
	if taken != "" {
		return fault.New(ErrExists, "git already has a branch %q", f.Label).Try(nextstep.NameFork)
	}
	return err
}

// gitSource returns the checkout that the directory is the top of, or nil.
func (d *Dir) gitSource(ctx context.Context) (*gitfork.Source, error) {
	checkout, found := gitcli.Find(d.Root())
	if !found {
		return nil, nil
	}
	if checkout.Top != d.Root() {
		d.ledger.Report.Warnf("git will not work in the fork, since this directory is only a part of the checkout %s", checkout.Top)
		return nil, nil
	}
	state, err := d.tree.Load(ctx)
	if err != nil {
		return nil, err
	}
	source := &gitfork.Source{Checkout: checkout, Lender: checkout.CommonDir}
	if state.Fork != nil && state.Fork.Lender != "" {
		source.Lender = string(state.Fork.Lender)
	}
	if _, err := source.Commit(ctx, "HEAD"); errors.Is(err, gitcli.ErrNoGit) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return source, nil
}

// resolveFrom finds where the fork starts, and returns the git commit that goes with that, if one is known.
func (f *forking) resolveFrom(ctx context.Context) (gitStart string, err error) {
	if f.From == "" {
		return "", nil
	}
	d := f.origin
	p, err := d.Private()
	if err != nil {
		return "", err
	}
	defer p.Close()
	m, _ := p.find(ctx, f.From) // Most revisions have no checkpoint.
	stem := strings.TrimSuffix(f.From, "^")
	isStep := m.action.ID != "" && (string(m.action.Run) == stem || strings.HasPrefix(m.action.Owner(), stem))
	if isStep {
		f.step, err = p.resolve(ctx, f.From)
		if err != nil {
			return "", err
		}
		f.record.Start, err = d.commitAt(ctx, f.step)
		return m.action.GitHead, err
	}
	c, err := d.store.ReadCommit(ctx, f.From)
	if err != nil {
		return "", err
	}
	f.record.Start = c.Revision()
	if f.git != nil {
		gitStart, err = f.git.Commit(ctx, "refs/heads/"+f.From)
	}
	return cmp.Or(gitStart, m.action.GitHead), err
}

// commitAt returns the commit that the directory was on at a checkpoint.
func (d *Dir) commitAt(ctx context.Context, m moment) (Revision, error) {
	if m.Snapshot.IsZero() {
		return Revision{}, fault.New(ErrInvalid, "%s could make no commit, so a label cannot start there", m.action.Title()).Try(nextstep.ListRuns)
	}
	if base, err := d.ledger.Graph(ctx).Revision(m.action.Base); err == nil && base.CA == m.Snapshot {
		return base, nil
	}
	return d.ledger.Producer(ctx, m.Snapshot)
}

// takeFiles makes the workspace and, unless it is a mount, copies the files. It holds the original's lock meanwhile,
// so that no command leaves them half changed. It returns the checkpoint that it took, if it needed one.
func (f *forking) takeFiles(ctx context.Context) (checkpoint.Checkpoint, error) {
	d := f.origin
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	defer tx.End()
	var point Revision
	f.now, point, err = tx.ForkPoint(ctx, f.publish)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	f.record.Origin = d.tree.ID()
	f.record.OriginPath = rawjson.String(d.Root())
	f.record.Label = rawjson.String(f.Label)
	f.record.Start = cmp.Or(f.record.Start, point)
	f.record.Temporary = f.temporary
	if f.git != nil {
		f.record.Lender = rawjson.String(f.git.Lender)
	}
	var taken checkpoint.Taken
	if f.Mount != nil || !f.step.IsZero() {
		taken, err = tx.Pin(ctx, f.id, f.now, f.step.Checkpoint)
		if err != nil {
			return checkpoint.Checkpoint{}, err
		}
	}
	if f.Mount != nil {
		point = f.record.Start
		f.record.Private = cmp.Or(f.step.Tree, taken.Tree)
		f.result.Skipped = skippedOf(taken.Unsaved)
	}

	if err := os.MkdirAll(f.root, 0o777); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	f.tree, err = tx.AddFork(ctx, f.root, f.id, dirstate.At("", point), f.record)
	if err != nil || f.Mount != nil {
		return taken.Checkpoint, err
	}
	skipped, err := d.copyFiles(ctx, f.root, f.now, f.git != nil)
	f.result.Skipped = skippedOf(skipped)
	return taken.Checkpoint, err
}

// copyFiles copies all that the directory holds, given its latest capture, but for other working directories.
func (d *Dir) copyFiles(ctx context.Context, root string, now workdir.Captured, withoutGit bool) ([]workdir.Skipped, error) {
	leftOut := trees.SetOf(append(d.tree.OwnFolders(), ".snap")...)
	if withoutGit || workdir.StatusOf(filepath.Join(d.Root(), ".git")).Type != objects.Dir {
		leftOut.Add(".git")
	}
	private := trees.SetOf(slices.Concat(now.Ignored, now.Withheld, now.Unseen)...)
	links := fork.Links{Origin: d.Root(), Root: root}
	return worktree.PlainFiles(d.Root(), "copying", *d.tree.Settings, d.ledger.Report).CopyTo(ctx, root, workdir.CopyOptions{
		Skip:   func(path string) bool { return leftOut[path] },
		Relink: func(path, target string) string { return links.Target(path, target, private.Holds(path)) },
	})
}

// tiesOf names what ties a new fork to this directory, and cuts the ties through which git would write here.
func (d *Dir) tiesOf(root string, now workdir.Captured) (ties []Tie) {
	for _, dir := range (fork.Links{Origin: d.Root(), Root: root}).CutGitFiles(now.Unseen) {
		ties = append(ties, Tie{Path: dir, Why: "its git folder lies outside the directory, so in the fork it is only files"})
	}
	for _, t := range fork.Ties(d.Root(), slices.Concat(now.Ignored, now.Withheld)) {
		ties = append(ties, Tie(t))
	}
	return ties
}

func (f *forking) mount(ctx context.Context) error {
	if err := f.tree.FinishFork(ctx); err != nil {
		return err
	}
	err := f.Mount.Serve(f.Label, f.root)
	f.mounted = err == nil
	if err != nil {
		_, _ = f.origin.store.DeleteLabel(context.WithoutCancel(ctx), f.Label, LabelOptions{}) // It has no work of its own.
	}
	return err
}

// goBack takes a plain fork from the present, whose checkpoint is pinned, to where it starts.
func (f *forking) goBack(ctx context.Context, pinned checkpoint.Checkpoint) error {
	if err := f.tree.GoTo(ctx, f.record.Start); err != nil || f.step.IsZero() {
		return err
	}
	checkpoints := f.origin.tree.Checkpoints()
	defer checkpoints.Close()
	r, err := checkpoints.Reader(ctx, f.origin.ledger.Objects(ctx))
	if err != nil {
		return err
	}
	tracked, err := objects.SnapshotOf(r, f.record.Start)
	if err != nil {
		return err
	}
	stage, err := fork.NewStage(fork.Links{Origin: f.origin.Root(), Root: f.root}, fork.State{Tracked: tracked.Files, Private: pinned.Tree, Objects: r})
	if err != nil {
		return err
	}
	if err := stage.Lay(ctx, fork.State{Tracked: tracked.Files, Private: f.step.Tree, Objects: r}); err != nil {
		return err
	}
	return f.tree.KeepPrivate(stage.PrivateFiles())
}
