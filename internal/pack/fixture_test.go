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
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
			must(source.Read(data))
		}
		all[i] = object{objects.Kind(max(1, i%14-6)), fmt.Appendf(data, "%d/%d", seed, i)}
	}
	return all
}

func open(t testing.TB, root string) *Store {
	s := must(Open(layout.Store{Path: root}))
	t.Cleanup(s.Close)
	return s
}

func put(w objects.Writer, all []object) error {
	for _, o := range all {
		if id, err := w.Put(o.kind, o.data); err != nil {
			return err
		} else if id != o.id() {
			return fmt.Errorf("%s was stored as %s", o.id(), id)
		}
	}
	return nil
}

// commit writes one durable batch.
func commit(t testing.TB, s *Store, all []object) {
	t.Helper()
	b := must(s.Begin(context.Background()))
	defer b.Close()
	check(t, put(b, all))
	check(t, b.Sync())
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

func files(root, folder string) []string {
	return must(filepath.Glob(filepath.Join(root, folder, "*"+packSuffix)))
}

func hook(t *testing.T, h func(disk.Op, string) error) {
	disk.Hook = h
	t.Cleanup(func() { disk.Hook = nil })
}
