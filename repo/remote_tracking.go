package repo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

func trackingRef(remote, label string) refs.Ref {
	return refs.Ref{Space: refs.Remotes, Name: remote + "/" + label}
}

// TrackingLabels lists where the remotes' labels were last seen, under names such as "origin/main".
func (s *Store) TrackingLabels(ctx context.Context) ([]Label, error) {
	return s.labelsIn(ctx, refs.Remotes)
}

// TrackingLabel returns where a remote's label, or for "" the current one, was last seen.
func (s *Store) TrackingLabel(ctx context.Context, remote, label string) (Label, error) {
	label, err := s.labelOrCurrent(ctx, label)
	if err != nil {
		return Label{}, err
	}
	ref := trackingRef(remote, label)
	if err := s.mayPull(ctx, ref.Name); err != nil {
		return Label{}, err
	}
	head, err := s.refs.Head(ctx, ref)
	if err == nil && head.To.IsZero() {
		err = refuse(ErrNotFound, "%s has no label %q", remote, label).try("`snap label -r` lists the labels of the remotes")
	}
	return Label{ref.Name, revisionOf(head.To)}, err
}

// everyLabel lists the heads of labels and tracking labels, whatever the policy says.
func (s *Store) everyLabel(ctx context.Context) ([]refs.Entry, error) {
	labels, err := s.refs.List(ctx, refs.Labels)
	if err != nil || s.packs.IsRemote() {
		return labels, err
	}
	tracking, err := s.refs.List(ctx, refs.Remotes)
	return append(labels, tracking...), err
}

// track records where a remote's label is, or for the zero target that it has gone.
func (s *Store) track(ctx context.Context, b *pack.Batch, remote, label, message string, to refs.Target) (Move, error) {
	return s.move(ctx, b, request{ref: trackingRef(remote, label), message: message, own: true}, func(head refs.Target) (refs.Target, Op, error) {
		if to.IsZero() {
			return to, refs.Delete, nil
		}
		if forwards, err := s.isAncestor(revisionOf(head), revisionOf(to)); err != nil || !forwards {
			return to, refs.Force, err
		}
		return to, refs.Push, nil
	})
}

// prune deletes a remote's tracking labels, except those for the labels given.
func (s *Store) prune(ctx context.Context, b *pack.Batch, remote string, except []refs.Entry) (moves []Move, err error) {
	kept := map[string]bool{}
	for _, e := range except {
		kept[e.Ref.Name] = true
	}
	heads, err := s.refs.List(ctx, refs.Remotes)
	for _, e := range heads {
		if label, ok := strings.CutPrefix(e.Ref.Name, remote+"/"); ok && !kept[label] && !e.To.IsZero() {
			m, err := s.track(ctx, b, remote, label, "Prune", refs.Target{})
			if err != nil {
				return nil, err
			}
			moves = append(moves, m)
		}
	}
	return moves, err
}

// Upstream is how a label stands to its tracking label.
type Upstream struct {
	Remote        string
	Label             // the tracking label
	Ahead, Behind int // the commits that only the label has, and that only the tracking label has
}

// upstreams lists the remotes that have a label, without counting commits.
func (s *Store) upstreams(ctx context.Context, label string) (found []Upstream, err error) {
	table, err := s.readRemotes()
	for remote := range table {
		switch l, err := s.TrackingLabel(ctx, remote, label); {
		case err == nil:
			found = append(found, Upstream{Remote: remote, Label: l})
		case !errors.Is(err, ErrNotFound) && !errors.Is(err, errSaidNo):
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b Upstream) int { return strings.Compare(a.Remote, b.Remote) })
	return found, err
}

// upstream compares head with the label on origin, or else on the only remote that has it.
func (s *Store) upstream(ctx context.Context, label string, head Revision) (*Upstream, error) {
	found, err := s.upstreams(ctx, label)
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(u Upstream) bool { return u.Remote != originName })
	}
	if err != nil || len(found) == 0 {
		return nil, err
	}
	u := &found[0]
	if u.Ahead, err = s.countBeyond(ctx, head, u.Revision); err == nil {
		u.Behind, err = s.countBeyond(ctx, u.Revision, head)
	}
	return u, err
}

// countBeyond counts the commits in the history of tip that are not in that of other.
func (s *Store) countBeyond(ctx context.Context, tip, other Revision) (n int, err error) {
	w := s.newWalk(ctx, nil)
	if !other.IsZero() {
		w.hide(other.Commit)
	}
	for _, err := range w.from(tip.Commit) {
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

// startFor names the tracking label from which a missing label can be made, or is "".
func (s *Store) startFor(ctx context.Context, label string) (string, error) {
	if valid := refs.CheckName(label) == nil; !valid {
		return "", nil
	}
	if head, err := s.labelHead(ctx, label); err != nil || !head.IsZero() {
		return "", err
	}
	switch found, err := s.upstreams(ctx, label); {
	case err != nil || len(found) == 0:
		return "", err
	case len(found) > 1:
		return "", refuse(ErrInvalid, "there is no label %q here, and %d remotes have one", label, len(found)).
			try("say which, as in `snap switch -c %s %s`", label, found[0].Name)
	default:
		return s.nameOf(ctx, found[0].Label), nil
	}
}

// nameOf is a tracking label's name, or its id if a label or tag has taken the name.
func (s *Store) nameOf(ctx context.Context, tracking Label) string {
	if r, err := s.Resolve(ctx, tracking.Name); err != nil || r != tracking.Revision {
		return tracking.String()
	}
	return tracking.Name
}

// PullTracking merges a remote's label, or for "" the current one, as it was last fetched.
// If the directory's own label has moved, it first does as [Dir.Pull] does.
//
// Commits that the remote has dropped from the current label are dropped here too. If the
// label has work of its own on top of them, nothing is merged, and the error is a [*RejectedError].
func (d *Dir) PullTracking(ctx context.Context, remote, label string, o MergeOptions) (MergeUpdate, error) {
	theirs, err := d.store.TrackingLabel(ctx, remote, label)
	if err != nil {
		return MergeUpdate{}, err
	}
	var own MergeUpdate
	if _, err := d.store.Label(ctx, ""); err == nil {
		if own, err = d.Pull(ctx, o); err != nil {
			return own, err
		}
	}
	if u, done, err := d.pullDropped(ctx, remote, theirs); done || err != nil {
		return MergeUpdate{Outcome: MergeFastForward, Update: u}, err
	}
	m, err := d.Merge(ctx, d.store.nameOf(ctx, theirs), o)
	if err == nil && m.Outcome == MergeUpToDate && own.Outcome == MergeFastForward {
		return own, nil
	}
	return m, err
}
