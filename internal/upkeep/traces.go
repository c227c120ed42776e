package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/reflog"
)

// removeTraces deletes what, outside the packs and the logs that expire, may still
// quote history that is gone: its commands, messages, names or content.
func (k Keeper) removeTraces(ctx context.Context) error {
	folder := k.Ledger.Folder
	workspaces, err := folder.Workspaces()
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		if err := k.removeWorkspaceTraces(ctx, w); err != nil {
			return err
		}
	}
	if err := removeGitMirrors(ctx, folder); err != nil {
		return err
	}
	for _, f := range folder.Files() {
		if reflog.IsTorn(f.Path) {
			if err := folder.Disk.Remove(f.Path); err != nil {
				return err
			}
		}
	}
	if _, err := os.Stat(folder.Damaged()); err == nil {
		k.Ledger.Report.Warnf("the files that a repair set aside may hold what gc deletes; remove %s once you no longer need them", folder.Damaged())
	}
	return history.Discard(ctx, folder.Cache())
}

func (k Keeper) removeWorkspaceTraces(ctx context.Context, w layout.Workspace) error {
	state, err := dirstate.LogOf(w, k.Ledger.Report.Warn).DropEarlier(ctx)
	if err != nil {
		return err
	}
	if state.Path != "" && !home.IsMountWorkspace(w.ID) && state.IsGone() && !state.Base.IsZero() {
		step := nextstep.Do(nextstep.ForgetDir, string(state.Path))
		k.Ledger.Report.Suggest(step, "%s is gone or has moved, and gc keeps the commit that it was on", state.Path)
	}
	return w.DropCaches()
}

// removeGitMirrors deletes the copies of imported git repositories. The next import fetches them again.
func removeGitMirrors(ctx context.Context, folder layout.Store) error {
	entries, err := os.ReadDir(folder.GitMirrors())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		mirror := filepath.Join(folder.GitMirrors(), e.Name())
		lock, err := folder.Disk.WaitExclusive(ctx, mirror+".lock", "an import from git")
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
