package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// LabelHead is where a label is, or zero if there is none. No policy is asked.
func (l *Ledger) LabelHead(ctx context.Context, name string) (objects.Revision, error) {
	head, err := l.Refs.Head(ctx, refs.Label(name))
	return head.To.Revision(), err
}

// NoLabel is the error for a label that does not exist.
func NoLabel(name string) error {
	return fault.New(fault.ErrNotFound, "there is no label %q", name).Try(nextstep.ListLabels)
}

// RequireNoLabel refuses to create a label that has a head.
func RequireNoLabel(name string, head objects.Revision) error {
	if head.IsZero() {
		return nil
	}
	return fault.New(fault.ErrExists, "label %q already exists", name).Try(nextstep.SwitchOrForceLabel, name, name)
}

// EveryLabel lists the heads of labels and tracking labels, whatever the policy says.
func (l *Ledger) EveryLabel(ctx context.Context) ([]refs.Entry, error) {
	labels, err := l.Refs.List(ctx, refs.Labels)
	if err != nil || l.Packs.IsRemote() {
		return labels, err
	}
	tracking, err := l.Refs.List(ctx, refs.Remotes)
	return append(labels, tracking...), err
}

// Pullable lists the heads in a space that exist and may be read.
func (l *Ledger) Pullable(ctx context.Context, space refs.Space) ([]refs.Entry, error) {
	all, err := l.Refs.List(ctx, space)
	if err != nil {
		return nil, err
	}
	if err := l.Gate.Load(); err != nil {
		return nil, err
	}
	var heads []refs.Entry
	for _, e := range all {
		if e.To.IsZero() {
			continue
		}
		err := l.Gate.MayPull(ctx, e.Ref.Name)
		if errors.Is(err, ErrSaidNo) {
			continue
		}
		if err != nil {
			return nil, err
		}
		heads = append(heads, e)
	}
	return heads, nil
}

// Entries returns a ref's log, newest first, and at most limit entries of it if that is positive.
func (l *Ledger) Entries(ctx context.Context, ref refs.Ref, limit int) ([]refs.Entry, error) {
	var entries []refs.Entry
	for e, err := range l.Refs.Log(ctx, ref) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
		if len(entries) == limit {
			break
		}
	}
	return entries, nil
}

// Producer finds the newest logged commit of a snapshot, or nothing.
func (l *Ledger) Producer(ctx context.Context, ca objects.ID) (objects.Revision, error) {
	want := objects.Revision{CA: ca}
	found, err := l.FindLogged(ctx, refs.Results, want)
	if err != nil || !found.IsZero() {
		return found, err
	}
	labels, err := l.EveryLabel(ctx)
	if err != nil {
		return objects.Revision{}, err
	}
	for _, label := range labels {
		found, err := l.FindLogged(ctx, label.Ref, want)
		if err != nil || !found.IsZero() {
			return found, err
		}
	}
	return objects.Revision{}, nil
}

// FindLogged searches one log, newest first, for a commit or for any commit of a bare CA id.
func (l *Ledger) FindLogged(ctx context.Context, ref refs.Ref, want objects.Revision) (objects.Revision, error) {
	for e, err := range l.Refs.Log(ctx, ref) {
		if err != nil {
			return objects.Revision{}, err
		}
		for _, t := range e.Held() {
			if r := t.Revision(); r == want || want.Commit.IsZero() && r.CA == want.CA {
				return r, nil
			}
		}
	}
	return objects.Revision{}, nil
}

// RecentLabels lists the few labels that moved last, the latest first, leaving out those that may not be read.
func (l *Ledger) RecentLabels(ctx context.Context) ([]refs.Entry, error) {
	const few = 30
	labels, err := l.Pullable(ctx, refs.Labels)
	slices.SortStableFunc(labels, func(a, b refs.Entry) int { return b.At.Compare(a.At) })
	return labels[:min(len(labels), few)], err
}
