package repo

import (
	"context"
	"time"

	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/purge"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/sshlink"
	"github.com/snap/snap/internal/storage"
	"github.com/snap/snap/internal/worktree"
)

// Options is all that this package knows of its surroundings. The zero value works for a [Store].
type Options struct {
	// Home is the folder where working directories keep their stores and are found by path.
	Home string
	// UserConfig is a settings file that the store's own is laid over.
	UserConfig string
	// UserHome is the user's own folder. It, or a folder above it, is seldom meant to be
	// recorded whole, so its first snapshot is refused unless ConfirmFirst agrees.
	UserHome     string
	ConfirmFirst func(root string) bool
	// ReplaceOpenFiles lets a working directory's files be overwritten while a process has them open
	// for writing, which loses what it writes next. Otherwise that is refused with [ErrBusy].
	ReplaceOpenFiles bool
	// Policies says who may read and move labels: JSON, or the path of a file of it.
	// Both it and the store's policy.json setting must allow a call.
	Policies string
	// CacheDir holds up to CacheSize bytes of the packs of stores that are opened by URL.
	CacheDir  string
	CacheSize int64
	// Token is sent to one server only: that of the store, or else of its remote origin, or
	// else the only one among its remotes. S3 takes the AWS SDK's usual settings.
	Token string
	// RemoteToken, if set, returns the named remote's own token, or "".
	RemoteToken func(remote string) string
	// SSHCommand is a shell command to run in place of ssh, and SSHProgram one to run in place of snap on the far side.
	SSHCommand, SSHProgram string
	// Author names whoever commits. It is called only when needed.
	Author func() (name, email string)
	Now    func() time.Time
	// Warn hears of what was recovered or set aside without being an error.
	Warn func(message string)
	// Notify hears of what went as it should, and may not be expected.
	Notify func(message string)
	// Progress hears of long work, from many goroutines.
	Progress func(Progress)

	extraOptions //nolint:unused // extra.Of reaches it through a promoted method.
}

// Progress is a step of long work. Its numbers add to those that came before.
type Progress struct {
	Task          string // such as "reading" or "writing"
	Files         int
	Commits       int
	Bytes         int64
	ExpectedBytes int64
}

// extraOptions hides what only snap's own packages and tests may set.
type extraOptions = extra.Options //nolint:unused // Only the embedded field of Options names it.

func (o Options) reporter() report.Reporter {
	r := report.Reporter{OnWarning: o.Warn, OnNote: o.Notify, Wording: extra.Of(&o).Wording}
	if o.Progress != nil {
		r.OnProgress = func(p report.Progress) { o.Progress(Progress(p)) }
	}
	return r
}

func (o Options) home() home.Folder { return home.Folder{Path: o.Home, Disk: extra.Of(&o).Disk} }

// withRealHome resolves the home folder, which working directories need.
func (o Options) withRealHome() (Options, error) {
	h, err := o.home().Resolved()
	o.Home = h.Path
	return o, err
}

// withPassingCache is for reading a remote whose objects are then kept in a store, and so need no second copy.
func (o Options) withPassingCache() Options {
	extra.Of(&o).PassingCache = true
	return o
}

func (o Options) storage() storage.Config {
	return storage.Config{
		Home:         o.home(),
		UserConfig:   o.UserConfig,
		CacheDir:     o.CacheDir,
		CacheSize:    o.CacheSize,
		PassingCache: extra.Of(&o).PassingCache,
		Token:        o.Token,
		SSH:          sshlink.Config{Command: o.SSHCommand, Program: o.SSHProgram, Env: extra.Of(&o).Environ},
		Report:       o.reporter(),
	}
}

// env builds the ledger of a store that has been opened, and adds what its working directories need.
func (o Options) env(opened *storage.Store) worktree.Env {
	o.promise(opened)
	refusals := purge.Refusals(opened.Shelf)
	opened.Packs.Refuse(func(ctx context.Context) (map[ID]bool, error) {
		if !opened.MayHavePurges() {
			return nil, nil
		}
		return refusals(ctx)
	})
	c := ledger.Config{
		Folder:   opened.Folder,
		Packs:    opened.Packs,
		Refs:     opened.Refs,
		Shelf:    opened.Shelf,
		IsBucket: opened.Bucket != nil,
		Policies: opened.Policies(o.Policies),
		Report:   o.reporter(),
		Now:      o.Now,
		Author:   o.Author,
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Author == nil {
		c.Author = func() (string, string) { return "snap", "snap@localhost" }
	}
	return worktree.Env{
		Ledger:           ledger.New(c),
		Settings:         &opened.Settings,
		Home:             o.home(),
		UserHome:         o.UserHome,
		ConfirmFirst:     o.ConfirmFirst,
		ReplaceOpenFiles: o.ReplaceOpenFiles,
		StartWatcher:     extra.Of(&o).StartWatcher,
	}
}
