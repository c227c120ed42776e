package stage

import (
	"errors"
	"os"
	"sort"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// A file's holes are those of its data file where it is staged, and runs of zeros where it is
// stored. To call a hole data is always safe, so that is the answer wherever there is doubt.

const (
	pageSize   = 4 << 10
	sectorSize = 512
)

func roundUp(size int64) int64 { return size + -size&(pageSize-1) }

// storedLimit is where the part of a file that may come from the store ends.
func (n *node) storedLimit() int64 {
	if n.staged == nil {
		return n.Size
	}
	return n.staged.limit
}

// allocated is the space that a file would take up on a disk.
func (t *Tree) allocated(n *node) (bytes int64, provisional bool) {
	if n.storedLimit() > 0 && n.stored.Kind() == objects.KindList && !n.surveyed {
		return roundUp(n.Size), true
	}
	switch s := n.staged; {
	case s == nil:
		bytes = n.storedData(0, n.Size)
	case !s.sparse:
		bytes = n.Size
	default:
		var st syscall.Stat_t
		if syscall.Stat(t.dataPath(n.Ino), &st) != nil {
			return roundUp(n.Size), false
		}
		bytes = st.Blocks*sectorSize + n.uncopiedData()
	}
	// tar takes a file with no blocks to be all zeros, but the kernel may hold pages that were written through a mapping.
	if bytes == 0 && n.Size > 0 {
		return sectorSize, false
	}
	return roundUp(bytes), false
}

// holeAfter is the index of the first stored hole that ends after off.
func (n *node) holeAfter(off int64) int {
	return sort.Search(len(n.holes), func(i int) bool { return n.holes[i].End > off })
}

// storedData counts the bytes in a range of the stored content that are in no hole.
func (n *node) storedData(start, end int64) int64 {
	if start >= end {
		return 0
	}
	bytes := end - start
	for _, hole := range n.holes[n.holeAfter(start):] {
		if hole.Start >= end {
			break
		}
		bytes -= min(hole.End, end) - max(hole.Start, start)
	}
	return bytes
}

func (n *node) dataInBlock(block int64) int64 {
	return n.storedData(block*blockSize, min((block+1)*blockSize, n.staged.limit))
}

// uncopiedData counts the data that a staged file still takes from the store.
func (n *node) uncopiedData() int64 {
	s := n.staged
	if !s.counted {
		s.uncopied = n.storedData(0, s.limit)
		s.counted = true
		for block := range s.copied {
			s.uncopied -= n.dataInBlock(block)
		}
	}
	return s.uncopied
}

// FindExtent is lseek(2) with SEEK_HOLE if hole is set, and else with SEEK_DATA.
func (t *Tree) FindExtent(ino uint64, off int64, hole bool) (int64, error) {
	a, err := t.Stat(ino) // It finds the stored holes.
	if err != nil {
		return 0, err
	}
	if off < 0 || off >= a.Size {
		return 0, syscall.ENXIO
	}
	var mayHaveHoles bool
	var tell func([]Stale)
	err = t.withNode(ino, func(n *node) error {
		mayHaveHoles = len(n.holes) > 0 || n.staged != nil && n.staged.sparse
		tell = t.onChange
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case !mayHaveHoles && hole:
		return a.Size, nil
	case !mayHaveHoles:
		return off, nil
	case tell != nil:
		// A hole may have been written through a mapping. The kernel hands over such pages before it drops them.
		tell([]Stale{{Ino: ino, Contents: true}})
	}
	err = t.withNode(ino, func(n *node) error {
		for off < n.Size {
			isHole, end := t.extentAt(n, off)
			if isHole == hole {
				return nil
			}
			off = end
		}
		if !hole {
			return syscall.ENXIO
		}
		return nil
	})
	return off, err
}

// extentAt reports whether off is in a hole, and gives a later offset up to which the answer is the same.
func (t *Tree) extentAt(n *node, off int64) (isHole bool, end int64) {
	s := n.staged
	if off >= n.storedLimit() {
		return t.stagedExtentAt(n, off, n.Size)
	}
	end = n.storedLimit()
	if s != nil && len(s.copied) > 0 {
		end = min(end, off-off%blockSize+blockSize)
		if s.copied[off/blockSize] {
			return t.stagedExtentAt(n, off, end)
		}
	}
	switch i := n.holeAfter(off); {
	case i == len(n.holes):
		return false, end
	case n.holes[i].Start > off:
		return false, min(end, n.holes[i].Start)
	default:
		return true, min(end, n.holes[i].End)
	}
}

func (t *Tree) stagedExtentAt(n *node, off, limit int64) (isHole bool, end int64) {
	f, err := t.data(n)
	if err != nil {
		return false, limit
	}
	switch data, err := f.Seek(off, unix.SEEK_DATA); {
	case errors.Is(err, syscall.ENXIO):
		return true, limit
	case err != nil:
		return false, limit
	case data > off:
		return true, min(data, limit)
	}
	if hole, err := f.Seek(off, unix.SEEK_HOLE); err == nil && hole > off {
		return false, min(hole, limit)
	}
	return false, limit
}

// Allocate is fallocate(2). It makes the file reach the end of the range unless keepSize.
// If zero is set it makes the range a hole, and otherwise takes space for what of it is staged.
func (t *Tree) Allocate(ino uint64, off, length int64, keepSize, zero bool) error {
	end := off + length
	if zero {
		a, err := t.Stat(ino)
		if err != nil {
			return err
		}
		if err := t.zero(ino, off, min(end, a.Size)); err != nil {
			return err
		}
	}
	return t.change(ino, func(n *node) error {
		if start := max(off, n.storedLimit()); !zero && start < end {
			f, err := t.edit(n)
			if err != nil {
				return err
			}
			n.staged.sparse = true
			if err := allocate(f, start, end-start); disk.IsFull(err) { // Not every filesystem can promise room.
				return err
			}
		}
		if keepSize || end <= n.Size {
			return nil
		}
		return t.resize(n, end)
	})
}

func (t *Tree) zero(ino uint64, start, end int64) error {
	if start >= end {
		return nil
	}
	return t.overwrite(ino, objects.Range{Start: start, End: end}, func(s *staged, f *os.File) error {
		s.sparse = true
		if err := punch(f, start, end-start); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		zeros := make([]byte, blockSize)
		for at := start; at < end; at += blockSize {
			if err := t.config.Disk.WriteAt(f, zeros[:min(blockSize, end-at)], at); err != nil {
				return err
			}
		}
		return nil
	})
}
