package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// output is a buffered stream. Its first error sticks, so printing needs no checks.
type output struct {
	buffer   *bufio.Writer
	failed   error
	terminal bool
	width    int
	palette  *palette // nil for no colour

	margin  func() painted // if set, supplies the start of each line
	midLine bool
}

// newOutput writes to w, which leads to device.
func newOutput(device, w io.Writer) *output {
	o := &output{buffer: bufio.NewWriterSize(w, 32<<10), width: 80}
	if f, ok := device.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			o.terminal, o.width = true, cmp.Or(width, o.width)
		}
	}
	return o
}

// Write passes bytes on as they are, even to a terminal.
func (o *output) Write(p []byte) (int, error) {
	if o.margin == nil {
		o.put(p)
		return len(p), o.failed
	}
	for line := range bytes.Lines(p) {
		if !o.midLine {
			margin := []byte(o.margin())
			if line[0] == '\n' {
				margin = bytes.TrimRight(margin, " ")
			}
			o.put(margin)
		}
		o.put(line)
		o.midLine = line[len(line)-1] != '\n'
	}
	return len(p), o.failed
}

func (o *output) put(p []byte) {
	if o.failed == nil {
		_, o.failed = o.buffer.Write(p)
	}
}

func (o *output) flush() error {
	o.failed = cmp.Or(o.failed, o.buffer.Flush())
	return o.failed
}

// printf escapes each string argument for a terminal, unless it is painted.
func (o *output) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = o.paint(plain, text)
		}
	}
	fmt.Fprintf(o, format, args...)
}

// json prints v on one line.
func (o *output) json(v any) {
	o.put(append(o.encode(v), '\n'))
}

func (o *output) encode(v any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	o.failed = cmp.Or(o.failed, encoder.Encode(v))
	line := bytes.TrimSuffix(b.Bytes(), []byte("\n"))
	if o.terminal {
		return escapeJSON(line)
	}
	return line
}

// lineWriter hands on whole lines, each with its newline, or pieces of a very long one.
type lineWriter struct {
	emit    func(line string)
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longest = 1 << 20
	for line := range bytes.Lines(p) {
		w.pending = append(w.pending, line...)
		if line[len(line)-1] == '\n' || len(w.pending) > longest {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.pending) > 0 {
		w.emit(string(w.pending))
		w.pending = w.pending[:0]
	}
}
