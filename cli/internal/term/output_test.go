package term

import (
	"errors"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestOnlyATerminalGetsEscapedText(t *testing.T) {
	for terminal, want := range map[bool]string{false: "a\x1b\tb\n", true: `a\x1b` + "\tb\n"} {
		var b strings.Builder
		o := NewOutput(&b, &b)
		o.Terminal = terminal
		o.Printf("%s\n", "a\x1b\tb")
		assert.NoError(t, o.Flush())
		assert.Equal(t, "the text", b.String(), want)
	}
}

func TestTheFirstErrorStopsAListing(t *testing.T) {
	gone := errors.New("the reader has gone")
	w := WriterFunc(func([]byte) (int, error) { return 0, gone })
	o := NewOutput(w, w)
	o.Printf("line\n")
	assert.NoError(t, o.Stopped(t.Context()))
	assert.Equal(t, "flushing", o.Flush(), gone)
	o.JSON(func() {}) // This fails too, but later.
	assert.Equal(t, "the reason to stop", o.Stopped(t.Context()), gone)
}

func TestATableAlignsByWidthOnScreen(t *testing.T) {
	var b strings.Builder
	o := NewOutput(&b, &b)
	table := NewTable(o)
	table.Add([]Cell{{Text: "日本"}, {Text: "1"}})
	table.Add([]Cell{{Text: "a"}, {Text: "2"}})
	table.Flush()
	assert.NoError(t, o.Flush())
	assert.Equal(t, "the table", b.String(), "日本  1\na     2\n")
}

func TestQuoting(t *testing.T) {
	assert.Equal(t, "a plain path", QuotePath("café x"), "café x")
	assert.Equal(t, "a path that is not UTF-8", QuotePath("a\n\xff"), `"a\n\377"`)
	assert.Equal(t, "a word with a quote", ShellWord("it's"), `'it'\''s'`)
	assert.Equal(t, "a word with a newline", ShellWord("a\nb"), `$'a\nb'`)
}

func TestATableThatIsTooWideWrapsItsLastColumn(t *testing.T) {
	for width, want := range map[int]string{9: "run  text\n", 8: "run\n  text\n"} {
		var b strings.Builder
		o := NewOutput(&b, &b)
		o.Terminal = true
		o.Width = width
		table := NewTable(o)
		table.WrapsLast = true
		table.Add([]Cell{{Text: "run"}, {Text: "text"}})
		table.Flush()
		assert.NoError(t, o.Flush())
		assert.Equal(t, "the table", b.String(), want)
	}
}
