package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/repo"
)

// applyFlags acts on the global flags once they are parsed.
func (a *app) applyFlags() (err error) {
	a.applyColor()
	if text := a.getenv("SNAP_CACHE_SIZE"); text != "" && a.cacheSize == 0 {
		if err := sizeInto(&a.cacheSize)(text); err != nil {
			return usage("SNAP_CACHE_SIZE cannot be %q: %v", text, err)
		}
	}
	if a.cwd, err = filepath.Abs(a.env.Dir); err != nil {
		return fail("cannot find the current folder: %v", err).try("change to a folder that exists")
	}
	for _, dir := range append([]string{"."}, a.chdir...) {
		if a.cwd, err = realFolder(a.abs(dir)); err != nil {
			if e, ok := errors.AsType[*fs.PathError](err); ok {
				err = e.Err
			}
			return fail("cannot work in %s: %v", quotePath(dir), err)
		}
	}
	return nil
}

func realFolder(path string) (string, error) {
	if info, err := os.Stat(path); errors.Is(err, syscall.ENOTCONN) {
		return filepath.Clean(path), nil // Opening it says how to bring the mount back.
	} else if err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", syscall.ENOTDIR
	}
	return filepath.EvalSymlinks(path)
}

// abs locates a path on the host, heeding -C.
func (a *app) abs(path string) string { return relativeTo(a.cwd, path) }

// xdg is a path under one of the XDG base folders, or "" if there is no home.
func (a *app) xdg(variable, fallback, path string) string {
	if base := a.getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, path)
	}
	return a.inHome(filepath.Join(fallback, path))
}

func (a *app) inHome(path string) string {
	if home := a.getenv("HOME"); home != "" {
		return filepath.Join(home, path)
	}
	return ""
}

func (a *app) userConfig() string { return a.xdg("XDG_CONFIG_HOME", ".config", "snap/config.toml") }

// namedStore is the store that the user asked for, if any.
func (a *app) namedStore() string {
	named := cmp.Or(a.storeFlag, a.getenv("SNAP_STORE"))
	if repo.IsURL(named) {
		return named
	}
	return a.abs(named)
}

func (a *app) options() repo.Options {
	o := repo.Options{
		Home:       a.abs(cmp.Or(a.getenv("SNAP_HOME"), a.xdg("XDG_DATA_HOME", ".local/share", "snap"))),
		UserConfig: a.userConfig(), Author: sync.OnceValues(a.author), Now: a.env.Now, Warn: a.warn,
		CacheDir: a.abs(cmp.Or(a.cacheDir, a.getenv("SNAP_CACHE_DIR"), a.xdg("XDG_CACHE_HOME", ".cache", "snap/packs"))), CacheSize: a.cacheSize,
		Token: a.token(), RemoteToken: a.remoteToken,
		ReplaceOpenFiles: a.force,
		UserHome:         a.getenv("HOME"), ConfirmFirst: func(root string) bool {
			return a.agrees("Record everything under %s? It holds your whole home folder, and could fill the disk.", quotePath(root))
		},
	}
	o.Policies = a.policies
	if a.policies != "" && !strings.Contains(a.policies, "{") {
		o.Policies = a.abs(a.policies)
	}
	if a.served != nil {
		o.Warn, o.ConfirmFirst = func(message string) { a.served.Warn(message) }, func(string) bool { return false }
	} else if a.err.terminal && !a.quiet && !a.json && a.getenv("TERM") != "dumb" {
		a.progress.terminal, o.Progress = a.env.Stderr, a.progress.add
	}
	return o
}

// settings are the user's, under those of the store if one is open.
func (a *app) settings() (config.Settings, error) {
	if a.opened == nil {
		return config.Load(a.userConfig())
	}
	return config.Load(a.userConfig(), config.InStore(a.opened.Path()))
}

// store opens the store of the working directory, and sets a.workdir. Any other
// store that was named is opened alone. Run closes it.
func (a *app) store() (s *repo.Store, err error) {
	if a.opened != nil {
		return a.opened, nil
	}
	if named := a.namedStore(); named != "" {
		if own, err := repo.FindStore(a.cwd, a.options()); err != nil || !sameFolder(own, repo.StoreFolder(named, a.options())) {
			a.opened, err = repo.Open(named, a.options())
			return a.opened, err
		}
	}
	if a.workdir, err = repo.OpenDir(a.ctx, a.cwd, a.options()); err == nil {
		a.opened = a.workdir.Store()
	}
	return a.opened, err
}

// storeAlone opens the store and not the working directory, whose state may be damaged.
func (a *app) storeAlone() (_ *repo.Store, err error) {
	path := a.namedStore()
	if path == "" {
		path, err = repo.FindStore(a.cwd, a.options())
	}
	if err == nil {
		a.opened, err = repo.Open(path, a.options())
	}
	return a.opened, err
}

// dir opens the working directory, for a command that reads or writes its files.
func (a *app) dir() (*repo.Dir, error) {
	s, err := a.store()
	if err == nil && a.workdir == nil {
		err = fail("%s is not in a working directory of the store %s", a.cwd, s.Location()).
			try("`snap init --store %s` makes it one; without --store and SNAP_STORE, a directory uses its own", s.Location())
	}
	return a.workdir, err
}

func sameFolder(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
