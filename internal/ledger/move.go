package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Decide says where a ref goes from its present head. Even when it refuses it names
// the target that was wanted, since a policy's denial comes before any other refusal.
type Decide func(head refs.Target) (refs.Target, refs.Op, error)

// To decides for one target, whatever the head.
func To(target refs.Target, op refs.Op) Decide {
	return func(refs.Target) (refs.Target, refs.Op, error) { return target, op, nil }
}

// ParallelMoves is how many refs are worth moving at once. Each log is synced by itself, and syncs that overlap share a disk flush.
const ParallelMoves = 16

// maxSweeps bounds how often a move looks for its objects again because gc ran meanwhile.
const maxSweeps = 10

// Move is the only way that any label, tag or result is logged. It asks decide where to go, asks
// the policy, makes b durable, and appends. If another move comes first, it starts again.
func (l *Ledger) Move(ctx context.Context, b *pack.Batch, r Request, decide Decide) (refs.Move, error) {
	if err := r.Check(); err != nil {
		return refs.Move{}, err
	}
	ctx = l.Gate.AskOnce(ctx)
	e := r.Entry()
	e.Actor = ActorOf(ctx)
	if r.ID == "" {
		e.RequestID = strings.ToLower(rand.Text())
	} else {
		// Two uses of one id may name different refs, so no ref's lock can order them.
		name := layout.RequestLock(objects.Sum(objects.KindChunk, []byte(r.ID))[0])
		lock, err := l.Folder.Disk.WaitExclusive(ctx, l.Folder.Lock(name), "another command with a request id")
		if err != nil {
			return refs.Move{}, err
		}
		defer lock.Release()
	}

	for sweeps := 0; ; {
		// Another machine, which that lock does not reach, may have used the id since the last try.
		if m, found, err := l.Earlier(ctx, r); found || err != nil {
			return m, err
		}
		e, err := l.prepare(ctx, b, r, e, decide)
		if err != nil {
			return refs.Move{}, err
		}
		if e.To == e.From && r.ID == "" || r.DryRun {
			e.RequestID = ""
			return e.Move(), nil
		}
		if r.Follower != nil && r.Ref.Space == refs.Labels {
			e.Workspace, err = r.Follower.Announce(ctx, e.Seq-1)
			if err != nil {
				return refs.Move{}, err
			}
		}

		l.Folder.Disk.Point("objects-durable")
		err = l.Refs.Append(peer.WithClaim(ctx, peer.Claim{Op: string(r.Access), Force: r.Force}), e)
		switch {
		case err == nil:
			l.Folder.Disk.Point("move-logged")
			return e.Move(), nil
		case errors.Is(err, refs.ErrUncertain):
			return refs.Move{}, refs.Ambiguous(e.RequestID, err)
		case errors.Is(err, refs.ErrCollected) && sweeps < maxSweeps:
			sweeps++
			if err := b.Renew(); err != nil {
				return refs.Move{}, err
			}
		case !errors.Is(err, refs.ErrRaced):
			return refs.Move{}, err
		}
	}
}

// prepare completes e as the entry that follows the present head, and makes what it names durable.
func (l *Ledger) prepare(ctx context.Context, b *pack.Batch, r Request, e refs.Entry, decide Decide) (refs.Entry, error) {
	head, err := l.Refs.Head(ctx, r.Ref)
	if err != nil {
		return refs.Entry{}, err
	}
	e.Seq = head.Seq + 1
	e.From = head.To
	e.At = l.Now().Truncate(time.Millisecond)
	if r.Copied != nil {
		e.At = r.Copied.At
		e.Actor = r.Copied.Actor
	}
	var refusal error
	e.To, e.Op, refusal = decide(head.To)
	if err := l.Gate.MayMove(ctx, r, e.To.Snapshot); err != nil {
		return refs.Entry{}, err
	}
	if refusal != nil {
		return refs.Entry{}, refusal
	}
	if err := b.CheckAllowed(e.To.ID); err != nil {
		return refs.Entry{}, err
	}
	if e.From.IsZero() {
		e.Op = refs.Create
	}
	e.Epoch, err = l.secure(ctx, b, e.To)
	return e, err
}

// secure makes b durable, and returns the epoch in which the store is known to hold all of target.
// A bucket has no lock to keep gc away, so if gc may have run since the batch began, it checks the target again.
func (l *Ledger) secure(ctx context.Context, b *pack.Batch, target refs.Target) (uint64, error) {
	epoch, doubtful := b.Epoch()
	if err := b.Sync(); err != nil {
		return 0, CannotWrite(err)
	}
	if !doubtful {
		return epoch, nil
	}
	err := l.CheckReceived(ctx, b.Rescuer(), target)
	if fault.Is[*objects.MissingError](err) {
		return 0, fault.New(refs.ErrCollected, "gc has deleted some of what this was about to publish").
			Advise("nothing has changed; run the command again")
	}
	if err != nil {
		return 0, CannotWrite(err)
	}
	if err := b.Sync(); err != nil {
		return 0, CannotWrite(err)
	}
	return epoch, nil
}

// Keep logs a commit as an unlabelled result, so that it can be found again. gc keeps it until
// gc.retention has passed. No policy refuses it, so that work can always be saved.
func (l *Ledger) Keep(ctx context.Context, b *pack.Batch, message string, commit objects.Revision) error {
	r := Request{Ref: refs.Results, Message: message, Exempt: true}
	_, err := l.Move(ctx, b, r, To(refs.TargetOf(commit), refs.Push))
	return err
}

// Deletion turns r into the request that deletes its ref.
func Deletion(r Request) Request {
	r.Access = Label
	r.Intent = []string{"delete"}
	return r
}

// Delete removes a label or a tag, or fails with missing if there is none.
func (l *Ledger) Delete(ctx context.Context, r Request, missing error) (refs.Move, error) {
	b, err := l.Begin(ctx)
	if err != nil {
		return refs.Move{}, err
	}
	defer b.Close()
	return l.Move(ctx, b, Deletion(r), func(head refs.Target) (refs.Target, refs.Op, error) {
		if head.IsZero() {
			return refs.Target{}, "", missing
		}
		return refs.Target{}, refs.Delete, nil
	})
}

// Graft logs that cut is to be read as replacement, unless that is known.
func (l *Ledger) Graft(ctx context.Context, b *pack.Batch, cut, replacement objects.ID) error {
	c, err := objects.ReadCommit(b, replacement)
	if err != nil {
		return err
	}
	defer l.Grafts.Forget()
	target := refs.TargetOf(objects.Revision{Commit: replacement, CA: c.Snapshot})
	r := Request{Ref: refs.Grafts, Message: cut.String(), Exempt: true}
	_, err = l.Move(ctx, b, r, func(refs.Target) (refs.Target, refs.Op, error) {
		return target, refs.Push, l.CheckGraft(ctx, b, cut, replacement)
	})
	if errors.Is(err, graph.ErrGraftKnown) {
		return nil
	}
	return err
}

// CheckGraft judges a graft against the log as it is now. It belongs inside
// the move, since two grafts that are each sound can make a cycle together.
func (l *Ledger) CheckGraft(ctx context.Context, r objects.Reader, cut, replacement objects.ID) error {
	known, err := l.Grafts.Current(ctx)
	if err != nil {
		return err
	}
	return known.Check(r, cut, replacement)
}
