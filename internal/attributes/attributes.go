// Package attributes reads the .gitattributes files of a stored tree, where git cannot be asked about them.
package attributes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

const fileName = ".gitattributes"

// MayHide reports whether a filter may be what keeps a file's content from its readers. git-lfs only stores it elsewhere.
func MayHide(filter string) bool { return filter != "" && filter != "lfs" }

// Tree answers for any path of one tree. It reads each file when that is first needed, and is not safe for concurrent use.
type Tree struct {
	objects objects.Reader
	root    objects.ID
	rules   map[string][]rule   // Those of a directory and the ones above it, the weakest first.
	macros  map[string][]string // The states that each stands for.
}

// rule is one line. A state is NAME, -NAME, !NAME or NAME=VALUE.
type rule struct {
	pattern ignore.Pattern
	states  []string
}

// OfTree returns the attributes of the tree root.
func OfTree(r objects.Reader, root objects.ID) *Tree {
	return &Tree{objects: r, root: root, rules: map[string][]rule{}, macros: map[string][]string{"binary": {"-diff", "-merge", "-text"}}}
}

// Value returns the value that an attribute is given for the file at path, or "" if it is given none.
func (t *Tree) Value(path, name string) (string, error) {
	state, err := t.state(path, name)
	_, value, _ := strings.Cut(state, "=")
	return value, err
}

// MergeDrivers is for [merge.Options].
func MergeDrivers(r objects.Reader, root objects.ID) func(path string) (merge.Driver, error) {
	t := OfTree(r, root)
	return func(path string) (merge.Driver, error) {
		state, err := t.state(path, "merge")
		return map[string]merge.Driver{"-merge": merge.Whole, "merge=binary": merge.Whole, "merge=union": merge.ByUnion}[state], err
	}
}

// state returns the one that decides an attribute, or "".
func (t *Tree) state(path, name string) (string, error) {
	rules, err := t.rulesOf(objects.Parent(path))
	decided := map[string]string{}
	for _, r := range slices.Backward(rules) {
		if r.pattern.MatchesFile(path) {
			t.decide(decided, r.states)
		}
	}
	return decided[name], err
}

// decide fills in the attributes that nothing stronger has decided. A later state is stronger.
func (t *Tree) decide(decided map[string]string, states []string) {
	for _, state := range slices.Backward(states) {
		name, _, _ := strings.Cut(strings.TrimLeft(state, "-!"), "=")
		if _, isDecided := decided[name]; isDecided {
			continue
		}
		decided[name] = state
		if state == name {
			t.decide(decided, t.macros[name])
		}
	}
}

func (t *Tree) rulesOf(dir string) (rules []rule, err error) {
	if known, ok := t.rules[dir]; ok {
		return known, nil
	}
	if dir != "" {
		rules, err = t.rulesOf(objects.Parent(dir))
		if err != nil {
			return nil, err
		}
	}
	e, err := objects.Lookup(t.objects, t.root, objects.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	if e.Type == objects.File && e.Size <= ignore.MaxSize {
		text, err := objects.ReadBytes(t.objects, e.Blob())
		if err != nil {
			return nil, err
		}
		rules = slices.Concat(rules, t.parse(dir, string(text)))
	}
	t.rules[dir] = rules
	return rules, nil
}

func (t *Tree) parse(dir, text string) []rule {
	var rules []rule
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		pattern, states := splitLine(strings.TrimSpace(line))
		macro, isMacro := strings.CutPrefix(pattern, "[attr]")
		switch {
		case len(states) == 0 || strings.HasPrefix(strings.TrimSpace(line), "#"):
		case !isMacro:
			rules = append(rules, rule{pattern: ignore.NewPattern(dir, pattern), states: states})
		case dir == "":
			t.macros[macro] = states
		}
	}
	return rules
}

// splitLine separates a pattern, which may be quoted as in C, from its states.
func splitLine(line string) (pattern string, states []string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		pattern, _ = strconv.Unquote(quoted) // It has just been checked.
		return pattern, strings.Fields(line[len(quoted):])
	}
	fields := strings.Fields(line)
	if len(fields) == 0 {
		return "", nil
	}
	return fields[0], fields[1:]
}
