package workdir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// item is one name in a directory, with its entry if it was captured.
type item struct {
	objects.Entry
	stamp stamp // of the file when it held the entry's content
}

// listing is what the cache knows of one directory.
type listing struct {
	stamp stamp      // of the directory when items were all its names
	tree  objects.ID // the tree that items make up; zero if unknown
	items []item     // sorted
}

const (
	cacheMagic    = "SNAPSTAT\x01\x00\x00\x00"
	recordHeader  = 12 // checksum, length of the path, length of the listing
	listingHeader = 44 // stamp, tree id, number of items
	itemSize      = 53 // of one that was captured, without its name
)

var le = binary.LittleEndian

// statCache is a mapped file of one record for each directory, where a later
// record replaces an earlier one. A scan decodes each directory when it gets
// there and appends those that changed. It is never synced: a record that does
// not check out is as good as absent.
type statCache struct {
	path    string
	data    []byte
	records map[string][]byte
	end     int // of the last whole record

	mu      sync.Mutex
	changed map[string][]byte
}

func openStatCache(path string) *statCache {
	c := &statCache{path: path, records: map[string][]byte{}, changed: map[string][]byte{}}
	f, err := os.Open(path)
	if err != nil {
		return c
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > int64(len(cacheMagic)) {
		c.data, _ = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if c.data == nil || string(c.data[:len(cacheMagic)]) != cacheMagic {
		return c
	}
	c.records = make(map[string][]byte, len(c.data)>>10)
	for c.end = len(cacheMagic); len(c.data)-c.end >= recordHeader; {
		rest := c.data[c.end:]
		pathEnd := recordHeader + int(le.Uint32(rest[4:]))
		size := pathEnd + int(le.Uint32(rest[8:]))
		if size > len(rest) || size == pathEnd {
			break
		}
		c.records[string(rest[recordHeader:pathEnd])] = rest[:size]
		c.end += size
	}
	return c
}

func (c *statCache) close() {
	if c.data != nil {
		_ = unix.Munmap(c.data) // It fails only on an address that was never mapped.
	}
}

// get decodes a directory's record, into spare if that is large enough.
func (c *statCache) get(dir string, spare []item) listing {
	record := c.records[dir]
	if len(record) < recordHeader+len(dir)+listingHeader || le.Uint32(record) != crc32.ChecksumIEEE(record[4:]) {
		return listing{}
	}
	body := record[recordHeader+len(dir):]
	count := int(le.Uint32(body[40:]))
	if count > len(body) {
		return listing{}
	}
	l := listing{stamp: stamp(le.Uint64(body)), tree: objects.ID(body[8:]), items: slices.Grow(spare[:0], count)[:count]}
	clear(l.items)
	body = body[listingHeader:]
	var names strings.Builder // One allocation serves them all.
	names.Grow(max(0, len(body)-count*itemSize))
	for i := range l.items {
		if len(body) < 3 {
			return listing{}
		}
		it := &l.items[i]
		nameEnd := 3 + int(le.Uint16(body[1:]))
		size := nameEnd
		it.Type = objects.Type(body[0])
		if it.Exists() {
			size += 2 + 8 + 8 + 32
		}
		if size > len(body) {
			return listing{}
		}
		start := names.Len()
		names.Write(body[3:nameEnd])
		it.Name = names.String()[start:]
		if it.Exists() {
			b := body[nameEnd:]
			it.Mode = objects.Mode(le.Uint16(b))
			it.Size = int64(le.Uint64(b[2:]))
			it.stamp = stamp(le.Uint64(b[10:]))
			it.ID = objects.ID(b[18:])
		}
		body = body[size:]
	}
	return l
}

func (c *statCache) put(dir string, l listing) {
	if c.path == "" {
		return
	}
	size := recordHeader + len(dir) + listingHeader
	for _, it := range l.items {
		size += itemSize + len(it.Name)
	}
	b := append(make([]byte, recordHeader, size), dir...)
	b = le.AppendUint64(b, uint64(l.stamp))
	b = append(b, l.tree[:]...)
	b = le.AppendUint32(b, uint32(len(l.items)))
	for _, it := range l.items {
		b = append(b, byte(it.Type))
		b = le.AppendUint16(b, uint16(len(it.Name)))
		b = append(b, it.Name...)
		if it.Exists() {
			b = le.AppendUint16(b, uint16(it.Mode))
			b = le.AppendUint64(b, uint64(it.Size))
			b = le.AppendUint64(b, uint64(it.stamp))
			b = append(b, it.ID[:]...)
		}
	}
	le.PutUint32(b[4:], uint32(len(dir)))
	le.PutUint32(b[8:], uint32(len(b)-recordHeader-len(dir)))
	le.PutUint32(b, crc32.ChecksumIEEE(b[4:]))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed[dir] = b
}

// save writes what changed, if it can; the only cost of failing is a slower scan.
// alive tells which directories are still worth remembering.
func (c *statCache) save(d disk.Disk, alive func(dir string) bool) {
	if len(c.changed) == 0 {
		return
	}
	if _, err := os.Stat(filepath.Dir(c.path)); err != nil {
		return
	}
	lock, err := d.TryExclusive(c.path + ".lock")
	if err != nil {
		return
	}
	defer lock.Release()
	kept := 0
	for dir, record := range c.records {
		if c.changed[dir] == nil && alive(dir) {
			kept += len(record)
		} else {
			delete(c.records, dir)
		}
	}
	// Others may have the file mapped, so it is only ever appended to or replaced.
	whole := c.end > 0 && c.end == len(c.data)
	mostlyAlive := c.end < 2*kept+1<<16
	if whole && mostlyAlive {
		_ = writeRecords(c.path, os.O_APPEND, "", c.changed)
		return
	}
	temp := c.path + ".new"
	if err := writeRecords(temp, os.O_CREATE|os.O_TRUNC, cacheMagic, c.records, c.changed); err != nil {
		_ = os.Remove(temp)
		return
	}
	_ = os.Rename(temp, c.path)
}

func writeRecords(path string, flag int, magic string, sets ...map[string][]byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<16) // It keeps its first error for Flush.
	_, _ = w.WriteString(magic)
	for _, records := range sets {
		for _, record := range records {
			_, _ = w.Write(record)
		}
	}
	return errors.Join(w.Flush(), f.Close())
}
