package ignore

import (
	"fmt"
	"path"
)

const (
	// MaxSize is the largest ignore file, in bytes, that Child accepts.
	MaxSize = 4 << 20

	maxPattern = 16 << 10
)

// Rules holds the ignore files of one directory and those above it. It is
// immutable and safe for concurrent use. A nil *Rules ignores nothing.
type Rules struct {
	git, snap *file // The deepest file of each kind.

	// These come from an [Outer], and bear on git's files alone.
	root     string
	fold     bool
	excluded bool
}

// Child returns r with the ignore files of dir added; either may be empty.
// dir is "" for the root, and otherwise slash-separated with no trailing slash.
// Add a directory after its ancestors.
func (r *Rules) Child(dir string, gitignore, snapignore []byte) (*Rules, error) {
	if len(gitignore) == 0 && len(snapignore) == 0 {
		return r, nil
	}
	var child Rules
	if r != nil {
		child = *r
	}
	var err error
	if child.git, err = parseFile(child.git, child.fromTop(dir), gitignore, child.fold); err != nil {
		return nil, fmt.Errorf("%q: %w", path.Join(dir, ".gitignore"), err)
	}
	if child.snap, err = parseFile(child.snap, dir, snapignore, false); err != nil {
		return nil, fmt.Errorf("%q: %w", path.Join(dir, ".snapignore"), err)
	}
	return &child, nil
}

// Ignored reports whether the rules exclude path, which is relative to the
// root. It looks at that path alone: everything under an excluded directory is
// excluded too, and the caller must not descend into one.
//
// A matching .snapignore rule wins over every .gitignore rule. Within a kind
// the deepest file with a match wins, and within a file the last match.
func (r *Rules) Ignored(path string, isDir bool) bool {
	if r == nil {
		return false
	}
	if v := r.snap.decide(path, isDir); v != 0 {
		return v.excludes()
	}
	return r.excluded || r.git.decide(r.fromTop(path), isDir).excludes()
}

// fromTop turns a path from the root into one from the top of git's checkout.
func (r *Rules) fromTop(path string) string {
	if r.root == "" || path == "" {
		return r.root + path
	}
	return r.root + "/" + path
}
