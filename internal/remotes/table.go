package remotes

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
	"unicode/utf8"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/refs"
)

// Origin is the remote that a clone starts with, and that is meant when none is named.
const Origin = "origin"

// Table maps the name of each remote to its location, with any credentials that this user has saved.
type Table map[string]rawjson.String

// Read returns a store's remotes.
func Read(folder layout.Store) (Table, error) {
	table := Table{}
	data, err := os.ReadFile(folder.Remotes())
	if errors.Is(err, fs.ErrNotExist) {
		return table, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &table); err != nil || table == nil {
		return nil, fault.New(fault.ErrDamaged, "%s is not a list of remotes", folder.Remotes()).Try(nextstep.RebuildRemotes)
	}
	return table, table.addTokens(folder)
}

// Edit changes a store's remotes under their lock.
func Edit(ctx context.Context, folder layout.Store, edit func(Table) error) error {
	lock, err := folder.Disk.WaitExclusive(ctx, folder.Lock(layout.RemotesLock), "another change to the remotes")
	if err != nil {
		return err
	}
	defer lock.Release()
	table, err := Read(folder)
	if err != nil {
		return err
	}
	if err := edit(table); err != nil {
		return err
	}
	return table.write(folder)
}

// Names lists the remotes in order.
func (t Table) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Choose checks the name of a remote. For "" it picks origin, or else the only one.
func (t Table) Choose(name string) (string, error) {
	switch {
	case name != "":
	case len(t) == 0:
		return "", fault.New(fault.ErrNotFound, "this store has no remotes").Try(nextstep.AddOrigin)
	case len(t) == 1:
		name = t.Names()[0]
	case t[Origin] == "":
		return "", fault.New(fault.ErrInvalid, "there are several remotes, and none is called origin").Advise("name one of them: %s", words.Some(t.Names()))
	default:
		name = Origin
	}
	if t[name] == "" {
		return "", Missing(name)
	}
	return name, nil
}

// Missing is the error for a name that no remote has.
func Missing(name string) error {
	return fault.New(fault.ErrNotFound, "there is no remote %q", address.Public(name)).Try(nextstep.ListRemotes)
}

// CheckName refuses what cannot name a remote.
func CheckName(name string) error {
	if refs.CheckName(name) == nil && !strings.Contains(name, "/") && utf8.ValidString(name) {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%.80q cannot name a remote", address.Public(name)).Try(nextstep.NameRemote)
}

// HasScheme tells a remote's URL from a path.
func HasScheme(location string) bool {
	return strings.Contains(location, "://") || address.IsSSH(location)
}

// Normalise checks a location, and makes a path absolute so that it means the same from any folder.
func Normalise(location string) (string, error) {
	if location == "" {
		return "", fault.New(fault.ErrInvalid, "a remote needs a location").Advise("give the path of a store or a working directory, or a URL")
	}
	if err := CheckCredentials(location); err != nil {
		return "", err
	}
	if HasScheme(location) {
		return location, nil
	}
	return filepath.Abs(location)
}
