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
	"strconv"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/peer"
)

// openRemote reaches a remote with its own token, or else with [Options.Token] if that is meant for its server.
func (s *Store) openRemote(ctx context.Context, r Remote, create bool) (*Store, error) {
	table, err := s.readRemotes()
	if err != nil {
		return nil, err
	}
	owners := s.tokenOwners(table)
	o := r.withToken(s.options, owners)
	remote, err := r.open(ctx, o, create)
	withheld := s.options.Token != "" && o.Token == "" && address.Token(r.address) == ""
	if withheld && errors.Is(err, peer.ErrDenied) {
		return nil, refuse(err, "%v", err).
			try("SNAP_TOKEN goes to one server only; give this one its token in SNAP_TOKEN_NAME, where NAME is the remote's, or as https://:SECRET@HOST")
	}
	return remote, err
}

// tokenOwners lists the servers that [Options.Token] may be meant for: the store's
// own, or else that of origin, or else those of all the remotes.
func (s *Store) tokenOwners(table remoteTable) []string {
	for _, location := range []string{s.Location(), string(table[originName])} {
		if server := address.Server(location); server != "" {
			return []string{server}
		}
	}
	var servers []string
	for _, location := range table {
		if server := address.Server(string(location)); server != "" {
			servers = append(servers, server)
		}
	}
	return servers
}

// withToken returns o with the token for r. That is never one that may be meant for another server.
func (r Remote) withToken(o Options, owners []string) Options {
	server := address.Server(r.Location)
	if slices.ContainsFunc(owners, func(owner string) bool { return owner != server }) {
		o.Token = ""
	}
	if o.RemoteToken != nil && r.Name != "" {
		if own := o.RemoteToken(r.Name); own != "" {
			o.Token = own
		}
	}
	return o
}

// checkCredentials refuses those that would not be used, without repeating them.
func checkCredentials(location string) error {
	public, credentials := address.Split(location)
	switch {
	case credentials == "":
		return nil
	case strings.HasPrefix(location, "s3://"):
		return refuse(ErrInvalid, "the URL of the bucket %s cannot hold keys", public).
			try("leave them out, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	case strings.ContainsAny(credentials, "/?#"):
		return refuse(ErrInvalid, "the token in the URL %s is malformed", public).try("write / as %%2F, ? as %%3F and # as %%23, or use SNAP_TOKEN")
	}
	return nil
}

// tokensPath holds this user's remotes that have credentials, with them. Each member of a group has their own.
func (s *Store) tokensPath() string {
	return filepath.Join(s.path, "tokens-"+strconv.Itoa(os.Geteuid())+".json")
}

// addTokens gives each remote its saved credentials, unless its name now stands for another location.
func (s *Store) addTokens(table remoteTable) error {
	data, err := os.ReadFile(s.tokensPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var private remoteTable
	if json.Unmarshal(data, &private) != nil {
		return refuse(ErrDamaged, "%s is not a list of tokens", s.tokensPath()).try("delete that file, and add its remotes again with `snap remote add`")
	}
	for name, location := range private {
		if string(table[name]) == address.Public(string(location)) {
			table[name] = location
		}
	}
	return nil
}

// writeRemotes keeps credentials out of the list, which every reader of the store needs.
func (s *Store) writeRemotes(table remoteTable) error {
	public, private := maps.Clone(table), remoteTable{}
	for name, location := range table {
		if bare, credentials := address.Split(string(location)); credentials != "" {
			public[name], private[name] = rawString(bare), location
		}
	}
	var err error
	if len(private) == 0 {
		err = disk.Remove(s.tokensPath())
	} else {
		err = writeTable(s.tokensPath(), private, disk.WriteSecret)
	}
	if err != nil {
		return err
	}
	return writeTable(s.remotesPath(), public, disk.WriteFile)
}

func writeTable(path string, table remoteTable, write func(string, []byte) error) error {
	data, err := json.MarshalIndent(table, "", "\t")
	if err != nil {
		return err
	}
	return write(path, append(data, '\n'))
}

// hideTokens takes from other users the tokens that snap once saved where they could read them.
// It does nothing on a store that cannot be written.
func (s *Store) hideTokens() {
	if holdsOwnToken(urlPath(s.path)) {
		_ = os.Chmod(urlPath(s.path), 0o600)
	}
	if holdsOwnToken(s.remotesPath()) {
		// Whoever holds the lock is rewriting the list anyway, so there is no need to wait.
		noWait, cancel := context.WithCancel(context.Background())
		cancel()
		_ = s.editRemotes(noWait, func(remoteTable) error { return nil })
	}
}

// holdsOwnToken reports whether a file of this user's that others may read has a URL with credentials.
func holdsOwnToken(path string) bool {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil || stat.Mode&0o077 == 0 || int(stat.Uid) != os.Geteuid() {
		return false
	}
	data, _ := os.ReadFile(path) // What cannot be read is reported by whatever needs it.
	return slices.ContainsFunc(strings.Split(string(data), `"`), func(text string) bool { return address.Public(text) != text })
}
