package refs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/test/assert"
)

var trunk = Ref{Labels, "main"}

func head(t *testing.T, f *Folder, ref Ref) Entry {
	t.Helper()
	e, err := f.Head(t.Context(), ref)
	assert.NoError(t, err)
	return e
}

// next prepares a move of ref to a commit named after the request.
func next(t *testing.T, f *Folder, ref Ref, request string) Entry {
	h := head(t, f, ref)
	return Entry{
		Ref: ref, Seq: h.Seq + 1, At: time.UnixMilli(int64(h.Seq)).UTC(), Op: Push, RequestID: request,
		From: h.To, To: Target{Kind: objects.KindCommit, ID: objects.Sum(objects.KindCommit, []byte(request))},
	}
}

func push(t *testing.T, f *Folder, ref Ref, request string) Entry {
	t.Helper()
	e := next(t, f, ref, request)
	assert.NoError(t, f.Append(t.Context(), e))
	return e
}

func history(t *testing.T, f *Folder, ref Ref) (entries []Entry) {
	t.Helper()
	for e, err := range f.Log(t.Context(), ref) {
		assert.NoError(t, err)
		entries = append(entries, e)
	}
	return entries
}

func wantReceipt(t *testing.T, f *Folder, request string, want Entry) {
	t.Helper()
	if got, found, err := f.Receipt(t.Context(), request); err != nil || got != want || found != (want.Seq != 0) {
		t.Errorf("receipt %q: %+v, %v, %v", request, got, found, err)
	}
}

func TestReadsNeedNoDirectory(t *testing.T) {
	f := NewFolder(disk.Disk{}, filepath.Join(t.TempDir(), "refs"), nil)
	heads, err := f.List(t.Context(), Labels)
	if err != nil || heads != nil || head(t, f, trunk) != (Entry{}) || history(t, f, trunk) != nil {
		t.Errorf("%v, %v", heads, err)
	}
	wantReceipt(t, f, "r", Entry{})
	if _, err := os.Stat(f.dir); err == nil {
		t.Error("reading made the directory")
	}
}

func TestDeleteAndRevive(t *testing.T) {
	f := NewFolder(disk.Disk{}, t.TempDir(), nil)
	first := push(t, f, trunk, "1")
	gone := next(t, f, trunk, "2")
	gone.Op, gone.To = Delete, Target{}
	assert.NoError(t, f.Append(t.Context(), gone))
	if heads, err := f.List(t.Context(), Labels); !slices.Equal(heads, []Entry{gone}) {
		t.Errorf("%+v, %v", heads, err)
	}
	back := push(t, f, trunk, "3")
	if got := history(t, f, trunk); !slices.Equal(got, []Entry{back, gone, first}) {
		t.Errorf("%+v", got)
	}
}

func TestRefusedAppendsChangeNothing(t *testing.T) {
	f := NewFolder(disk.Disk{}, t.TempDir(), nil)
	first := push(t, f, trunk, "1")
	for name, c := range map[string]struct {
		spoil func(*Entry)
		raced bool
	}{
		"stale":        {func(e *Entry) { e.Seq-- }, true},
		"ahead":        {func(e *Entry) { e.Seq++ }, true},
		"another head": {func(e *Entry) { e.From = e.To }, true},
		"name":         {func(e *Entry) { e.Ref.Name = "../x" }, false},
		"space":        {func(e *Entry) { e.Ref.Space = ".." }, false},
		"op":           {func(e *Entry) { e.Op = "" }, false},
		"no target":    {func(e *Entry) { e.To = Target{} }, false},
		"not a commit": {func(e *Entry) { e.To.Kind = objects.KindTag }, false},
		"message":      {func(e *Entry) { e.Message = strings.Repeat("m", MaxMessage+1) }, false},
	} {
		e := next(t, f, trunk, "2")
		c.spoil(&e)
		if err := f.Append(t.Context(), e); err == nil || errors.Is(err, ErrRaced) != c.raced {
			t.Errorf("%s: %v", name, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Append(ctx, next(t, f, trunk, "2")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	if got := history(t, f, trunk); !slices.Equal(got, []Entry{first}) {
		t.Errorf("%+v", got)
	}
}

func TestNamesThatFilesystemsConfuse(t *testing.T) {
	f := NewFolder(disk.Disk{}, t.TempDir(), nil)
	long := strings.Repeat("x", 1023)
	names := []string{"Fix", "a", "a/b", "a_b", "e\u0301", "fix", "n\x80", "n\x81", long + "1", long + "2", "é"}
	var want []Entry
	folded := map[string]bool{}
	for i, name := range names {
		want = append(want, push(t, f, Ref{Labels, name}, fmt.Sprint(i)))
		folded[strings.ToLower(fileOf(want[i].Ref).stem)] = true
	}
	push(t, f, Ref{Tags, "a"}, "tag")
	assert.NoError(t, os.WriteFile(filepath.Join(f.dir, "labels", "._a.log"), nil, 0o644))
	if got, err := f.List(t.Context(), Labels); !slices.Equal(got, want) || len(folded) != len(names) {
		t.Errorf("%d heads, %d files: %v", len(got), len(folded), err)
	}
}

func TestReceipt(t *testing.T) {
	f := NewFolder(disk.Disk{}, t.TempDir(), nil)
	other := NewFolder(disk.Disk{}, f.dir, nil)
	first := push(t, other, trunk, "1")
	push(t, other, trunk, "")
	wantReceipt(t, f, "1", first)
	wantReceipt(t, f, "", Entry{})
	for _, ref := range []Ref{trunk, {Tags, "v1"}, {System, "results"}} {
		wantReceipt(t, f, ref.Name, Entry{})
		wantReceipt(t, f, ref.Name, push(t, other, ref, ref.Name))
	}
	last := push(t, other, trunk, "last")

	// Spoil the first record: only a search that reads it again can notice.
	path := f.path(fileOf(trunk))
	whole, err := os.ReadFile(path)
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(path, slices.Concat(whole[:50], []byte{^whole[50]}, whole[51:]), 0o644))
	wantReceipt(t, f, "last", last)
	if _, _, err := other.Receipt(t.Context(), "last"); err == nil {
		t.Error("a full search passed over damage")
	}
	assert.NoError(t, os.WriteFile(path, whole, 0o644))

	assert.NoError(t, other.log(fileOf(trunk)).Rewrite(t.Context(), func(r [][]byte) ([][]byte, error) { return r[1:], nil }))
	wantReceipt(t, f, "1", Entry{})
	wantReceipt(t, f, "last", last)
}

func TestReceiptSettlesAnUncertainAppend(t *testing.T) {
	f := NewFolder(disk.Disk{}, t.TempDir(), nil)
	push(t, f, trunk, "1")
	e := next(t, f, trunk, "2")
	f.disk.Hook = func(op disk.Op, _ string) error {
		if op == disk.OpSync || op == disk.OpTruncate {
			return syscall.EIO
		}
		return nil
	}

	if err := f.Append(t.Context(), e); !errors.Is(err, ErrUncertain) {
		t.Errorf("Append: %v", err)
	}
	wantReceipt(t, f, "2", e)
}

func TestTornAndMisplacedLogs(t *testing.T) {
	warnings := 0
	f := NewFolder(disk.Disk{}, t.TempDir(), func(string) { warnings++ })
	first := push(t, f, trunk, "1")
	push(t, f, trunk, "2")
	path := f.path(fileOf(trunk))
	info, err := os.Stat(path)
	assert.NoError(t, err)
	assert.NoError(t, os.Truncate(path, info.Size()-90))
	third := push(t, f, trunk, "3")
	heads, err := f.List(t.Context(), Labels)
	if got := history(t, f, trunk); !slices.Equal(got, []Entry{third, first}) || len(heads) != 1 || warnings != 1 {
		t.Errorf("%+v, %d heads, %d warnings, %v", got, len(heads), warnings, err)
	}

	assert.NoError(t, os.Rename(path, f.path(fileOf(Ref{Labels, "other"}))))
	_, err = f.Head(t.Context(), Ref{Labels, "other"})
	if _, ok := errors.AsType[*reflog.DamagedError](err); !ok {
		t.Errorf("a log under another name: %v", err)
	}
}
