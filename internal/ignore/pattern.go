package ignore

import "strings"

// Pattern is one line of an ignore file, by itself. git's attributes files use the same patterns.
type Pattern struct{ file *file }

// NewPattern reads a pattern of a file that lies in the directory dir.
func NewPattern(dir, text string) Pattern {
	f := &file{names: literals{}, paths: literals{}}
	if dir != "" {
		f.prefix = dir + "/"
	}
	if len(text) <= maxPattern {
		f.add(text, 1<<1)
	}
	return Pattern{file: f}
}

// MatchesFile reports whether the pattern names the file at path itself, and not only a directory above it.
func (p Pattern) MatchesFile(path string) bool { return p.file.decide(path, false).excludes() }

// Wildcard returns a test for whole paths against a pattern. With acrossSlashes, * and ? match a slash too, as in
// git's pathspecs. A malformed pattern matches nothing.
func Wildcard(pattern string, acrossSlashes, fold bool) func(path string) bool {
	folded := func(text string) string {
		if fold {
			return lowerAll(text)
		}
		return text
	}
	if !strings.ContainsAny(pattern, special) {
		return func(path string) bool { return folded(path) == folded(pattern) }
	}
	g, ok := compile(pattern, fold)
	if !acrossSlashes {
		return func(path string) bool { return ok && g.match(folded(path)) }
	}
	if g.suffixOnly {
		return func(path string) bool { return strings.HasSuffix(folded(path), g.suffix) }
	}
	var whole segment
	for i, s := range g.segments {
		if i > 0 {
			whole = append(whole, token{char: '/'})
		}
		if s == nil {
			s = segment{{star: true}}
		}
		whole = append(whole, s...)
	}
	if strings.HasSuffix(pattern, "**") && len(g.segments) > 1 && g.segments[len(g.segments)-1] == nil {
		whole = whole[:len(whole)-2] // A last ** is compiled as a star and then any components.
	}
	return func(path string) bool { return ok && whole.match(folded(path)) }
}
