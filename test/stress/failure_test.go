package stress

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// names is where every label and tag points.
func (s *session) names() string {
	return fmt.Sprintf("%#v %#v", assert.Must(s.store.Labels(ctx))(s.t), assert.Must(s.store.Tags(ctx))(s.t))
}

// checkFailure requires a failure to name its cause. A name may have moved only if
// the error says that the outcome is unknown, and a receipt then says that it landed.
func (s *session) checkFailure(err, cause error, before string) error {
	if !errors.Is(err, cause) {
		return fmt.Errorf("the error hides its cause: %w", err)
	}
	landed := false
	if ambiguous, ok := errors.AsType[*repo.AmbiguousError](err); ok {
		_, err := s.store.Receipt(ctx, ambiguous.RequestID)
		landed = err == nil
		if !landed && !errors.Is(err, repo.ErrNotFound) {
			return fmt.Errorf("no receipt: %w", err)
		}
	}
	if moved := s.names() != before; moved != landed {
		return fmt.Errorf("a name moved: %t; a receipt says so: %t; after %w", moved, landed, err)
	}
	return nil
}

func TestAFailingDiskMovesNoLabel(t *testing.T) {
	steps := []disk.Op{disk.OpWrite, disk.OpSync, disk.OpSyncDir, disk.OpRename}
	for _, name := range []string{"commit", "publish", "merge", "revert", "tag", "label", "gc"} {
		// A full disk stays full, so undoing fails too. The I/O error strikes once.
		for cause, lasting := range map[syscall.Errno]bool{syscall.ENOSPC: true, syscall.EIO: false} {
			t.Run(name+"/"+cause.Error(), func(t *testing.T) {
				s := newSite(t).start(t)
				op := operations[name]
				refusals := 0
				for n := 1; ; n++ {
					want := op.prepare(s, n).digest()
					before := s.names()
					var count atomic.Int64
					var rev repo.Revision
					var err error
					s.faults.During(func(op disk.Op, _ string) error {
						if slices.Contains(steps, op) {
							if at := int(count.Add(1)); at == n || lasting && at > n {
								return cause
							}
						}
						return nil
					}, func() { rev, err = op.act(s, n) })
					if err == nil {
						s.ack(rev, want)
					} else {
						refusals++
						if err := s.checkFailure(err, cause, before); err != nil {
							t.Fatalf("failing step %d: %v", n, err)
						}
					}
					if err := s.acked.audit(s.store.Path()); err != nil {
						t.Fatalf("after failing step %d: %v", n, err)
					}
					if err := s.finish(op, n, want); err != nil {
						t.Fatalf("recovering from step %d: %v", n, err)
					}
					if int(count.Load()) < n {
						break
					}
					s.commit(nil) // A roll-up that kept failing would have more steps each round.
				}
				if refusals < 3 {
					t.Errorf("only %d failures were reported", refusals)
				}
				t.Logf("%d refusals", refusals)
			})
		}
	}
}
