package pack

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snap/snap/objects"
)

const (
	headMagic  = "SNAPPACK\x01\x00\x00\x00" // with the format's version
	footMagic  = "SNAPEND\n"
	footerSize = 12 + 8

	recordSize  = 43
	pageRecords = 64
	pageSize    = pageRecords*recordSize + 4
)

var errIndex = errors.New("its index is damaged")

// extent is where a block lies in its pack.
type extent struct{ offset, length uint32 }

// record is one line of a pack's index.
type record struct {
	id objects.ID
	extent
	ordinal uint16
	kind    objects.Kind
}

func decodeRecord(b []byte) record {
	return record{
		id:      objects.ID(b),
		extent:  extent{offset: le.Uint32(b[32:]), length: le.Uint32(b[36:])},
		ordinal: le.Uint16(b[40:]),
		kind:    objects.Kind(b[42]),
	}
}

func prefixOf(id objects.ID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// encodeIndex spells the end of a pack whose blocks stop at offset: sorted pages
// of records, the first prefix of each page, and the footer.
func encodeIndex(records []record, offset int64) []byte {
	slices.SortFunc(records, func(a, b record) int { return bytes.Compare(a.id[:], b.id[:]) })
	out := make([]byte, 0, (len(records)/pageRecords+1)*(pageSize+8)+footerSize)
	for page := range slices.Chunk(records, pageRecords) {
		start := len(out)
		for _, r := range page {
			out = le.AppendUint32(le.AppendUint32(append(out, r.id[:]...), r.offset), r.length)
			out = append(le.AppendUint16(out, r.ordinal), byte(r.kind))
		}
		out = le.AppendUint32(out, checksum(out[start:]))
	}
	start := len(out)
	for page := range slices.Chunk(records, pageRecords) {
		out = append(out, page[0].id[:8]...)
	}
	out = le.AppendUint32(le.AppendUint32(out, uint32(offset)), uint32(len(records)))
	return append(le.AppendUint32(out, checksum(out[start:])), footMagic...)
}

// file is one pack. Everything is read by range, and its index a page at a time.
type file struct {
	name    string
	serial  uint64 // identifies it in caches without keeping it open
	source  source
	size    int64
	made    time.Time
	damaged atomic.Bool
	leaving atomic.Bool
	remote  *remotePack // nil for a pack on this machine
	lookUps atomic.Int64
	filter  atomic.Pointer[filter]

	loading     sync.Once
	loaded      atomic.Bool // the fields below are set
	indexOffset int64
	count       int
	firsts      []uint64 // the prefix of the first id on each page
}

var serials atomic.Uint64

func newFile(name string, from source) *file {
	return &file{name: name, serial: serials.Add(1), source: from}
}

// openLocal opens a pack on this machine, and reads nothing of it.
func openLocal(name, path string) (*file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := newFile(name, localSource{opened})
	info, err := opened.Stat()
	if err != nil {
		f.close()
		return nil, err
	}
	f.size = info.Size()
	f.made = info.ModTime()
	return f, nil
}

func (f *file) close() {
	if local, ok := f.source.(localSource); ok {
		_ = local.file.Close() // It was synced when written.
	}
}

func (f *file) read(ctx context.Context, offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	_, err := f.source.ReadAt(ctx, data, offset)
	if errors.Is(err, io.EOF) && !isUnreachable(err) {
		err = errors.New("it is cut short")
	}
	return data, err
}

// load reads the footer and the page directory, unless that has been done.
// It holds no lock while it reads, so that no caller waits on another's request.
func (f *file) load(ctx context.Context) error {
	if f.loaded.Load() {
		return nil
	}
	if f.size < int64(len(headMagic)+footerSize) {
		return errIndex
	}
	footer, err := f.read(ctx, f.size-footerSize, footerSize)
	if err != nil {
		return err
	}
	offset := int64(le.Uint32(footer))
	count := int64(le.Uint32(footer[4:]))
	pages := (count + pageRecords - 1) / pageRecords
	if string(footer[12:]) != footMagic || offset+count*recordSize+pages*12+footerSize != f.size {
		return errIndex
	}

	directory, err := f.read(ctx, f.size-footerSize-8*pages, 8*pages+8)
	if err != nil {
		return err
	}
	if checksum(directory) != le.Uint32(footer[8:]) {
		return errIndex
	}
	f.loading.Do(func() {
		f.indexOffset = offset
		f.count = int(count)
		f.firsts = make([]uint64, pages)
		for i := range f.firsts {
			f.firsts[i] = binary.BigEndian.Uint64(directory[8*i:])
		}
		f.loaded.Store(true)
	})
	return nil
}

// page is some records of an index, still encoded.
type page []byte

func (p page) len() int        { return len(p) / recordSize }
func (p page) at(i int) record { return decodeRecord(p[i*recordSize:]) }

// search returns the first position whose id is not less than id.
func (p page) search(id objects.ID) int {
	prefix := prefixOf(id)
	return sort.Search(p.len(), func(i int) bool {
		at := p[i*recordSize:][:len(id)]
		first := binary.BigEndian.Uint64(at)
		return first > prefix || first == prefix && bytes.Compare(at, id[:]) >= 0
	})
}

func (f *file) readPage(ctx context.Context, n int) (page, error) {
	length := min(pageRecords, f.count-n*pageRecords) * recordSize
	data, err := f.read(ctx, f.indexOffset+int64(n)*pageSize, int64(length)+4)
	if err != nil {
		return nil, err
	}
	if checksum(data[:length]) != le.Uint32(data[length:]) {
		return nil, errIndex
	}
	return data[:length], nil
}

// firstPage is the earliest page that could hold an id of from or more.
func (f *file) firstPage(from objects.ID) int {
	n, _ := slices.BinarySearch(f.firsts, prefixOf(from))
	return max(n-1, 0)
}

// records reads the whole index.
func (f *file) records(ctx context.Context) ([]record, error) {
	if err := f.load(ctx); err != nil {
		return nil, fmt.Errorf("pack %s: %w", f.name, err)
	}
	all := make([]record, 0, f.count)
	for n := range f.firsts {
		p, err := f.readPage(ctx, n)
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", f.name, err)
		}
		for i := range p.len() {
			all = append(all, p.at(i))
		}
	}
	return all, nil
}

func (f *file) readStored(ctx context.Context, e extent) ([]byte, error) {
	if e.length > maxBlockSize {
		return nil, errBlock
	}
	return f.read(ctx, int64(e.offset), int64(e.length))
}

func (f *file) readBlock(ctx context.Context, e extent) (*block, error) {
	stored, err := f.readStored(ctx, e)
	if err != nil {
		return nil, err
	}
	return decodeBlock(stored)
}
