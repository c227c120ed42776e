package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/reflog"
)

// removeTraces deletes what, outside the packs and the logs that expire, may still
// quote history that is gone: its commands, messages, names or content.
func (s *Store) removeTraces(ctx context.Context) error {
	dirs, err := s.everyDir()
	if err != nil {
		return err
	}
	for _, d := range dirs {
		if err := d.removeTraces(ctx); err != nil {
			return err
		}
	}
	if err := s.removeGitMirrors(ctx); err != nil {
		return err
	}
	s.eachFile(func(rel string, _ fs.DirEntry) {
		if reflog.IsTorn(rel) {
			err = errors.Join(err, disk.Remove(filepath.Join(s.path, rel)))
		}
	})
	if err != nil {
		return err
	}
	damaged := filepath.Join(s.path, "damaged")
	if _, err := os.Stat(damaged); err == nil {
		s.options.Warn(fmt.Sprintf("the files that a repair set aside may hold what gc deletes; remove %s once you no longer need them", damaged))
	}
	return history.Discard(ctx, filepath.Join(s.path, "cache"))
}

// removeTraces leaves only the workspace's present state. Earlier ones hold the command line of every run.
func (d *Dir) removeTraces(ctx context.Context) error {
	var state dirState
	err := d.stateLog().Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		if len(records) == 0 {
			return nil, nil
		}
		if err := json.Unmarshal(records[len(records)-1], &state); err != nil {
			return nil, err
		}
		if state.Previous != nil && state.Previous.Label == "" {
			state.Previous = nil // It would keep a commit that no label leads to.
		}
		record, err := json.Marshal(state)
		return [][]byte{record}, err
	})
	if err != nil {
		return err
	}
	if state.Path != "" && !d.isMountWorkspace() && state.isGone() && !state.Base.IsZero() {
		d.store.options.Warn(fmt.Sprintf("%s is gone or has moved, and gc keeps the commit that it was on; `snap stores forget %[1]s` lets that go", state.Path))
	}
	return disk.Remove(d.file("statcache"))
}

// removeGitMirrors deletes the copies of imported git repositories. The next import fetches them again.
func (s *Store) removeGitMirrors(ctx context.Context) error {
	folder := filepath.Join(s.path, "cache", "git")
	entries, err := entriesIfAny(folder)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		mirror := filepath.Join(folder, e.Name())
		lock, err := disk.WaitExclusive(ctx, mirror+".lock", "an import from git")
		if err != nil {
			return err
		}
		err = os.RemoveAll(mirror)
		lock.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) isMountWorkspace() bool { return strings.HasPrefix(d.id, "mount-") }

// isGone reports whether the directory has been deleted, moved or replaced since it was last opened.
func (state dirState) isGone() bool {
	if _, err := os.Stat(string(state.Path)); errors.Is(err, fs.ErrPermission) {
		return false // It is another user's.
	}
	return workdir.Identity(string(state.Path)) != state.Identity
}

// ForgetDir drops the store's record of the working directory that was at path, so that gc
// no longer keeps what it was staged on. It refuses while that directory is still there.
// One that was only moved becomes a new workspace when it is next opened.
func (s *Store) ForgetDir(ctx context.Context, path string) error {
	path, err := realPath(path)
	if err != nil {
		return err
	}
	dirs, err := s.everyDir()
	if err != nil {
		return err
	}
	outcome := error(refuse(ErrNotFound, "the store %s knows no working directory at %s", s.Location(), path).try("`snap stores` lists the directories of each store"))
	for _, d := range dirs {
		state, _, err := d.read()
		switch {
		case err != nil:
			return err
		case string(state.Path) != path || d.isMountWorkspace():
		case state.isGone():
			if err := d.forget(ctx, path); err != nil {
				return err
			}
			outcome = nil
		case outcome != nil:
			outcome = refuse(ErrBusy, "%s is still there", path).try("only a directory that has been deleted can be forgotten")
		}
	}
	return outcome
}

func (d *Dir) forget(ctx context.Context, path string) error {
	lock, err := disk.WaitExclusive(ctx, d.file("lock"), "another snap command in that directory")
	if err != nil {
		return err
	}
	defer lock.Release()
	filed := homePointerPath(d.store.options.Home, path)
	if p := parsePointer(os.ReadFile(filed)); p != nil && p.Workspace == d.id {
		if err := disk.Remove(filed); err != nil {
			return err
		}
	}
	// Without its state, what a kill leaves is no workspace.
	if err := disk.Remove(d.file("state")); err != nil {
		return err
	}
	return os.RemoveAll(d.file(""))
}
