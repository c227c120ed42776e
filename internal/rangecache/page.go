package rangecache

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/zeebo/blake3"

	"github.com/snap/snap/internal/lazy"
)

// fileName stands for a key.
type fileName [16]byte

func nameOf(key string) fileName {
	sum := blake3.Sum256([]byte(key))
	return fileName(sum[:])
}

// page is kept in a file that holds its bytes, then the CRC-32C of its name and those bytes.
type page struct {
	file   fileName
	number int64
}

var (
	pageName   = lazy.Regexp(`^[0-9a-f]{32}-[0-9a-f]{8,}\.page$`)
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
)

func (p page) name() string { return fmt.Sprintf("%x-%08x.page", p.file[:], p.number) }

func checksum(name string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(name), castagnoli()), castagnoli(), data)
}

func (d folder) has(p page) bool {
	_, err := os.Lstat(filepath.Join(d.dir, p.name()))
	return err == nil
}

// load returns a page of the given size and notes its use, or returns nil.
func (d folder) load(p page, size int64) []byte {
	name := p.name()
	f, err := os.Open(filepath.Join(d.dir, name))
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, size+crc32.Size)
	if _, err := io.ReadFull(f, data); err != nil || binary.BigEndian.Uint32(data[size:]) != checksum(name, data[:size]) {
		return nil
	}
	_ = os.Chtimes(f.Name(), time.Time{}, time.Now()) // At worst it is evicted early.
	return data[:size]
}

// write puts a page in its file, using scratch as room.
func (d folder) write(p page, data, scratch []byte) error {
	name := p.name()
	path := filepath.Join(d.dir, name)
	err := os.WriteFile(path, binary.BigEndian.AppendUint32(append(scratch[:0], data...), checksum(name, data)), 0o600)
	if err != nil {
		_ = os.Remove(path) // If it stays, it fails its checksum.
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Now()) // The clock that load uses is finer than the filesystem's.
}
