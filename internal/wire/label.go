package wire

import (
	"context"
	"errors"

	"github.com/snap/snap/repo"
)

// Name is a label or tag in a list.
type Name struct {
	Name Text `json:"name"`
	*Version
}

// LsReply lists the labels, sorted.
type LsReply struct {
	Labels []Name `json:"labels"`
}

func (s *Service) ls(ctx context.Context, _ struct{}) (LsReply, error) {
	labels, err := s.Store.Labels(ctx)
	return LsReply{List(labels, func(l repo.Label) Name { return Name{Text(l.Name), VersionOf(l.Revision)} })}, err
}

// Head is where a label stands.
type Head struct {
	Label Text `json:"label"`
	*Version
}

// PullRequest asks for a label's head.
type PullRequest struct {
	Label Text `json:"label" jsonschema:"the label's name, such as main"`
}

// pull finds a head. An unknown label is [repo.ErrNotFound].
func (s *Service) pull(ctx context.Context, r PullRequest) (Head, error) {
	if err := require("label", r.Label); err != nil {
		return Head{}, err
	}
	label, err := s.Store.Label(ctx, string(r.Label))
	return Head{Text(label.Name), VersionOf(label.Revision)}, err
}

// LabelRequest creates or repoints a label.
type LabelRequest struct {
	Name      Text   `json:"name" jsonschema:"the label to make or repoint"`
	ID        Text   `json:"ca_id" jsonschema:"a CA id or commit id"`
	Message   Text   `json:"message,omitempty" jsonschema:"a note for the reflog, of at most 4096 bytes"`
	RequestID string `json:"request_id,omitempty" jsonschema:"any unique text; repeating the call with it returns the first outcome"`
}

func (s *Service) label(ctx context.Context, r LabelRequest) (Head, error) {
	if err := require("name", r.Name); err != nil {
		return Head{}, err
	}
	if err := require("ca_id", r.ID); err != nil {
		return Head{}, err
	}
	m, err := s.Store.SetLabel(ctx, string(r.Name), string(r.ID), repo.LabelOptions{Force: true, Message: masked(r.Message), RequestID: r.RequestID})
	return Head{Text(m.Label), VersionOf(m.To)}, err
}

// ResetRequest moves a label back.
type ResetRequest struct {
	Label         Text   `json:"label" jsonschema:"the label to move"`
	ID            Text   `json:"ca_id" jsonschema:"a CA id or commit id from its log"`
	AllowUnlogged bool   `json:"allow_unlogged,omitempty" jsonschema:"accept a target that is not in its log"`
	Message       Text   `json:"message,omitempty" jsonschema:"a note for the reflog, of at most 4096 bytes"`
	RequestID     string `json:"request_id,omitempty" jsonschema:"any unique text; repeating the call with it returns the first outcome"`
}

// reset moves a label back. An unlogged target is [repo.ErrInvalid].
func (s *Service) reset(ctx context.Context, r ResetRequest) (Head, error) {
	if err := require("label", r.Label); err != nil {
		return Head{}, err
	}
	if err := require("ca_id", r.ID); err != nil {
		return Head{}, err
	}
	m, err := s.Store.Reset(ctx, string(r.ID), repo.ResetOptions{
		Label: string(r.Label), AllowUnlogged: r.AllowUnlogged, Message: masked(r.Message), RequestID: r.RequestID,
	})
	if errors.Is(err, repo.ErrNotFound) && !r.AllowUnlogged {
		err = badRequest("%.200q is not in the reflog of %q: %v", r.ID, r.Label, err)
	}
	return Head{Text(m.Label), VersionOf(m.To)}, err
}
