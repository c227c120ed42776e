package storage

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/packindex"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/rules"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/sshlink"
)

// defaultCacheSize is what a zero [Config.CacheSize] stands for.
const defaultCacheSize = 2 << 30

// openURL makes the folder that stands for a URL, once the store there has answered.
func openURL(location string, create bool, c Config) (*Store, error) {
	if err := remotes.CheckCredentials(location); err != nil {
		return nil, err
	}
	if c.Home.Path == "" || c.Home.MakeRemotesFolder() != nil {
		return openWithTemporaryFolder(location, create, c)
	}
	folder := c.Home.Store(c.Home.RemoteFolder(location))
	settings, err := loadSettings(folder, c)
	if err != nil {
		return nil, err
	}
	s, err := connect(folder, settings, location, create, c)
	if err != nil {
		return nil, err
	}
	if err := markFolder(folder, location); err != nil {
		s.Close()
		return nil, err
	}
	remotes.HideTokens(folder)
	return s, nil
}

// markFolder makes a folder stand for a URL, unless it does.
func markFolder(folder layout.Store, location string) error {
	if folder.CheckFormat() == nil {
		return nil
	}
	if err := folder.Disk.MkdirAll(folder.Path); err != nil {
		return err
	}
	if err := folder.Disk.WriteFile(folder.URL(), []byte(address.Public(location))); err != nil {
		return err
	}
	return folder.WriteFormat()
}

// openWithTemporaryFolder is for a caller with no home folder that can be written.
func openWithTemporaryFolder(location string, create bool, c Config) (s *Store, err error) {
	path, err := os.MkdirTemp("", "snap-remote-")
	if err != nil {
		return nil, err
	}
	remove := func() { _ = os.RemoveAll(path) } // At worst it is left among the temporary files.
	defer func() {
		if err != nil {
			remove()
		}
	}()
	folder := c.Home.Store(path)
	settings, err := loadSettings(folder, c)
	if err != nil {
		return nil, err
	}
	s, err = connect(folder, settings, location, create, c)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, remove)
	return s, nil
}

// connect reaches the packs and refs at a URL. If nothing answers there, it makes do with what the cache has.
func connect(folder layout.Store, settings config.Settings, location string, create bool, c Config) (*Store, error) {
	s := &Store{Folder: folder, Settings: settings}
	closeCache, err := s.openCache(c)
	if err != nil {
		return nil, err
	}
	link, err := s.reach(location, create, c)
	if errors.Is(err, pack.ErrOffline) && !create {
		if cached, known := pack.Offline(s.Cache, s.URL, err); known {
			s.Refs = offlineRefs{why: err}
			s.Shelf = shelf.Folder{Path: folder.Shelf(), Disk: folder.Disk}
			link, err = cached, nil
		}
	}
	if err != nil {
		closeCache()
		return nil, err
	}
	s.closers = append(s.closers, closeCache)
	link.Key = s.URL
	link.Cache = s.Cache
	s.Packs = pack.OpenRemote(folder, link)
	return s, nil
}

func (s *Store) openCache(c Config) (release func(), err error) {
	const passingSize = 256 << 20
	size := cmp.Or(c.CacheSize, defaultCacheSize)
	if !c.PassingCache {
		s.Cache = rangecache.New(cmp.Or(c.CacheDir, s.Folder.PackCache()), size)
		return s.Cache.Close, nil
	}
	dir, err := os.MkdirTemp("", "snap-cache-")
	if err != nil {
		return nil, err
	}
	s.Cache = rangecache.New(dir, min(size, passingSize))
	return func() {
		s.Cache.Close()
		_ = os.RemoveAll(dir) // At worst it is left among the temporary files.
	}, nil
}

func (s *Store) reach(location string, create bool, c Config) (pack.Link, error) {
	ctx := context.Background()
	if address.IsSSH(location) {
		s.URL = location
		far, err := address.ParseSSH(location)
		if err != nil {
			return pack.Link{}, err
		}
		return s.useServer(peer.DialOver(ctx, location, func(ctx context.Context) (net.Conn, error) { return sshlink.Dial(ctx, far, c.SSH) }))
	}
	target, err := url.Parse(strings.TrimRight(location, "/"))
	if err != nil || target.Host == "" {
		return pack.Link{}, fault.New(fault.ErrInvalid, "the store's URL is malformed").Advise("it is like s3://BUCKET/PREFIX or https://HOST:PORT")
	}
	bare := *target
	bare.User = nil
	s.URL = bare.String()
	switch target.Scheme {
	case "s3":
		return s.useBucket(ctx, target, create, c.Report)
	case "http", "https":
		return s.useServer(peer.Dial(ctx, target, c.Token))
	}
	return pack.Link{}, fault.New(fault.ErrInvalid, "a store cannot be reached by %s://", target.Scheme).Try(nextstep.NameStore)
}

func (s *Store) useServer(client *peer.Client, err error) (pack.Link, error) {
	if err != nil {
		return pack.Link{}, err
	}
	s.Refs = client
	s.Shelf = client.Shelf()
	s.Served = true
	s.closers = append(s.closers, client.Close)
	return pack.Link{Remote: client.Packs(), Finder: client.Finder(), Managed: true}, nil
}

func (s *Store) useBucket(ctx context.Context, target *url.URL, create bool, r report.Reporter) (pack.Link, error) {
	open := bucket.Open
	if create {
		open = bucket.Create
	}
	b, err := open(ctx, target.String(), bucket.Config{})
	if errors.Is(err, bucket.ErrNoStore) {
		return pack.Link{}, fault.New(fault.ErrNotFound, "there is no snap store at %s", s.URL).Try(nextstep.PushToCreate)
	}
	if err != nil {
		return pack.Link{}, err
	}
	b.KeepReceiptsIn(s.Folder)
	s.Bucket = b
	s.Refs = b.Refs()
	s.Shelf = b.Shelf()
	s.Rules = &rules.Book{Shelf: s.Shelf, URL: s.URL}
	s.closers = append(s.closers, func() { _ = b.Close() }) // It only ends the requests under way.
	index := &pack.Index{
		Index:  &packindex.Index{Home: b.IndexHome(), Cache: s.Cache, Key: s.URL, Temp: s.Folder.Temp()},
		Fences: b.Fences,
		Damaged: func() {
			r.Suggest(nextstep.Do(nextstep.RebuildIndex, s.URL), "the index of %s is damaged, which loses nothing but makes reading slow", s.URL)
		},
	}
	return pack.Link{Remote: b.Packs(), Index: index}, nil
}
