package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/workdir"
)

// A copy of a whole machine has a directory with the same path and identity. If the store is a folder
// that both machines share, the two directories then have one state. Once the first has committed, the
// second would take its own files for edits of that commit, and its next commit would undo it.
//
// So each transaction leaves one random token in the store and in the home folder. If those differ, the
// last one was on another machine. If the directory's pointer also disagrees with the state, it was on other
// files, and this directory becomes a workspace of its own. The pointer alone would not do, as a run can write it.

// mayShareState is false for a store in the home folder, which is copied with the machine.
func (d *Dir) mayShareState() bool {
	return !d.IsMount() && !home.IsInside(d.Ledger.Folder.Path, d.Home.Path)
}

// markMachine notes that the latest transaction was on this machine. If it cannot, the pointer still says so.
func (d *Dir) markMachine() {
	if !d.mayShareState() {
		return
	}
	token := rand.Text()
	// The home folder keeps the store's present token too, in case this process dies between the two writes.
	present, _ := os.ReadFile(d.folder.MachineToken())
	if d.Home.SetMachineToken(d.ID(), []byte(token+" "+string(present))) == nil {
		_ = d.folder.Disk.WriteFile(d.folder.MachineToken(), []byte(token))
	}
}

// overtaken returns the directory's own position if the workspace has gone on without it, and otherwise nil.
func (d *Dir) overtaken(ctx context.Context) (*dirstate.Position, error) {
	if !d.mayShareState() {
		return nil, nil
	}
	latest, err := os.ReadFile(d.folder.MachineToken())
	isOwn := slices.Contains(strings.Fields(string(d.Home.MachineToken(d.ID()))), string(latest))
	if errors.Is(err, fs.ErrNotExist) || isOwn {
		return nil, nil
	}
	local := home.LocalPointer(d.root)
	if local == nil || local.Position == nil || !home.IsSameStore(local.Store, d.Ledger.Folder) {
		return nil, nil
	}
	own := local.Position
	state, err := d.Load(ctx)
	if err != nil || own.Label == state.Label && own.Base == state.Base {
		return nil, err
	}
	if !own.Base.IsZero() {
		if _, err := d.Ledger.Graph(ctx).Read(own.Base.Commit); err != nil {
			return nil, nil //nolint:nilerr // The store was put back from an older backup, so the state is all that there is.
		}
	}
	return own, nil
}

// lock waits for the directory's lock. If the workspace has gone on without the directory, it first makes a new one.
func (d *Dir) lock(ctx context.Context) (*disk.Lock, error) {
	for {
		lock, err := d.folder.Disk.WaitExclusive(ctx, d.folder.Lock(), "another snap command in this directory")
		if err != nil {
			return nil, ledger.CannotWrite(err)
		}
		own, err := d.overtaken(ctx)
		if err == nil && own == nil {
			d.markMachine()
			return lock, nil
		}
		if err == nil {
			err = d.takeOwnWorkspace(ctx, *own)
		}
		lock.Release()
		if err != nil {
			return nil, err
		}
	}
}

// takeOwnWorkspace gives the directory a new workspace at a position.
func (d *Dir) takeOwnWorkspace(ctx context.Context, at dirstate.Position) error {
	store := d.Ledger.Folder
	filed := d.Home.FiledPointer(d.root)
	if filed != nil && filed.Workspace != d.ID() && home.IsSameStore(filed.Store, store) && filed.Identity == workdir.Identity(d.root) {
		d.folder = store.Workspace(filed.Workspace) // Another process here has done it.
		return nil
	}
	b, err := d.Ledger.Begin(ctx) // It keeps gc away until the new state names its base.
	if err != nil {
		return err
	}
	defer b.Close()
	d.folder = store.Workspace(home.NewID())
	return d.register(ctx, dirstate.State{Position: at})
}

// leaveIfOvertaken is for those who only read, and so begin no transaction.
func (d *Dir) leaveIfOvertaken(ctx context.Context) error {
	if own, err := d.overtaken(ctx); own == nil {
		return err
	}
	lock, err := d.lock(ctx)
	lock.Release()
	if fault.IsReadOnly(err) {
		return nil // It can still be read.
	}
	return err
}
