package stage

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/snap/snap/objects"
)

// Write puts all of p at off.
func (t *Tree) Write(ino uint64, p []byte, off int64) error {
	return t.overwrite(ino, objects.Range{Start: off, End: off + int64(len(p))}, func(_ *staged, f *os.File) error {
		return t.config.Disk.WriteAt(f, p, off)
	})
}

// storedBlock names a block of a stored file.
type storedBlock struct {
	file  objects.Blob
	index int64
}

// overwrite has put replace a range of a file's data file. The stored blocks that the range
// covers in part must be copied there first, and are fetched with the lock released.
func (t *Tree) overwrite(ino uint64, r objects.Range, put func(*staged, *os.File) error) error {
	fetched := map[storedBlock][]byte{}
	var done chan struct{} // set once it has had to wait
	defer func() { t.endWait(done) }()
	for { // A commit can change what is stored while the blocks are fetched.
		var missing []storedBlock
		err := t.change(ino, func(n *node) error {
			t.writes++
			missing = slices.DeleteFunc(n.partialBlocks(r), func(b storedBlock) bool { return fetched[b] != nil })
			if len(missing) == 0 {
				return t.write(n, r, fetched, put)
			}
			if done == nil {
				done = make(chan struct{})
				t.waitingWrites[done] = true
			}
			return nil
		})
		if err != nil || len(missing) == 0 {
			return err
		}
		for _, block := range missing {
			if fetched[block], err = t.fetchBlock(block); err != nil {
				return err
			}
		}
	}
}

func (t *Tree) endWait(done chan struct{}) {
	if done == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waitingWrites, done)
	close(done)
}

// partialBlocks lists the blocks that come from the store, and that a write of r would replace only in part.
func (n *node) partialBlocks(r objects.Range) (blocks []storedBlock) {
	limit := n.storedLimit()
	if r.Start >= limit || r.Start == r.End {
		return nil
	}
	for _, index := range slices.Compact([]int64{r.Start / blockSize, (min(r.End, limit) - 1) / blockSize}) {
		covered := r.Start <= index*blockSize && min((index+1)*blockSize, limit) <= r.End
		if !covered && (n.staged == nil || !n.staged.copied[index]) {
			blocks = append(blocks, storedBlock{file: n.stored, index: index})
		}
	}
	return blocks
}

func (t *Tree) fetchBlock(block storedBlock) ([]byte, error) {
	start := block.index * blockSize
	data := make([]byte, max(0, min(blockSize, block.file.Size-start)))
	_, err := t.reader(block.file).ReadAt(data, start)
	return data, err
}

func (t *Tree) write(n *node, r objects.Range, fetched map[storedBlock][]byte, put func(*staged, *os.File) error) error {
	f, err := t.edit(n)
	if err != nil {
		return err
	}
	s := n.staged
	for _, block := range n.partialBlocks(r) {
		start := block.index * blockSize
		old := fetched[block]
		if err := t.config.Disk.WriteAt(f, old[:min(int64(len(old)), s.limit-start)], start); err != nil {
			return err
		}
		t.markCopied(n, block.index)
	}
	if r.Start > n.Size {
		s.sparse = true
	}
	if err := put(s, f); err != nil {
		_ = t.config.Disk.Truncate(f, n.Size) // Part of it may have made the file longer.
		return err
	}
	// Until now, the blocks that were replaced whole still came from the store.
	for start := r.Start; start < min(r.End, s.limit); start += blockSize - start%blockSize {
		t.markCopied(n, start/blockSize)
	}
	n.Size = max(n.Size, r.End)
	// The data file keeps the size, so most writes need nothing in the journal.
	if !s.writing {
		s.writing = true
		t.touch(n, true)
		return nil
	}
	n.Mtime = time.Now().UnixNano()
	n.Ctime = n.Mtime
	return nil
}

func (t *Tree) markCopied(n *node, block int64) {
	s := n.staged
	if s.copied[block] {
		return
	}
	s.markCopied(block)
	s.uncopied -= n.dataInBlock(block)
	t.journal.block(n, block)
}

// Writes returns a number that grows with every write. It waits for those that are fetching from the store.
func (t *Tree) Writes() uint64 {
	t.mu.Lock()
	waiting := slices.Collect(maps.Keys(t.waitingWrites))
	t.mu.Unlock()
	for _, done := range waiting {
		<-done
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writes
}
