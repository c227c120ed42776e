package gitbridge

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"

	"github.com/snap/snap/internal/disk"
)

// maxDeltaDepth is git's own default, and bounds the cost of reading one object.
const maxDeltaDepth = 50

// packWriter streams objects into a git pack. go-git's own needs them all in a store first.
type packWriter struct {
	disk   disk.Disk
	share  func(path string) error
	dir    string
	file   *os.File
	out    *bufio.Writer
	zlib   *zlib.Writer
	index  idxfile.Writer
	placed map[Hash]placement
	offset int64
	crc    uint32 // of the object being written

	writing bool // an object has been begun and not ended
}

type placement struct {
	offset int64
	depth  int
}

func newPackWriter(dest *Repository) (w *packWriter, err error) {
	w = &packWriter{disk: dest.Disk, share: dest.share, dir: filepath.Join(dest.objectDir, "pack"), placed: map[Hash]placement{}}
	if err := w.disk.MkdirAll(w.dir); err != nil {
		return nil, err
	}
	// `git gc` deletes old files of this name, should a killed export leave one.
	if w.file, err = os.OpenFile(filepath.Join(w.dir, "tmp_pack_"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o444); err != nil {
		return nil, err
	}
	w.out = bufio.NewWriterSize(w.file, 1<<20)
	w.zlib = zlib.NewWriter(w)
	_, err = w.Write([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")) // The count is filled in last.
	return w, err
}

func (w *packWriter) Write(p []byte) (int, error) {
	w.offset += int64(len(p))
	w.crc = crc32.Update(w.crc, crc32.IEEETable, p)
	return w.out.Write(p)
}

func (w *packWriter) add(id Hash, kind plumbing.ObjectType, size int64, content io.Reader) error {
	return w.write(id, kind, size, content, placement{})
}

func (w *packWriter) takesDelta(base Hash) bool {
	at, ok := w.placed[base]
	return ok && at.depth < maxDeltaDepth
}

// addDelta writes data as a change to old, if that saves at least half.
func (w *packWriter) addDelta(id Hash, data []byte, base Hash, old []byte) (bool, error) {
	if len(data) < 64 || len(old) < 64 {
		return false, nil
	}
	delta := packfile.DiffDelta(old, data)
	if len(delta) > len(data)/2 {
		return false, nil
	}
	return true, w.write(id, plumbing.OFSDeltaObject, int64(len(delta)), bytes.NewReader(delta), w.placed[base])
}

func (w *packWriter) write(id Hash, kind plumbing.ObjectType, size int64, content io.Reader, base placement) error {
	at := placement{offset: w.offset}
	header := bytes.NewBuffer([]byte{byte(kind)<<4 | byte(size&15)})
	if size > 15 {
		header.Bytes()[0] |= 0x80
		header.Write(binary.AppendUvarint(nil, uint64(size>>4)))
	}
	if kind == plumbing.OFSDeltaObject {
		at.depth = base.depth + 1
		_ = gitbinary.WriteVariableWidthInt(header, at.offset-base.offset) // A buffer never fails.
	}
	w.crc = 0
	w.writing = true
	if _, err := header.WriteTo(w); err != nil {
		return err
	}
	w.zlib.Reset(w)
	if _, err := io.Copy(w.zlib, content); err != nil {
		return err
	}
	if err := w.zlib.Close(); err != nil {
		return err
	}
	w.writing = false
	w.placed[id] = at
	w.index.Add(id, uint64(at.offset), w.crc)
	return nil
}

// install makes the pack durable and visible.
func (w *packWriter) install() error {
	if err := w.out.Flush(); err != nil {
		return err
	}
	const countOffset = 8
	if err := w.disk.WriteAt(w.file, binary.BigEndian.AppendUint32(nil, uint32(len(w.placed))), countOffset); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.Copy(sum, io.NewSectionReader(w.file, 0, w.offset)); err != nil {
		return err
	}
	id := Hash(sum.Sum(nil))
	if err := w.disk.WriteAt(w.file, id[:], w.offset); err != nil {
		return err
	}
	if err := w.disk.Sync(w.file); err != nil {
		return err
	}
	if err := w.index.OnFooter(id); err != nil {
		return err
	}
	index, err := w.index.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	// git sees a pack once it has both files.
	name := filepath.Join(w.dir, "pack-"+id.String())
	if err := w.disk.WriteFile(name+".idx", encoded.Bytes()); err != nil {
		return err
	}
	for _, path := range []string{name + ".idx", w.file.Name()} {
		if err := w.share(path); err != nil {
			return err
		}
	}
	w.disk.Point("git-pack-indexed")
	if err := w.disk.Rename(w.file.Name(), name+".pack"); err != nil {
		return err
	}
	return w.disk.SyncDir(w.dir)
}

func (w *packWriter) discard() {
	_ = os.Remove(w.file.Name()) // It is gone already if it was installed.
	_ = w.file.Close()
}
