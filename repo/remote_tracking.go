package repo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// TrackingLabels lists where the remotes' labels were last seen, under names such as "origin/main".
func (s *Store) TrackingLabels(ctx context.Context) ([]Label, error) {
	return labelsOf(s.ledger.Pullable(ctx, refs.Remotes))
}

// TrackingLabel returns where a remote's label, or for "" the current one, was last seen.
func (s *Store) TrackingLabel(ctx context.Context, remote, label string) (Label, error) {
	label, err := s.names.LabelOrCurrent(ctx, label)
	if err != nil {
		return Label{}, err
	}
	ref := refs.Tracking(remote, label)
	if err := s.ledger.Gate.MayPull(ctx, ref.Name); err != nil {
		return Label{}, err
	}
	head, err := s.ledger.Refs.Head(ctx, ref)
	if err == nil && head.To.IsZero() {
		err = fault.New(ErrNotFound, "%s has no label %q", remote, label).Try(nextstep.ListTrackingLabels)
	}
	return Label{Name: ref.Name, Revision: head.To.Revision()}, err
}

// Upstream is how a label stands to its tracking label.
type Upstream struct {
	Remote        string
	Label             // the tracking label
	Ahead, Behind int // the commits that only the label has, and that only the tracking label has
}

// upstreams lists the remotes that have a label, without counting commits.
func (s *Store) upstreams(ctx context.Context, label string) ([]Upstream, error) {
	table, err := remotes.Read(s.ledger.Folder)
	if err != nil {
		return nil, err
	}
	var found []Upstream
	for _, remote := range table.Names() {
		l, err := s.TrackingLabel(ctx, remote, label)
		if errors.Is(err, ErrNotFound) || errors.Is(err, ledger.ErrSaidNo) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, Upstream{Remote: remote, Label: l})
	}
	return found, nil
}

// upstream compares head with the label on origin, or else on the only remote that has it.
func (s *Store) upstream(ctx context.Context, label string, head Revision) (*Upstream, error) {
	found, err := s.upstreams(ctx, label)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(u Upstream) bool { return u.Remote != remotes.Origin })
	}
	if len(found) == 0 {
		return nil, nil
	}
	u := &found[0]
	g := s.ledger.Graph(ctx)
	u.Ahead, err = g.Count(graph.Range{Tips: []ID{head.Commit}, Hidden: []ID{u.Commit}})
	if err != nil {
		return nil, err
	}
	u.Behind, err = g.Count(graph.Range{Tips: []ID{u.Commit}, Hidden: []ID{head.Commit}})
	return u, err
}

// startFor names the tracking label from which a missing label can be made, or is "".
func (s *Store) startFor(ctx context.Context, label string) (string, error) {
	if valid := refs.CheckName(label) == nil; !valid {
		return "", nil
	}
	if head, err := s.ledger.LabelHead(ctx, label); err != nil || !head.IsZero() {
		return "", err
	}
	found, err := s.upstreams(ctx, label)
	if err != nil || len(found) == 0 {
		return "", err
	}
	if len(found) > 1 {
		return "", fault.New(ErrInvalid, "there is no label %q here, and %d remotes have one", label, len(found)).
			Try(nextstep.ChooseRemoteLabel, label, found[0].Name)
	}
	return s.nameOf(ctx, found[0].Label), nil
}

// nameOf is the name of a label or a tracking label, or its id if something else has taken the name.
func (s *Store) nameOf(ctx context.Context, l Label) string {
	if r, err := s.Resolve(ctx, l.Name); err != nil || r != l.Revision {
		return l.String()
	}
	return l.Name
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
	if o.Rebase {
		m, err := d.pullRebasing(ctx, theirs, refs.Tracking(remote, strings.TrimPrefix(theirs.Name, remote+"/")), o)
		if err == nil && m.Outcome == MergeUpToDate && own.Outcome == MergeFastForward {
			return own, nil
		}
		return m, err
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

// pullDropped takes the directory's label to the remote's head, if that has dropped commits which
// the label has. It reports whether it did so. A label with work of its own is rejected.
func (d *Dir) pullDropped(ctx context.Context, remote string, theirs Label) (Update, bool, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, false, err
	}
	defer tx.End()
	ref := refs.Tracking(remote, tx.Label)
	if ref.Name != theirs.Name {
		return Update{}, false, nil
	}
	found, err := tracking.DroppedFrom(ctx, d.ledger, ref, tx.Base)
	if err != nil || found.Count == 0 {
		return Update{}, false, err
	}
	if err := tx.RequireNoMerge(); err != nil {
		return Update{}, false, err
	}
	if found.OwnWork > 0 {
		reason := fmt.Sprintf("has %s of its own on top of what %s has dropped: %s", words.Count(found.OwnWork, "commit"), remote, found)
		step := nextstep.Do(nextstep.ChooseAfterDrop, found.Newest.Short(), theirs.Name, remote, tx.Label)
		return Update{}, false, refs.Reject(tx.Label, theirs.Revision, reason, step)
	}
	u, err := resetKeepingEdits(ctx, tx, theirs)
	if u.To == theirs.Revision {
		step := nextstep.Do(nextstep.KeepDropped, u.From.Short())
		d.ledger.Report.Suggest(step, "%s has dropped %s from %q, and now so has this store", remote, found, tx.Label)
	}
	return u, true, err
}

// resetKeepingEdits moves the label and the files to a tracking label, and carries uncommitted changes along.
func resetKeepingEdits(ctx context.Context, tx *worktree.Tx, to Label) (Update, error) {
	l := tx.Ledger
	ctx = l.Gate.AskOnce(ctx)
	backwards, err := l.Graph(ctx).IsAncestor(to.Revision, tx.Base)
	if err != nil {
		return Update{}, err
	}
	request := ledger.Request{Ref: tx.Ref(), Message: words.Title("Reset to " + to.Name), Follower: tx.Follower, Access: ledger.Reset, Force: !backwards}
	if err := l.Gate.MayMove(ctx, request, to.CA); err != nil {
		return Update{}, err
	}
	snapshot, err := objects.SnapshotOf(tx.Batch, to.Revision)
	if err != nil {
		return Update{}, err
	}
	r, err := tx.Carry(ctx, "pulling "+to.Name, snapshot)
	if err != nil {
		return Update{}, err
	}
	r.Next = tx.At(to.Revision)
	r.Move = func() error {
		_, err := l.Move(ctx, tx.Batch, request, func(head refs.Target) (refs.Target, Op, error) {
			return refs.TargetOf(to.Revision), refs.Reset, tx.CheckBase(head.Revision())
		})
		return err
	}
	return updateOf(tx.Apply(ctx, r))
}
