package reflog

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

const (
	magic   = "snap log"
	version = 1

	markOffset  = 32 // After magic, version, salt, initial size and checksum.
	headerSize  = markOffset + 12
	leaderSize  = 8 // Length, checksum of the length.
	trailerSize = 9 // Checksum of the payload, length, end mark.
	overhead    = leaderSize + trailerSize

	// endMark has four bits set, so a flipped bit cannot make a whole record
	// look zero-filled.
	endMark = 0xA5
)

var le = binary.LittleEndian

// A salt ties records to one file, so that neither another log's bytes nor a
// payload that imitates a record can pass for one.
type salt [8]byte

func (s salt) sum(offset int64, data []byte) uint32 {
	seed := crc32.ChecksumIEEE(le.AppendUint64(s[:], uint64(offset)))
	return crc32.Update(seed, crc32.IEEETable, data)
}

// appendRecord frames payload as the record that starts at offset.
func (s salt) appendRecord(b []byte, offset int64, payload []byte) ([]byte, error) {
	if len(payload) == 0 || len(payload) > MaxRecord {
		return nil, fmt.Errorf("a log record holds 1 to %d bytes, not %d", MaxRecord, len(payload))
	}
	length := le.AppendUint32(nil, uint32(len(payload)))
	b = le.AppendUint32(append(b, length...), s.sum(offset, length))
	b = le.AppendUint32(append(b, payload...), s.sum(offset, payload))
	return append(append(b, length...), endMark), nil
}

// encodeFile returns a whole log under a fresh salt.
func encodeFile(records [][]byte) (b []byte, err error) {
	var s salt
	_, _ = rand.Read(s[:]) // It never fails.
	b = make([]byte, headerSize)
	for _, payload := range records {
		if b, err = s.appendRecord(b, int64(len(b)), payload); err != nil {
			return nil, err
		}
	}
	copy(b, magic)
	le.PutUint32(b[8:], version)
	copy(b[12:], s[:])
	le.PutUint64(b[20:], uint64(len(b)))
	le.PutUint32(b[28:], crc32.ChecksumIEEE(b[:28]))
	copy(b[markOffset:], s.mark(int64(len(b))))
	return b, nil
}

// mark spells how much of the file is known to be durable. It is what tells a file
// that was cut between two records from a shorter log.
func (s salt) mark(size int64) []byte {
	return le.AppendUint32(le.AppendUint64(nil, uint64(size)), s.sum(size, nil))
}

func (v *view) readHeader() error {
	b, err := v.read(0, headerSize)
	switch {
	case err != nil:
		return err
	case string(b[:8]) != magic || le.Uint32(b[28:]) != crc32.ChecksumIEEE(b[:28]):
		return v.damaged(0, "its header is wrong")
	case le.Uint32(b[8:]) != version:
		return fmt.Errorf("the log %q has format %d and this snap reads format %d; upgrade snap",
			v.path, le.Uint32(b[8:]), version)
	}
	v.salt = salt(b[12:])
	v.initialSize = int64(le.Uint64(b[20:]))
	v.acknowledged = int64(le.Uint64(b[markOffset:]))
	if !bytes.Equal(b[markOffset:], v.salt.mark(v.acknowledged)) {
		return v.damaged(markOffset, "its header is wrong")
	}
	return nil
}

// A record is a verified payload and the bytes of the file that frame it.
type record struct {
	payload    []byte
	start, end int64
	sum        uint32
}

// endOf reads the leader at start and returns where its record should end.
func (v *view) endOf(start int64) (int64, error) {
	b, err := v.read(start, leaderSize)
	if err != nil {
		return 0, err
	}
	length := le.Uint32(b)
	if le.Uint32(b[4:]) != v.salt.sum(start, b[:4]) || length == 0 || length > MaxRecord {
		return 0, v.damaged(start, "a record's length is wrong")
	}
	return start + overhead + int64(length), nil
}

func (v *view) recordAt(start int64) (record, error) {
	end, err := v.endOf(start)
	if err != nil {
		return record{}, err
	}
	b, err := v.read(start, end-start)
	if err != nil {
		return record{}, err
	}
	n := len(b) - trailerSize
	payload := b[leaderSize:n:n]
	trailer := b[n:]
	sum := le.Uint32(trailer)
	if sum != v.salt.sum(start, payload) || le.Uint32(trailer[4:]) != uint32(len(payload)) || trailer[8] != endMark {
		return record{}, v.damaged(start, "a record fails its checksum")
	}
	return record{payload: payload, start: start, end: end, sum: sum}, nil
}

func (v *view) recordBefore(end int64) (record, error) {
	trailer, err := v.read(end-trailerSize, trailerSize)
	if err != nil {
		return record{}, err
	}
	if start := end - overhead - int64(le.Uint32(trailer[4:])); start >= headerSize {
		if r, err := v.recordAt(start); err != nil || r.end == end {
			return r, err
		}
	}
	return record{}, v.damaged(end-trailerSize, "a record's trailer is wrong")
}
