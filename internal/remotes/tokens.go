package remotes

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
)

// SharesToken reports whether the caller's one general token may go to the remote at location. It is meant for
// the server of the store itself, which is at own; or else for origin's; or else for the only one among the remotes.
func (t Table) SharesToken(own, location string) bool {
	server := address.Server(location)
	for _, first := range [...]string{own, string(t[Origin])} {
		if meant := address.Server(first); meant != "" {
			return meant == server
		}
	}
	for _, other := range t {
		if meant := address.Server(string(other)); meant != "" && meant != server {
			return false
		}
	}
	return true
}

// CheckCredentials refuses those that would not be used, without repeating them.
func CheckCredentials(location string) error {
	public, credentials := address.Split(location)
	switch {
	case credentials == "" && address.IsSSH(location):
		_, err := address.ParseSSH(location)
		return err
	case credentials == "":
		return nil
	case address.IsSSH(location):
		return fault.New(fault.ErrInvalid, "the URL %s cannot hold a password", public).Advise("leave it out, and let ssh use a key or ask")
	case strings.HasPrefix(location, "s3://"):
		return fault.New(fault.ErrInvalid, "the URL of the bucket %s cannot hold keys", public).
			Advise("leave them out, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	case strings.ContainsAny(credentials, "/?#"):
		return fault.New(fault.ErrInvalid, "the token in the URL %s is malformed", public).Try(nextstep.EscapeToken)
	}
	return nil
}

// addTokens gives each remote its saved credentials, unless its name now stands for another location.
func (t Table) addTokens(folder layout.Store) error {
	data, err := os.ReadFile(folder.Tokens())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var private Table
	if json.Unmarshal(data, &private) != nil {
		return fault.New(fault.ErrDamaged, "%s is not a list of tokens", folder.Tokens()).Try(nextstep.RebuildTokens)
	}
	for name, location := range private {
		if string(t[name]) == address.Public(string(location)) {
			t[name] = location
		}
	}
	return nil
}

// write keeps credentials out of the list.
func (t Table) write(folder layout.Store) error {
	public := maps.Clone(t)
	private := Table{}
	for name, location := range t {
		if bare, credentials := address.Split(string(location)); credentials != "" {
			public[name] = rawjson.String(bare)
			private[name] = location
		}
	}
	if len(private) == 0 {
		if err := folder.Disk.Remove(folder.Tokens()); err != nil {
			return err
		}
	} else {
		if err := private.writeTo(folder.Tokens(), folder.Disk.WriteSecret); err != nil {
			return err
		}
	}
	return public.writeTo(folder.Remotes(), folder.Disk.WriteFile)
}

func (t Table) writeTo(path string, write func(string, []byte) error) error {
	data, err := json.MarshalIndent(t, "", "\t")
	if err != nil {
		return err
	}
	return write(path, append(data, '\n'))
}

// HideTokens takes from other users the tokens that snap once saved where they could read them.
// It does nothing on a store that cannot be written.
func HideTokens(folder layout.Store) {
	if holdsOwnToken(folder.URL()) {
		_ = os.Chmod(folder.URL(), 0o600)
	}
	if holdsOwnToken(folder.Remotes()) {
		// Whoever holds the lock is rewriting the list anyway, so there is no need to wait.
		noWait, cancel := context.WithCancel(context.Background())
		cancel()
		_ = Edit(noWait, folder, func(Table) error { return nil })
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
