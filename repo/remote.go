package repo

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/internal/transfer"
)

// Remote is another store, and the name that this one knows it by.
type Remote struct {
	Name     string
	Location string // an absolute path, or a URL without its password

	address string // Location as it was given
}

func newRemote(name, location string) Remote {
	return Remote{Name: name, Location: address.Public(location), address: location}
}

// Remotes lists the remotes, sorted by name.
func (s *Store) Remotes(context.Context) ([]Remote, error) {
	table, err := remotes.Read(s.ledger.Folder)
	return convertAll(table.Names(), func(name string) Remote { return newRemote(name, string(table[name])) }), err
}

// Remote finds a remote by name. For "" that is origin, or else the only one.
func (s *Store) Remote(_ context.Context, name string) (Remote, error) {
	table, err := remotes.Read(s.ledger.Folder)
	if err != nil {
		return Remote{}, err
	}
	name, err = table.Choose(name)
	if err != nil {
		return Remote{}, err
	}
	return newRemote(name, string(table[name])), nil
}

// AddRemote names a location: whatever [Open] takes, or a working directory. It does not look there.
func (s *Store) AddRemote(ctx context.Context, name, location string) (Remote, error) {
	if err := remotes.CheckName(name); err != nil {
		return Remote{}, err
	}
	location, err := remotes.Normalise(location)
	if err != nil {
		return Remote{}, err
	}
	return newRemote(name, location), remotes.Edit(ctx, s.ledger.Folder, func(table remotes.Table) error {
		if table[name] != "" {
			return fault.New(ErrExists, "remote %q already exists", name).Try(nextstep.RemoveRemote, name)
		}
		table[name] = rawjson.String(location)
		return nil
	})
}

// SetRemoteLocation points a remote at another location, and keeps its tracking labels.
func (s *Store) SetRemoteLocation(ctx context.Context, name, location string) (Remote, error) {
	location, err := remotes.Normalise(location)
	if err != nil {
		return Remote{}, err
	}
	return newRemote(name, location), remotes.Edit(ctx, s.ledger.Folder, func(table remotes.Table) error {
		if table[name] == "" {
			return remotes.Missing(name)
		}
		table[name] = rawjson.String(location)
		return nil
	})
}

// RemoveRemote forgets a remote and deletes its tracking labels.
func (s *Store) RemoveRemote(ctx context.Context, name string) (Remote, error) {
	if s.isOrigin(name) {
		return Remote{}, fault.New(ErrInvalid, "this is a lazy clone, and %s has the content that it lacks", name).Try(nextstep.MakeWhole)
	}
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Remote{}, err
	}
	defer b.Close()
	var removed Remote
	err = remotes.Edit(ctx, s.ledger.Folder, func(table remotes.Table) error {
		if table[name] == "" {
			return remotes.Missing(name)
		}
		removed = newRemote(name, string(table[name]))
		delete(table, name)
		_, err := tracking.Prune(ctx, s.ledger, b, name, nil)
		return err
	})
	return removed, err
}

// openRemote reaches a remote with its own token, or else with [Options.Token] if that is meant for its server.
func (s *Store) openRemote(r Remote, o Options, create bool) (*Store, error) {
	table, err := remotes.Read(s.ledger.Folder)
	if err != nil {
		return nil, err
	}
	o = r.withToken(o, table.SharesToken(s.Location(), r.Location))
	remote, err := r.open(o, create)
	withheld := s.options.Token != "" && o.Token == "" && address.Token(r.address) == ""
	if withheld && errors.Is(err, ErrDenied) {
		return nil, fault.Wrap(nil, err).Try(nextstep.GiveRemoteToken)
	}
	return remote, err
}

// openRemoteToCopy is openRemote for a fetch.
func (s *Store) openRemoteToCopy(r Remote) (*Store, error) {
	return s.openRemote(r, s.options.withPassingCache(), false)
}

// withToken returns o with the token for r: its own, or else the general one if that is shared with it.
func (r Remote) withToken(o Options, shared bool) Options {
	if !shared {
		o.Token = ""
	}
	if o.RemoteToken != nil && r.Name != "" {
		o.Token = cmp.Or(o.RemoteToken(r.Name), o.Token)
	}
	return o
}

// open reaches the remote's store, where only its own policy applies. With create, a bucket gets a store if it has none.
func (r Remote) open(o Options, create bool) (*Store, error) {
	o.Policies = ""
	s, err := OpenStoreOrDir(r.address, o)
	if create && errors.Is(err, ErrNotFound) && strings.HasPrefix(r.address, "s3://") {
		return Init(r.address, o)
	}
	return s, err
}

// OpenStoreOrDir is [Open], but takes the root of a working directory for its store.
func OpenStoreOrDir(location string, o Options) (*Store, error) {
	if remotes.HasScheme(location) || !o.home().Store(location).IsMissing() {
		return Open(location, o)
	}
	store, err := storeOfDir(location, o)
	if err != nil {
		return nil, err
	}
	return Open(store, o)
}

// storeOfDir returns the store of the working directory whose root is path.
func storeOfDir(path string, o Options) (string, error) {
	missing := fault.New(ErrNotFound, "%s is neither a snap store nor a working directory", path).Try(nextstep.InitBare, path)
	h, homeErr := o.home().Resolved()
	root, pathErr := filepath.EvalSymlinks(path)
	if homeErr != nil || pathErr != nil {
		return "", missing
	}
	found := h.At(root)
	if found == nil || found.Replaced {
		return "", missing
	}
	return string(found.Store), nil
}

// opened pairs the remote with its store.
func (r Remote) opened(s *Store) transfer.Remote {
	return transfer.Remote{Ledger: s.ledger, Name: r.Name, Location: r.Location}
}
