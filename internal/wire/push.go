package wire

import (
	"context"
	"errors"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// Status is how a push or a merge ended.
type Status string

// The outcomes of a push, then of a merge.
const (
	Advanced   Status = "advanced"
	Detached   Status = "detached"
	Rejected   Status = "rejected"
	Merged     Status = "merged"
	Conflicted Status = "conflict"
)

// PushRequest advances a label, which is the current one if none is named.
type PushRequest struct {
	ID        Text   `json:"ca_id" jsonschema:"the CA id or commit id to publish"`
	Label     Text   `json:"label,omitempty" jsonschema:"the label to advance; the current one if absent"`
	Expected  Text   `json:"expected,omitempty" jsonschema:"the id that the label must still be at; needed to push a CA id to a label that exists"`
	Force     bool   `json:"force,omitempty" jsonschema:"skip that check"`
	Detach    bool   `json:"detach,omitempty" jsonschema:"keep the snapshot, and move no label"`
	Message   Text   `json:"message,omitempty" jsonschema:"a note for the reflog, of at most 4096 bytes"`
	RequestID string `json:"request_id,omitempty" jsonschema:"any unique text; repeating the call with it returns the first outcome"`
}

// PushReply has a Rejection if its Status is Rejected, and otherwise a Version.
type PushReply struct {
	Status Status `json:"status"`
	Label  Text   `json:"label,omitempty"`
	*Version
	*Rejection
}

// Rejection is the head that stood in the way: null if the label does not exist.
type Rejection struct {
	Current       *objects.ID `json:"current"`
	CurrentCommit *objects.ID `json:"current_commit"`
}

// RejectionOf translates e.
func RejectionOf(e *repo.RejectedError) *Rejection {
	return &Rejection{nullable(e.Current.CA), nullable(e.Current.Commit)}
}

// push gives a rejection as a reply, not as an error.
func (s *Service) push(ctx context.Context, r PushRequest) (PushReply, error) {
	if err := require("ca_id", r.ID); err != nil {
		return PushReply{}, err
	}
	m, err := s.Store.Push(ctx, string(r.ID), repo.PushOptions{
		Label: string(r.Label), Expected: string(r.Expected), Force: r.Force, Detach: r.Detach, Message: masked(r.Message), RequestID: r.RequestID,
	})
	if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
		return PushReply{Status: Rejected, Label: Text(rejected.Label), Rejection: RejectionOf(rejected)}, nil
	}
	return PushReplyOf(m), err
}

// PushReplyOf reports a push that was accepted.
func PushReplyOf(m repo.Move) PushReply {
	if m.Label == "" {
		return PushReply{Status: Detached, Version: VersionOf(m.To)}
	}
	return PushReply{Status: Advanced, Label: Text(m.Label), Version: VersionOf(m.To)}
}
