package stage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/codec"
	"github.com/snap/snap/objects"
)

// recover rebuilds the pinned nodes from the journal, and returns where its whole frames end.
// A last frame that is cut short or zero-filled was never acknowledged. Any other fault is an error.
func (t *Tree) recover() (end int64, err error) {
	files, err := os.ReadDir(t.dataDir())
	if err != nil {
		return 0, err
	}
	data, err := os.ReadFile(t.journalPath())
	if errors.Is(err, os.ErrNotExist) && len(files) > 0 {
		return 0, t.damaged()
	}
	if err != nil {
		return 0, err
	}
	nodes, end, err := t.replayAll(data)
	if err != nil {
		return 0, err
	}
	t.root = nodes[RootIno]
	if t.root == nil || !t.root.isDir() {
		return 0, t.damaged()
	}
	t.root.dated = true
	used := map[string]bool{}
	if err := t.adopt(t.root, used); err != nil {
		return 0, err
	}
	for _, f := range files {
		if !used[f.Name()] {
			_ = os.Remove(filepath.Join(t.dataDir(), f.Name())) // It only takes up space.
		}
	}
	return end, nil
}

// replayAll returns every node that a journal mentions, as it last was, and where the whole frames end.
func (t *Tree) replayAll(data []byte) (nodes map[uint64]*node, end int64, err error) {
	all := len(data)
	data, ok := bytes.CutPrefix(data, []byte(journalMagic))
	if !ok {
		return nil, 0, t.damaged()
	}
	nodes = map[uint64]*node{}
	for written := len(bytes.TrimRight(data, "\x00")); written >= frameHeader; {
		size := frameHeader + int(le.Uint32(data))
		if le.Uint32(data[4:]) != crc32.ChecksumIEEE(data[:4]) {
			return nil, 0, t.damaged()
		}
		whole := size <= len(data) && le.Uint32(data[8:]) == crc32.ChecksumIEEE(data[frameHeader:size])
		if !whole && size > written {
			break
		}
		if !whole || !t.replay(data[frameHeader:size], nodes) {
			return nil, 0, t.damaged()
		}
		data = data[size:]
		written -= size
	}
	return nodes, int64(all - len(data)), nil
}

func (t *Tree) damaged() error {
	return fmt.Errorf("%s is damaged; the bytes of the files that were staged are in %s, and moving %s elsewhere lets the mount go on without them",
		t.journalPath(), t.dataDir(), t.Dir())
}

// replay applies the records of one frame, and reports whether they were valid.
func (t *Tree) replay(frame []byte, nodes map[uint64]*node) bool {
	d := codec.Lenient(frame)
	for d.Len() > 2 {
		kind := d.Byte()
		numbers := make([]int64, d.Byte())
		for i := range numbers {
			numbers[i] = d.Int()
		}
		text := d.Sized()
		if d.Failed() || len(numbers) == 0 || !t.replayRecord(kind, numbers, text, nodes) {
			return false
		}
	}
	return d.Len() == 1 && d.Byte() == frameEnd
}

// replayRecord applies one record. The numbers v are in the order of the method of [journal] that wrote it.
func (t *Tree) replayRecord(kind byte, v []int64, text []byte, nodes map[uint64]*node) bool {
	ino := uint64(v[0])
	if ino < 1<<61 {
		t.lastIno = max(t.lastIno, ino)
	}
	n := nodes[ino]
	switch {
	case ino == 0:
		return false
	case kind == recordUsed:
	case kind == recordLinks && len(text) == len(objects.ID{}):
		t.unrecordedLinks = objects.ID(text)
	case kind == recordNode && len(v) == 11 && len(text) >= len(objects.ID{}) && v[8] >= 0 && v[9] >= notStaged:
		if n == nil {
			n = &node{pinned: true, born: t.opened}
			nodes[ino] = n
		}
		n.Attr = Attr{Ino: ino, Size: v[8], Atime: v[5], Mtime: v[6], Ctime: v[7], Mode: uint32(v[1]), UID: uint32(v[2]), GID: uint32(v[3]), Rdev: uint32(v[4])}
		n.stored = objects.Blob{ID: objects.ID(text), Size: v[8]}
		n.private = v[10]&flagPrivate != 0
		if v[9] == notStaged {
			n.staged = nil
			break
		}
		if n.staged == nil {
			n.staged = &staged{durable: true, sparse: true}
		}
		n.staged.limit = v[9]
		n.staged.writing = v[10]&flagWriting != 0
		n.staged.target = string(text[len(objects.ID{}):])
	case n == nil:
		return false
	case kind == recordEdge && len(v) == 2 && n.isDir() && (v[1] == 0 || nodes[uint64(v[1])] != nil):
		n.put(string(text), nodes[uint64(v[1])])
	case kind == recordBlock && len(v) == 2 && n.staged != nil:
		n.staged.markCopied(v[1])
	case kind == recordReset:
		n.staged = nil
	default:
		return false
	}
	return true
}

// adopt gives names to what dir holds, and sizes to staged files.
func (t *Tree) adopt(dir *node, used map[string]bool) error {
	for name, n := range dir.children {
		if n == nil {
			continue
		}
		if n == t.root || n.isDir() && len(n.names) > 0 || !n.isDir() && len(n.children) > 0 {
			return t.damaged()
		}
		n.addName(edge{dir, name})
		if len(n.names) > 1 {
			t.linked[n] = true
			continue
		}
		n.origin = objects.Join(dir.origin, name)
		n.dated = !n.private
		switch {
		case n.isDir():
			if err := t.adopt(n, used); err != nil {
				return err
			}
		case n.staged == nil:
		case n.kind() == objects.Symlink:
			n.Size = int64(len(n.staged.target))
		default:
			f, err := t.data(n)
			if err != nil {
				return err
			}
			info, err := f.Stat()
			if err != nil {
				return err
			}
			n.Size = info.Size()
			n.staged.limit = min(n.staged.limit, info.Size())
			used[info.Name()] = true
			if at := info.ModTime().UnixNano(); n.staged.writing && at > n.Mtime {
				n.Mtime, n.Ctime = at, at
			}
			n.staged.writing = false
		}
	}
	return nil
}
