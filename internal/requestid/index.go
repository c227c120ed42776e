// Package requestid remembers which request ids each log holds, so that a search for one
// reads only what is new, and the log that has the answer.
//
// An index is only a cache. One that is missing, damaged or cannot be saved is made again from the logs.
package requestid

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"

	"github.com/snap/snap/internal/disk"
)

// Key stands for a request id in an index. Two ids may share one.
type Key [8]byte

// KeyOf returns the key of a request id.
func KeyOf(requestID string) Key {
	sum := blake3.Sum256([]byte(requestID))
	return Key(sum[:len(Key{})])
}

// Log is what is known of one log.
type Log struct {
	Stamp  string // changes whenever the log does
	Cursor []byte // how far it has been read
	Keys   []byte // one after another
}

// Add records that the log holds a request id.
func (l *Log) Add(requestID string) {
	key := KeyOf(requestID)
	l.Keys = append(l.Keys, key[:]...)
}

// Count is how many of the log's entries may have the key. It is never too few.
func (l *Log) Count(key Key) int { return bytes.Count(l.Keys, key[:]) }

// Index holds logs by name.
type Index map[string]Log

const magic = "snap receipts 1\n"

// Load reads the index at path. It is empty if there is none, or none that is sound.
func Load(path string) Index {
	data, err := os.ReadFile(path)
	if err != nil {
		return Index{}
	}
	data, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(data) < crc32.Size {
		return Index{}
	}
	body := data[crc32.Size:]
	if binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(body) {
		return Index{}
	}
	index := Index{}
	if gob.NewDecoder(bytes.NewReader(body)).Decode(&index) != nil {
		return Index{}
	}
	return index
}

// Save replaces the index at path.
func (x Index) Save(d disk.Disk, path string) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(x); err != nil {
		return err
	}
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	head := binary.LittleEndian.AppendUint32([]byte(magic), crc32.ChecksumIEEE(body.Bytes()))
	return d.WriteFile(path, append(head, body.Bytes()...))
}
