package merge

import (
	"fmt"
	"strings"

	"github.com/snap/snap/objects"
)

// Side names one of the two versions being merged, or neither.
type Side int

// The sides of a merge.
const (
	None Side = iota
	Ours
	Theirs
)

// ParseSide reads "ours", "theirs" or "none" in any letter case. The empty
// string is None.
func ParseSide(s string) (Side, error) {
	switch strings.ToLower(s) {
	case "", "none":
		return None, nil
	case "ours":
		return Ours, nil
	case "theirs":
		return Theirs, nil
	}
	return None, fmt.Errorf("unknown side %q: use ours, theirs or none", s)
}

// String returns the name that ParseSide reads.
func (s Side) String() string {
	switch s {
	case Ours:
		return "ours"
	case Theirs:
		return "theirs"
	default:
		return "none"
	}
}

// Driver is how a file that both sides changed is merged.
type Driver int

// The drivers.
const (
	ByLine  Driver = iota
	Whole          // As a binary file, whatever it holds.
	ByUnion        // By line, with [Options].Union.
)

// Options tunes a merge. The zero value reports every conflict.
type Options struct {
	// Prefer settles whatever still conflicts after the line merge.
	Prefer Side
	// Strict keeps git's rule, in a revert too: edits that touch conflict.
	Strict bool
	// Revert keeps an insertion that touches the other side's edit.
	Revert bool
	// Directories moves a file that one side added to a directory which the other
	// renamed, and makes that a conflict. Otherwise it stays where it was added.
	Directories bool
	// Union keeps the lines of both sides where they conflict, ours first.
	Union bool
	// Drivers, if set, says how the files of a tree are to be merged. It is asked about our side's.
	Drivers func(r objects.Reader, files objects.ID) func(path string) (Driver, error)
	// Warn is told if a limit may have hidden a rename. It may be nil.
	Warn func(string)
}
