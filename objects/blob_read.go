package objects

import (
	"errors"
	"io"
	"io/fs"
	"sync"
)

// ReadBytes returns the whole content of b, which the caller knows to be small
// and must not change.
func ReadBytes(r Reader, b Blob) ([]byte, error) {
	if b.Kind() == KindChunk {
		return loadChunk(r, b)
	}
	var all []byte
	err := eachChunk(r, b, func(data []byte) error {
		all = append(all, data...)
		return nil
	})
	return all, err
}

// CopyBlob streams the content of b to w.
func CopyBlob(w io.Writer, r Reader, b Blob) error {
	return eachChunk(r, b, func(data []byte) error {
		_, err := w.Write(data)
		return err
	})
}

func eachChunk(r Reader, b Blob, use func([]byte) error) error {
	return WalkBlob(r, b, func(kind Kind, part Blob) error {
		if kind != KindChunk {
			return nil
		}
		data, err := loadChunk(r, part)
		if err != nil {
			return err
		}
		return use(data)
	})
}

// Skip is returned by a visitor to leave out what is beneath the thing visited.
var Skip = fs.SkipDir

// WalkBlob visits each list and chunk of b in file order, parents first. It reads only lists.
func WalkBlob(r Reader, b Blob, visit func(Kind, Blob) error) error {
	return walkBlob(r, b.Kind(), b, anyLevel, true, visit)
}

func walkBlob(r Reader, kind Kind, b Blob, level int, final bool, visit func(Kind, Blob) error) error {
	err := visit(kind, b)
	if errors.Is(err, Skip) {
		return nil
	}
	if err != nil || kind == KindChunk {
		return err
	}

	l, err := loadList(r, b, level, final)
	if err != nil {
		return err
	}
	for i, part := range l.parts {
		if err := walkBlob(r, l.partKind(), part, l.level-1, final && i == len(l.parts)-1, visit); err != nil {
			return err
		}
	}
	return nil
}

// CheckBlob returns a [*MissingError] unless r has every part of b.
func CheckBlob(r Reader, b Blob) error {
	return WalkBlob(r, b, func(kind Kind, part Blob) error { return require(r, kind, part.ID) })
}

func require(r Reader, kind Kind, id ID) error {
	has, err := r.Has(kind, id)
	if err == nil && !has {
		return &MissingError{kind, id}
	}
	return err
}

// OpenBlob returns a reader of b for which any range costs O(log size).
func OpenBlob(r Reader, b Blob) *io.SectionReader {
	return io.NewSectionReader(&blobReader{r: r, root: b}, 0, b.Size)
}

// blobReader remembers the lists above the last chunk read, and that chunk.
type blobReader struct {
	r    Reader
	root Blob

	mu         sync.Mutex
	path       []placedList
	chunk      []byte
	chunkStart int64
}

type placedList struct {
	list
	start, end int64
}

func (br *blobReader) ReadAt(p []byte, off int64) (n int, err error) {
	br.mu.Lock()
	defer br.mu.Unlock()
	for n < len(p) {
		if off >= br.root.Size {
			return n, io.EOF
		}
		if off < br.chunkStart || off >= br.chunkStart+int64(len(br.chunk)) {
			part, start, err := br.locate(off)
			if err != nil {
				return n, err
			}
			if br.chunk, err = loadChunk(br.r, part); err != nil {
				return n, err
			}
			br.chunkStart = start
		}
		copied := copy(p[n:], br.chunk[off-br.chunkStart:])
		n += copied
		off += int64(copied)
	}
	return n, nil
}

// locate finds the chunk that holds off, and where that chunk starts.
func (br *blobReader) locate(off int64) (Blob, int64, error) {
	part := br.root
	if part.Kind() == KindChunk {
		return part, 0, nil
	}
	var start int64
	level := anyLevel
	for depth := 0; ; depth++ {
		if depth == len(br.path) || off < br.path[depth].start || off >= br.path[depth].end {
			l, err := loadList(br.r, part, level, start+part.Size == br.root.Size)
			if err != nil {
				return Blob{}, 0, err
			}
			br.path = append(br.path[:depth], placedList{list: l, start: start, end: start + part.Size})
		}
		node := br.path[depth]
		for _, part = range node.parts {
			if off < start+part.Size {
				break
			}
			start += part.Size
		}
		if node.partKind() == KindChunk {
			return part, start, nil
		}
		level = node.level - 1
	}
}
