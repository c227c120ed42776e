package ignore

import (
	"strings"

	"github.com/snap/snap/objects"
)

// Outer is the rules that reach a root from outside it, when it is a git checkout or lies in one.
// The zero Outer has none.
type Outer struct {
	Root     string      // The root's path from the top of the checkout.
	Files    []OuterFile // The weakest first.
	FoldCase bool        // git's core.ignoreCase. It holds for every .gitignore, and for no .snapignore.
	Excluded bool        // git ignores the root itself, and so all that it holds.
}

// OuterFile is the content of an ignore file, and the folder that its patterns start from.
type OuterFile struct {
	Dir  string // From the top of the checkout.
	Text []byte
}

// Check reports why text cannot be used as an ignore file, if it cannot.
func Check(text []byte) error {
	_, err := parseFile(nil, "", text, false)
	return err
}

// Rules returns the rules to which the root's own files are added. extra are more patterns
// for the root. They outrank the files in o, and give way to those in the root.
func (o Outer) Rules(extra []string) (*Rules, error) {
	r := &Rules{root: o.Root, fold: o.FoldCase, excluded: o.Excluded}
	for _, f := range o.Files {
		var err error
		r.git, err = parseFile(r.git, f.Dir, f.Text, o.FoldCase)
		if err != nil {
			return nil, err
		}
	}
	return r.Child("", []byte(strings.Join(extra, "\n")), nil)
}

// Reach reports whether the files exclude the root or a folder above it, and whether
// they would exclude a file in the root whatever it was called.
func (o Outer) Reach() (root, anyName bool) {
	r, err := o.Rules(nil)
	if err != nil {
		return false, false
	}
	for dir := o.Root; dir != "" && !root; dir = objects.Parent(dir) {
		root = r.git.decide(dir, true).excludes()
	}
	const unlikelyName = "\x01\x02\x03\x04\x05"
	return root, r.git.decide(r.fromTop(unlikelyName), false).excludes()
}
