package transfer

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

func bundleOf(t *testing.T, s *ledgertest.Store, names ...string) []byte {
	var out bytes.Buffer
	assert.Must(WriteBundle(t.Context(), s.Ledger, &out, names, Screen{}))(t)
	return out.Bytes()
}

func unbundle(t *testing.T, s *ledgertest.Store, data []byte, force bool) error {
	return assert.ErrOf(ReadBundle(t.Context(), s.Ledger, bytes.NewReader(data), force))
}

// logOf lists when a label moved, and where to.
func logOf(t *testing.T, s *ledgertest.Store, label string) string {
	var lines []string
	for _, e := range assert.Must(s.Entries(t.Context(), refs.Label(label), 0))(t) {
		lines = append(lines, fmt.Sprint(e.At.Unix(), e.To.ID))
	}
	return strings.Join(lines, "\n")
}

func TestABundleCarriesTheNamedLogsAndNoMore(t *testing.T) {
	from := ledgertest.New(t)
	from.Commit("main", files{"a": "1"})
	head := from.Commit("main", files{"b": "2"})
	other := from.Commit("other", files{"c": "3"})
	data := bundleOf(t, from, "main")
	to := ledgertest.New(t)
	for range 2 {
		assert.NoError(t, unbundle(t, to, data, false))
		assert.Equal(t, "the log", logOf(t, to, "main"), logOf(t, from, "main"))
	}
	assert.Equal(t, "the files", to.Files(head).String(), "a=1 b=2")
	assert.Equal(t, "the other label came", holds(t, to, other), false)
	assert.Refused(t, assert.ErrOf(WriteBundle(t.Context(), from.Ledger, io.Discard, []string{"none"}, Screen{})), fault.ErrNotFound)
}

func TestADivergedBundleIsKeptAndMovesNothingUnlessForced(t *testing.T) {
	from := ledgertest.New(t)
	to := ledgertest.New(t)
	theirs := from.Commit("main", files{"a": "theirs"})
	ours := to.Commit("main", files{"a": "ours"})
	data := bundleOf(t, from)
	assert.Equal(t, "what was kept", assert.As[*refs.RejectedError](t, unbundle(t, to, data, false)).Kept, theirs)
	assert.Equal(t, "the result", to.At(refs.Results), theirs)
	assert.Equal(t, "the head", to.Head("main"), ours)
	assert.NoError(t, unbundle(t, to, data, true))
	assert.Equal(t, "the head once forced", to.Head("main"), theirs)
}

func TestABundleThatIsCutShortOrDeniedImportsNothing(t *testing.T) {
	from := ledgertest.New(t)
	head := from.Commit("main", files{"a": "1"})
	from.Commit("secret", files{"a": "2"})
	data := bundleOf(t, from)
	to := ledgertest.New(t)
	assert.Refused(t, unbundle(t, to.Denying(func(q ledger.Question) bool { return q.Label == "secret" }), data, false), fault.ErrDenied)
	assert.Equal(t, "objects came", holds(t, to, head), false)
	for size := 0; size < len(data); size += 23 {
		assert.Refused(t, unbundle(t, to, data[:size], false), fault.ErrInvalid)
	}
	assert.Equal(t, "the log", logOf(t, to, "main"), "")
}

func TestAnImportThatFailedPartwayIsFinishedByTheNext(t *testing.T) {
	from := ledgertest.New(t)
	for i := range 4 {
		from.Commit("main", files{"a": fmt.Sprint(i)})
	}
	data := bundleOf(t, from)
	to := ledgertest.New(t)
	var logged atomic.Int32
	to.Faults.Set(func(op disk.Op, path string) error {
		if path == "move-logged" {
			logged.Add(1)
		}
		if op == disk.OpWrite && logged.Load() == 2 {
			return syscall.ENOSPC
		}
		return nil
	})
	assert.Equal(t, "the disk is full", disk.IsFull(unbundle(t, to, data, false)), true)
	to.Faults.Clear()
	assert.NoError(t, unbundle(t, to, data, false))
	assert.Equal(t, "the log", logOf(t, to, "main"), logOf(t, from, "main"))
}
