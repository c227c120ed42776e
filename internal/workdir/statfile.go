package workdir

import (
	"bufio"
	"errors"
	"hash/crc32"
	"iter"
	"math/bits"
	"os"

	"golang.org/x/sys/unix"
)

const (
	cacheMagic   = "SNAPSTAT\x02\x00\x00\x00"
	cacheHeader  = len(cacheMagic) + 16 // checksum, number of slots, size when it was written
	slotSize     = 8                    // the offset of a record, or zero
	recordHeader = 12                   // checksum, length of the path, length of the listing
	maxProbes    = 32
)

// statFile is the stat cache as it lies on disk: a hash table of slots, and then a record for each directory.
// It is mapped, so a scan pays only for the directories that it enters. A record that changes is appended,
// and its slot is overwritten. Nothing is synced: a record that does not check out is as good as absent.
type statFile struct {
	data        []byte
	slots       int // Zero if the file is missing or unsound.
	writtenSize int64
}

func openStatFile(path string) *statFile {
	file := &statFile{}
	f, err := os.Open(path)
	if err != nil {
		return file
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > int64(cacheHeader) {
		file.data, _ = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if file.data == nil || string(file.data[:len(cacheMagic)]) != cacheMagic {
		return file
	}
	header := file.data[len(cacheMagic):cacheHeader]
	slots := int(le.Uint32(header[4:]))
	if isSound(header) && slotOffset(slots) <= len(file.data) {
		file.slots = slots
		file.writtenSize = int64(le.Uint64(header[8:]))
	}
	return file
}

func (f *statFile) close() {
	if f.data != nil {
		_ = unix.Munmap(f.data) // It fails only on an address that was never mapped.
	}
}

// isSound reports whether data starts with the checksum of the rest.
func isSound(data []byte) bool {
	return len(data) >= crc32.Size && le.Uint32(data) == crc32.ChecksumIEEE(data[crc32.Size:])
}

// seal makes data sound.
func seal(data []byte) { le.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:])) }

func slotOffset(slot int) int { return cacheHeader + slot*slotSize }

// probe yields the slots in which a directory may be, in a table whose size is a power of two.
func probe(dir string, slots int) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := int(crc32.ChecksumIEEE([]byte(dir)))
		for i := range min(slots, maxProbes) {
			if !yield((first + i) & (slots - 1)) {
				return
			}
		}
	}
}

func (f *statFile) isFree(slot int) bool { return le.Uint64(f.data[slotOffset(slot):]) == 0 }

// recordIn returns the record that a slot leads to and its directory, or nil. The record may be unsound.
func (f *statFile) recordIn(slot int) (record, dir []byte) {
	offset := le.Uint64(f.data[slotOffset(slot):])
	if offset == 0 || offset > uint64(len(f.data)-recordHeader) {
		return nil, nil
	}
	rest := f.data[offset:]
	pathEnd := recordHeader + int64(le.Uint32(rest[4:]))
	size := pathEnd + int64(le.Uint32(rest[8:]))
	if size > int64(len(rest)) {
		return nil, nil
	}
	return rest[:size], rest[recordHeader:pathEnd]
}

// find returns a directory's sound record, or nil.
func (f *statFile) find(dir string) []byte {
	for slot := range probe(dir, f.slots) {
		if f.isFree(slot) {
			break
		}
		if record, name := f.recordIn(slot); string(name) == dir && isSound(record) {
			return record
		}
	}
	return nil
}

// records returns every sound record by its directory.
func (f *statFile) records() map[string][]byte {
	all := map[string][]byte{}
	for slot := range f.slots {
		if record, dir := f.recordIn(slot); isSound(record) {
			all[string(dir)] = record
		}
	}
	return all
}

// chooseSlots finds a slot for each of some records. It reports false if the file had better be written afresh.
func (f *statFile) chooseSlots(records map[string][]byte) (map[int][]byte, bool) {
	mostlyStale := int64(len(f.data)) > 2*f.writtenSize+1<<18
	if mostlyStale || len(records) > f.slots/4 {
		return nil, false
	}
	chosen := map[int][]byte{}
	for dir, record := range records {
		for slot := range probe(dir, f.slots) {
			old, name := f.recordIn(slot)
			if chosen[slot] == nil && (f.isFree(slot) || old != nil && string(name) == dir) {
				chosen[slot] = record
				break
			}
		}
	}
	return chosen, len(chosen) == len(records)
}

// appendRecords adds records to the file at path, which f has mapped whole, and then points their slots at them.
func (f *statFile) appendRecords(path string, bySlot map[int][]byte) error {
	out, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer out.Close()
	end := int64(len(f.data))
	for slot, record := range bySlot {
		if _, err := out.WriteAt(record, end); err != nil {
			return err
		}
		if _, err := out.WriteAt(le.AppendUint64(nil, uint64(end)), int64(slotOffset(slot))); err != nil {
			return err
		}
		end += int64(len(record))
	}
	return nil
}

// writeStatFile makes a new file of records, with a table that is at most a quarter full.
func writeStatFile(path string, records map[string][]byte) error {
	slots := 4 << bits.Len(uint(len(records)))
	head := make([]byte, slotOffset(slots))
	end := len(head)
	var placed [][]byte
	for dir, record := range records {
		for slot := range probe(dir, slots) {
			if at := head[slotOffset(slot):]; le.Uint64(at) == 0 {
				le.PutUint64(at, uint64(end))
				placed = append(placed, record)
				end += len(record)
				break
			}
		}
	}
	header := head[copy(head, cacheMagic):cacheHeader]
	le.PutUint32(header[4:], uint32(slots))
	le.PutUint64(header[8:], uint64(end))
	seal(header)

	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<16) // It keeps its first error for Flush.
	_, _ = w.Write(head)
	for _, record := range placed {
		_, _ = w.Write(record)
	}
	return errors.Join(w.Flush(), f.Close())
}
