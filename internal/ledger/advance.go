package ledger

import (
	"context"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Outcome says what an import or an export did with one name. Package repo repeats the values, and describes them.
type Outcome string

// The outcomes for a name.
const (
	Created   Outcome = "created"
	Advanced  Outcome = "advanced"
	Forced    Outcome = "forced"
	Unchanged Outcome = "unchanged"
	Ahead     Outcome = "ahead"
	Diverged  Outcome = "diverged"
	Refused   Outcome = "refused"
)

// Moves reports whether the name takes the new target.
func (o Outcome) Moves() bool { return o == Created || o == Advanced || o == Forced }

// OutcomeOf is the one rule for a name that a transfer would move from old to next, in snap or in git.
func OutcomeOf[ID comparable](old, next ID, isTag, force bool, isAncestor func(a, of ID) (bool, error)) (Outcome, error) {
	var none ID
	switch old {
	case none:
		return Created, nil
	case next:
		return Unchanged, nil
	}
	if !isTag {
		forwards, err := isAncestor(old, next)
		if err != nil {
			return "", err
		}
		if forwards {
			return Advanced, nil
		}
	}
	if force {
		return Forced, nil
	}
	if !isTag {
		backwards, err := isAncestor(next, old)
		if err != nil {
			return "", err
		}
		if backwards {
			return Ahead, nil
		}
	}
	return Diverged, nil
}

// Advance moves r's ref to an imported target under the rule of [OutcomeOf]. force says whether a head may be dropped.
func (l *Ledger) Advance(ctx context.Context, b *pack.Batch, r Request, target refs.Target, force func(head objects.ID) bool) (Outcome, error) {
	isAncestor := func(a, of objects.ID) (bool, error) { return merge.IsAncestor(l.Graph(ctx).Read, a, of) }
	var outcome Outcome
	_, err := l.Move(ctx, b, r, func(head refs.Target) (_ refs.Target, _ refs.Op, err error) {
		outcome, err = OutcomeOf(head.ID, target.ID, r.Ref.Space == refs.Tags, force(head.ID), isAncestor)
		switch {
		case outcome == Forced:
			return target, refs.Force, err
		case outcome.Moves():
			return target, refs.Push, err
		}
		return head, refs.Push, err
	})
	return outcome, err
}
