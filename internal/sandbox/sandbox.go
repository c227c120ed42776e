package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// ErrUnavailable means that no part of a policy can be enforced.
var ErrUnavailable = errors.New("this system cannot sandbox a program")

// Policy says what a program may do. Paths are absolute, and each covers all that is beneath it.
type Policy struct {
	// Own are folders that must be writable in full. One may lie within a
	// protected path, but may not hold one.
	Own []string
	// Write is writable, apart from the protected paths in it.
	Write []string
	// Read is what else is readable under RestrictReads. Otherwise everything is.
	Read          []string
	RestrictReads bool
	NoNetwork     bool

	// Hidden and ReadOnly are the protected paths, and need not exist. Neither
	// they nor the symlinks that lead to them can be written or replaced, and
	// hidden files cannot be read.
	Hidden, ReadOnly []string

	// Streams are files that may be opened again, in the mode in which they are open.
	Streams []*os.File
}

// resolve returns the policy with no symlink in any path, and a note for each allowed path that is missing.
func (p Policy) resolve() (resolved Policy, notes []string, err error) {
	resolved = Policy{RestrictReads: p.RestrictReads, NoNetwork: p.NoNetwork, Streams: p.Streams}
	protect := func(paths []string) (actuals []string) {
		for _, path := range paths {
			actual, links := follow(path)
			actuals = append(actuals, actual)
			resolved.ReadOnly = append(resolved.ReadOnly, links...)
		}
		return actuals
	}
	resolved.Hidden = protect(p.Hidden)
	readOnly := protect(p.ReadOnly)
	resolved.ReadOnly = append(resolved.ReadOnly, readOnly...)

	allow := func(paths, barred []string) (actuals []string) {
		for _, path := range paths {
			actual, _ := follow(path)
			if i := slices.IndexFunc(barred, func(b string) bool { return Within(actual, b) }); i >= 0 {
				err = fmt.Errorf("the sandbox cannot allow %s: %s is snap's own", path, barred[i])
			} else if _, statErr := os.Stat(actual); errors.Is(statErr, fs.ErrNotExist) {
				notes = append(notes, path+" does not exist, so allowing it has no effect")
			} else {
				actuals = append(actuals, actual)
			}
		}
		return actuals
	}
	resolved.Own = allow(p.Own, nil)
	resolved.Write = allow(p.Write, resolved.protected())
	if p.RestrictReads {
		resolved.Read = allow(p.Read, resolved.Hidden)
	}
	for _, own := range resolved.Own {
		if held := beneath(resolved.protected(), own); len(held) > 0 {
			err = fmt.Errorf("the sandbox cannot protect %s, because it is inside %s, which the command may write", held[0], own)
		}
	}
	return resolved, notes, err
}

func (p Policy) protected() []string { return slices.Concat(p.Hidden, p.ReadOnly) }
