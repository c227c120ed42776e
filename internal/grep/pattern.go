// Package grep finds lines in files, with the patterns that git takes.
package grep

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/lazy"
)

// Syntax is how a pattern is written.
type Syntax int

// The syntaxes. Basic is git's default, in which + ? | ( ) { } are special only after a backslash.
const (
	Basic Syntax = iota
	Extended
	Perl // As far as Go's syntax goes.
	Fixed
)

// Style says how patterns are to be read.
type Style struct {
	Syntax     Syntax
	IgnoreCase bool
	WholeWords bool
}

// Compile returns an expression that matches whatever any of the patterns does, within a line.
func (s Style) Compile(patterns ...string) (*regexp.Regexp, error) {
	var choices []string
	for _, pattern := range patterns {
		for line := range strings.SplitSeq(pattern, "\n") {
			choices = append(choices, "(?:"+s.translate(line)+")")
		}
	}
	text := strings.Join(choices, "|")
	if s.WholeWords {
		text = `(?:^|\W)(?:` + text + `)(?:\W|$)`
	}
	if s.IgnoreCase {
		text = "(?i)" + text
	}
	compiled, err := regexp.Compile("(?m)" + text)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fault.New(fault.ErrInvalid, "cannot read the pattern %.200q: %s", strings.Join(patterns, "\n"), problem.Code).
			Advise("-F takes it as plain text; back-references and look-arounds are not supported")
	}
	return compiled, err
}

func (s Style) translate(pattern string) string {
	switch s.Syntax {
	case Fixed:
		return regexp.QuoteMeta(pattern)
	case Perl:
		return pattern
	}
	var out strings.Builder
	isStart := true // Of the pattern, a group or a choice.
	for rest := pattern; rest != ""; {
		var part string
		part, rest = s.next(rest, isStart)
		out.WriteString(part)
		if part == "{" && strings.HasPrefix(rest, ",") { // Go takes {,2} for plain text.
			out.WriteString("0")
		}
		isStart = part == "(" || part == "|" || part == "^"
	}
	return out.String()
}

// next translates the first element of a POSIX pattern.
func (s Style) next(pattern string, isStart bool) (part, rest string) {
	const operators = "+?|(){}"
	part, rest = pattern[:1], pattern[1:]
	if part == "[" {
		return cutBracket(pattern)
	}
	if part == `\` && rest != "" {
		char := rest[:1]
		switch {
		case char == "<" || char == ">":
			return `\b`, rest[1:]
		case s.Syntax == Basic && strings.Contains(operators, char):
			return char, rest[1:]
		case strings.ContainsAny(char, "wWsSbB123456789"):
			return part + char, rest[1:]
		}
		return regexp.QuoteMeta(char), rest[1:]
	}
	isEnd := rest == "" || strings.HasPrefix(rest, `\)`) || strings.HasPrefix(rest, `\|`)
	if s.Syntax == Basic && (strings.Contains(operators, part) || part == "*" && isStart || part == "^" && !isStart || part == "$" && !isEnd) {
		return `\` + part, rest
	}
	return part, rest
}

var bracket = lazy.Regexp(`^\[\^?\]?(?:\[:\w+:\]|[^\]])*\]`)

// cutBracket takes a list of characters, in which a backslash is just one of them.
func cutBracket(pattern string) (part, rest string) {
	list := bracket().FindString(pattern)
	if list == "" {
		return "[", pattern[1:] // The compiler reports it.
	}
	return strings.ReplaceAll(list, `\`, `\\`), pattern[len(list):]
}

// clue is text of which every match holds at least one piece, so that most of a file can be skipped without the slow matcher.
type clue struct {
	pieces [][]byte // With none, nothing is known.
	fold   bool     // The pieces are in lower case, and so must the text be.
}

func clueOf(re *regexp.Regexp) clue {
	parsed, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return clue{}
	}
	var c clue
	literals := required(parsed)
	c.fold = slices.ContainsFunc(literals, func(l *syntax.Regexp) bool { return l.Flags&syntax.FoldCase != 0 })
	for _, literal := range literals {
		piece := []byte(string(literal.Rune))
		if c.fold && slices.Max(literal.Rune) > unicode.MaxASCII || bytes.ContainsRune(piece, utf8.RuneError) {
			return clue{}
		}
		if c.fold {
			piece = bytes.ToLower(piece)
		}
		c.pieces = append(c.pieces, piece)
	}
	return c
}

// required lists literals of which every match holds one, or nothing.
func required(re *syntax.Regexp) (literals []*syntax.Regexp) {
	shortest := func(list []*syntax.Regexp) int {
		if len(list) == 0 {
			return 0
		}
		return len(slices.MinFunc(list, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return []*syntax.Regexp{re}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if found := required(part); shortest(found) > shortest(literals) {
				literals = found
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			found := required(choice)
			if len(found) == 0 {
				return nil
			}
			literals = append(literals, found...)
		}
	}
	return literals
}
