package refs

import (
	"fmt"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

const maxName = 1024

// CheckName fails with [fault.ErrInvalid] unless git would take name for a branch, it
// could not be mistaken for an id, and it is at most 1024 bytes long.
func CheckName(name string) error {
	if rule := brokenRule(name); rule != "" {
		return fault.New(fault.ErrInvalid, "%.80q is not a valid name: %s", name, rule)
	}
	return nil
}

func brokenRule(name string) string {
	switch {
	case name == "":
		return "it may not be empty"
	case len(name) > maxName:
		return fmt.Sprintf("it may be at most %d bytes long", maxName)
	case name == "HEAD" || name == "@":
		return "it is reserved for the current commit"
	case name[0] == '-':
		return "it may not start with a dash"
	case strings.HasSuffix(name, "."):
		return "it may not end with a dot"
	case strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == 0x7f }):
		return "it may not contain spaces or control characters"
	}
	for _, banned := range [...]string{"..", "@{", "//", "~", "^", ":", "?", "*", "[", `\`} {
		if strings.Contains(name, banned) {
			return `it may not contain "` + banned + `"`
		}
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "":
			return "it may not start or end with a slash"
		case part[0] == '.':
			return "no part of it may start with a dot"
		case strings.HasSuffix(part, ".lock"):
			return `no part of it may end with ".lock"`
		}
	}
	if _, err := objects.ParseID(name); err == nil {
		return "it may not be 64 hex digits, which would read as an id"
	}
	return ""
}
