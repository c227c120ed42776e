package refs

import (
	"fmt"
	"slices"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
)

// DefaultLabel is a store's first label.
const DefaultLabel = "main"

var (
	// Results is the log of commits that no label names: detached runs, merge
	// results and the states saved before files were overwritten.
	Results = Ref{Space: System, Name: "results"}
	// Grafts is the log of imported commits that lack parents. Package graph explains it.
	Grafts = Ref{Space: System, Name: "grafts"}
)

// Label is the ref of a label.
func Label(name string) Ref { return Ref{Space: Labels, Name: name} }

// Tag is the ref of a tag.
func Tag(name string) Ref { return Ref{Space: Tags, Name: name} }

// Tracking is the ref that records where a remote's label was last seen.
func Tracking(remote, label string) Ref { return Ref{Space: Remotes, Name: remote + "/" + label} }

// TargetOf is the target that points at a commit.
func TargetOf(r objects.Revision) Target {
	if r.IsZero() {
		return Target{}
	}
	return Target{Kind: objects.KindCommit, ID: r.Commit, Snapshot: r.CA}
}

// Revision is the commit that t points at. For an annotated tag, its Commit is the tag's id.
func (t Target) Revision() objects.Revision { return objects.Revision{Commit: t.ID, CA: t.Snapshot} }

// Held lists the targets that an entry keeps in the store. The entries of
// a system log are unrelated to each other, so each keeps only its own target.
func (e Entry) Held() []Target {
	if e.Ref.Space == System {
		return []Target{e.To}
	}
	return slices.DeleteFunc([]Target{e.To, e.From}, Target.IsZero)
}

// Move is one entry of a reflog. One that changed nothing has From equal to To,
// and is logged only if its caller gave a request id.
type Move struct {
	Label     string // "" for an unlabelled result
	At        time.Time
	Op        Op
	From, To  objects.Revision
	Message   string
	RequestID string
	Actor     string // as given to repo.WithActor
	Repeated  bool   // it was made by an earlier call with the same request id
}

// Move is the entry as a caller sees it.
func (e Entry) Move() Move {
	m := Move{At: e.At, Op: e.Op, To: e.To.Revision(), Message: e.Message, RequestID: e.RequestID, Actor: e.Actor}
	if e.Ref != Results {
		m.Label = e.Ref.Name
		m.From = e.From.Revision()
	}
	return m
}

// RejectedError reports a label that is not where a move needed it to be.
type RejectedError struct {
	Label   string
	Current objects.Revision // the head; zero if the label does not exist
	Kept    objects.Revision // the commit that could not be published, now an unlabelled result

	reason string
	next   nextstep.Step
}

// Reject returns the rejection of a label that is at current. The reason completes a sentence that starts with the label.
func Reject(label string, current objects.Revision, reason string, step nextstep.Step) *RejectedError {
	return &RejectedError{Label: label, Current: current, reason: reason, next: step}
}

// Reword returns a copy of a rejection with words in front of its reason, and another next step.
func Reword(e *RejectedError, prefix string, step nextstep.Step) *RejectedError {
	return &RejectedError{Label: e.Label, Current: e.Current, Kept: e.Kept, reason: prefix + e.reason, next: step}
}

func (e *RejectedError) Error() string { return fmt.Sprintf("label %q %s", e.Label, e.reason) }

// Unwrap returns the same failure with its next step, for repo.Hint.
func (e *RejectedError) Unwrap() error { return fault.New(nil, "%s", e.Error()).Then(e.next) }

// AmbiguousError reports a move that may or may not have landed. The receipt of its request tells which.
type AmbiguousError struct {
	RequestID string
	Err       error
}

// Ambiguous returns the error for a request whose outcome was hidden by err.
func Ambiguous(requestID string, err error) *AmbiguousError {
	return &AmbiguousError{RequestID: requestID, Err: fault.Wrap(nil, err).Try(nextstep.CheckReceipt, requestID)}
}

func (e *AmbiguousError) Error() string { return fmt.Sprintf("request %s: %v", e.RequestID, e.Err) }
func (e *AmbiguousError) Unwrap() error { return e.Err }
