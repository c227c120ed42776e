package stage

import "github.com/snap/snap/objects"

// aheadBytes bounds what is read ahead in one directory.
const aheadBytes = 4 << 20

// noteRead counts a read of the stored file n. A program that lists a directory and reads two of
// its files will probably read the rest, so they are brought into the store's cache meanwhile.
//
// Each read also makes the kernel doubt that file's atime, and ask again at the next stat.
// Dropping the cached listing lets the next one settle them all in one request.
func (t *Tree) noteRead(n *node) {
	if len(n.names) == 0 {
		return
	}
	dir := n.names[0].dir
	dir.reads++
	if dir.reads != 2 || dir.order == nil || t.closed {
		return
	}
	tree := dir.stored.ID
	order := dir.order
	tell := t.onChange
	mine := t.readAheads.Add(1)
	t.background.Go(func() {
		if tell != nil {
			tell([]Stale{{Ino: dir.Ino, Contents: true}})
		}
		entries, _ := t.listing(tree) // Any failure is for the real read to report.
		for i, left := 0, int64(aheadBytes); i < len(order) && left > 0 && t.readAheads.Load() == mine; i++ {
			if e := objects.Search(entries, order[i].name); e.Type == objects.File && e.Size <= objects.MaxChunk {
				_, _ = objects.ReadBytes(t.config.Store, e.Blob())
				left -= e.Size
			}
		}
	})
}
