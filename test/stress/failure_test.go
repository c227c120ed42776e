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
)

// names is where every label and tag points.
func (s *scene) names() string {
	return fmt.Sprintf("%#v %#v", must(s.store.Labels(ctx)), must(s.store.Tags(ctx)))
}

// judge requires a failure to name its cause, and either to have moved nothing or to be settled by a receipt.
func (s *scene) judge(err, cause error, before string) error {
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
				s, op, refusals := newPlace(t).start(t), operations[name], 0
				for n := 1; ; n++ {
					want, before := op.prepare(s, n).digest(), s.names()
					var count atomic.Int64
					var rev repo.Revision
					var err error
					hooked(func(op disk.Op, _ string) error {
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
						refusals, err = refusals+1, s.judge(err, cause, before)
					}
					if err = errors.Join(err, s.acked.audit(s.store.Path()), s.finish(op, n, want)); err != nil {
						t.Fatalf("failing step %d: %v", n, err)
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
