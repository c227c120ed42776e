package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Draft is the next commit on a base. It is not safe for concurrent use.
type Draft struct {
	Ledger   *Ledger
	Batch    *pack.Batch
	Label    string // "" when detached
	Base     objects.Revision
	Follower Follower // The working directory that it is for, if any.

	// labelAt is where the label was left when detached commits took the base ahead of it, and otherwise nil.
	labelAt *objects.Revision
}

// Proposal is what a draft is asked to commit.
type Proposal struct {
	Snapshot     objects.Snapshot
	SecondParent objects.Revision
	Message      string // The caller's.
	Summary      string // The message if the caller gave none. If this is empty too, one is made up from the changes.
	Span         *objects.Span
	Picked       *objects.Commit // If set, the commit is a copy of it.

	RequestID string
	Edits     objects.ID // A digest of what was asked for, by which a repeated request is known.
	// Expected, if set, gives a CA id or commit id that the head must have, or zero.
	Expected func() (objects.ID, error)

	Detach     bool // Log the commit as an unlabelled result.
	AllowEmpty bool
	WillRetry  bool // If it is rejected it will be made again, so it need not be kept.
}

// Published is a new commit, which is To, and how much it changed.
type Published struct {
	refs.Move
	Tally objects.Tally
}

// Ref is the log that the draft's commits go to.
func (d *Draft) Ref() refs.Ref {
	if d.Label == "" {
		return refs.Results
	}
	return refs.Label(d.Label)
}

// Request is the move that publishing p makes.
func (d *Draft) Request(p Proposal) Request {
	if p.Span != nil { // A repeat is looked for before it is published, too.
		p.Message = redact.Text(p.Message)
	}
	r := Request{Ref: d.Ref(), ID: p.RequestID, Follower: d.Follower, Intent: []string{"publish", p.Message, p.Edits.String()}}
	if p.Detach {
		r.Ref = refs.Results
	}
	return r
}

// Publish commits p and advances the label. If the label is no longer at the base it fails with a
// [*refs.RejectedError], and keeps the commit as an unlabelled result. If nothing changed it fails with
// [fault.ErrUnchanged], after checking what was expected and logging the request id.
// A span is logged in each of these cases.
func (d *Draft) Publish(ctx context.Context, p Proposal) (Published, error) {
	if p.Span == nil {
		return d.commit(ctx, p)
	}
	span, err := d.Ledger.Spans.Complete(*p.Span)
	if err != nil {
		return Published{}, err
	}
	p.Span = &span
	p.Message = redact.Text(p.Message)
	p.Summary = redact.Text(p.Summary)
	published, err := d.commit(ctx, p)
	if published.Repeated || p.WillRetry && fault.Is[*refs.RejectedError](err) {
		return published, err
	}
	return published, d.logSpan(ctx, span, published.To, err)
}

// logSpan logs the span of a publish that ended with commit and outcome. It returns the error to report.
func (d *Draft) logSpan(ctx context.Context, span objects.Span, commit objects.Revision, outcome error) error {
	rejected, isRejected := errors.AsType[*refs.RejectedError](outcome)
	switch {
	case isRejected:
		commit = rejected.Kept
	case errors.Is(outcome, fault.ErrUnchanged):
		commit = objects.Revision{}
	case outcome != nil:
		return outcome
	}
	err := d.Ledger.Spans.Add(context.WithoutCancel(ctx), span, commit.Commit)
	if err == nil {
		return outcome
	}
	if commit.IsZero() {
		return err
	}
	d.Ledger.Report.Warnf("the span is in commit %s, but could not be logged too: %v", commit.Short(), err)
	return outcome
}

func (d *Draft) commit(ctx context.Context, p Proposal) (Published, error) {
	l := d.Ledger
	r := d.Request(p)
	if err := r.Check(); err != nil {
		return Published{}, err
	}
	if p.Detach && d.Label != "" { // The result is a copy of the label under another id.
		if err := l.Gate.MayPull(ctx, d.Label); err != nil {
			return Published{}, err
		}
	}
	if m, found, err := l.Earlier(ctx, r); found || err != nil {
		return PublishedBy(m, err)
	}
	var expected objects.ID
	if p.Expected != nil {
		var err error
		expected, err = p.Expected()
		if err != nil {
			return Published{}, err
		}
	}
	base, err := objects.SnapshotOf(d.Batch, d.Base)
	if err != nil {
		return Published{}, err
	}
	if p.Snapshot == base && p.SecondParent.IsZero() && !p.AllowEmpty {
		if d.labelAt != nil && r.Ref != refs.Results {
			return d.catchLabelUp(ctx, r, p.Message, expected)
		}
		return d.publishNothing(ctx, r, expected)
	}

	tally, summary, err := summarise(d.Batch, base, p.Snapshot)
	if err != nil {
		return Published{}, err
	}
	message := cmp.Or(PersonsMessage(p.Message), p.Summary, summary)
	r.Message = words.Title(message)
	write, c := l.NewCommit, objects.Commit{Span: p.Span}
	if p.Picked != nil {
		write, c = l.NewCopy, *p.Picked
	}
	c.Message = message
	commit, err := write(d.Batch, p.Snapshot, c, d.Base, p.SecondParent)
	if err != nil {
		return Published{}, err
	}
	m, err := d.Advance(ctx, r, commit, expected)
	published := Published{Move: m, Tally: tally}
	if rejected, ok := errors.AsType[*refs.RejectedError](err); ok && !p.WillRetry {
		if err := l.Keep(ctx, d.Batch, "rejected: "+r.Message, commit); err != nil {
			return published, err
		}
		rejected.Kept = commit
	}
	if err != nil || m.Repeated {
		return published, err
	}

	if r.Ref == refs.Results && d.Label != "" {
		d.labelAt = new(d.expectedHead())
	} else {
		d.labelAt = nil
	}
	d.Base = commit
	return published, nil
}

// expectedHead is where the label must be for the draft to advance it.
func (d *Draft) expectedHead() objects.Revision {
	if d.labelAt != nil {
		return *d.labelAt
	}
	return d.Base
}

// catchLabelUp advances the label to the base, which was published detached and has not been edited since.
func (d *Draft) catchLabelUp(ctx context.Context, r Request, message string, expected objects.ID) (Published, error) {
	from, to, err := objects.SnapshotsOf(d.Batch, d.expectedHead(), d.Base)
	if err != nil {
		return Published{}, err
	}
	tally, summary, err := summarise(d.Batch, from, to)
	if err != nil {
		return Published{}, err
	}
	r.Message = words.Title(cmp.Or(message, summary))
	m, err := d.Advance(ctx, r, d.Base, expected)
	if rejected, ok := errors.AsType[*refs.RejectedError](err); ok {
		rejected.Kept = d.Base
	}
	if err != nil {
		return Published{}, err
	}
	if !m.Repeated {
		d.labelAt = nil
	}
	return Published{Move: m, Tally: tally}, nil
}

// publishNothing ends a publish that changes nothing. What was expected must hold all the same, and
// a request id is logged, for otherwise a late repeat would overwrite whatever had come since.
func (d *Draft) publishNothing(ctx context.Context, r Request, expected objects.ID) (Published, error) {
	if r.Ref == refs.Results || r.ID == "" && expected.IsZero() {
		// Syncing keeps any good copies that were stored in place of damaged ones.
		if err := d.Batch.Sync(); err != nil {
			return Published{}, err
		}
		return Published{}, errNothingToCommit()
	}
	r.Follower = nil
	r.Message = "No change"
	return PublishedBy(d.Ledger.Move(ctx, d.Batch, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		err := d.checkHead(head.Revision(), expected)
		if err == nil && head.IsZero() {
			err = errNothingToCommit()
		}
		return head, refs.Push, err
	}))
}

// PublishedBy is the outcome of a publish that made m. A move that went nowhere is [fault.ErrUnchanged].
func PublishedBy(m refs.Move, err error) (Published, error) {
	if err == nil && m.From == m.To {
		err = errNothingToCommit()
	}
	return Published{Move: m}, err
}

func errNothingToCommit() error {
	return fault.New(fault.ErrUnchanged, "nothing to commit").Try(nextstep.AllowEmpty)
}

// Advance moves r's ref to a commit, provided that a label is still at the base.
func (d *Draft) Advance(ctx context.Context, r Request, commit objects.Revision, expected objects.ID) (refs.Move, error) {
	return d.Ledger.Move(ctx, d.Batch, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		if r.Ref == refs.Results {
			return refs.TargetOf(commit), refs.Push, nil
		}
		return refs.TargetOf(commit), refs.Push, d.checkHead(head.Revision(), expected)
	})
}

func (d *Draft) checkHead(head objects.Revision, expected objects.ID) error {
	if err := CheckExpected(d.Label, head, expected); err != nil {
		return err
	}
	return d.CheckBase(head)
}

// CheckBase rejects a head that is not the draft's base.
func (d *Draft) CheckBase(head objects.Revision) error {
	switch {
	case head == d.expectedHead():
		return nil
	case head.IsZero():
		return refs.Reject(d.Label, head, "has been deleted", nextstep.Do(nextstep.RecreateLabel, d.Label))
	}
	reason := fmt.Sprintf("has moved to %s since this work began", head.Short())
	return refs.Reject(d.Label, head, reason, nextstep.Do(nextstep.PullThenRetry))
}
