package pack

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

type object struct {
	kind objects.Kind
	data []byte
}

func (o object) id() objects.ID { return objects.Sum(o.kind, o.data) }

// sample returns n distinct objects of up to about size bytes. Odd seeds compress.
func sample(seed, n, size int) []object {
	source := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)})
	all := make([]object, n)
	for i := range all {
		data := make([]byte, rand.New(source).IntN(size))
		if seed%2 == 0 {
			_, _ = source.Read(data) // It never fails.
		}
		all[i] = object{objects.Kind(max(1, i%14-6)), fmt.Appendf(data, "%d/%d", seed, i)}
	}
	return all
}

func open(t testing.TB, root string) *Store {
	s := assert.Must(Open(layout.Store{Path: root}))(t)
	t.Cleanup(s.Close)
	return s
}

func put(w objects.Writer, all []object) error {
	for _, o := range all {
		id, err := w.Put(o.kind, o.data)
		if err != nil {
			return err
		}
		if id != o.id() {
			return fmt.Errorf("%s was stored as %s", o.id(), id)
		}
	}
	return nil
}

// commit writes one durable batch.
func commit(t testing.TB, s *Store, all []object) {
	t.Helper()
	b := assert.Must(s.Begin(context.Background()))(t)
	defer b.Close()
	assert.NoError(t, put(b, all))
	assert.NoError(t, b.Sync())
}

func holds(r objects.Reader, all []object) error {
	for _, o := range all {
		data, err := r.Get(o.kind, o.id())
		if err != nil {
			return err
		}
		if has, err := r.Has(o.kind, o.id()); !has || !bytes.Equal(data, o.data) {
			return fmt.Errorf("%s: has %v, %d bytes for %d, error %v", o.id(), has, len(data), len(o.data), err) //nolint:errorlint // It may be nil.
		}
	}
	return nil
}

func files(t testing.TB, root, folder string) []string {
	return assert.Must(filepath.Glob(filepath.Join(root, folder, "*"+packSuffix)))(t)
}

// faultyDisk is a disk on which one kind of operation fails, while that is set.
type faultyDisk struct {
	op   disk.Op // "" for none
	err  error
	once bool // the first failure clears op
	hit  bool
}

func (f *faultyDisk) open(t testing.TB, root string) *Store {
	hook := func(op disk.Op, _ string) error {
		if op != f.op {
			return nil
		}
		f.hit = true
		if f.once {
			f.op = ""
		}
		return f.err
	}
	s := assert.Must(Open(layout.Store{Path: root, Disk: disk.Disk{Hook: hook}}))(t)
	t.Cleanup(s.Close)
	return s
}

func idsOf(all []object) []objects.ID {
	ids := make([]objects.ID, len(all))
	for i, o := range all {
		ids[i] = o.id()
	}
	return ids
}
