package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// seatbelt words a resolved policy as arguments for sandbox-exec. Paths travel as
// parameters, so none is ever parsed as part of the profile. The last rule that matches wins.
func seatbelt(p Policy) (args []string) {
	lines := []string{"(version 1)", "(allow default)", "(deny file-write*)"}
	var paths []string
	rule := func(action, filter string, targets []string) {
		for _, path := range targets {
			if !slices.Contains(paths, path) {
				args = append(args, "-D", fmt.Sprintf("P%d=%s", len(paths), path))
				paths = append(paths, path)
			}
			lines = append(lines, fmt.Sprintf(`(%s (%s (param "P%d")))`, action, filter, slices.Index(paths, path)))
		}
	}
	if p.RestrictReads {
		// The loader opens the root folder itself.
		lines = append(lines, "(deny file-read-data)", `(allow file-read-data (literal "/"))`)
		rule("allow file-read-data", "subpath", p.Read)
	}
	lines = append(lines, `(allow file-read-data file-write-data (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))`)
	rule("allow file-read-data file-write*", "subpath", p.Write)
	rule("deny file-write*", "subpath", p.ReadOnly)
	rule("deny file-read-data file-write*", "subpath", p.Hidden)
	// Rules go by name, so renaming a folder above a protected path would free it.
	rule("deny file-write-unlink", "literal", parents(p.protected()))
	rule("allow file-read-data file-write*", "subpath", p.Own)
	if p.NoNetwork {
		lines = append(lines, "(deny network*)")
	}
	return append(args, "-p", strings.Join(lines, "\n"))
}

func parents(paths []string) (dirs []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
