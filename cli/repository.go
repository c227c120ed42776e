package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/repo"
)

// repository opens the store and the working directory that the flags and the environment name, and holds them until [Run] ends.
type repository struct {
	ctx context.Context
	env *environment
	ui  *console

	// The flags that say what to open, and how.
	storeFlag, cacheDir string
	cacheSize           int64
	force               bool   // replace files that are open for writing
	policies            string // --policies-json

	hear   func(string) // set if warnings are for a page, and not the terminal
	served *slog.Logger // set if the store is being served

	store     *repo.Store   // nil until it is opened
	dir       *repo.Dir     // nil for a store opened alone
	private   *repo.Private // nil until it is opened
	noPrivate bool          // it could not be, and that has been said
}

// readCacheSize takes the size from the environment, unless the flag gave one.
func (r *repository) readCacheSize() error {
	text := r.env.getenv("SNAP_CACHE_SIZE")
	if text == "" || r.cacheSize != 0 {
		return nil
	}
	if err := sizeInto(&r.cacheSize)(text); err != nil {
		return usage("SNAP_CACHE_SIZE cannot be %q: %v", text, err)
	}
	return nil
}

func (r *repository) pagerSetting() string {
	settings, _ := r.settings() // Opening the store has reported a bad file.
	return settings.Pager
}

// namedStore is the store that the user asked for, if any.
func (r *repository) namedStore() string {
	named := cmp.Or(r.storeFlag, r.env.getenv("SNAP_STORE"))
	if repo.IsURL(named) {
		return r.env.remoteLocation(named)
	}
	return r.env.abs(named)
}

func (r *repository) options() repo.Options {
	o := repo.Options{
		Home:       r.env.abs(cmp.Or(r.env.getenv("SNAP_HOME"), r.env.xdg("XDG_DATA_HOME", ".local/share", "snap"))),
		UserConfig: r.env.userConfig(), Author: sync.OnceValues(r.author), Now: r.env.Now, Warn: r.ui.warn, Notify: r.ui.notify,
		CacheDir: r.env.abs(cmp.Or(r.cacheDir, r.env.getenv("SNAP_CACHE_DIR"), r.env.xdg("XDG_CACHE_HOME", ".cache", "snap/packs"))), CacheSize: r.cacheSize,
		Token: r.token(), RemoteToken: r.env.remoteToken,
		SSHCommand:       cmp.Or(r.env.getenv("SNAP_SSH_COMMAND"), r.env.getenv("GIT_SSH_COMMAND")),
		SSHProgram:       r.env.getenv("SNAP_SSH_PROGRAM"),
		ReplaceOpenFiles: r.force,
		UserHome:         r.env.getenv("HOME"),
		ConfirmFirst: func(root string) bool {
			return r.ui.ask("Record everything under %s? It holds your whole home folder, and could fill the disk.", term.QuotePath(root))
		},
	}
	extra.Of(&o).Wording = hints
	extra.Of(&o).Environ = r.env.Environ
	extra.Of(&o).StartWatcher = r.startWatcher
	o.Policies = r.policies
	if r.policies != "" && !strings.Contains(r.policies, "{") {
		o.Policies = r.env.abs(r.policies)
	}
	switch {
	case r.hear != nil:
		o.Warn, o.Notify = r.hear, r.hear
		o.ConfirmFirst = func(string) bool { return false }
	case r.served != nil:
		o.Warn = func(message string) { r.served.Warn(message) }
		o.Notify = func(message string) { r.served.Info(message) }
		o.ConfirmFirst = func(string) bool { return false }
	case r.ui.err.Terminal && !r.ui.quiet && !r.ui.json && r.env.getenv("TERM") != "dumb":
		o.Progress = r.ui.progress.Add
	}
	return o
}

// settings are the user's, under those of the store if one is open.
func (r *repository) settings() (config.Settings, error) {
	if r.store == nil {
		return config.Load(r.env.userConfig())
	}
	return config.Load(r.env.userConfig(), layout.Store{Path: r.store.Path()}.Config())
}

// openStore opens the store of the working directory, and sets r.dir. Any other
// store that was named is opened alone. Run closes it.
func (r *repository) openStore() (s *repo.Store, err error) {
	if r.store != nil {
		return r.store, nil
	}
	if named := r.namedStore(); named != "" {
		if own, err := repo.FindStore(r.env.cwd, r.options()); err != nil || !sameFolder(own, repo.StoreFolder(named, r.options())) {
			r.store, err = repo.Open(named, r.options())
			return r.store, err
		}
	}
	r.dir, err = repo.OpenDir(r.ctx, r.env.cwd, r.options())
	if err != nil {
		return nil, err
	}
	r.store = r.dir.Store()
	return r.store, nil
}

// openStoreAlone opens the store and not the working directory, whose state may be damaged.
func (r *repository) openStoreAlone() (_ *repo.Store, err error) {
	path := r.namedStore()
	if path == "" {
		path, err = repo.FindStore(r.env.cwd, r.options())
		if err != nil {
			return nil, err
		}
	}
	r.store, err = repo.Open(path, r.options())
	return r.store, err
}

// openDir opens the working directory, for a command that reads or writes its files.
func (r *repository) openDir() (*repo.Dir, error) {
	s, err := r.openStore()
	if err != nil {
		return nil, err
	}
	if r.dir == nil {
		return nil, fail("%s is not in a working directory of the store %s", r.env.cwd, s.Location()).
			Advise("`snap init --store %s` makes it one; without --store and SNAP_STORE, a directory uses its own", s.Location())
	}
	return r.dir, nil
}

// openPrivate opens the checkpoints of the working directory, as they are at the first call. Run closes them.
func (r *repository) openPrivate() (*repo.Private, error) {
	if r.private != nil {
		return r.private, nil
	}
	d, err := r.openDir()
	if err != nil {
		return nil, err
	}
	r.private, err = d.Private()
	return r.private, err
}

// files returns the opener of checkpoints or, without private, of revisions.
func (r *repository) files(private bool) treeOpener {
	if private {
		return r.privateFiles
	}
	return r.trackedFiles
}

// addPrivate gives a command the flag that has it use checkpoints.
func addPrivate(cmd *cobra.Command, private *bool) {
	cmd.Flags().BoolVar(private, "private", false, "include private files, from a checkpoint")
}

// trackedFiles is the [treeOpener] of revisions. The store must be open.
func (r *repository) trackedFiles(rev string) (fileTree, error) { return r.store.Snapshot(r.ctx, rev) }

// privateFiles is the [treeOpener] of checkpoints.
func (r *repository) privateFiles(name string) (fileTree, error) {
	p, err := r.openPrivate()
	if err != nil {
		return nil, err
	}
	return p.Checkpoint(r.ctx, name)
}

// privateIfAny opens the checkpoints for a command that can do without them, or returns nil. A store
// opened alone has none. A failure is only a warning, since it must not keep history from being read.
func (r *repository) privateIfAny() *repo.Private {
	if r.dir == nil || r.noPrivate {
		return nil
	}
	p, err := r.openPrivate()
	if err != nil {
		r.noPrivate = true
		r.warnNoPrivate(err)
	}
	return p
}

// steps lists the actions that have or had checkpoints here, newest first.
func (r *repository) steps() []repo.Step {
	if p := r.privateIfAny(); p != nil {
		return p.Steps()
	}
	return nil
}

// privateRuns is what each run changed here that no commit shows.
func (r *repository) privateRuns() map[string]repo.PrivateRun {
	if p := r.privateIfAny(); p != nil {
		return p.Runs()
	}
	return nil
}

// promptOf returns the prompt that a span is a step of, if that is known here.
func (r *repository) promptOf(span *repo.Span) repo.Prompt {
	if span == nil {
		return repo.Prompt{}
	}
	if p := r.privateIfAny(); p != nil {
		return p.PromptOf(*span)
	}
	return repo.Prompt{}
}

func (r *repository) warnNoPrivate(err error) {
	if r.ctx.Err() == nil {
		r.ui.warn(fmt.Sprintf("private changes cannot be shown: %v; `snap fsck` checks the private store", err))
	}
}

// close closes the store, if the command opened one.
func (r *repository) close() error {
	if r.private != nil {
		r.private.Close()
	}
	if r.store == nil {
		return nil
	}
	return r.store.Close()
}

// addForce gives a command that overwrites files a way past those that are open for writing.
func (r *repository) addForce(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.force, "force", "f", false, "replace even files that a process has open for writing")
}

func (r *repository) addPolicies(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.policies, "policies-json", "", "check each use of a label against the policies in `JSON`, inline or a file")
}

// openServed opens the store for a process that runs long: its warnings are logged, it
// draws no progress and asks nothing, and a broken policy stops it at once.
func (r *repository) openServed(log *slog.Logger) (*repo.Store, error) {
	r.served = log
	s, err := r.openStore()
	if err != nil {
		return nil, err
	}
	return s, s.CheckPolicies(r.ctx)
}

func (r *repository) resolves(rev string) bool {
	_, err := r.store.Resolve(r.ctx, rev)
	return err == nil
}

// keysAt opens the snapshot whose keys rev means.
func (r *repository) keysAt(rev string) (*repo.Snapshot, error) {
	s, err := r.openStore()
	switch {
	case err != nil:
		return nil, err
	case rev == "" && r.dir != nil:
		return r.dir.Tracked(r.ctx)
	}
	return s.Snapshot(r.ctx, rev)
}

func (r *repository) remotes() ([]repo.Remote, error) {
	s, err := r.openStore()
	if err != nil {
		return nil, err
	}
	return s.Remotes(r.ctx)
}
