package objects

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
)

// segmentSize is how much of a large file one goroutine hashes and stores at a time.
const segmentSize = 2 << 20

var segmentBuffers = sync.Pool{New: func() any { return new([segmentSize]byte) }}

// WriteBytes stores data as a file's content.
func WriteBytes(w Writer, data []byte) (Blob, error) {
	if len(data) > MaxChunk {
		return WriteBlob(w, bytes.NewReader(data))
	}
	id, err := w.Put(KindChunk, data)
	return Blob{id, int64(len(data))}, err
}

// segment is a run of whole chunks on its way to the store.
type segment struct {
	parts []Blob
	done  chan error
}

// WriteBlob stores all that r yields as a file's content, in bounded memory.
// Reading and chunking overlap with hashing and storing.
func WriteBlob(w Writer, r io.Reader) (blob Blob, err error) {
	lists := listBuilder{w: w}
	var running []*segment
	// collect waits for the oldest segments until only keep are running.
	collect := func(keep int) error {
		for len(running) > keep {
			oldest := running[0]
			running = running[1:]
			if err := <-oldest.done; err != nil {
				return err
			}
			for _, part := range oldest.parts {
				if err := lists.add(0, part); err != nil {
					return err
				}
			}
		}
		return nil
	}
	defer func() {
		for _, s := range running {
			_ = <-s.done //nolint:staticcheck // An earlier failure is being returned.
		}
	}()

	buf := segmentBuffers.Get().(*[segmentSize]byte)
	filled := 0
	for first := true; ; first = false {
		n, err := fill(r, buf[filled:])
		if err != nil {
			return Blob{}, err
		}
		data := buf[:filled+n]
		last := len(data) < segmentSize
		if first && len(data) <= MaxChunk {
			defer segmentBuffers.Put(buf)
			return WriteBytes(w, data)
		}
		s := &segment{done: make(chan error, 1)}
		rest := data
		for len(rest) >= MaxChunk || last && len(rest) > 0 {
			size := cut(rest)
			s.parts = append(s.parts, Blob{Size: int64(size)})
			rest = rest[size:]
		}
		running = append(running, s)
		if last {
			s.done <- s.store(w, buf)
			break
		}
		full := buf
		buf = segmentBuffers.Get().(*[segmentSize]byte)
		filled = copy(buf[:], rest)
		go func() {
			lane := w.Lane()
			s.done <- errors.Join(s.store(lane, full), lane.Close())
		}()
		if err := collect(min(runtime.GOMAXPROCS(0), 6)); err != nil {
			return Blob{}, err
		}
	}
	if err := collect(0); err != nil {
		return Blob{}, err
	}
	return lists.finish()
}

// fill reads until buf is full or r ends. Unlike io.ReadFull it passes on a
// reader's own io.ErrUnexpectedEOF, which means a cut upload, not a short file.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var got int
		got, err = r.Read(buf[n:])
		n += got
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (s *segment) store(w Writer, buf *[segmentSize]byte) (err error) {
	defer segmentBuffers.Put(buf)
	data := buf[:]
	for i := range s.parts {
		part := &s.parts[i]
		if part.ID, err = w.Put(KindChunk, data[:part.Size]); err != nil {
			return err
		}
		data = data[part.Size:]
	}
	return nil
}
