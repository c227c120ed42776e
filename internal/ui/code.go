package ui

import (
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
	"github.com/dustin/go-humanize"

	"github.com/snap/snap/merge"
)

// These keep a page quick, whatever the files hold.
const (
	largestShown       = 1 << 20   // bytes in a file
	longestLine        = 2000      // bytes
	mostLines          = 6000      // on a page
	largestHighlighted = 128 << 10 // bytes in a file
	highlightingTime   = 400 * time.Millisecond
)

// piece is part of a line, and the class that colours it.
type piece struct{ Class, Text string }

// budget is what is left for the files of one page.
type budget struct {
	lines    int
	deadline time.Time // for highlighting
}

func newBudget() *budget {
	return &budget{lines: mostLines, deadline: time.Now().Add(highlightingTime)}
}

// code is a text, ready to be shown a line at a time.
type code struct {
	lines    [][]byte
	coloured [][]piece // It may stop short.
}

// colour highlights the first lines of a text, as far as time allows.
func (b *budget) colour(name string, text []byte, upTo int) code {
	c := code{lines: merge.Lines(text)}
	isOdd := !utf8.Valid(text) || slices.ContainsFunc(c.lines, func(line []byte) bool { return len(line) > longestLine })
	if isOdd || len(text) == 0 || len(text) > largestHighlighted || time.Now().After(b.deadline) {
		return c
	}
	lexer := lexers.Match(path.Base(name))
	if lexer == nil {
		return c
	}
	tokens, err := chroma.Coalesce(lexer).Tokenise(&chroma.TokeniseOptions{State: "root"}, string(text))
	if err != nil {
		return c
	}
	var line []piece
	for token := range tokens {
		for part := range strings.Lines(token.Value) {
			line = append(line, piece{Class: classOf(token.Type), Text: part})
			if strings.HasSuffix(part, "\n") {
				c.coloured, line = append(c.coloured, line), nil
			}
		}
		if len(c.coloured) >= upTo || time.Now().After(b.deadline) {
			return c
		}
	}
	c.coloured = append(c.coloured, line)
	return c
}

// line returns the pieces of a line, without its end. It trusts the colours only if they spell that line.
func (c code) line(n int) []piece {
	bare := func(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }
	text := bare(string(c.lines[n][:min(len(c.lines[n]), 2*longestLine)]))
	var pieces []piece
	var spelt strings.Builder
	if n < len(c.coloured) {
		for _, p := range c.coloured[n] {
			spelt.WriteString(p.Text)
			pieces = append(pieces, piece{Class: p.Class, Text: plain(bare(p.Text))})
		}
	}
	if bare(spelt.String()) == text {
		return pieces
	}
	pieces = []piece{{Text: plain(text[:min(len(text), longestLine)])}}
	if len(text) > longestLine {
		pieces = append(pieces, piece{Class: "cut", Text: " … " + humanize.IBytes(uint64(len(c.lines[n]))) + " in all"})
	}
	return pieces
}

func classOf(t chroma.TokenType) string {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameBuiltin, t == chroma.NameAttribute:
		return "ty"
	case t.InCategory(chroma.Keyword), t == chroma.NameTag, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return "kw"
	case t.InCategory(chroma.Comment):
		return "co"
	case t.InSubCategory(chroma.LiteralString):
		return "st"
	case t.InSubCategory(chroma.LiteralNumber):
		return "nu"
	case t == chroma.NameFunction, t == chroma.NameDecorator:
		return "fn"
	}
	return ""
}
