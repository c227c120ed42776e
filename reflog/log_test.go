package reflog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type fixture struct {
	*Log
	t        testing.TB
	warnings []string
}

func newFixture(t testing.TB, records ...string) *fixture {
	f, dir := &fixture{t: t}, t.TempDir()
	f.Log = New(disk.Disk{}, filepath.Join(dir, "logs", "log"), filepath.Join(dir, "lock"), func(s string) { f.warnings = append(f.warnings, s) })
	for _, r := range records {
		assert.NoError(f.t, f.add(r))
	}
	return f
}

func (f *fixture) add(record string) error {
	return f.Append(context.Background(), func([]byte) ([]byte, error) { return []byte(record), nil })
}

func (f *fixture) bytes() []byte {
	data, err := os.ReadFile(f.path)
	assert.NoError(f.t, err)
	return data
}

// plant makes data the log's file, as a new process would find it.
func (f *fixture) plant(data []byte) {
	assert.NoError(f.t, os.RemoveAll(filepath.Dir(f.path)))
	assert.NoError(f.t, os.Mkdir(filepath.Dir(f.path), 0o755))
	assert.NoError(f.t, os.WriteFile(f.path, data, 0o644))
	f.Log, f.warnings = New(disk.Disk{}, f.path, f.lockPath, f.warn), nil
}

func (f *fixture) since(from Cursor) (records []string, next Cursor, err error) {
	next, err = f.Since(from, func(r []byte) error {
		records = append(records, string(r))
		return nil
	})
	return records, next, err
}

// backward returns what Backward gave, oldest first.
func (f *fixture) backward() (records []string, err error) {
	for r, e := range f.Backward() {
		err = e
		if e == nil {
			records = append(records, string(r))
		}
	}
	slices.Reverse(records)
	return records, err
}

// holds checks all three ways of reading.
func (f *fixture) holds(want ...string) {
	f.t.Helper()
	forward, _, err1 := f.since(Cursor{})
	backward, err2 := f.backward()
	last, err3 := f.Last()
	assert.NoError(f.t, errors.Join(err1, err2, err3))
	if !slices.Equal(forward, want) || !slices.Equal(backward, want) ||
		len(want) == 0 && last != nil || len(want) > 0 && string(last) != want[len(want)-1] {
		f.t.Fatalf("forward %.20q, backward %.20q, last %.20q; want %.20q", forward, backward, last, want)
	}
}

func TestReadingAMissingLogCreatesNothing(t *testing.T) {
	f := newFixture(t)
	f.holds()
	if names, _ := os.ReadDir(filepath.Dir(f.lockPath)); len(names) != 0 {
		t.Errorf("created %v", names)
	}
}

func TestAppendSeesTheLastRecordAndMayDecline(t *testing.T) {
	f := newFixture(t, "one", "two")
	refusal := errors.New("no")
	err := f.Append(context.Background(), func(last []byte) ([]byte, error) { return last, fmt.Errorf("%w: %s", refusal, last) })
	if !errors.Is(err, refusal) || err.Error() != "no: two" {
		t.Errorf("Append: %v", err)
	}
	assert.NoError(f.t, f.add(""))
	if f.Append(context.Background(), func([]byte) ([]byte, error) { return make([]byte, MaxRecord+1), nil }) == nil {
		t.Error("appended a record over the limit")
	}
	f.holds("one", "two")
}

func TestRecordsOfManySizes(t *testing.T) {
	var want []string
	var records [][]byte
	for i := range 2000 {
		want = append(want, strings.Repeat(strconv.Itoa(i), 1+i%97+i%500/499*maxWindow))
		records = append(records, []byte(want[i]))
	}
	f := newFixture(t)
	assert.NoError(f.t, f.Rewrite(context.Background(), func([][]byte) ([][]byte, error) { return records, nil }))
	f.holds(want...)
}

func TestCursor(t *testing.T) {
	f := newFixture(t, "a")
	short := f.bytes()
	var cursor Cursor
	for _, want := range [][]string{{"a"}, nil, {"b", "c"}} {
		if len(want) == 2 {
			assert.NoError(f.t, errors.Join(f.add("b"), f.add("c")))
		}
		got, next, err := f.since(cursor)
		cursor = next
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	whole := f.bytes()
	for name, change := range map[string]func() error{
		"rewritten": func() error {
			return f.Rewrite(context.Background(), func(r [][]byte) ([][]byte, error) { return r, nil })
		},
		"removed": func() error {
			return f.Rewrite(context.Background(), func([][]byte) ([][]byte, error) { return nil, nil })
		},
		"cut":     func() error { f.plant(short); return nil },
		"regrown": func() error { f.plant(short); return errors.Join(f.add("b"), f.add("x"), f.add("y")) },
		"shifted": func() error { f.plant(short); return f.add(strings.Repeat("z", 99)) },
	} {
		f.plant(whole)
		assert.NoError(f.t, change())
		if got, _, err := f.since(cursor); !errors.Is(err, ErrRewritten) || got != nil {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestRewrite(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	assert.NoError(f.t, f.Rewrite(context.Background(), func(r [][]byte) ([][]byte, error) { return r[1:], nil }))
	assert.NoError(f.t, f.add("d"))
	f.holds("b", "c", "d")
	assert.NoError(f.t, f.Rewrite(context.Background(), func([][]byte) ([][]byte, error) { return nil, nil }))
	if _, err := os.Stat(f.path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an empty log remains: %v", err)
	}
}

func TestReadersBesideWritersAndRewrites(t *testing.T) {
	f := newFixture(t)
	f.Log = New(disk.Disk{}, f.path, f.lockPath, func(s string) { t.Error(s) })
	count := func(record []byte) int {
		n, _ := strconv.Atoi(strings.TrimSpace(string(record)))
		return n
	}
	var wg sync.WaitGroup
	repeat := func(times int, do func() error) {
		wg.Go(func() {
			for range times {
				if err := do(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 3 {
		repeat(40, func() error {
			return f.Append(context.Background(), func(last []byte) ([]byte, error) { return fmt.Appendf(nil, "%40000d", count(last)+1), nil })
		})
	}
	repeat(10, func() error {
		return f.Rewrite(context.Background(), func(r [][]byte) ([][]byte, error) { return r[len(r)/2:], nil })
	})
	seen := 0
	repeat(5000, func() error {
		last, err := f.Last()
		if count(last) < seen {
			return fmt.Errorf("stepped back from %d to %d: %w", seen, count(last), err)
		}
		seen = count(last)
		return err
	})
	wg.Wait()
	if last, err := f.Last(); count(last) != 120 {
		t.Errorf("counted to %d: %v", count(last), err)
	}
}

func TestReadOnlyStore(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	f := newFixture(t, "a", "b")
	data := f.bytes()
	f.plant(data[:len(data)-3])
	assert.NoError(f.t, errors.Join(os.Remove(f.lockPath), os.Chmod(f.path, 0o444), os.Chmod(filepath.Dir(f.lockPath), 0o555)))
	t.Cleanup(func() { assert.NoError(f.t, os.Chmod(filepath.Dir(f.lockPath), 0o755)) })
	f.holds("a")
	if err := f.add("c"); !errors.Is(err, os.ErrPermission) || len(f.warnings) != 1 {
		t.Errorf("Append: %v; warnings %q", err, f.warnings)
	}
}
