package storage

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/internal/remotes"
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

// connect reaches the packs and refs at a URL.
func connect(folder layout.Store, settings config.Settings, location string, create bool, c Config) (*Store, error) {
	target, err := url.Parse(strings.TrimRight(location, "/"))
	if err != nil || target.Host == "" {
		return nil, fault.New(fault.ErrInvalid, "the store's URL is malformed").Advise("it is like s3://BUCKET/PREFIX or https://HOST:PORT")
	}
	s := &Store{Folder: folder, Settings: settings}
	var remote pack.Remote
	switch target.Scheme {
	case "s3":
		b, err := openBucket(target, create)
		if err != nil {
			return nil, err
		}
		b.KeepReceiptsIn(folder)
		s.Refs = b.Refs()
		s.closers = []func(){func() { _ = b.Close() }} // It only ends the requests under way.
		remote = b.Packs()
	case "http", "https":
		client, err := peer.Dial(context.Background(), target, c.Token)
		if err != nil {
			return nil, err
		}
		s.Refs = client
		s.Served = true
		s.closers = []func(){client.Close}
		remote = client.Packs()
	default:
		return nil, fault.New(fault.ErrInvalid, "a store cannot be reached by %s://", target.Scheme).Try(nextstep.NameStore)
	}
	target.User = nil
	s.URL = target.String()
	cache := rangecache.New(cmp.Or(c.CacheDir, folder.PackCache()), cmp.Or(c.CacheSize, defaultCacheSize))
	s.closers = append(s.closers, cache.Close)
	s.Packs = pack.OpenRemote(folder, pack.Link{Remote: remote, Key: s.URL, Cache: cache, Managed: s.Served})
	return s, nil
}

func openBucket(target *url.URL, create bool) (*bucket.Bucket, error) {
	open := bucket.Open
	if create {
		open = bucket.Create
	}
	b, err := open(context.Background(), target.String(), bucket.Config{})
	if errors.Is(err, bucket.ErrNoStore) {
		return nil, fault.New(fault.ErrNotFound, "there is no snap store at %s", address.Public(target.String())).Try(nextstep.PushToCreate)
	}
	return b, err
}
