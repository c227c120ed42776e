package objects

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"sync"

	"github.com/zeebo/blake3"
)

// ID is the BLAKE3 hash that names an object. The zero ID names nothing.
type ID [32]byte

// ParseID reads 64 hex digits in either case.
func ParseID(s string) (ID, error) {
	var id ID
	if len(s) == 2*len(id) {
		if _, err := hex.Decode(id[:], []byte(s)); err == nil {
			return id, nil
		}
	}
	return ID{}, fmt.Errorf("%.80q is not an id of 64 hex digits", s)
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short is the abbreviation shown to people.
func (id ID) Short() string { return hex.EncodeToString(id[:6]) }

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// Compare orders ids by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// MarshalText spells the id in hex.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText is [ParseID].
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Kind says how an object is encoded and hashed.
type Kind uint8

// The kinds of object. Their values are written to packs.
const (
	KindChunk Kind = iota + 1
	KindList
	KindTree
	KindLinks
	KindSnapshot
	KindCommit
	KindTag
)

var kindNames = [...]string{"", "chunk", "list", "tree", "links", "snapshot", "commit", "tag"}

// Valid reports whether k is a kind of this format.
func (k Kind) Valid() bool { return k >= KindChunk && k <= KindTag }

func (k Kind) String() string {
	if !k.Valid() {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// MaxSize bounds the encoding of any one object.
const MaxSize = 64 << 20

var hashers [len(kindNames)]sync.Pool

// Sum is the id of data as an object of a valid kind. Chunks use plain BLAKE3,
// and each other kind its own derive-key context, so no file can pose as a tree.
func Sum(kind Kind, data []byte) (id ID) {
	h, ok := hashers[kind].Get().(*blake3.Hasher)
	switch {
	case ok:
		h.Reset()
	case kind == KindChunk:
		h = blake3.New()
	default:
		h = blake3.NewDeriveKey("snap v1 " + kind.String())
	}
	_, _ = h.Write(data) // A hash never fails.
	h.Sum(id[:0])
	hashers[kind].Put(h)
	return id
}
