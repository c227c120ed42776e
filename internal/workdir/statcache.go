package workdir

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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

func (l listing) has(name string) bool {
	_, found := slices.BinarySearchFunc(l.items, name, func(it item, name string) int { return strings.Compare(it.Name, name) })
	return found
}

const (
	listingHeader = 44 // stamp, tree id, number of items
	itemSize      = 53 // of one that was captured, without its name
)

var le = binary.LittleEndian

// statCache is one scan's use of the stat cache. It decodes each directory when the scan gets there, and saves those that changed.
type statCache struct {
	path string
	file *statFile

	mu      sync.Mutex
	changed map[string][]byte
}

func openStatCache(path string) *statCache {
	return &statCache{path: path, file: openStatFile(path), changed: map[string][]byte{}}
}

func (c *statCache) close() { c.file.close() }

// get decodes a directory's record, into spare if that is large enough.
func (c *statCache) get(dir string, spare []item) listing {
	return decodeListing(c.file.find(dir), dir, spare)
}

func decodeListing(record []byte, dir string, spare []item) listing {
	if len(record) < recordHeader+len(dir)+listingHeader {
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
	seal(b)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed[dir] = b
}

// save writes what changed, if it can; the only cost of failing is a slower scan.
func (c *statCache) save(d disk.Disk) {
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
	present := openStatFile(c.path) // Another scan may have saved meanwhile.
	defer present.close()
	if bySlot, fits := present.chooseSlots(c.changed); fits {
		_ = present.appendRecords(c.path, bySlot)
		return
	}
	records := present.records()
	maps.Copy(records, c.changed)
	dropOrphans(records)
	// Others may have the file mapped, so it is never cut short.
	temp := c.path + ".new"
	if err := writeStatFile(temp, records); err != nil {
		_ = os.Remove(temp)
		return
	}
	_ = os.Rename(temp, c.path)
}

// dropOrphans deletes the records of directories that their parents no longer list, and of all beneath those.
func dropOrphans(records map[string][]byte) {
	children := map[string][]string{}
	for dir := range records {
		if dir != "" {
			parent := objects.Parent(dir)
			children[parent] = append(children[parent], dir)
		}
	}
	var drop func(dir string)
	drop = func(dir string) {
		delete(records, dir)
		for _, child := range children[dir] {
			drop(child)
		}
	}
	var l listing
	for parent, dirs := range children {
		l = decodeListing(records[parent], parent, l.items)
		if l.tree.IsZero() { // Only part of it has been scanned.
			continue
		}
		for _, dir := range dirs {
			if _, name := objects.Split(dir); !l.has(name) {
				drop(dir)
			}
		}
	}
}
