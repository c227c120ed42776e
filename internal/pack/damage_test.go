package pack

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// smallPack has a compressed block and a raw one.
func smallPack(t testing.TB) ([]object, []byte) {
	root := t.TempDir()
	all := []object{
		{objects.KindChunk, bytes.Repeat([]byte("compress me "), 60)},
		{objects.KindChunk, []byte("beside it")},
		{objects.KindCommit, []byte("raw")},
	}
	commit(t, open(t, root), all)
	return all, assert.Must(os.ReadFile(files(t, root, "packs")[0]))(t)
}

// plant makes data the only pack under root.
func plant(t testing.TB, root string, data []byte) *Store {
	dir := filepath.Join(root, "packs")
	assert.NoError(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "p"+packSuffix), data, 0o666)))
	return assert.Must(Open(layout.Store{Path: root}))(t)
}

// countLost fails unless each read gives the right bytes or a typed error.
func countLost(t testing.TB, s *Store, all []object) (lost int) {
	t.Helper()
	for _, o := range all {
		data, err := s.Reader(t.Context()).Get(o.kind, o.id())
		_, missing := errors.AsType[*objects.MissingError](err)
		if _, corrupt := errors.AsType[*objects.CorruptError](err); missing || corrupt {
			lost++
		} else if err != nil || !bytes.Equal(data, o.data) {
			t.Fatalf("read %q, %v", data, err)
		}
	}
	return lost
}

func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1 << (at % 8)
	return data
}

func TestDamageAnywhereGivesTheRightBytesOrAnError(t *testing.T) {
	all, good := smallPack(t)
	root := t.TempDir()
	for at := range good {
		for _, data := range [][]byte{flipped(good, at), good[:at]} {
			s := plant(t, root, data)
			if lost := countLost(t, s, all); (lost > 0) != s.Damaged() {
				t.Errorf("damage at %d of %d: %d objects are lost, and Damaged is %v", at, len(data), lost, s.Damaged())
			}
			s.Close()
		}
	}
}

func TestWritingAGoodCopyHeals(t *testing.T) {
	all, good := smallPack(t)
	for place, at := range map[string]int{
		"block header": len(headMagic) + 5,
		"content":      bytes.Index(good, []byte("compress me")),
		"index page":   len(good) - footerSize - 20,
		"footer":       len(good) - 1,
	} {
		t.Run(place, func(t *testing.T) {
			root := t.TempDir()
			reader := plant(t, root, flipped(good, at))
			defer reader.Close()
			if countLost(t, reader, all) == 0 {
				t.Fatal("the damage did no harm")
			}
			commit(t, open(t, root), all)
			for _, o := range sample(0, 2*rollUpAt, 2) {
				commit(t, open(t, root), []object{o})
			}
			assert.NoError(t, holds(reader.Reader(t.Context()), all))
			assert.NoError(t, holds(open(t, root).Reader(t.Context()), all))
			for _, o := range all {
				if got, err := reader.Reader(t.Context()).Matches(o.id().String(), o.kind); !slices.Equal(got, []Match{{o.kind, o.id()}}) {
					t.Errorf("the good copy of %s is not found by its id: %v", o.id().Short(), err)
				}
			}
		})
	}
}

func FuzzPack(f *testing.F) {
	all, good := smallPack(f)
	f.Add(good)
	f.Add(good[:len(good)/2])
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		s := plant(t, root, data)
		defer s.Close()
		countLost(t, s, all)
	})
}

// FuzzBlock mends the checksum, to reach the checks behind it.
func FuzzBlock(f *testing.F) {
	for seed := range 2 {
		var b block
		for _, o := range sample(seed, 5, 400) {
			b.add(o.kind, o.data)
		}
		f.Add(b.encode(nil, compress))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		stored = bytes.Clone(stored)
		if len(stored) >= blockHeaderSize && storedSize(stored) == int64(len(stored)) {
			le.PutUint32(stored, checksum(stored[4:blockHeaderSize+le.Uint32(stored[7:])]))
		}
		b, err := decodeBlock(stored)
		if err != nil {
			return
		}
		var joined []byte
		for i := range b.members {
			joined = append(joined, b.object(i)...)
		}
		if !bytes.Equal(joined, b.content) {
			t.Fatal("the objects do not make up the block")
		}
	})
}
