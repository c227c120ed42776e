package reflog

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
)

// withFaults runs do, failing the disk operations whose number fails accepts,
// and returns the operations that were tried.
func (f *fixture) withFaults(fails func(n int) bool, do func() error) (ops []disk.Op, err error) {
	f.disk.Hook = func(op disk.Op, _ string) error {
		ops = append(ops, op)
		if fails(len(ops) - 1) {
			return syscall.EIO
		}
		return nil
	}
	defer func() { f.disk.Hook = nil }()
	err = do()
	return ops, err
}

func TestFaultAtEveryOperation(t *testing.T) {
	const write, sync, rename, syncDir = disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir
	add := func(f *fixture) error { return f.add("x") }
	keep := func(n int) func(*fixture) error {
		return func(f *fixture) error {
			return f.Rewrite(context.Background(), func(r [][]byte) ([][]byte, error) { return r[:n], nil })
		}
	}
	ab := []string{"a", "b"}
	for name, c := range map[string]struct {
		before, after []string
		torn          bool
		do            func(*fixture) error
		ops           []disk.Op
		undoable      bool
	}{
		"create":  {before: nil, after: []string{"x"}, torn: false, do: add, ops: []disk.Op{syncDir, write, sync, rename, syncDir}, undoable: true},
		"second":  {before: ab[:1], after: []string{"a", "x"}, torn: false, do: add, ops: []disk.Op{syncDir, write, sync}, undoable: true},
		"append":  {before: ab, after: []string{"a", "b", "x"}, torn: false, do: add, ops: []disk.Op{write, sync}, undoable: true},
		"torn":    {before: ab, after: []string{"a", "b", "x"}, torn: true, do: add, ops: []disk.Op{write, sync, rename, syncDir, disk.OpTruncate, sync, write, sync}, undoable: true},
		"rewrite": {before: ab, after: ab[:1], torn: false, do: keep(1), ops: []disk.Op{write, sync, rename, syncDir}, undoable: false},
		"remove":  {before: ab, after: nil, torn: false, do: keep(0), ops: []disk.Op{disk.OpRemove, syncDir}, undoable: false},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(fails func(int) bool) (*fixture, []disk.Op, error) {
				f := newFixture(t, c.before...)
				if c.torn {
					f.plant(append(f.bytes(), 1, 2, 3))
				}
				ops, err := f.withFaults(fails, func() error { return c.do(f) })
				return f, ops, err
			}
			f, ops, err := run(func(int) bool { return false })
			f.holds(c.after...)
			if err != nil || !slices.Equal(ops, c.ops) {
				t.Fatalf("without faults: %v, %v", ops, err)
			}
			for at := range c.ops {
				f, _, err := run(func(n int) bool { return n == at })
				uncertain := !c.undoable && at == len(c.ops)-1
				if !errors.Is(err, syscall.EIO) || errors.Is(err, ErrUncertain) != uncertain {
					t.Fatalf("one fault at %d: %v", at, err)
				}
				if !uncertain {
					f.holds(c.before...)
					assert.NoError(f.t, c.do(f))
				}
				f.holds(c.after...)

				f, _, err = run(func(n int) bool { return n >= at })
				if !errors.Is(err, syscall.EIO) || at == len(c.ops)-1 && !errors.Is(err, ErrUncertain) {
					t.Fatalf("lasting faults from %d: %v", at, err)
				}
				if !errors.Is(err, ErrUncertain) {
					f.holds(c.before...)
				}
			}
		})
	}
}

func TestAnUnsyncedCutIsUncertain(t *testing.T) {
	f := newFixture(t, "a", "b")
	ops, err := f.withFaults(func(n int) bool { return n == 1 || n == 3 }, func() error { return f.add("x") })
	if !errors.Is(err, ErrUncertain) || !slices.Equal(ops, []disk.Op{disk.OpWrite, disk.OpSync, disk.OpTruncate, disk.OpSync}) {
		t.Errorf("%v: %v", ops, err)
	}
}
