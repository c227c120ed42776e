package wire

import (
	"cmp"
	"context"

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

// Ls answers fs_ls.
func Ls(ctx context.Context, s *repo.Store) (LsReply, error) {
	labels, err := s.Labels(ctx)
	return LsReply{List(labels, func(l repo.Label) Name { return Name{Text(l.Name), VersionOf(l.Revision)} })}, err
}

// Head is where a label stands.
type Head struct {
	Label Text `json:"label"`
	*Version
}

// PullRequest asks for a label's head.
type PullRequest struct {
	Label Text `json:"label"`
}

// Pull answers fs_pull. An unknown label is [repo.ErrNotFound].
func Pull(ctx context.Context, s *repo.Store, r PullRequest) (Head, error) {
	if err := require("label", r.Label); err != nil {
		return Head{}, err
	}
	label, err := s.Label(ctx, string(r.Label))
	return Head{Text(label.Name), VersionOf(label.Revision)}, err
}

// LabelRequest creates or repoints a label.
type LabelRequest struct {
	Name      Text   `json:"name"`
	ID        Text   `json:"ca_id"`
	Message   Text   `json:"message,omitempty"`
	RequestID string `json:"request_id,omitempty"`
}

// Label answers fs_label.
func Label(ctx context.Context, s *repo.Store, r LabelRequest) (Head, error) {
	if err := cmp.Or(require("name", r.Name), require("ca_id", r.ID)); err != nil {
		return Head{}, err
	}
	m, err := s.SetLabel(ctx, string(r.Name), string(r.ID), repo.LabelOptions{Force: true, Message: string(r.Message), RequestID: r.RequestID})
	return Head{Text(m.Label), VersionOf(m.To)}, err
}

// ResetRequest moves a label back.
type ResetRequest struct {
	Label         Text   `json:"label"`
	ID            Text   `json:"ca_id"`
	AllowUnlogged bool   `json:"allow_unlogged,omitempty"`
	Message       Text   `json:"message,omitempty"`
	RequestID     string `json:"request_id,omitempty"`
}

// Reset answers fs_reset. An unlogged target is [repo.ErrInvalid].
func Reset(ctx context.Context, s *repo.Store, r ResetRequest) (Head, error) {
	if err := cmp.Or(require("label", r.Label), require("ca_id", r.ID)); err != nil {
		return Head{}, err
	}
	m, err := s.Reset(ctx, string(r.ID), repo.ResetOptions{
		Label: string(r.Label), AllowUnlogged: r.AllowUnlogged, Message: string(r.Message), RequestID: r.RequestID,
	})
	return Head{Text(m.Label), VersionOf(m.To)}, err
}
