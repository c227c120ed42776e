package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Request is a move that has yet to be made.
type Request struct {
	DryRun   bool // The move is worked out and checked, and not made.
	Ref      refs.Ref
	Message  string
	ID       string   // The caller's, if it wants a receipt.
	Intent   []string // With Ref, what makes two requests the same move.
	Follower Follower // The working directory whose base follows the move, if any.

	Access Access // What the policy is asked about; a push if empty.
	Force  bool   // The caller has lifted a rule.
	Exempt bool   // It is snap's own record, which no policy may refuse.

	// Relayed is the entry that a client has asked its server to log. It supplies the workspace and the intent.
	Relayed *refs.Entry
	// Copied is another store's entry, whose time and actor the move takes.
	Copied *refs.Entry
}

// Follower is a working directory that must learn of its own move even if its process dies.
type Follower interface {
	ID() string
	// Announce records that a label which has had seq moves is about to be moved.
	// It returns the name to log the move under.
	Announce(ctx context.Context, seq uint64) (string, error)
}

// Entry is the part of the log's entry that is known before the move.
func (r Request) Entry() refs.Entry {
	e := refs.Entry{Ref: r.Ref, Message: r.Message, RequestID: r.ID}
	if r.Relayed != nil {
		e.Workspace = r.Relayed.Workspace
		e.Intent = r.Relayed.Intent
		return e
	}
	if r.Follower != nil {
		e.Workspace = r.Follower.ID()
	}
	digest := objects.Sum(objects.KindChunk, fmt.Appendf(nil, "%q %q %q", r.Ref.Space, r.Ref.Name, r.Intent))
	copy(e.Intent[:], digest[:])
	return e
}

// Check refuses a bad name or an overlong message before any work is done.
func (r Request) Check() error { return r.Entry().Check() }

// CheckLabel refuses a name that no label may have.
func CheckLabel(name string) error { return Request{Ref: refs.Label(name)}.Check() }

// Earlier returns the outcome of r, if its id has been used before.
func (l *Ledger) Earlier(ctx context.Context, r Request) (m refs.Move, found bool, err error) {
	if r.ID == "" {
		return refs.Move{}, false, nil
	}
	e, found, err := l.Refs.Receipt(ctx, r.ID)
	if err != nil || !found {
		return refs.Move{}, false, err
	}
	if e.Intent != r.Entry().Intent {
		return refs.Move{}, false, fault.New(fault.ErrInvalid, "the request id %q was already used for a different move", r.ID).
			Try(nextstep.UseNewRequestID, r.ID)
	}
	m = e.Move()
	m.Repeated = true
	return m, true, nil
}

// Receipt returns the move that a request id made, or [fault.ErrNotFound].
func (l *Ledger) Receipt(ctx context.Context, requestID string) (refs.Move, error) {
	e, found, err := l.Refs.Receipt(ctx, requestID)
	if err != nil {
		return refs.Move{}, err
	}
	if found {
		m := e.Move()
		if err := l.Gate.MayPullAt(ctx, m.Label, m.To); err != nil {
			return refs.Move{}, err
		}
		return m, nil
	}
	horizon, err := l.Refs.Horizon(ctx)
	if err != nil {
		return refs.Move{}, err
	}
	if horizon.IsZero() {
		return refs.Move{}, fault.New(fault.ErrNotFound, "no move was made with the request id %.300q", requestID).
			Advise("it is safe to repeat the request with the same id")
	}
	since := horizon.In(l.Now().Location()).Format(time.DateTime)
	return refs.Move{}, fault.New(fault.ErrNotFound, "no move was made with the request id %.300q since %s, and the logs before then have expired", requestID, since).
		Advise("if the request is newer than that, it is safe to repeat with the same id")
}
