// Package pathspec reads the paths that a person types, with git's globs and exclusions.
package pathspec

import (
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

const wildcards = `*?[\`

// Spec selects paths. The zero Spec selects all.
type Spec struct {
	items []item
}

type item struct {
	typed   string
	exclude bool
	root    string // All that it matches lies at or beneath this.
	// literal is the path that it spells, and glob tests the part of a path after root. Without glob, literal is root.
	literal string
	glob    func(string) bool
}

// Place is where the paths were typed.
type Place struct {
	// FromRoot turns a path into one from the root. It takes ":/" as the root.
	FromRoot func(typed string) (string, error)
	// Exists reports whether a path is there just as it was typed, so that it is no pattern.
	Exists func(typed string) bool
}

// IsPattern reports whether text has a wildcard, or one of git's prefixes.
func IsPattern(text string) bool {
	return strings.ContainsAny(text, "*?[") || slices.Contains([]string{":!", ":^", ":("}, text[:min(len(text), 2)])
}

// Parse reads some arguments.
func Parse(typed []string, at Place) (Spec, error) {
	var s Spec
	for _, text := range typed {
		it, err := parseItem(text, at)
		if err != nil {
			return Spec{}, err
		}
		s.items = append(s.items, it)
	}
	return s, nil
}

// magic is what a prefix such as :! or :(icase) asks for.
type magic struct{ exclude, top, literal, glob, fold bool }

func cutMagic(text string) (m magic, rest string, err error) {
	if list, isLong := strings.CutPrefix(text, ":("); isLong {
		list, rest, _ = strings.Cut(list, ")")
		flags := map[string]*bool{"exclude": &m.exclude, "top": &m.top, "literal": &m.literal, "glob": &m.glob, "icase": &m.fold}
		for word := range strings.SplitSeq(list, ",") {
			if flags[word] == nil {
				return m, "", fault.New(fault.ErrInvalid, "%.200q asks for %.40q, which snap does not know", text, word).
					Advise("a path may start with :(exclude), :(top), :(literal), :(glob) or :(icase)")
			}
			*flags[word] = true
		}
		return m, rest, nil
	}
	rest, hasColon := strings.CutPrefix(text, ":")
	signs := rest[:len(rest)-len(strings.TrimLeft(rest, "/!^"))]
	if !hasColon || signs == "" {
		return m, text, nil
	}
	return magic{exclude: strings.ContainsAny(signs, "!^"), top: strings.Contains(signs, "/")}, strings.TrimPrefix(rest[len(signs):], ":"), nil
}

func parseItem(typed string, at Place) (item, error) {
	m, text := magic{literal: true}, typed
	if strings.HasPrefix(typed, ":/") || IsPattern(typed) && !at.Exists(typed) {
		var err error
		m, text, err = cutMagic(typed)
		if err != nil {
			return item{}, err
		}
	}
	start := "./"
	switch {
	case m.top:
		start = ":/"
	case strings.HasPrefix(text, "/") || typed == "":
		start = ""
	}

	wild := strings.IndexAny(text, wildcards)
	if m.literal || wild >= 0 && at.Exists(start+text) {
		wild = -1
	}
	if m.fold {
		wild = len(text) - len(strings.TrimLeft(text, "./"))
	}
	it := item{typed: typed, exclude: m.exclude}
	if wild < 0 {
		root, err := at.FromRoot(start + text)
		it.root = root
		it.literal = root
		return it, err
	}
	folder := text[:strings.LastIndexByte(text[:wild], '/')+1]
	root, err := at.FromRoot(start + folder)
	it.root = root
	it.literal = objects.Join(root, text[len(folder):])
	it.glob = ignore.Wildcard(text[len(folder):], !m.glob, m.fold)
	return it, err
}

func (it item) matches(path string) bool {
	if objects.Within(path, it.literal) {
		return true
	}
	return it.glob != nil && path != it.root && objects.Within(path, it.root) && it.glob(strings.TrimPrefix(path[len(it.root):], "/"))
}

// IsPlain reports whether [Spec.Roots] says all that there is to say.
func (s Spec) IsPlain() bool {
	return !slices.ContainsFunc(s.items, func(it item) bool { return it.exclude || it.glob != nil })
}

// Roots lists paths that hold all that is selected. With none, that may be anything.
func (s Spec) Roots() (roots []string) {
	for _, it := range s.items {
		if !it.exclude {
			roots = append(roots, it.root)
		}
	}
	return roots
}

// Within returns s, limited to dir if it only excludes.
func (s Spec) Within(dir string) Spec {
	if len(s.Roots()) > 0 {
		return s
	}
	return Spec{items: append(slices.Clone(s.items), item{typed: ".", root: dir, literal: dir})}
}

// Match reports whether a path is selected.
func (s Spec) Match(path string) bool {
	isIncluded, hasIncludes := false, false
	for _, it := range s.items {
		hasIncludes = hasIncludes || !it.exclude
		switch {
		case !it.matches(path):
		case it.exclude:
			return false
		default:
			isIncluded = true
		}
	}
	return isIncluded || !hasIncludes
}

// Matcher is [Spec.Match], or nil if the roots are enough.
func (s Spec) Matcher() func(path string) bool {
	if s.IsPlain() {
		return nil
	}
	return s.Match
}

// RequireEach fails unless every path and pattern that is no exclusion matches one of known.
func (s Spec) RequireEach(known []string) error {
	for _, it := range s.items {
		if !it.exclude && it.literal != "" && !slices.ContainsFunc(known, it.matches) {
			return fault.New(fault.ErrNotFound, "%.200q matches no file", it.typed).Advise("check the spelling; an ignored file does not count")
		}
	}
	return nil
}

// Select spells out which of some paths are selected, for a command that takes no patterns.
// It leaves out a folder that holds any of the others, since naming the folder would select those too.
func (s Spec) Select(paths []string) []string {
	holdsOthers := map[string]bool{}
	for _, path := range paths {
		if s.Match(path) {
			continue
		}
		for ; path != ""; path = objects.Parent(path) {
			holdsOthers[path] = true
		}
	}
	selected := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" || holdsOthers[path] })
	slices.Sort(selected)
	return slices.Compact(selected)
}
