package worktree

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitfork"
	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

func errUnfinishedFork(root string) error {
	return fault.New(fault.ErrBusy, "the fork %s is being made or removed, or that was interrupted", root).Try(nextstep.DiscardFork, root)
}

// ForkPoint captures the files for a fork, and returns the commit that it starts from. If there are uncommitted
// edits, that is a new one on no label. With publish, or before any commit, they are committed here if they can be.
func (tx *Tx) ForkPoint(ctx context.Context, publish bool) (workdir.Captured, objects.Revision, error) {
	if err := tx.RequireNoMerge(); err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	if (publish || tx.Base.IsZero()) && tx.requireCommittable(ctx) == nil {
		now, _, err := tx.CommitEdits(ctx, "forking")
		return now, tx.Base, err
	}
	now, err := tx.capture(ctx, workdir.Options{Unlock: true}, true)
	if err != nil || now.Snapshot.ID() == tx.Base.CA {
		return now, tx.Base, err
	}
	point, err := tx.Ledger.NewCommit(tx.Batch, now.Snapshot, objects.Commit{Message: ledger.ForkPoint}, tx.Base)
	if err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	return now, point, tx.Batch.Sync()
}

// Pin takes a checkpoint of the directory, given its latest capture, for the fork with an id. A mount's lasts until
// that is released, and if served is not zero, that is kept instead.
func (tx *Tx) Pin(ctx context.Context, id string, now workdir.Captured, served checkpoint.Checkpoint) (checkpoint.Taken, error) {
	if !tx.dir.takesCheckpoints() {
		return checkpoint.Taken{}, fault.New(fault.ErrInvalid, "checkpoints are turned off here, and private files would have to come from one").
			Advise("set private.enabled to true")
	}
	a := tx.dir.newAction(checkpoint.Displaced, "forking", tx.Base)
	taken, err := tx.take(ctx, a, now)
	if err != nil {
		return checkpoint.Taken{}, err
	}
	if err := tx.Batch.Sync(); err != nil {
		return checkpoint.Taken{}, err
	}
	if home.IsMountWorkspace(id) {
		return taken, tx.writer.Pin(ctx, id, cmp.Or(served, taken.Checkpoint), true)
	}
	return taken, tx.writer.Pin(ctx, id, taken.Checkpoint, false)
}

// OwnFolders lists the paths inside the directory that are no part of it: snap's own folders, mounts and other working directories.
func (d *Dir) OwnFolders() []string { return d.ownFolders() }

// AddFork makes root a workspace that knows the same private paths as this one. It cannot be opened before [Dir.FinishFork].
func (tx *Tx) AddFork(ctx context.Context, root, id string, at dirstate.Position, f dirstate.Fork) (*Dir, error) {
	d := newDir(tx.dir.Env, root, id)
	d.throwaway = f.Temporary
	state := dirstate.State{Path: rawjson.String(root), Position: at, Fork: &f}
	var err error
	if home.IsMountWorkspace(id) {
		err = d.log().Write(ctx, state)
	} else {
		err = d.register(ctx, state)
	}
	if err != nil {
		return nil, err
	}
	for _, file := range []func(layout.Workspace) string{layout.Workspace.Ignored, layout.Workspace.Untracked, layout.Workspace.AddedByRun} {
		paths, err := ReadPaths(file(tx.dir.folder))
		if err == nil {
			err = WritePaths(d.folder.Disk, file(d.folder), paths)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}

// GoTo takes the files of a new fork to another commit, with nothing saved, since they are only copies.
func (d *Dir) GoTo(ctx context.Context, to objects.Revision) error {
	settings := *d.Settings
	settings.FollowGit = false
	unfollowed := newDir(d.Env, d.root, d.ID())
	unfollowed.Settings = &settings
	unfollowed.StartWatcher = nil
	tx, err := unfollowed.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	target, err := objects.SnapshotOf(tx.Batch, to)
	if err != nil {
		return err
	}
	r, err := tx.Replace(ctx, "forking", target)
	if err != nil {
		return err
	}
	r.Committed = true
	r.Next = dirstate.At("", to)
	_, err = tx.Apply(ctx, r)
	return err
}

// KeepPrivate adds paths to those that no automatic commit starts tracking. Outside a transaction, only a new fork may use it.
func (d *Dir) KeepPrivate(paths []string) error {
	private, err := d.readPrivate()
	if err != nil {
		return err
	}
	return d.writePrivate(append(private.names, paths...))
}

// FinishFork makes the fork's label, and lets it be used. Its files must all be in place.
func (d *Dir) FinishFork(ctx context.Context) error {
	state, err := d.Load(ctx)
	if err != nil {
		return err
	}
	isMount := home.IsMountWorkspace(d.ID())
	if checkout, found := gitmoves.Find(d.root); found && !isMount && d.Settings.FollowGit {
		if at, _, err := checkout.Since(ctx, nil); err == nil { // Otherwise the next command reports it.
			state.Git = &dirstate.Git{Position: at}
		}
	}
	if label := string(state.Fork.Label); label != "" && !state.Base.IsZero() {
		b, err := d.Ledger.Begin(ctx)
		if err != nil {
			return err
		}
		defer b.Close()
		if err := createLabel(ctx, d.Ledger, b, label, state.Base, "Fork of "+filepath.Base(string(state.Fork.OriginPath))); err != nil {
			return err
		}
	}
	state.Label = state.Fork.Label
	if isMount {
		state.Fork.Ready = time.Now().UnixNano()
		return d.log().Write(ctx, state)
	}
	state.Fork.Ready = workdir.NextTick(workdir.ClockPath(d.root))
	return d.save(ctx, state)
}

// KnownFork is a fork, as its store knows it.
type KnownFork struct {
	dirstate.State
	Workspace layout.Workspace
}

// Forks lists those of the store, sorted by path. One whose state cannot be read is left out.
func (env Env) Forks() ([]KnownFork, error) {
	workspaces, err := env.Ledger.Folder.Workspaces()
	var forks []KnownFork
	for _, w := range workspaces {
		if state, _, _ := dirstate.LogOf(w, func(string) {}).Read(); state.Fork != nil {
			forks = append(forks, KnownFork{State: state, Workspace: w})
		}
	}
	slices.SortFunc(forks, func(a, b KnownFork) int { return cmp.Compare(a.Path, b.Path) })
	return forks, err
}

// ReleaseFork lets go of what was kept elsewhere for a fork that is gone. If that fails, it is only kept for longer.
func (env Env) ReleaseFork(ctx context.Context, workspace string, f dirstate.Fork) {
	if f.Lender != "" && !f.Temporary {
		_ = gitfork.Release(ctx, string(f.Lender), workspace)
	}
	if !f.Private.IsZero() {
		checkpoints := env.Checkpoints()
		defer checkpoints.Close()
		_ = checkpoints.Unpin(ctx, workspace)
	}
}

// SaveEdits keeps the uncommitted edits of a directory that is about to go. It returns the commit that
// holds them if that could not go on the label.
func (tx *Tx) SaveEdits(ctx context.Context, what string) (workdir.Captured, objects.Revision, error) {
	if tx.Label != "" && tx.requireCommittable(ctx) == nil {
		now, _, err := tx.CommitEdits(ctx, what)
		return now, objects.Revision{}, err
	}
	now, err := tx.capture(ctx, workdir.Options{Unlock: true}, true)
	if err != nil {
		return workdir.Captured{}, objects.Revision{}, err
	}
	saved, err := tx.SavePresent(ctx, Rewrite{What: what, Present: now.Snapshot, Target: objects.EmptySnapshot()})
	if err == nil && saved.IsZero() && tx.Label == "" {
		saved = tx.Base
	}
	return now, saved, err
}

// SavePrivate saves some private paths of a directory that is about to go, where the workspace heir finds them.
// It returns the action that has them, and refuses if any is left out.
func (tx *Tx) SavePrivate(ctx context.Context, what, heir string, paths []string) (string, error) {
	refuse := func(why string) error {
		return fault.New(fault.ErrDirty, "%s would lose private files that cannot be saved: %s", what, why).Try(nextstep.DiscardFork, tx.dir.root)
	}
	if !tx.dir.takesCheckpoints() {
		return "", refuse(checkpoint.NamePaths(paths) + " (checkpoints are turned off)")
	}
	w, err := tx.openWriter(ctx)
	if err != nil {
		return "", err
	}
	a := tx.dir.newAction(checkpoint.Displaced, what, tx.Base)
	a.GitFolder = ""
	taken, err := w.Take(ctx, a, checkpoint.Source{Dir: tx.dir.realFiles("saving private files"), Main: tx.Batch, Paths: paths})
	if err != nil {
		return "", err
	}
	if len(taken.Unsaved) > 0 {
		return "", refuse(cmp.Or(checkpoint.NameUnsaved(taken.Unsaved), strconv.Quote(taken.Unsaved[0].Path)+" ("+taken.Unsaved[0].Reason+")"))
	}
	a.Before = taken.Checkpoint
	a.After = taken.Checkpoint
	return a.ShortID(), w.RecordFor(ctx, heir, a)
}

// RequireNoWriters refuses to go on while a process has one of some files open for writing.
func (tx *Tx) RequireNoWriters(what string, paths []string) error {
	found, err := tx.dir.findWriters(paths)
	if err != nil || len(found) == 0 {
		return err
	}
	return fault.New(fault.ErrBusy, "%s would delete a file that is open for writing: %s", what, found[0].String()).Advise("stop the process, and try again")
}

// SaveState records the transaction's state as it now is.
func (tx *Tx) SaveState(ctx context.Context) error { return tx.dir.save(ctx, tx.State) }
