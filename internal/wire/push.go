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
	ID        Text   `json:"ca_id"`
	Label     Text   `json:"label,omitempty"`
	Expected  Text   `json:"expected,omitempty"`
	Force     bool   `json:"force,omitempty"`
	Detach    bool   `json:"detach,omitempty"`
	Message   Text   `json:"message,omitempty"`
	RequestID string `json:"request_id,omitempty"`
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

// Push answers fs_push. A rejection is a reply, not an error.
func Push(ctx context.Context, s *repo.Store, r PushRequest) (PushReply, error) {
	if err := require("ca_id", r.ID); err != nil {
		return PushReply{}, err
	}
	m, err := s.Push(ctx, string(r.ID), repo.PushOptions{
		Label: string(r.Label), Expected: string(r.Expected), Force: r.Force, Detach: r.Detach, Message: string(r.Message), RequestID: r.RequestID,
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
