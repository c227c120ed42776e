package worktree

import (
	"context"
	"sync/atomic"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Env is what a directory needs of its store and of this machine.
type Env struct {
	Ledger   *ledger.Ledger
	Settings *config.Settings
	Home     home.Folder

	// repo.Options describes these three.
	UserHome         string
	ConfirmFirst     func(root string) bool
	ReplaceOpenFiles bool

	StartWatcher func(watch.Place) error // As in package extra.
}

// Dir is a working directory. Its transactions wait for those of other goroutines and processes.
type Dir struct {
	Env
	root   string
	folder layout.Workspace
	// unsaved stands in for a state that has not been, or cannot be, written.
	unsaved dirstate.State

	mount     MountedFiles // nil for real files
	throwaway bool         // It is a mount or a fork that is dropped with all its private files.
	readOnly  bool         // It is mounted so, by another process.

	watcher    *watch.Client
	overlooked atomic.Pointer[[]string] // See [Dir.overlookMountPoints].

	hasFollowed bool // See [Tx.HasFollowedGit]. The directory's lock guards it.
}

func newDir(env Env, root, id string) *Dir {
	return &Dir{Env: env, root: root, folder: env.Ledger.Folder.Workspace(id), watcher: env.newWatcher(root)}
}

// Root is the directory's absolute path, with symlinks resolved.
func (d *Dir) Root() string { return d.root }

// ID names the directory's workspace in its store.
func (d *Dir) ID() string { return d.folder.ID }

// IsMount reports whether the files are staged behind a mount.
func (d *Dir) IsMount() bool { return d.mount != nil }

func (d *Dir) log() dirstate.Log { return dirstate.LogOf(d.folder, d.Ledger.Report.Warn) }

// read returns the state as it was written, and whether there is any.
func (d *Dir) read() (dirstate.State, bool, error) {
	state, found, err := d.log().Read()
	if !found {
		return d.unsaved, false, err
	}
	return state, true, nil
}

// Load returns the state, with any move of this workspace that it does not yet reflect.
func (d *Dir) Load(ctx context.Context) (dirstate.State, error) {
	state, _, err := d.read()
	if err != nil || state.Label == "" {
		return state, err
	}
	own := state.Announced
	if own == "" && state.Intent != nil && state.Intent.AwaitsMove {
		own = d.ID() // The first release announced no moves, and may have been killed halfway through the files.
	}
	if own == "" {
		return state, nil
	}
	for e, err := range d.Ledger.Refs.Log(ctx, refs.Label(string(state.Label))) {
		if err != nil || e.Seq <= state.Seq {
			return state, err
		}
		if e.Workspace != own {
			continue
		}
		state.Seq = e.Seq
		if state.Intent != nil {
			state.Intent.AwaitsMove = false
		} else {
			state.Position = dirstate.Position{Label: state.Label, Base: e.To.Revision(), Sequence: state.Sequence}
		}
		break
	}
	return state, nil
}

// LoadForReading is [Dir.Load] for someone who is about to read the files. It
// first finishes a rewrite that was cut short, and otherwise takes no lock.
func (d *Dir) LoadForReading(ctx context.Context) (dirstate.State, error) {
	state, err := d.Load(ctx)
	if err != nil || state.Intent == nil && state.Undoing == "" {
		return state, err
	}
	tx, err := d.BeginBesideSpan(ctx)
	if err != nil {
		return dirstate.State{}, err
	}
	defer tx.End()
	return tx.State, nil
}

// Head returns the current label, and the commit that the files are staged on even if the label has since moved.
func (d *Dir) Head(ctx context.Context) (label string, at objects.Revision, err error) {
	state, err := d.Load(ctx)
	if intent := state.Intent; intent != nil && !intent.AwaitsMove {
		state.Position = intent.Next // Whatever next uses the files finishes going there first.
	}
	return string(state.Label), state.Base, err
}

// Announce implements [ledger.Follower]. The workspace's id alone would not do as the name of the move:
// mounts at one path share it, and so do the copies of a machine. Each would take the other's commit
// for its own, and its next commit would undo it.
func (d *Dir) Announce(ctx context.Context, seq uint64) (string, error) {
	state, err := d.Load(ctx)
	if err != nil {
		return "", err
	}
	state.Seq = seq
	state.Announced = d.ID() + "/" + home.NewID()
	return state.Announced, d.log().Write(ctx, state)
}

// save records the state durably.
func (d *Dir) save(ctx context.Context, state dirstate.State) error {
	state.Seq = 0
	state.Announced = ""
	if state.Label != "" {
		head, err := d.Ledger.Refs.Head(ctx, refs.Label(string(state.Label)))
		if err != nil {
			return err
		}
		state.Seq = head.Seq
	}
	if err := d.log().Write(ctx, state); err != nil {
		return err
	}
	if !d.IsMount() {
		_ = d.writePointer(state.Position) // The home folder's record finds the store without it.
	}
	return nil
}
