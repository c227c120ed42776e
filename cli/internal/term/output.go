package term

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	xterm "golang.org/x/term"
)

// Output is a buffered stream. Its first error sticks, so printing needs no checks.
type Output struct {
	buffer   *bufio.Writer
	failed   error
	Terminal bool
	Width    int
	palette  *palette // nil for no colour

	Margin  func() Painted // if set, supplies the start of each line
	midLine bool
}

// NewOutput writes to w, which leads to device.
func NewOutput(device, w io.Writer) *Output {
	o := &Output{buffer: bufio.NewWriterSize(w, 32<<10), Width: 80}
	if f, ok := device.(*os.File); ok {
		if width, _, err := xterm.GetSize(int(f.Fd())); err == nil {
			o.Terminal = true
			o.Width = cmp.Or(width, o.Width)
		}
	}
	return o
}

// Write passes bytes on as they are, even to a terminal.
func (o *Output) Write(p []byte) (int, error) {
	if o.Margin == nil {
		o.Put(p)
		return len(p), o.failed
	}
	for line := range bytes.Lines(p) {
		if !o.midLine {
			margin := []byte(o.Margin())
			if line[0] == '\n' {
				margin = bytes.TrimRight(margin, " ")
			}
			o.Put(margin)
		}
		o.Put(line)
		o.midLine = line[len(line)-1] != '\n'
	}
	return len(p), o.failed
}

// Put writes bytes as they are, with no margin.
func (o *Output) Put(p []byte) {
	if o.failed == nil {
		_, o.failed = o.buffer.Write(p)
	}
}

// Flush empties the buffer, and returns the stream's first error.
func (o *Output) Flush() error {
	o.fail(o.buffer.Flush())
	return o.failed
}

// fail keeps err if it is the first.
func (o *Output) fail(err error) {
	if o.failed == nil {
		o.failed = err
	}
}

// Printf escapes each string argument for a terminal, unless it is painted.
func (o *Output) Printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = o.Paint(Plain, text)
		}
	}
	fmt.Fprintf(o, format, args...)
}

// JSON prints v on one line.
func (o *Output) JSON(v any) {
	o.Put(append(o.Encode(v), '\n'))
}

// Encode returns v as one line of JSON that is safe for this stream.
func (o *Output) Encode(v any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	o.fail(encoder.Encode(v))
	line := bytes.TrimSuffix(b.Bytes(), []byte("\n"))
	if o.Terminal {
		return escapeJSON(line)
	}
	return line
}

// LineWriter hands on whole lines, each with its newline, or pieces of a very long one.
type LineWriter struct {
	Emit    func(line string)
	pending []byte
}

func (w *LineWriter) Write(p []byte) (int, error) {
	const longest = 1 << 20
	for line := range bytes.Lines(p) {
		w.pending = append(w.pending, line...)
		if line[len(line)-1] == '\n' || len(w.pending) > longest {
			w.Flush()
		}
	}
	return len(p), nil
}

// Flush hands on a last line that has no newline.
func (w *LineWriter) Flush() {
	if len(w.pending) > 0 {
		w.Emit(string(w.pending))
		w.pending = w.pending[:0]
	}
}

// IsTerminal reports whether someone types r.
func IsTerminal(r io.Reader) bool {
	f, ok := r.(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd()))
}

// Err returns the first error of the stream.
func (o *Output) Err() error { return o.failed }

// Stopped says why a long listing should end: an interrupt, or a reader that has gone.
func (o *Output) Stopped(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.failed
}

// UntilStopped is w, failing once the listing should end.
func (o *Output) UntilStopped(ctx context.Context, w io.Writer) io.Writer {
	return WriterFunc(func(p []byte) (int, error) {
		if err := o.Stopped(ctx); err != nil {
			return 0, err
		}
		return w.Write(p)
	})
}

// WriterFunc makes a function an [io.Writer].
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
