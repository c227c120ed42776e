package ledger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// PushRule decides where one push goes.
type PushRule struct {
	Request Request // Its Force skips the check of the head. On refs.Results, no label moves.
	// Expected gives the CA id or commit id that the head must have, or zero. It must give the same
	// each time, for after a lost race a name such as "main" would mean the winner.
	Expected func() (objects.ID, error)
	// DirBase is the base of the caller's working directory, if that is on the label.
	DirBase *objects.Revision
}

// PushTarget returns the commit that a push of to takes a label to from head.
func (l *Ledger) PushTarget(ctx context.Context, b *pack.Batch, p PushRule, head objects.Revision, to Resolved) (objects.Revision, refs.Op, error) {
	if p.Request.Ref == refs.Results {
		commit, err := l.CommitFor(ctx, b, objects.Revision{}, to, p.Request.Message)
		return commit, refs.Push, err
	}
	expected, err := p.Expected()
	if err != nil {
		return objects.Revision{}, "", err
	}
	op := refs.Force
	if !p.Request.Force {
		op = refs.Push
		if err := l.checkPush(ctx, p, head, expected, to.Revision); err != nil {
			return objects.Revision{}, "", err
		}
	}
	commit, err := l.commitAbove(ctx, b, head, to, p.Request.Message)
	return commit, op, err
}

// CheckExpected rejects a head that has neither the commit id nor the CA id expected. Any head suits the zero id.
func CheckExpected(label string, head objects.Revision, expected objects.ID) error {
	switch {
	case expected.IsZero():
	case head.IsZero():
		reason := "does not exist, but was expected at " + expected.Short()
		return refs.Reject(label, head, reason, nextstep.Say("leave out the expected id to create it"))
	case expected != head.Commit && expected != head.CA:
		reason := fmt.Sprintf("is at commit %s (CA id %s), not at the expected %s", head.Short(), head.CA.Short(), expected.Short())
		return refs.Reject(label, head, reason, nextstep.Do(nextstep.MergeThenPushExpecting, label, head.Short()))
	}
	return nil
}

// checkPush rejects a push that could drop commits which its caller has not seen.
func (l *Ledger) checkPush(ctx context.Context, p PushRule, head objects.Revision, expected objects.ID, to objects.Revision) error {
	label := p.Request.Ref.Name
	switch {
	case !expected.IsZero():
		return CheckExpected(label, head, expected)
	case head.IsZero():
		return nil
	case to.Commit.IsZero():
		const reason = "exists, and a bare CA id does not say what it was based on"
		return refs.Reject(label, head, reason, nextstep.Do(nextstep.SayExpected, head.CA.String()))
	}
	// The head of a remote's label may be unknown here, and then nothing here descends from it.
	known, err := l.Objects(ctx).Has(objects.KindCommit, head.Commit)
	if err != nil {
		return err
	}
	if known {
		descends, err := l.Graph(ctx).IsAncestor(head, to)
		if err != nil || descends {
			return err
		}
	}
	step := nextstep.Do(nextstep.MergeThenPush, label)
	if p.DirBase != nil && *p.DirBase != head {
		step = nextstep.Do(nextstep.PullThenPush)
	}
	return refs.Reject(label, head, fmt.Sprintf("is at %s, which %s does not descend from", head.Short(), to.Short()), step)
}

// commitAbove returns a whole commit for to. For a bare CA id that is the logged
// commit which produced it if that descends from head, else a new one on top of both.
func (l *Ledger) commitAbove(ctx context.Context, b *pack.Batch, head objects.Revision, to Resolved, message string) (objects.Revision, error) {
	if !to.Commit.IsZero() {
		return to.Revision, l.RequireWhole(ctx, head, to)
	}
	if to.CA == head.CA {
		return head, nil
	}
	logged, err := l.Producer(ctx, to.CA)
	if err != nil {
		return objects.Revision{}, err
	}
	if logged.IsZero() {
		if err := l.RequireWhole(ctx, head, to); err != nil {
			return objects.Revision{}, err
		}
	} else {
		descends, err := l.Graph(ctx).IsAncestor(head, logged)
		if err != nil || descends {
			return logged, err
		}
	}
	snapshot, err := objects.SnapshotOf(b, to.Revision)
	if err != nil {
		return objects.Revision{}, err
	}
	message = cmp.Or(message, "Push snapshot "+to.CA.Short())
	return l.NewCommit(b, snapshot, objects.Commit{Message: message}, head, logged)
}

// CommitFor returns a whole commit for to, which need not keep head in its history.
// For a bare CA id that no logged commit has, it makes one with the message.
func (l *Ledger) CommitFor(ctx context.Context, b *pack.Batch, head objects.Revision, to Resolved, message string) (objects.Revision, error) {
	if to.Commit.IsZero() && to.CA != head.CA {
		logged, err := l.Producer(ctx, to.CA)
		if err != nil || !logged.IsZero() {
			return logged, err
		}
	}
	return l.commitAbove(ctx, b, head, to, message)
}

// ResetTarget returns the commit that the reset r takes a label to from head: an
// ancestor, or one that is in its log. With r.Force, any other will do too.
func (l *Ledger) ResetTarget(ctx context.Context, b *pack.Batch, r Request, head objects.Revision, to Resolved) (objects.Revision, error) {
	label := r.Ref.Name
	if head.IsZero() {
		last, err := l.Refs.Head(ctx, r.Ref)
		if err != nil {
			return objects.Revision{}, err
		}
		if last.Seq == 0 && !r.Force {
			return objects.Revision{}, NoLabel(label)
		}
	}
	if !to.Commit.IsZero() {
		below, err := l.Graph(ctx).IsAncestor(to.Revision, head)
		if err != nil || below {
			return to.Revision, err
		}
	}
	logged, err := l.FindLogged(ctx, r.Ref, to.Revision)
	if err != nil || !logged.IsZero() {
		return logged, err
	}
	if !r.Force {
		return objects.Revision{}, fault.New(fault.ErrInvalid, "%s is not in the reflog of %q, nor a commit that its head descends from", to.Short(), label).
			Try(nextstep.AllowUnlogged, label)
	}
	return l.CommitFor(ctx, b, head, to, r.Message)
}
