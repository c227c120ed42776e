package cli

import (
	"context"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/disk"
)

// app holds the services for one run of one command. Every command embeds it.
// It has no methods: behaviour belongs to a command, or to one of the services.
type app struct {
	ctx context.Context
	out *term.Output // standard output

	env      *environment
	ui       *console
	repo     *repository
	paths    *pathResolver
	report   *reporter
	complete *completer
}

// newApp connects the services. It reads and opens nothing.
func newApp(ctx context.Context, process Env) *app {
	env := newEnvironment(process)
	ui := newConsole(env)
	ctx = disk.WithWatcher(ctx, ui.watchWait)
	ui.ctx = ctx
	repo := &repository{ctx: ctx, env: env, ui: ui}
	ui.pagerSetting = repo.pagerSetting
	paths := &pathResolver{ctx: ctx, env: env, repo: repo}
	report := &reporter{ctx: ctx, out: ui.out, ui: ui, repo: repo, paths: paths}
	a := &app{ctx: ctx, out: ui.out, env: env, ui: ui, repo: repo, paths: paths, report: report}
	a.complete = &completer{app: a}
	return a
}

// applyFlags acts on the global flags once they are parsed.
func applyFlags(a *app) error {
	a.ui.applyColor()
	if err := a.repo.readCacheSize(); err != nil {
		return err
	}
	return a.env.findFolder()
}
