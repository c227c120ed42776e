package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// DefaultLabel is a store's first label, and what HEAD means outside a working directory.
const DefaultLabel = "main"

const (
	formatVersion = 1
	formatLine    = "snap store %d\n"
)

// Options is all that the kernel knows of its surroundings. The zero value works for a [Store].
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
	// Author names whoever commits. It is called only when needed.
	Author func() (name, email string)
	Now    func() time.Time
	// Warn hears of what was recovered or set aside without being an error.
	Warn func(message string)
	// Progress hears of long work, from many goroutines.
	Progress func(Progress)
}

// Progress is a step of long work. Its numbers add to those that came before.
type Progress struct {
	Task          string // such as "reading" or "writing"
	Files         int
	Commits       int
	Bytes         int64
	ExpectedBytes int64
}

func (o Options) withDefaults() Options {
	if o.Author == nil {
		o.Author = func() (string, string) { return "snap", "snap@localhost" }
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	return o
}

// Store is a history of snapshots. It is safe for concurrent use.
type Store struct {
	path     string
	options  Options
	settings config.Settings
	packs    *pack.Store
	refs     refs.Store
	grafts   *grafts
	guards   []guard
	link     *link // nil unless it was opened by URL
	dir      *Dir  // what HEAD means; nil for a store opened alone
}

// Init opens the store at path, first making one if the folder, or the prefix of a bucket, is missing or empty.
// A new store in a folder is readable by its owner alone.
func Init(path string, o Options) (*Store, error) {
	if IsURL(path) {
		return openURL(path, o, true)
	}
	return initFolder(path, disk.PrivateDir, o)
}

func initFolder(path string, mode fs.FileMode, o Options) (*Store, error) {
	if err := disk.MkdirAll(path); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), disk.TempSuffix) && e.Name() != "lost+found" {
			return Open(path, o)
		}
	}
	if err := setStoreMode(path, mode, o.withDefaults().Warn); err != nil {
		return nil, err
	}
	if err := writeFormat(path); err != nil {
		return nil, err
	}
	reserve(path)
	return Open(path, o)
}

// Open opens the store at path: a folder, s3://BUCKET/PREFIX, or the URL of a server. Reading needs no write access.
func Open(path string, o Options) (*Store, error) {
	if IsURL(path) {
		return openURL(path, o, false)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := checkFormat(path); err != nil {
		return nil, err
	}
	s, err := newStore(path, o)
	if err != nil {
		return nil, err
	}
	s.hideTokens()
	if location, readErr := os.ReadFile(urlPath(path)); readErr == nil {
		err = s.connect(string(location), false)
	} else if err = readErr; errors.Is(err, fs.ErrNotExist) {
		s.refs = refs.NewFolder(disk.Disk{}, filepath.Join(path, "refs"), s.options.Warn)
		s.packs, err = pack.Open(layout.Store{Path: path})
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// newStore reads the settings, and leaves the packs and refs to its caller.
func newStore(path string, o Options) (_ *Store, err error) {
	s := &Store{path: path, options: o.withDefaults(), grafts: new(grafts)}
	if s.settings, err = config.Load(o.UserConfig, config.InStore(path)); err != nil {
		return nil, refuse(errors.Join(ErrInvalid, err), "%v", err).try("correct that file, or remove the setting with `snap config --unset KEY`")
	}
	s.guards = guardsOf(o.Policies, s.settings.Policy)
	return s, nil
}

func writeFormat(path string) error {
	return disk.WriteFile(filepath.Join(path, "format"), fmt.Appendf(nil, formatLine, formatVersion))
}

func checkFormat(path string) error {
	text, err := os.ReadFile(filepath.Join(path, "format"))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return refuse(ErrNotFound, "%s is not a snap store", path).try("`snap init --store DIR` makes one in a new or empty folder")
	case errors.Is(err, fs.ErrPermission):
		return refuse(err, "cannot read the store: %v", err).try("check its permissions; a command under `snap exec` is kept out of the store on purpose")
	case err != nil:
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < formatVersion {
		return refuse(ErrFormat, "%s does not name a store format", filepath.Join(path, "format")).
			try("if this is a snap store, that file should hold the line %q", fmt.Sprintf(strings.TrimSpace(formatLine), formatVersion))
	}
	if version > formatVersion {
		return refuse(ErrFormat, "the store %s has format %d, and this snap reads only up to format %d", path, version, formatVersion).
			try("upgrade snap; the store has not been touched")
	}
	return nil
}

// Path is the store's folder.
func (s *Store) Path() string { return s.path }

// Close releases the store's open files.
func (s *Store) Close() error {
	s.packs.Close()
	if s.link != nil {
		s.link.close()
	}
	return nil
}

// beginWrite starts writing. Until the batch is closed gc deletes nothing, so
// revisions that a move relies on are resolved after it.
func (s *Store) beginWrite(ctx context.Context) (*pack.Batch, error) {
	s.grafts.forget()
	b, err := s.packs.Begin(ctx)
	if err != nil {
		return nil, errCannotWrite(err)
	}
	b.SetWithholding(s.hasPolicy()) // A move that is denied must leave nothing behind.
	return b, nil
}

// errCannotWrite words a failure to take one of the store's locks. An interrupted wait explains itself.
func errCannotWrite(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot write to the store: %w", err)
}

func (s *Store) signature() Signature {
	name, email := s.options.Author()
	return Signature{Name: name, Email: email, When: s.options.Now()}
}

// newCommit writes a snapshot and a commit of it. Zero parents are left out.
func (s *Store) newCommit(b *pack.Batch, snapshot objects.Snapshot, c objects.Commit, parents ...Revision) (Revision, error) {
	var err error
	if c.Snapshot, err = objects.WriteSnapshot(b, snapshot); err != nil {
		return Revision{}, err
	}
	for _, parent := range parents {
		if !parent.Commit.IsZero() {
			c.Parents = append(c.Parents, parent.Commit)
		}
	}
	c.Committer = s.signature()
	c.Author = c.Committer
	id, err := objects.WriteCommit(b, c)
	return Revision{Commit: id, CA: c.Snapshot}, err
}
