package ledger

import (
	"context"
	"time"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// IsCopy reports whether c repeats a span's commit, because it was picked, rebased, reworded or carried along by git.
func IsCopy(c objects.Commit) bool {
	return IsCarried(c) || c.Span != nil && !c.Committer.When.Equal(c.Author.When)
}

// NewCopy is [Ledger.NewCommit] with the author, message and span of an earlier commit.
func (l *Ledger) NewCopy(b *pack.Batch, snapshot objects.Snapshot, original objects.Commit, parents ...objects.Revision) (objects.Revision, error) {
	c := objects.Commit{Author: original.Author, Committer: l.Signature(), Message: original.Message, Span: original.Span}
	if c.Committer.When.UnixMilli() == c.Author.When.UnixMilli() { // The times tell it from its original.
		c.Committer.When = c.Committer.When.Add(time.Millisecond)
	}
	return writeCommit(b, snapshot, c, parents)
}

// RewriteRequest is the move of [Draft.Rewrite]. A policy sees it as a forced push.
func (d *Draft) RewriteRequest(message string) Request {
	return Request{Ref: d.Ref(), Message: words.Title(message), Follower: d.Follower, Force: d.Label != ""}
}

// Rewrite is [Draft.Advance] to a commit that need not descend from the base. What the label leaves stays in its log.
func (d *Draft) Rewrite(ctx context.Context, message string, commit objects.Revision) (refs.Move, error) {
	r := d.RewriteRequest(message)
	if d.Label == "" {
		return d.Advance(ctx, r, commit, objects.ID{})
	}
	return d.Ledger.Move(ctx, d.Batch, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		if head.Revision() == commit { // A process died just after it had made this move.
			return head, refs.Force, nil
		}
		return refs.TargetOf(commit), refs.Force, d.CheckBase(head.Revision())
	})
}

// Rename makes a label where another is, calls between, and deletes the old one if it has not moved meanwhile.
func (l *Ledger) Rename(ctx context.Context, from, to string, force bool, between func() error) (refs.Move, error) {
	b, err := l.Begin(ctx)
	if err != nil {
		return refs.Move{}, err
	}
	defer b.Close()
	if err := l.Gate.MayPull(ctx, from); err != nil {
		return refs.Move{}, err
	}
	at, err := l.LabelHead(ctx, from)
	switch {
	case err != nil:
		return refs.Move{}, err
	case at.IsZero():
		return refs.Move{}, NoLabel(from)
	case from == to:
		return refs.Move{Label: to, From: at, To: at}, nil
	}
	deletion := Deletion(Request{Ref: refs.Label(from), Message: words.Title("Renamed to " + to)})
	if err := l.Gate.MayMove(ctx, deletion, objects.ID{}); err != nil {
		return refs.Move{}, err
	}
	creation := Request{Ref: refs.Label(to), Message: words.Title("Renamed from " + from), Access: Label, Force: force}
	m, err := l.Move(ctx, b, creation, func(head refs.Target) (refs.Target, refs.Op, error) {
		if force {
			return refs.TargetOf(at), refs.Reset, nil
		}
		return refs.TargetOf(at), refs.Reset, RequireNoLabel(to, head.Revision())
	})
	if err != nil {
		return refs.Move{}, err
	}
	if err := between(); err != nil {
		return m, err
	}
	_, err = l.Move(ctx, b, deletion, func(head refs.Target) (refs.Target, refs.Op, error) {
		return refs.Target{}, refs.Delete, CheckExpected(from, head.Revision(), at.Commit)
	})
	return m, err
}
