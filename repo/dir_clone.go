package repo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/workdir"
)

// A copy of a whole machine has a directory with the same path and identity. If the store is a folder
// that both machines share, the two directories then have one state. Once the first has committed, the
// second would take its own files for edits of that commit, and its next commit would undo it.
//
// So each turn leaves one random token in the store and in the home folder. If those differ, the last turn
// was taken elsewhere. If the directory's pointer also disagrees with the state, that turn was on other files,
// and this directory becomes a workspace of its own. The pointer alone would not do, as a run can write it.

// mayShareState is false for a store in the home folder, which is copied with the machine.
func (d *Dir) mayShareState() bool {
	return !d.mounted && !isInside(d.store.path, d.store.options.Home)
}

func (d *Dir) homeTokenPath() string { return filepath.Join(d.store.options.Home, "turns", d.id) }

// markTurn notes that this machine took the latest turn. If it cannot, the pointer still says so.
func (d *Dir) markTurn() {
	if !d.mayShareState() {
		return
	}
	token := []byte(rand.Text())
	if makeHomeFolder(d.store.options.Home, "turns") == nil && disk.WriteFile(d.homeTokenPath(), token) == nil {
		_ = disk.WriteFile(d.file("turn"), token)
	}
}

// overtaken returns the directory's pointer if the workspace has gone on without it, and otherwise nil.
func (d *Dir) overtaken(ctx context.Context) (*pointer, error) {
	if !d.mayShareState() {
		return nil, nil
	}
	latest, err := os.ReadFile(d.file("turn"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if ours, _ := os.ReadFile(d.homeTokenPath()); err == nil && bytes.Equal(ours, latest) { // A home with none took no turn.
		return nil, nil
	}
	local := parsePointer(workdir.ReadPointer(d.root))
	if local == nil || local.Position == nil || !d.store.isAt(local.Store) {
		return nil, nil
	}
	state, err := d.load(ctx)
	if err != nil || local.Position.Label == state.Label && local.Position.Base == state.Base {
		return nil, err
	}
	if base := local.Position.Base; !base.IsZero() {
		if _, err := d.store.readCommit(base.Commit); err != nil {
			return nil, nil //nolint:nilerr // The store was put back from an older backup, so the state is all that there is.
		}
	}
	return local, nil
}

// lockOwnWorkspace waits for the directory's lock. If the workspace has gone on without the directory, it first makes a new one.
func (d *Dir) lockOwnWorkspace(ctx context.Context) (*disk.Lock, error) {
	for {
		lock, err := disk.WaitExclusive(ctx, d.file("lock"), "another snap command in this directory")
		if err != nil {
			return nil, errCannotWrite(err)
		}
		local, err := d.overtaken(ctx)
		if local == nil && err == nil {
			d.markTurn()
			return lock, nil
		}
		if err == nil {
			err = d.branchOff(ctx, *local.Position)
		}
		lock.Release()
		if err != nil {
			return nil, err
		}
	}
}

// branchOff gives the directory a workspace of its own at the given position.
func (d *Dir) branchOff(ctx context.Context, at position) error {
	filed := parsePointer(os.ReadFile(homePointerPath(d.store.options.Home, d.root)))
	if filed != nil && filed.Workspace != d.id && d.store.isAt(filed.Store) && filed.Identity == workdir.Identity(d.root) {
		d.id = filed.Workspace // Another process here has done it.
		return nil
	}
	b, err := d.store.beginWrite(ctx) // It keeps gc away until the new state names its base.
	if err != nil {
		return err
	}
	defer b.Close()
	d.id = newWorkspaceID()
	return d.register(ctx, dirState{position: at})
}

// leaveIfOvertaken is for those who only read, and so take no turn.
func (d *Dir) leaveIfOvertaken(ctx context.Context) error {
	if local, err := d.overtaken(ctx); local == nil {
		return err
	}
	lock, err := d.lockOwnWorkspace(ctx)
	lock.Release()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil // It can still be read.
	}
	return err
}
