package reflog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/snap/snap/internal/fault"
)

const minWindow, maxWindow = 2 << 10, 128 << 10

// A view is a log's file as it stood when it was opened.
type view struct {
	file         *os.File // Nil if there is no log.
	path         string
	salt         salt
	acknowledged int64 // The size that the header says was durable. It may lag.
	initialSize  int64
	size         int64
	end          int64  // Of the whole records. A torn tail lies between end and size.
	written      int64  // Of a torn tail, without its zero fill.
	last         record // Zero if there is none.

	window      []byte
	windowStart int64
}

func openView(path string, flag int) (*view, error) {
	file, err := os.OpenFile(path, flag, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return &view{}, nil
	}
	if err != nil {
		return nil, err
	}
	v := &view{file: file, path: path}
	if err := v.findEnd(); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *view) close() {
	if v != nil && v.file != nil {
		_ = v.file.Close() // Whatever was written has been synced.
	}
}

func (v *view) torn() bool { return v.end < max(v.size, v.acknowledged) }

func (v *view) damaged(offset int64, reason string) error {
	return &DamagedError{Path: v.path, Offset: offset, Reason: reason}
}

func isDamaged(err error) bool { return fault.Is[*DamagedError](err) }

func (v *view) findEnd() error {
	info, err := v.file.Stat()
	if err != nil {
		return err
	}
	v.size = info.Size()
	v.end = info.Size()
	if err := v.readHeader(); err != nil {
		return err
	}
	if v.last, err = v.recordBefore(v.size); !isDamaged(err) {
		return err
	}

	// The file does not end in a whole record. Drop any zero fill: what is
	// left must be whole records and then the mere start of one.
	if v.written, err = v.zeroFillStart(); err != nil {
		return err
	}
	for v.end = headerSize; v.end+leaderSize <= v.written; v.end = v.last.end {
		end, err := v.endOf(v.end)
		if err != nil || end > v.written {
			return err
		}
		if v.last, err = v.recordAt(v.end); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) zeroFillStart() (int64, error) {
	for end := v.size; end > headerSize; end -= maxWindow {
		start := max(headerSize, end-maxWindow)
		b, err := v.read(start, end-start)
		if err != nil {
			return 0, err
		}
		if n := len(bytes.TrimRight(b, "\x00")); n > 0 {
			return start + int64(n), nil
		}
	}
	return headerSize, nil
}

// read returns n bytes at offset. It reads ahead in the direction of travel,
// into a new buffer each time, so that earlier results stay valid.
func (v *view) read(offset, n int64) ([]byte, error) {
	if offset+n > v.size {
		return nil, v.damaged(offset, "it is cut short")
	}
	if offset < v.windowStart || offset+n > v.windowStart+int64(len(v.window)) {
		ahead := min(max(minWindow, 2*int64(len(v.window))), maxWindow)
		start, end := max(0, offset-minWindow), min(v.size, offset+n+ahead)
		if offset < v.windowStart {
			start, end = max(0, offset-ahead), min(v.size, offset+n+minWindow)
		}
		window := make([]byte, end-start)
		got, err := v.file.ReadAt(window, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if start+int64(got) < offset+n {
			return nil, v.damaged(offset, "it shrank while it was read")
		}
		v.window = window[:got]
		v.windowStart = start
	}
	return v.window[offset-v.windowStart:][:n], nil
}

// forward visits the records from start on.
func (v *view) forward(start int64, visit func(record) error) error {
	for start < v.end {
		r := v.last // Not read again: a failing append may be cutting it back.
		if start != r.start {
			var err error
			if r, err = v.recordAt(start); err != nil {
				return err
			}
		}
		if err := visit(r); err != nil {
			return err
		}
		start = r.end
	}
	return nil
}
