package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/rangecache"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// defaultCacheSize is what a zero [Options.CacheSize] stands for.
const defaultCacheSize = 2 << 30

// link is how a store reaches packs and refs that are elsewhere. Its folder then holds only
// what belongs to this machine: workspaces, mounts, settings, spans and the history index.
type link struct {
	url    string // with no password
	served bool   // by another snap, rather than a bucket
	abort  func() // ends the requests under way, and fails all later ones
	close  func()
}

// IsURL tells a store's URL from a path.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && !strings.ContainsAny(scheme, "/.")
}

// StoreFolder is the folder of the store at location. For a URL that is in o.Home, and "" if there is none.
func StoreFolder(location string, o Options) string {
	switch {
	case !IsURL(location):
		return location
	case o.Home == "":
		return ""
	}
	// A folder that an earlier snap named after a URL with its token may still hold workspaces.
	if earlier := remoteFolder(o.Home, location); checkFormat(earlier) == nil {
		return earlier
	}
	return remoteFolder(o.Home, address.Public(location))
}

func remoteFolder(home, location string) string {
	return filepath.Join(home, "remotes", objects.Sum(objects.KindChunk, []byte(strings.TrimRight(location, "/"))).String()[:32])
}

func urlPath(folder string) string { return filepath.Join(folder, "url") }

// openURL makes the folder that stands for a URL, once the store there has answered.
func openURL(location string, o Options, create bool) (s *Store, err error) {
	if err := checkCredentials(location); err != nil {
		return nil, err
	}
	folder := StoreFolder(location, o)
	temporary := folder == "" || makeHomeFolder(o.Home, "remotes") != nil
	if temporary {
		if folder, err = os.MkdirTemp("", "snap-remote-"); err != nil {
			return nil, err
		}
	}
	if s, err = newStore(folder, o); err == nil {
		err = s.connect(location, create)
	}
	if err != nil {
		if temporary {
			_ = os.Remove(folder) // It is empty.
		}
		return nil, err
	}
	if disconnect := s.link.close; temporary {
		s.link.close = func() { disconnect(); _ = os.RemoveAll(folder) }
	} else if checkFormat(folder) != nil {
		err = cmp.Or(disk.MkdirAll(folder), disk.WriteFile(urlPath(folder), []byte(address.Public(location))))
		if err == nil {
			err = writeFormat(folder)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.hideTokens()
	return s, nil
}

func (s *Store) connect(location string, create bool) error {
	target, err := url.Parse(strings.TrimRight(location, "/"))
	if err != nil || target.Host == "" {
		return refuse(ErrInvalid, "the store's URL is malformed").try("it is like s3://BUCKET/PREFIX or https://HOST:PORT")
	}
	ctx, l := context.Background(), pack.Link{}
	switch target.Scheme {
	case "s3":
		open := bucket.Open
		if create {
			open = bucket.Create
		}
		b, err := open(ctx, target.String(), bucket.Config{})
		if errors.Is(err, bucket.ErrNoStore) {
			return refuse(ErrNotFound, "there is no snap store at %s", address.Public(location)).try("check the prefix; the first `snap push` to it makes one")
		} else if err != nil {
			return err
		}
		b.KeepReceiptsAt(filepath.Join(s.path, "cache", "receipts"))
		s.refs, l.Remote, s.link = b.Refs(), b.Packs(), &link{abort: func() { _ = b.Close() }}
	case "http", "https":
		c, err := peer.Dial(ctx, target, s.options.Token)
		if err != nil {
			return err
		}
		s.refs, l.Remote, s.link = c, c.Packs(), &link{abort: c.Close, served: true}
	default:
		return refuse(ErrInvalid, "a store cannot be reached by %s://", target.Scheme).
			try("a store is a folder, s3://BUCKET/PREFIX, or the http:// or https:// address of `snap serve`")
	}
	target.User = nil
	s.link.url, l.Key, l.Managed = target.String(), target.String(), s.link.served
	l.Cache = rangecache.New(cmp.Or(s.options.CacheDir, filepath.Join(s.path, "cache", "packs")), cmp.Or(s.options.CacheSize, defaultCacheSize))
	s.link.close = func() { s.link.abort(); l.Cache.Close() }
	s.packs = pack.OpenRemote(layout.Store{Path: s.path}, l)
	return nil
}

// endWith ties a store that one call has opened to that call's context, which reads and writes of packs do not take.
func (s *Store) endWith(ctx context.Context) {
	if s.link != nil {
		stop, disconnect := context.AfterFunc(ctx, s.link.abort), s.link.close
		s.link.close = func() { stop(); disconnect() }
	}
}

// Location is where the history is: the store's URL, or else its folder.
func (s *Store) Location() string {
	if s.link != nil {
		return s.link.url
	}
	return s.path
}

// ownUpkeep refuses to do to a served store what only its server can.
func (s *Store) ownUpkeep(command string) error {
	if s.link != nil && s.link.served {
		return refuse(ErrInvalid, "a served store is kept up where it is").try("run `snap %s` on the store of the server at %s", command, s.link.url)
	}
	return nil
}

// secure makes b durable, and returns the epoch in which the store is known to hold all of
// target. With no lock to keep gc away, that takes a second look whenever gc has come near.
func (s *Store) secure(ctx context.Context, b *pack.Batch, target refs.Target) (uint64, error) {
	epoch, doubtful := b.Epoch()
	err := b.Sync()
	if err == nil && doubtful {
		if err = s.checkTargets(ctx, b.Rescuer(), target); is[*objects.MissingError](err) {
			return 0, refuse(refs.ErrCollected, "gc has deleted some of what this was about to publish").try("nothing has changed; run the command again")
		} else if err == nil {
			err = b.Sync()
		}
	}
	if err != nil {
		return 0, fmt.Errorf("cannot write to the store: %w", err)
	}
	return epoch, nil
}
