package ignore

import "strings"

const special = `*?[\`

// A glob is a compiled pattern with wildcards.
type glob struct {
	prefix, suffix string // Every match starts and ends with these.
	suffixOnly     bool   // The pattern is a star and then suffix, as in *.ext.
	segments       []segment
}

// A segment matches one component of a path. A nil segment stands for **,
// which matches any number of components.
type segment []token

// A token is a byte, a class of bytes or a star.
type token struct {
	class *class
	char  byte
	star  bool
}

// compile reports false for a malformed pattern, which in git matches nothing.
// With fold, the glob is for text in lower case.
func compile(pattern string, fold bool) (glob, bool) {
	g := glob{
		prefix: pattern[:strings.IndexAny(pattern, special)],
		suffix: pattern[strings.LastIndexAny(pattern, special+"]/")+1:],
	}
	if fold {
		g.prefix = lowerAll(g.prefix)
		g.suffix = lowerAll(g.suffix)
	}
	if pattern[0] == '*' && len(g.suffix) == len(pattern)-1 {
		g.suffixOnly = true
		return g, true
	}
	current := segment{}
	// finish ends a segment. ** can match nothing only before a plain slash.
	finish := func(plainSlash bool) {
		switch {
		case len(current) < 2 || !current.onlyStars():
			g.segments = append(g.segments, current)
		case plainSlash:
			g.segments = append(g.segments, nil)
		default:
			g.segments = append(g.segments, current[:1], nil)
		}
		current = segment{}
	}
	for rest := pattern; rest != ""; {
		c := rest[0]
		rest = rest[1:]
		switch c {
		case '/':
			finish(true)
		case '*':
			current = append(current, token{star: true})
		case '?':
			current = append(current, token{class: &anyByte})
		case '[':
			var set *class
			set, rest = parseClass(rest, fold)
			if set == nil {
				return glob{}, false
			}
			current = append(current, token{class: set})
		case '\\':
			if rest == "" {
				return glob{}, false
			}
			c, rest = rest[0], rest[1:]
			if c == '/' {
				finish(false)
				continue
			}
			current = append(current, token{char: c}) // git does not fold an escaped letter.
		default:
			if fold {
				c = lower(c)
			}
			current = append(current, token{char: c})
		}
	}
	finish(false)
	return g, true
}

func (s segment) onlyStars() bool {
	for _, t := range s {
		if !t.star {
			return false
		}
	}
	return true
}

// match tries the segments against the components of path. On a mismatch only
// the latest ** takes one more component: whatever an earlier one could reach
// by growing, the latest can too. That keeps the cost polynomial.
func (g *glob) match(path string) bool {
	if !strings.HasSuffix(path, g.suffix) || !strings.HasPrefix(path, g.prefix) {
		return false
	}
	if g.suffixOnly {
		return strings.IndexByte(path, '/') < 0
	}
	next := 0
	retry := -1
	retryPath := ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case next < len(g.segments) && g.segments[next] == nil:
			next++
			retry, retryPath = next, path
		case next < len(g.segments) && g.segments[next].match(name):
			next, path = next+1, rest
		case retry >= 0:
			_, retryPath, _ = strings.Cut(retryPath, "/")
			next, path = retry, retryPath
		default:
			return false
		}
	}
	for next < len(g.segments) && g.segments[next] == nil {
		next++
	}
	return next == len(g.segments)
}

// match is the same search one level down, with stars and bytes.
func (s segment) match(name string) bool {
	next, retry, retryAt := 0, -1, 0
	for at := 0; at < len(name); {
		switch {
		case next < len(s) && s[next].star:
			next++
			retry, retryAt = next, at
		case next < len(s) && s[next].match(name[at]):
			next, at = next+1, at+1
		case retry >= 0:
			retryAt++
			next, at = retry, retryAt
		default:
			return false
		}
	}
	return s[next:].onlyStars()
}

func (t token) match(c byte) bool {
	if t.class != nil {
		return t.class.has(c)
	}
	return t.char == c
}

// lower folds ASCII alone, as git does.
func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func lowerAll(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		folded[i] = lower(c)
	}
	return string(folded)
}
