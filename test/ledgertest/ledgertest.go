// Package ledgertest gives the tests of the kernel's packages a store in a temporary folder.
//
// It links neither the policy engine nor package bucket, so those tests build quickly. It imports
// ledger, so the tests of ledger and of what ledger imports use it from a package that ends in _test.
package ledgertest

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// Store is a ledger for one test, which ends if a method of Store's own fails.
type Store struct {
	*ledger.Ledger
	Faults *testenv.Faults // All that the ledger writes goes through it.

	t     testing.TB
	clock *atomic.Int64 // In seconds. All who open the folder share it.

	mu       sync.Mutex
	warnings []string
}

// New makes an empty store. Its clock starts in 2026, and gains a second each time that it is read.
func New(t testing.TB) *Store {
	t.Helper()
	folder := layout.Store{Path: filepath.Join(testenv.RealTempDir(t), "store")}
	assert.NoError(t, folder.Create(0o700, func(string) {}))
	clock := new(atomic.Int64)
	clock.Store(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Unix())
	return open(t, folder.Path, clock, nil)
}

// Reopen opens the folder again as another process would, with faults and warnings of its own. Each of rules is a policy.
func (s *Store) Reopen(rules ...ledger.Rules) *Store {
	s.t.Helper()
	return open(s.t, s.Folder.Path, s.clock, rules)
}

// Denying is [Store.Reopen] under a policy that says no to the questions which denied picks.
func (s *Store) Denying(denied func(ledger.Question) bool) *Store {
	s.t.Helper()
	return s.Reopen(func(_ context.Context, _ string, q ledger.Question) (bool, error) { return !denied(q), nil })
}

func open(t testing.TB, path string, clock *atomic.Int64, rules []ledger.Rules) *Store {
	t.Helper()
	s := &Store{Faults: new(testenv.Faults), t: t, clock: clock}
	folder := layout.Store{Path: path, Disk: s.Faults.Disk()}
	packs := assert.Must(pack.Open(folder))(t)
	t.Cleanup(packs.Close)
	var policies []ledger.Policy
	for _, r := range rules {
		load := func() (ledger.Rules, error) { return r, nil }
		policies = append(policies, ledger.Policy{Load: load, Source: nextstep.Do(nextstep.SeeGivenPolicy)})
	}
	s.Ledger = ledger.New(ledger.Config{
		Folder:   folder,
		Packs:    packs,
		Refs:     refs.NewFolder(folder.Disk, folder.Refs(), s.warn),
		Shelf:    shelf.Folder{Path: folder.Shelf(), Disk: folder.Disk},
		Report:   report.Reporter{OnWarning: s.warn},
		Now:      func() time.Time { return time.Unix(clock.Add(1), 0).UTC() },
		Author:   func() (string, string) { return "Test", "test@example.com" },
		Policies: policies,
	})
	return s
}

func (s *Store) warn(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, message)
}

// Warnings returns the warnings so far, one to a line.
func (s *Store) Warnings() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.warnings, "\n")
}

// PassTime moves the store's clock on.
func (s *Store) PassTime(d time.Duration) { s.clock.Add(int64(d / time.Second)) }

// FailFrom fails every operation on the disk from the given one on, counting from 1, much as if
// the process had died there. The function that it returns says whether that one has been reached.
func (s *Store) FailFrom(step int) (reached func() bool) {
	var count atomic.Int64
	s.Faults.Set(func(disk.Op, string) error {
		if count.Add(1) >= int64(step) {
			return syscall.EIO
		}
		return nil
	})
	return func() bool { return count.Load() >= int64(step) }
}

// Batch begins a batch that is closed when the test ends, if not before. Until then gc waits for it.
func (s *Store) Batch() *pack.Batch {
	s.t.Helper()
	b := assert.Must(s.Begin(s.t.Context()))(s.t)
	s.t.Cleanup(b.Close)
	return b
}

// Write stores a commit that changes some files of its first parent. No log names it.
func (s *Store) Write(files Files, parents ...objects.Revision) objects.Revision {
	s.t.Helper()
	return s.WriteCommit(objects.Commit{Message: "Change files"}, files, parents...)
}

// WriteCommit is [Store.Write] with the message and span of c.
func (s *Store) WriteCommit(c objects.Commit, files Files, parents ...objects.Revision) objects.Revision {
	s.t.Helper()
	b := s.Batch()
	defer b.Close()
	base := objects.EmptySnapshot()
	if len(parents) > 0 {
		base = s.Snapshot(parents[0])
	}
	commit := assert.Must(s.NewCommit(b, Edit(s.t, b, base, files), c, parents...))(s.t)
	assert.NoError(s.t, b.Sync())
	return commit
}

// Set moves a ref to a commit, whatever its head and the policy.
func (s *Store) Set(ref refs.Ref, to objects.Revision) {
	s.t.Helper()
	b := s.Batch()
	defer b.Close()
	r := ledger.Request{Ref: ref, Exempt: true}
	assert.Must(s.Move(s.t.Context(), b, r, ledger.To(refs.TargetOf(to), refs.Push)))(s.t)
}

// Commit changes some files on a label, which need not exist.
func (s *Store) Commit(label string, files Files) objects.Revision {
	s.t.Helper()
	commit := s.Write(files, s.Head(label))
	s.Set(refs.Label(label), commit)
	return commit
}

// Head is where a label is, or zero.
func (s *Store) Head(label string) objects.Revision {
	s.t.Helper()
	return s.At(refs.Label(label))
}

// At is where any ref is, or zero.
func (s *Store) At(ref refs.Ref) objects.Revision {
	s.t.Helper()
	return assert.Must(s.Refs.Head(s.t.Context(), ref))(s.t).To.Revision()
}

// Snapshot is the snapshot of a revision. That of the zero revision is empty.
func (s *Store) Snapshot(at objects.Revision) objects.Snapshot {
	s.t.Helper()
	return assert.Must(objects.SnapshotOf(s.Objects(s.t.Context()), at))(s.t)
}

// Files reads the regular files of a revision.
func (s *Store) Files(at objects.Revision) Files {
	s.t.Helper()
	return Read(s.t, s.Objects(s.t.Context()), s.Snapshot(at))
}
