package repo

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/refs"
)

// originName is the remote that a clone starts with, and that is meant when none is named.
const originName = "origin"

// Remote is another store, and the name that this one knows it by.
type Remote struct {
	Name     string
	Location string // an absolute path, or a URL without its password

	address string // Location as it was given
}

func newRemote(name, location string) Remote {
	return Remote{Name: name, Location: address.Public(location), address: location}
}

func hasScheme(location string) bool { return strings.Contains(location, "://") }

// remoteAt makes a path absolute, so that it means the same from any folder.
func remoteAt(name, location string) (r Remote, err error) {
	if location == "" {
		return r, refuse(ErrInvalid, "a remote needs a location").try("give the path of a store or a working directory, or a URL")
	}
	if err := checkCredentials(location); err != nil {
		return r, err
	}
	if !hasScheme(location) {
		location, err = filepath.Abs(location)
	}
	return newRemote(name, location), err
}

type remoteTable map[string]rawString

func (s *Store) remotesPath() string { return filepath.Join(s.path, "remotes.json") }

func (s *Store) readRemotes() (remoteTable, error) {
	table := remoteTable{}
	data, err := os.ReadFile(s.remotesPath())
	if errors.Is(err, fs.ErrNotExist) {
		return table, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &table); err != nil || table == nil {
		return nil, refuse(ErrDamaged, "%s is not a list of remotes", s.remotesPath()).try("delete that file, and add them again with `snap remote add`")
	}
	return table, s.addTokens(table)
}

func (s *Store) editRemotes(ctx context.Context, edit func(remoteTable) error) error {
	lock, err := disk.WaitExclusive(ctx, filepath.Join(s.path, "locks", "remotes"), "another change to the remotes")
	if err != nil {
		return err
	}
	defer lock.Release()
	table, err := s.readRemotes()
	if err != nil {
		return err
	}
	if err := edit(table); err != nil {
		return err
	}
	return s.writeRemotes(table)
}

// Remotes lists the remotes, sorted by name.
func (s *Store) Remotes(context.Context) (remotes []Remote, err error) {
	table, err := s.readRemotes()
	for _, name := range slices.Sorted(maps.Keys(table)) {
		remotes = append(remotes, newRemote(name, string(table[name])))
	}
	return remotes, err
}

// Remote finds a remote by name. For "" that is origin, or else the only one.
func (s *Store) Remote(_ context.Context, name string) (Remote, error) {
	table, err := s.readRemotes()
	if err != nil {
		return Remote{}, err
	}
	names := slices.Sorted(maps.Keys(table))
	switch {
	case name != "":
	case len(names) == 0:
		return Remote{}, refuse(ErrNotFound, "this store has no remotes").try("`snap remote add origin LOCATION` adds one")
	case len(names) == 1:
		name = names[0]
	case table[originName] == "":
		return Remote{}, refuse(ErrInvalid, "there are several remotes, and none is called origin").try("name one of them: %s", some(names))
	default:
		name = originName
	}
	if table[name] == "" {
		return Remote{}, errNoRemote(name)
	}
	return newRemote(name, string(table[name])), nil
}

func errNoRemote(name string) error {
	return refuse(ErrNotFound, "there is no remote %q", newRemote("", name).Location).try("`snap remote` lists the remotes, and `snap remote add NAME LOCATION` adds one")
}

// AddRemote names a location: whatever [Open] takes, or a working directory. It does not look there.
func (s *Store) AddRemote(ctx context.Context, name, location string) (Remote, error) {
	if refs.CheckName(name) != nil || strings.Contains(name, "/") || strings.ToValidUTF8(name, "") != name {
		return Remote{}, refuse(ErrInvalid, "%.80q cannot name a remote", newRemote("", name).Location).try("choose one plain word, as in `snap remote add origin LOCATION`")
	}
	r, err := remoteAt(name, location)
	if err != nil {
		return Remote{}, err
	}
	return r, s.editRemotes(ctx, func(table remoteTable) error {
		if table[name] != "" {
			return refuse(ErrExists, "remote %q already exists", name).try("`snap remote rm %s` removes it", name)
		}
		table[name] = rawString(r.address)
		return nil
	})
}

// RemoveRemote forgets a remote and deletes its tracking labels.
func (s *Store) RemoveRemote(ctx context.Context, name string) (r Remote, err error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return r, err
	}
	defer b.Close()
	err = s.editRemotes(ctx, func(table remoteTable) error {
		if table[name] == "" {
			return errNoRemote(name)
		}
		r = newRemote(name, string(table[name]))
		delete(table, name)
		_, err := s.prune(ctx, b, name, nil)
		return err
	})
	return r, err
}

// open reaches the remote's store, where only its own policy applies. With create, a bucket gets a store if it has none.
func (r Remote) open(ctx context.Context, o Options, create bool) (*Store, error) {
	location := r.address
	o.Policies = ""
	if !hasScheme(location) && errors.Is(checkFormat(location), ErrNotFound) {
		start, root, p, _, _ := locate(location, &o) // On failure there is no pointer.
		if _, err := os.Stat(location); err != nil || p == nil || p.replaced || root != start {
			return nil, refuse(ErrNotFound, "%s is neither a snap store nor a working directory", location).
				try("check the path; `snap init --bare %s` makes a store there", location)
		}
		location = string(p.Store)
	}
	s, err := Open(location, o)
	if create && errors.Is(err, ErrNotFound) && strings.HasPrefix(location, "s3://") {
		s, err = Init(location, o)
	}
	if err == nil {
		s.endWith(ctx)
	}
	return s, err
}
