package refs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
)

// Op says what kind of move an entry records.
type Op string

// The kinds of move.
const (
	Create Op = "create"
	Push   Op = "push"
	Reset  Op = "reset"
	Force  Op = "force"
	Delete Op = "delete"
)

// ops is in the order of the encoding.
var ops = [...]Op{Create, Push, Reset, Force, Delete}

// Target is what a ref points at: a commit or, for a tag, a tag object too.
// The zero Target is nothing.
type Target struct {
	Kind     objects.Kind
	ID       objects.ID
	Snapshot objects.ID // Saves loading the commit. Zero if the target has none.
}

// IsZero reports whether t is nothing.
func (t Target) IsZero() bool { return t == Target{} }

// Entry is one move of a ref.
type Entry struct {
	Ref       Ref
	Seq       uint64    // Counts the ref's moves from 1.
	At        time.Time // Kept to the millisecond, and read back in UTC.
	Op        Op
	From, To  Target
	Message   string
	RequestID string
	Workspace string // The working directory that made the move, if any.
	Actor     string
	Intent    [16]byte // A digest of the request, to tell a repeat from a reuse of its id.

	// Epoch is how many sweeps a store with no locks had seen when the mover looked for its objects. It is not kept.
	Epoch uint64
}

// MaxMessage is the length of the longest [Entry.Message], in bytes.
const MaxMessage = 4096

const (
	maxRequestID = 256
	maxOrigin    = 4096
)

// Check tests the fields that come from a request, so that it can be refused before any work is done.
// It fails with [fault.ErrInvalid]. Seq, Op and the targets need not be set yet.
func (e Entry) Check() error {
	if err := CheckName(e.Ref.Name); err != nil {
		return fault.Wrap(nil, err).Advise("names follow git's rules for branches, such as `fix/login-2`")
	}
	for _, field := range [...]struct {
		name, value string
		limit       int
	}{
		{name: "reflog message", value: e.Message, limit: MaxMessage},
		{name: "request id", value: e.RequestID, limit: maxRequestID},
		{name: "workspace name", value: e.Workspace, limit: maxOrigin},
		{name: "actor's name", value: e.Actor, limit: maxOrigin},
	} {
		if len(field.value) > field.limit {
			return fault.New(fault.ErrInvalid, "the %s is %d bytes long, and the limit is %d", field.name, len(field.value), field.limit).
				Advise("shorten it; a commit's message may be longer")
		}
	}
	return nil
}

// checkWhole tests every field of an entry that is being stored or has been read.
func (e Entry) checkWhole() error {
	if err := e.Ref.Space.Check(); err != nil {
		return err
	}
	switch {
	case e.Seq == 0:
		return errors.New("a move needs a sequence number")
	case !slices.Contains(ops[:], e.Op):
		return fmt.Errorf("%q is not a kind of move", e.Op)
	case (e.Op == Delete) != e.To.IsZero():
		return errors.New("every move but a delete has a target")
	}
	commitsOnly := e.Ref.Space == Labels || e.Ref.Space == Remotes
	for _, t := range [...]Target{e.From, e.To} {
		if !t.IsZero() && (t.ID.IsZero() || !t.Kind.Valid() || commitsOnly && t.Kind != objects.KindCommit) {
			return fmt.Errorf("%s cannot point at %s %s", e.Ref.Space, t.Kind, t.ID.Short())
		}
	}
	return e.Check()
}

// Check fails unless s is one of the spaces.
func (s Space) Check() error {
	if !slices.Contains(spaces[:], s) {
		return fmt.Errorf("%q is not a space of refs", s)
	}
	return nil
}

// Follows is the comparison of the compare-and-swap. Seq alone can come round
// again, when a log expires or a failed append is cut back after being seen.
func (e Entry) Follows(head Entry) bool {
	return e.Seq == head.Seq+1 && (e.From == head.To || e.Ref.Space == System)
}
