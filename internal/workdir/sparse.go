package workdir

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
)

// fileReader reads the first size bytes of an open file, so that one that keeps growing still ends.
type fileReader struct {
	fd           int
	offset, size int64
	advance      func(n int) error

	// sparse says to look for holes, which are not read. The next data lies from dataStart to dataEnd.
	sparse             bool
	dataStart, dataEnd int64
}

// hasHoles reports whether a file takes less room than its size.
func hasHoles(st *unix.Stat_t) bool { return st.Blocks*512 < st.Size }

func (r *fileReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if r.offset >= r.dataEnd {
		r.findData()
	}
	if r.offset < r.dataStart {
		n := int(min(int64(len(p)), r.dataStart-r.offset))
		clear(p[:n])
		r.offset += int64(n)
		return n, r.advance(n)
	}
	p = p[:min(int64(len(p)), r.dataEnd-r.offset)]
	n, err := uninterrupted(func() (int, error) { return unix.Pread(r.fd, p, r.offset) })
	if err != nil {
		return 0, readError{err}
	}
	if n == 0 {
		return 0, io.EOF
	}
	r.offset += int64(n)
	return n, r.advance(n)
}

// findData finds the next stretch that must be read. Where the filesystem cannot tell, that is all the rest.
func (r *fileReader) findData() {
	r.dataStart, r.dataEnd = r.offset, r.size
	if !r.sparse {
		return
	}
	start, err := unix.Seek(r.fd, r.offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		r.dataStart = r.size
	}
	if err != nil {
		return
	}
	r.dataStart = min(start, r.size)
	if end, err := unix.Seek(r.fd, start, unix.SEEK_HOLE); err == nil && end > start {
		r.dataEnd = min(end, r.size)
	}
}

// blockSize is the smallest hole on most filesystems.
const blockSize = 4096

var zeroBlock [blockSize]byte

// fileWriter fills a new file, and leaves a hole for each block of zeros. finish must follow the last write.
type fileWriter struct {
	fd      int
	advance func(n int) error
	offset  int64
	written int64        // where the last real write ended
	stream  *disk.Stream // nil unless the file is huge
}

func (w *fileWriter) Write(p []byte) (int, error) {
	start := 0 // of the data that is yet to be written
	for at := 0; at < len(p); {
		end := min(len(p), at+blockSize-int((w.offset+int64(at))%blockSize))
		if bytes.Equal(p[at:end], zeroBlock[:end-at]) {
			if err := w.writeAt(p[start:at], w.offset+int64(start)); err != nil {
				return start, err
			}
			start = end
		}
		at = end
	}
	if err := w.writeAt(p[start:], w.offset+int64(start)); err != nil {
		return start, err
	}
	w.offset += int64(len(p))
	if w.stream != nil {
		if err := w.stream.Wrote(w.fd, w.offset, false); err != nil {
			return 0, err
		}
	}
	return len(p), w.advance(len(p))
}

func (w *fileWriter) writeAt(p []byte, offset int64) error {
	for len(p) > 0 {
		n, err := uninterrupted(func() (int, error) { return unix.Pwrite(w.fd, p, offset) })
		if err != nil {
			return err
		}
		p = p[n:]
		offset += int64(n)
		w.written = offset
	}
	return nil
}

// finish gives a file that ends in a hole its full size.
func (w *fileWriter) finish() error {
	if w.written == w.offset {
		return nil
	}
	return unix.Ftruncate(w.fd, w.offset)
}
