package reflog

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The end of a log is set aside under one of these, by whether it had been acknowledged.
const tornSuffix, lostSuffix = ".torn", ".lost"

// Path is the log's file.
func (l *Log) Path() string { return l.path }

// Check reads every record and passes it to valid. Besides damage, it reports a
// log that has lost acknowledged records from its end.
func (l *Log) Check(valid func(record []byte) error) error {
	v, err := l.open()
	if err != nil {
		return err
	}
	defer v.close()
	if err := v.forward(headerSize, func(r record) error { return valid(r.payload) }); err != nil {
		return err
	}
	if v.end < v.acknowledged {
		return v.damaged(v.end, "its last records are cut off")
	}
	return nil
}

// IsTorn reports whether a file holds the unfinished write that was cut from a log.
func IsTorn(path string) bool { return strings.HasSuffix(path, tornSuffix) }

// IsLoss reports whether a file marks a log that lost records, and has since been written to.
func IsLoss(path string) bool { return strings.HasSuffix(path, lostSuffix) }

// Repair copies the log to the folder aside, and then rewrites it with only the
// records that are whole and valid. It returns how many those are.
func (l *Log) Repair(ctx context.Context, aside string, valid func(record []byte) error) (int, error) {
	lock, err := l.disk.WaitExclusive(ctx, l.lockPath, l.writer())
	if err != nil {
		return 0, err
	}
	defer lock.Release()
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if err := l.disk.MkdirAll(aside); err != nil {
		return 0, err
	}
	copyName := filepath.Base(filepath.Dir(l.path)) + "-" + filepath.Base(l.path)
	if err := l.disk.WriteFile(filepath.Join(aside, copyName), data); err != nil {
		return 0, err
	}

	var kept [][]byte
	for _, payload := range salvage(data) {
		if valid(payload) == nil {
			kept = append(kept, payload)
		}
	}
	if len(kept) == 0 {
		return 0, l.remove()
	}
	return len(kept), l.replace(kept)
}

// salvage tries every offset. A checksum covers its record's offset, so nothing else can pass for one.
func salvage(data []byte) (records [][]byte) {
	if len(data) < headerSize {
		return nil
	}
	v := &view{salt: saltOf(data), size: int64(len(data)), window: data}
	for start := int64(headerSize); start < v.size; start++ {
		if r, err := v.recordAt(start); err == nil {
			records = append(records, r.payload)
			start = r.end - 1
		}
	}
	return records
}

// saltOf corrects a flipped bit in the salt, without which no record could be checked.
func saltOf(data []byte) salt {
	header := [32]byte(data)
	for bit := range 64 {
		header[12+bit/8] ^= 1 << (bit % 8)
		if crc32.ChecksumIEEE(header[:28]) == le.Uint32(header[28:]) {
			return salt(header[12:])
		}
		header[12+bit/8] ^= 1 << (bit % 8)
	}
	return salt(header[12:])
}
