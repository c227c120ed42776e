package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
)

// Remap says what a purge has put in the place of things.
type Remap interface {
	// JSON changes the ids and the text in a document.
	JSON([]byte) []byte
}

// Kept is a file that a purge has taken out of history and left on disk.
type Kept struct {
	Dir, Path string
}

// RequireNoMounts refuses a purge while a mount may have the content staged or open.
func RequireNoMounts(env Env) error {
	workspaces, err := env.Ledger.Folder.Workspaces()
	for _, w := range workspaces {
		state, found, _ := dirstate.LogOf(w, nil).Read() // Damage is reported when its roots are read.
		if found && home.IsMountWorkspace(w.ID) {
			return fault.New(fault.ErrBusy, "a purge cannot reach the mount at %s", state.Path).Advise("unmount it first, and mount it again afterwards")
		}
	}
	return err
}

// FollowPurge moves each working directory of the store to the new history, and changes no file in it.
// A file that has left its base is untracked there, and one whose text was changed is held back.
func FollowPurge(ctx context.Context, env Env, r objects.Reader, remap Remap) (kept []Kept, err error) {
	workspaces, err := env.Ledger.Folder.Workspaces()
	if err != nil {
		return nil, err
	}
	for _, w := range workspaces {
		more, err := followPurge(ctx, env, w, r, remap)
		if err != nil {
			return nil, err
		}
		kept = append(kept, more...)
	}
	return kept, nil
}

func followPurge(ctx context.Context, env Env, w layout.Workspace, r objects.Reader, remap Remap) ([]Kept, error) {
	lock, err := w.Disk.WaitExclusive(ctx, w.Lock(), "another snap command in a directory of this store")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	state, found, err := dirstate.LogOf(w, env.Ledger.Report.Warn).Read()
	if err != nil || !found {
		return nil, err
	}
	d := newDir(env, string(state.Path), w.ID)
	if state, err = d.Load(ctx); err != nil {
		return nil, err
	}
	record, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	next, err := dirstate.Decode(remap.JSON(record))
	if err != nil {
		return nil, err
	}
	next.Path, next.Identity = state.Path, state.Identity
	// The names go first, or after a crash the next commit would take the files in again.
	kept, err := d.keepOnDisk(r, state.Position, next.Position)
	if err != nil {
		return nil, err
	}
	if state.IsGone() {
		return kept, d.log().Write(ctx, next)
	}
	return kept, d.save(ctx, next)
}

func (d *Dir) keepOnDisk(r objects.Reader, old, next dirstate.Position) (kept []Kept, err error) {
	from, fromErr := old.Tracked(r)
	to, toErr := next.Tracked(r)
	untracked, untrackedErr := ReadPaths(d.folder.Untracked())
	held, heldErr := ReadPaths(d.folder.Held())
	if err := errors.Join(fromErr, toErr, untrackedErr, heldErr); err != nil {
		return nil, err
	}
	err = objects.EachChange(r, from.Files, to.Files, nil, func(c objects.Change) error {
		if _, absent := os.Lstat(filepath.Join(d.root, c.Path)); absent != nil || c.From.Type == objects.Dir {
			return nil //nolint:nilerr // There is no file to keep.
		}
		if c.To.Exists() {
			held = append(held, c.Path)
		} else {
			untracked = append(untracked, c.Path)
		}
		kept = append(kept, Kept{Dir: d.root, Path: c.Path})
		return nil
	})
	if err != nil || len(kept) == 0 {
		return nil, err
	}
	return kept, errors.Join(WritePaths(d.folder.Disk, d.folder.Untracked(), sortedSet(untracked)), WritePaths(d.folder.Disk, d.folder.Held(), sortedSet(held)))
}
