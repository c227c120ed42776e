package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/rules"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/sshlink"
	"github.com/snap/snap/refs"
)

// Config is what opening a store needs. repo.Options describes the fields.
type Config struct {
	Home         home.Folder
	UserConfig   string
	CacheDir     string
	CacheSize    int64
	PassingCache bool // As in package extra.
	Token        string
	SSH          sshlink.Config
	Report       report.Reporter
}

// Store is a store that has been opened.
type Store struct {
	Folder   layout.Store
	Settings config.Settings
	Packs    *pack.Store
	Refs     refs.Store
	Shelf    shelf.Shelf

	URL    string // Without credentials, and "" for a store in its folder.
	Served bool   // The URL is that of another snap, rather than a bucket.
	// These are nil unless the store has such a thing.
	Bucket *bucket.Bucket
	Rules  *rules.Book
	Cache  *rangecache.Cache

	closers []func()
}

// Init opens the store at location, first making one with the mode if the folder, or the prefix of a bucket, is missing or empty.
func Init(location string, mode fs.FileMode, c Config) (*Store, error) {
	if address.IsURL(location) {
		return openURL(location, true, c)
	}
	if err := c.Home.Store(location).Create(mode, c.Report.Warn); err != nil {
		return nil, err
	}
	return Open(location, c)
}

// Open opens the store at location: a folder, s3://BUCKET/PREFIX, or the URL of a server.
func Open(location string, c Config) (*Store, error) {
	if address.IsURL(location) {
		return openURL(location, false, c)
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	folder := c.Home.Store(path)
	if err := folder.CheckFormat(); err != nil {
		return nil, err
	}
	settings, err := loadSettings(folder, c)
	if err != nil {
		return nil, err
	}
	remotes.HideTokens(folder)
	url, err := os.ReadFile(folder.URL())
	if err == nil {
		return connect(folder, settings, string(url), false, c)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	packs, err := pack.Open(folder)
	if err != nil {
		return nil, err
	}
	s := &Store{Folder: folder, Settings: settings, Packs: packs, Refs: refs.NewFolder(folder.Disk, folder.Refs(), c.Report.Warn)}
	s.Shelf = shelf.Folder{Path: folder.Shelf(), Disk: folder.Disk}
	return s, nil
}

func loadSettings(folder layout.Store, c Config) (config.Settings, error) {
	settings, err := config.Load(c.UserConfig, folder.Config())
	if err != nil {
		return config.Settings{}, fault.Wrap(fault.ErrInvalid, err).Try(nextstep.CorrectSettings)
	}
	return settings, nil
}

// Location is where the history is: the store's URL, or else its folder.
func (s *Store) Location() string { return cmp.Or(s.URL, s.Folder.Path) }

// Close releases the store's open files and connections.
func (s *Store) Close() {
	s.Packs.Close()
	for _, release := range s.closers {
		release()
	}
}

// OnClose adds to what [Store.Close] does, once the packs are closed.
func (s *Store) OnClose(release func()) { s.closers = append(s.closers, release) }

// MayHavePurges spares a request to a bucket, since a purge upgrades it.
func (s *Store) MayHavePurges() bool { return s.Bucket == nil || s.Bucket.IsUpgraded() }

// ClearCache deletes this machine's cache of packs, which may have pages of any copy of the store.
func (s *Store) ClearCache(c Config) error {
	if s.Cache != nil {
		return s.Cache.Clear()
	}
	if c.CacheDir == "" {
		return nil
	}
	cache := rangecache.New(c.CacheDir, cmp.Or(c.CacheSize, defaultCacheSize))
	defer cache.Close()
	return cache.Clear()
}

// RequireOwnUpkeep refuses to do to a served store what only its server can.
func (s *Store) RequireOwnUpkeep(command string) error {
	if !s.Served {
		return nil
	}
	return fault.New(fault.ErrInvalid, "this must be done on the server, not through its URL").Try(nextstep.UpkeepOnServer, command, s.URL)
}
