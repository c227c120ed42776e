package stage

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/snap/snap/objects"
)

// blockSize is how much of a stored file is copied when a write first touches it.
const blockSize = 64 << 10

// staged is a file whose bytes are partly or wholly in a sparse data file of the
// same size. Below limit they come from the store, except in the copied blocks.
type staged struct {
	limit  int64
	copied map[int64]bool
	target string // a symlink has this instead of a data file

	content objects.Blob // what it last captured as, while it is in Tree.hashed
	writing bool         // the journal has a time from this spell of writes, and the data file has the last
	durable bool         // the data file may have been synced
	sparse  bool         // the data file may take up more or less space than the file's size

	uncopied int64 // how much data, holes aside, still comes from the store
	counted  bool  // uncopied is known
}

func (t *Tree) dataPath(ino uint64) string {
	return filepath.Join(t.dataDir(), strconv.FormatUint(ino, 16))
}

func (t *Tree) data(n *node) (*os.File, error) {
	if f, ok := t.files.Get(n.Ino); ok {
		return f, nil
	}
	// Unlike os.OpenFile, this does not offer the file to the poller, which costs four more system calls.
	fd, err := syscall.Open(t.dataPath(n.Ino), syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), t.dataPath(n.Ino))
	t.files.Add(n.Ino, f)
	return f, nil
}

// removeData deletes a data file that the journal no longer needs.
func (t *Tree) removeData(n *node) {
	delete(t.hashed, n)
	t.files.Remove(n.Ino)
	_ = os.Remove(t.dataPath(n.Ino)) // Otherwise the next recovery does.
}

// edit readies a file for a change of its bytes.
func (t *Tree) edit(n *node) (*os.File, error) {
	if n.kind() != objects.File {
		return nil, syscall.EINVAL
	}
	t.pin(n)
	delete(t.hashed, n)
	f, err := t.data(n)
	if err != nil {
		return nil, err
	}
	if n.staged != nil {
		return f, nil
	}

	if err := t.makeHole(f, n.Size); err != nil {
		return nil, err
	}
	n.staged = &staged{limit: n.Size, sparse: n.Size > 0}
	t.journal.reset(n)
	return f, nil
}

// makeHole makes a data file, which may be left over from before, one hole of a size.
// It cuts none that is empty already, since ext4 would then write that out as soon as it was closed.
func (t *Tree) makeHole(f *os.File, size int64) error {
	end, err := f.Seek(0, io.SeekEnd)
	if err == nil && end > 0 {
		err = t.config.Disk.Truncate(f, 0)
	}
	if err != nil || size == 0 {
		return err
	}
	return t.config.Disk.Truncate(f, size)
}

func (t *Tree) reader(b objects.Blob) *io.SectionReader {
	if b.Kind() == objects.KindChunk {
		return objects.OpenBlob(t.config.Store, b)
	}
	r, ok := t.readers.Get(b)
	if !ok {
		r = objects.OpenBlob(t.config.Store, b)
		t.readers.Add(b, r)
	}
	return r
}

// Read fills p from a file or a symlink's target, and returns less only at its end.
func (t *Tree) Read(ino uint64, p []byte, off int64) (got int, err error) {
	var stored objects.Blob
	var later deferredReads
	err = t.withNode(ino, func(n *node) (err error) {
		p = p[:max(0, min(int64(len(p)), n.Size-off))]
		if n.staged == nil && off == 0 {
			t.noteRead(n)
		}
		stored = n.stored
		got, err = content{t: t, n: n, stored: &later}.ReadAt(p, off)
		return err
	})
	if err != nil || len(p) == 0 {
		return 0, err
	}
	for _, read := range later { // Stored content never changes, so this needs no lock.
		if _, err := t.reader(stored).ReadAt(read.p, read.off); err != nil {
			return 0, err
		}
	}
	return got, nil
}

// content reads a node within its size, with the lock held.
type content struct {
	t      *Tree
	n      *node
	stored io.ReaderAt // supplies what is not staged
}

// wholeContent reads all of a node, with the lock held throughout.
func (t *Tree) wholeContent(n *node) *io.SectionReader {
	return io.NewSectionReader(content{t: t, n: n, stored: t.reader(n.stored)}, 0, n.Size)
}

func (c content) ReadAt(p []byte, off int64) (done int, err error) {
	s := c.n.staged
	if s == nil {
		return c.stored.ReadAt(p, off)
	}
	if s.target != "" {
		return copy(p, s.target[min(off, c.n.Size):]), nil
	}
	for done < len(p) {
		part := p[done:]
		if off < s.limit {
			part = part[:min(int64(len(part)), blockSize-off%blockSize, s.limit-off)]
		}
		source := c.stored
		if off >= s.limit || s.copied[off/blockSize] {
			source, err = c.t.data(c.n)
			if err != nil {
				return done, err
			}
		}
		n, err := source.ReadAt(part, off)
		done += n
		off += int64(n)
		if errors.Is(err, io.EOF) {
			return done, io.ErrUnexpectedEOF // Someone has cut the data file.
		}
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

func (s *staged) markCopied(block int64) {
	if s.copied == nil {
		s.copied = map[int64]bool{}
	}
	s.copied[block] = true
}

// unchanged reports whether a range is still as it is stored.
func (s *staged) unchanged(start, end int64) bool {
	for block := start / blockSize; block*blockSize < end && end <= s.limit; block++ {
		if s.copied[block] {
			return false
		}
	}
	return end <= s.limit
}

func (t *Tree) resize(n *node, size int64) error {
	f, err := t.edit(n)
	if err != nil {
		return err
	}
	if err := t.config.Disk.Truncate(f, size); err != nil {
		return err
	}
	s := n.staged
	s.sparse = s.sparse || size > n.Size
	if size < s.limit {
		s.limit = size
		s.counted = false
	}
	n.Size = size
	t.touch(n, true)
	return nil
}

// SetAttr lets set change a node's size, permissions, owner and times.
func (t *Tree) SetAttr(ino uint64, set func(*Attr)) (a Attr, err error) {
	err = t.changeEvenIfFull(ino, func(n *node) error {
		a = n.Attr
		set(&a)
		if a.Size >= n.Size {
			if err := t.journal.makeRoom(); err != nil {
				return err
			}
		}
		if a.Size != n.Size {
			if err := t.resize(n, a.Size); err != nil {
				return err
			}
		}
		t.pin(n)
		set(&n.Attr)
		if n.staged != nil {
			n.staged.writing = false
		}
		t.touch(n, false)
		a = t.attr(n)
		return nil
	})
	return a, err
}

// Sync makes a node's bytes durable, and every name in the tree.
func (t *Tree) Sync(ino uint64) error {
	return t.changeEvenIfFull(ino, func(n *node) error {
		if n.staged != nil && n.kind() == objects.File {
			f, err := t.data(n)
			if err != nil {
				return err
			}
			n.staged.durable = true
			if err := t.config.Disk.Sync(f); err != nil {
				return err
			}
			if err := t.config.Disk.SyncDir(t.dataDir()); err != nil {
				return err
			}
		}
		return t.syncJournal()
	})
}
