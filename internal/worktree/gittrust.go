package worktree

import (
	"context"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/gittrust"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
)

// watchGitPrograms notes git's hooks and settings before a span. A mount's server cannot read through its own mount.
func (d *Dir) watchGitPrograms(ctx context.Context) error {
	if d.IsMount() {
		return nil
	}
	return gittrust.Record{Store: d.Ledger.Folder}.BeginSpan(ctx, gittrust.Watched{Workspace: d.ID(), Root: d.root})
}

// blameGitPrograms puts the hooks and settings that changed during a span down to its run.
func (d *Dir) blameGitPrograms(ctx context.Context, run string) error {
	if d.IsMount() {
		return nil
	}
	return gittrust.Record{Store: d.Ledger.Folder}.EndSpan(ctx, gittrust.Watched{Workspace: d.ID(), Root: d.root, Run: run})
}

// RequireGitTrust fails if a run changed a hook, or a setting that names a program, in the checkout around dir.
// With accept it trusts the change from now on instead. It must come before any use of [gitcli.Typed].
func RequireGitTrust(ctx context.Context, store layout.Store, dir string, accept bool) error {
	workspaces, err := store.Workspaces()
	if err != nil {
		return err
	}
	var open []gittrust.Watched
	for _, folder := range workspaces {
		state, _, err := dirstate.LogOf(folder, func(string) {}).Read()
		if err != nil {
			continue // It is another user's, or whoever opens it hears of the damage.
		}
		w := gittrust.Watched{Workspace: folder.ID, Root: string(state.Path)}
		switch isMount := home.IsMountWorkspace(folder.ID); {
		case isMount && w.Root == dir && hasDotGit(dir):
			w.Run = "in a mount" // Nothing watches its spans, so any program there may be a run's.
			open = append(open, w)
		case !isMount && state.Spans.IsWriting():
			w.Run = state.Spans.Writers()[0].Decode().Run
			open = append(open, w)
		}
	}
	return gittrust.Record{Store: store}.Require(ctx, dir, open, accept)
}

func hasDotGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}
