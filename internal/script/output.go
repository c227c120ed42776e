package script

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/repo"
)

// console is what a script has printed, as valid UTF-8. It is safe for concurrent use.
type console struct {
	mu    sync.Mutex
	text  strings.Builder
	limit int
}

// write adds text, and reports whether there is room for more.
func (c *console) write(text []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.limit - c.text.Len()
	if room < 0 {
		return false
	}
	c.text.WriteString(strings.ToValidUTF8(string(text[:min(room, len(text))]), ""))
	if len(text) > room {
		fmt.Fprintf(&c.text, "\n[output past %d bytes was dropped]\n", c.limit)
	}
	return len(text) <= room
}

func (c *console) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

// Output returns a page of what an execution has printed so far. A page never splits a character.
func (r *Runner) Output(ctx context.Context, q OutputRequest) (Output, error) {
	offset := *cmp.Or(q.ByteOffset, new(0))
	if min(q.LineOffset, q.LineLimit, offset, q.ByteLimit) < 0 {
		return Output{}, fault.New(repo.ErrInvalid, "an offset or a limit cannot be negative")
	}
	e, err := r.find(ctx, q.ID)
	if err != nil {
		return Output{}, err
	}
	// The status is read first, so that a final one comes with all the output.
	status := r.state(e).Status
	text := e.console.String()
	var start, end int
	if q.ByteOffset != nil || q.ByteLimit != 0 {
		start, end = byteRange(text, offset, cmp.Or(q.ByteLimit, 4096))
	} else {
		start = skipLines(text, 0, max(q.LineOffset, 1)-1)
		end = skipLines(text, start, cmp.Or(q.LineLimit, 100))
	}
	return Output{
		ID: e.id, Data: text[start:end], Status: status, HasMore: end < len(text),
		StartLine: strings.Count(text[:start], "\n") + 1, EndLine: countLines(text[:end]),
		NextLineOffset: strings.Count(text[:end], "\n") + 1, TotalLines: countLines(text),
		StartByte: start, EndByte: end, NextByteOffset: end, TotalBytes: len(text),
	}, nil
}

// byteRange widens a range to whole characters.
func byteRange(text string, offset, limit int) (start, end int) {
	start = min(offset, len(text))
	end = start + min(limit, len(text)-start)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return start, end
}

func skipLines(text string, at, n int) int {
	for line := range strings.Lines(text[at:]) {
		n--
		if n < 0 {
			break
		}
		at += len(line)
	}
	return at
}

func countLines(text string) (n int) {
	for range strings.Lines(text) {
		n++
	}
	return n
}
