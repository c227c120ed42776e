package stage

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// A journal is frames, each a length, a checksum, the records of one change and frameEnd.
// A record states how a node or name now is, so recovery reads nothing from the store.
const (
	journalMagic = "SNAPSTAG\x01\x00\x00\x00"
	frameHeader  = 12  // the length, its checksum, and that of the rest
	frameEnd     = '.' // not zero, so a damaged last frame differs from one that a crash left zero-filled

	recordNode  = 'n'
	recordEdge  = 'e'
	recordBlock = 'b' // a block was copied
	recordReset = 'r' // no block has been
	recordUsed  = 'u' // the highest inode number given out
	recordLinks = 'l' // the hard links that the other records may lack
)

var le = binary.LittleEndian

// journal differs from a reflog in that only fsync(2) in the mount syncs it.
type journal struct {
	disk         disk.Disk
	file         *os.File
	end, synced  int64
	checkpointed int64
	allocated    int64  // the file has room up to here
	pending      []byte // a frame that has yet to be written
	syncFailed   bool   // a sync has failed, so the file may lack anything
}

func (j *journal) record(kind byte, text string, numbers ...int64) {
	if len(j.pending) == 0 {
		j.pending = append(j.pending, make([]byte, frameHeader)...)
	}
	j.pending = append(j.pending, kind, byte(len(numbers)))
	for _, v := range numbers {
		j.pending = binary.AppendVarint(j.pending, v)
	}
	j.pending = codec.AppendSized(j.pending, text)
}

// notStaged is the limit written for a node whose content is all in the store.
const notStaged = -1

// The flags of a node's record.
const (
	flagWriting = 1 << iota
	flagPrivate
)

func (j *journal) node(n *node) {
	limit := int64(notStaged)
	var flags int64
	if n.private {
		flags = flagPrivate
	}
	var target string
	if n.staged != nil {
		limit = n.staged.limit
		target = n.staged.target
		if n.staged.writing {
			flags |= flagWriting
		}
	}
	j.record(recordNode, string(n.stored.ID[:])+target, int64(n.Ino), int64(n.Mode), int64(n.UID), int64(n.GID), int64(n.Rdev),
		n.Atime, n.Mtime, n.Ctime, n.stored.Size, limit, flags)
}

// edge records that a name now leads to ino, or to nothing for 0.
func (j *journal) edge(e edge, ino uint64) {
	j.record(recordEdge, e.name, int64(e.dir.Ino), int64(ino))
}

func (j *journal) block(n *node, block int64) { j.record(recordBlock, "", int64(n.Ino), block) }

func (j *journal) links(id objects.ID) { j.record(recordLinks, string(id[:]), RootIno) }

func (j *journal) reset(n *node) {
	j.record(recordReset, "", int64(n.Ino))
	j.node(n)
}

func (j *journal) frame() []byte {
	frame := append(j.pending, frameEnd) //nolint:gocritic // More records may yet take that byte's place.
	le.PutUint32(frame, uint32(len(frame)-frameHeader))
	le.PutUint32(frame[4:], crc32.ChecksumIEEE(frame[:4]))
	le.PutUint32(frame[8:], crc32.ChecksumIEEE(frame[frameHeader:]))
	return frame
}

func (j *journal) flush() error {
	if len(j.pending) == 0 || j.file == nil {
		return nil
	}
	frame := j.frame()
	if err := j.disk.WriteAt(j.file, frame, j.end); err != nil {
		return err
	}
	j.end += int64(len(frame))
	j.pending = frame[:0]
	return nil
}

// headroom is enough to record the removal of some hundreds of files.
const headroom = 64 << 10

// makeRoom fails if the disk is too full to keep headroom past the journal's end.
func (j *journal) makeRoom() error {
	if j.end+headroom <= j.allocated {
		return nil
	}
	if err := allocate(j.file, j.end, 2*headroom); disk.IsFull(err) { // Not every filesystem can promise room.
		return err
	}
	j.allocated = j.end + 2*headroom
	return nil
}

// continueJournal goes on from end, when there is no room for a checkpoint.
func (t *Tree) continueJournal(end int64) error {
	f, err := os.OpenFile(t.journalPath(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	t.journal = journal{disk: t.config.Disk, file: f, end: end, checkpointed: end}
	// To truncate would give up the headroom, so it is done only to a torn frame.
	if info, err := f.Stat(); err != nil || info.Size() == end {
		return err
	}
	return t.config.Disk.Truncate(f, end)
}

func (t *Tree) syncJournal() error {
	j := &t.journal
	if j.syncFailed {
		return t.checkpoint()
	}
	if err := j.flush(); err != nil || j.synced == j.end {
		return err
	}
	if err := t.config.Disk.Sync(j.file); err != nil {
		j.syncFailed = true
		return err
	}
	j.synced = j.end
	return nil
}

func (j *journal) overgrown() bool { return j.end > 8<<20+4*j.checkpointed }

func (t *Tree) journalPath() string { return filepath.Join(t.config.Dir, "journal") }

// checkpoint replaces the journal with one frame that describes every pinned node.
func (t *Tree) checkpoint() error {
	var j journal
	j.record(recordUsed, "", int64(t.lastIno))
	if !t.unrecordedLinks.IsZero() {
		j.links(t.unrecordedLinks)
	}
	var pinned []*node
	t.root.each(func(n *node) {
		if n.pinned {
			pinned = append(pinned, n)
		}
	})
	for _, n := range t.known { // One with no name may yet be given one.
		if n != t.root && len(n.names) == 0 {
			pinned = append(pinned, n)
		}
	}
	for _, n := range pinned {
		j.node(n)
		if n.staged != nil {
			for block := range n.staged.copied {
				j.block(n, block)
			}
		}
	}
	for _, dir := range pinned {
		for name, child := range dir.children {
			if child == nil {
				j.edge(edge{dir, name}, 0)
			} else if child.pinned {
				j.edge(edge{dir, name}, child.Ino)
			}
		}
	}
	data := append([]byte(journalMagic), j.frame()...)
	t.journal.checkpointed = t.journal.end           // If this fails, do not try again at once.
	_ = os.Remove(t.journalPath() + disk.TempSuffix) // Only a killed server leaves one.
	f, err := disk.Create(t.journalPath()+disk.TempSuffix, 0o600)
	if err != nil {
		return err
	}
	size := int64(len(data))
	next := journal{disk: t.config.Disk, file: f, end: size, synced: size, checkpointed: size}
	hasStaged := slices.ContainsFunc(pinned, func(n *node) bool { return n.staged != nil })
	if err := next.install(t.journalPath(), data, hasStaged); err != nil {
		_ = f.Close()
		_ = os.Remove(f.Name())
		return err
	}
	if t.journal.file != nil {
		_ = t.journal.file.Close() // It has been replaced.
	}
	t.journal = next
	err = t.config.Disk.SyncDir(t.config.Dir)
	t.journal.syncFailed = err != nil
	return err
}

// install fills a new journal's temporary file and renames it to path.
// With needsRoom it first takes its own headroom, since the old journal's goes with that file.
func (j *journal) install(path string, data []byte, needsRoom bool) error {
	if err := j.disk.WriteAt(j.file, data, 0); err != nil {
		return err
	}
	if needsRoom {
		if err := j.makeRoom(); err != nil {
			return err
		}
	}
	if err := j.disk.Sync(j.file); err != nil {
		return err
	}
	return j.disk.Rename(j.file.Name(), path)
}
