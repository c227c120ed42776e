package ignore

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A verdict is a rule's line number, doubled, with the negated bit below it,
// so that the greater of two verdicts wins. Zero means no match.
type verdict int32

const negated verdict = 1

func (v verdict) excludes() bool { return v != 0 && v&negated == 0 }

// A file is one parsed ignore file.
type file struct {
	parent       *file
	prefix       string // Its directory: empty, or ending in a slash.
	fold         bool   // Case does not matter.
	names, paths literals
	globs        []rule
}

// literals holds the rules that have no wildcard, by their text.
type literals map[string]literal

type literal struct{ file, dir verdict }

func (l literals) add(text string, v verdict, dirOnly bool) {
	entry := l[text]
	entry.dir = v
	if !dirOnly {
		entry.file = v
	}
	l[text] = entry
}

func (l literals) match(text string, isDir bool) verdict {
	if isDir {
		return l[text].dir
	}
	return l[text].file
}

type rule struct {
	glob
	verdict  verdict
	dirOnly  bool
	anchored bool // It matches the path below the file's directory, not the name.
}

// decide returns the verdict of the deepest file that has one, from f upwards.
func (f *file) decide(path string, isDir bool) verdict {
	for ; f != nil; f = f.parent {
		rel, ok := strings.CutPrefix(path, f.prefix)
		if !ok {
			continue
		}
		if v := f.match(rel, isDir); v != 0 {
			return v
		}
	}
	return 0
}

func (f *file) match(rel string, isDir bool) verdict {
	if f.fold {
		rel = lowerAll(rel)
	}
	name := rel[strings.LastIndexByte(rel, '/')+1:]
	best := max(f.names.match(name, isDir), f.paths.match(rel, isDir))
	for i := range slices.Backward(f.globs) {
		r := &f.globs[i]
		if r.verdict < best {
			break
		}
		text := name
		if r.anchored {
			text = rel
		}
		if (isDir || !r.dirOnly) && r.match(text) {
			return r.verdict
		}
	}
	return best
}

func parseFile(parent *file, dir string, data []byte, fold bool) (*file, error) {
	if len(data) == 0 {
		return parent, nil
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("an ignore file may hold at most %d MiB; use wildcards to shorten it", MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	f := &file{parent: parent, fold: fold, names: literals{}, paths: literals{}}
	if dir != "" {
		f.prefix = dir + "/"
	}
	number := 0
	for line := range strings.SplitSeq(string(data), "\n") {
		number++
		line, cut, _ := strings.Cut(strings.TrimSuffix(line, "\r"), "\x00") // Git reads C strings.
		// So "*.log" in UTF-16, as Windows PowerShell appends it, would leave every new file out.
		if line == "*" && strings.Count(cut, "\x00") > 1 {
			return nil, fmt.Errorf("line %d is UTF-16 with no byte-order mark, and would ignore everything; save it as UTF-8", number)
		}
		line = trimSpaces(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if len(line) > maxPattern {
			return nil, fmt.Errorf("line %d: a pattern may hold at most %d bytes; put one on each line", number, maxPattern)
		}
		f.add(line, verdict(number)<<1)
	}
	return f, nil
}

func (f *file) add(pattern string, v verdict) {
	pattern, negate := strings.CutPrefix(pattern, "!")
	if negate {
		v |= negated
	}
	pattern, dirOnly := strings.CutSuffix(pattern, "/")
	anchored := strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "/")
	if strings.ContainsAny(pattern, special) {
		if g, ok := compile(pattern, f.fold); ok {
			f.globs = append(f.globs, rule{glob: g, verdict: v, dirOnly: dirOnly, anchored: anchored})
		}
		return
	}
	if f.fold {
		pattern = lowerAll(pattern)
	}
	if anchored {
		f.paths.add(pattern, v, dirOnly)
	} else {
		f.names.add(pattern, v, dirOnly)
	}
}

// trimSpaces removes trailing spaces, but for one that a backslash escapes.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return line[:len(trimmed)+1]
	}
	return trimmed
}
