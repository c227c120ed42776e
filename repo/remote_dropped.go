package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/refs"
)

// A commit is dropped when a remote's label once had it and no longer does, as after a reset
// or a forced push. A clone that still has it looks merely ahead, so a plain pull would keep it
// and a plain push would bring it back. The log of the tracking label tells the two apart.

// dropped describes the dropped commits in one history.
type dropped struct {
	count   int
	newest  Revision
	ownWork int // the commits of that history which the remote's label never had
}

func (d dropped) String() string {
	if d.count == 1 {
		return "commit " + d.newest.Short()
	}
	return fmt.Sprintf("%d commits, up to %s", d.count, d.newest.Short())
}

// formerHeads lists where a tracking label is, and where it was before each move that was not forwards.
// A label that was deleted and made again starts afresh.
func (s *Store) formerHeads(ctx context.Context, tracking refs.Ref) ([]ID, error) {
	var heads []ID
	for e, err := range s.refs.Log(ctx, tracking) {
		if err != nil {
			return nil, err
		}
		if e.Op == refs.Delete {
			break
		}
		if len(heads) == 0 {
			heads = append(heads, e.To.ID)
		}
		if e.Op == refs.Force && !e.From.IsZero() {
			heads = append(heads, e.From.ID)
		}
	}
	return heads, nil
}

// findDropped looks in the history of ours for commits that one of former leads to, and theirs does not.
func (s *Store) findDropped(ctx context.Context, ours, theirs Revision, former []ID) (dropped, error) {
	if !slices.ContainsFunc(former, func(id ID) bool { return id != theirs.Commit }) {
		return dropped{}, nil
	}
	own := map[ID]bool{}
	w := s.newWalk(ctx, nil)
	w.hide(theirs.Commit)
	for _, id := range former {
		w.hide(id)
	}
	for c, err := range w.from(ours.Commit) {
		if err != nil {
			return dropped{}, err
		}
		own[c.ID] = true
	}

	found := dropped{ownWork: len(own)}
	w = s.newWalk(ctx, nil)
	w.hide(theirs.Commit)
	for c, err := range w.from(ours.Commit) {
		if err != nil {
			return dropped{}, err
		}
		if own[c.ID] {
			continue
		}
		if found.count == 0 {
			found.newest = c.Revision()
		}
		found.count++
	}
	return found, nil
}

// droppedFrom is findDropped for a label's head and its tracking label, as last fetched.
func (s *Store) droppedFrom(ctx context.Context, tracking refs.Ref, ours Revision) (dropped, error) {
	former, err := s.formerHeads(ctx, tracking)
	if err != nil || len(former) == 0 {
		return dropped{}, err
	}
	return s.findDropped(ctx, ours, Revision{Commit: former[0]}, former)
}

// pullDropped takes the directory's label to the remote's head, if that has dropped commits which
// the label has. It reports whether it did so. A label with work of its own is rejected.
func (d *Dir) pullDropped(ctx context.Context, remote string, theirs Label) (Update, bool, error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Update{}, false, err
	}
	defer t.end()
	s := t.store
	tracking := trackingRef(remote, t.label)
	if tracking.Name != theirs.Name {
		return Update{}, false, nil
	}
	found, err := s.droppedFrom(ctx, tracking, t.base)
	if err != nil || found.count == 0 {
		return Update{}, false, err
	}
	if err := t.idle(); err != nil {
		return Update{}, false, err
	}
	if found.ownWork > 0 {
		return Update{}, false, &RejectedError{
			Label:   t.label,
			Current: theirs.Revision,
			reason:  fmt.Sprintf("has %s of its own on top of what %s has dropped: %s", words.Count(found.ownWork, "commit"), remote, found),
			hint: fmt.Sprintf("to keep only your changes, `snap reset --soft %[1]s`, pull, and commit them again; "+
				"to give them up, `snap reset %[1]s` and pull; "+
				"to bring back what was dropped, `snap merge %[2]s` and `snap push %[3]s %[4]s --expected %[2]s`",
				found.newest.Short(), theirs.Name, remote, t.label),
		}
	}
	u, err := t.resetKeepingEdits(ctx, theirs)
	if u.To == theirs.Revision {
		s.options.Warn(fmt.Sprintf("%s has dropped %s from %q, and now so has this store; `snap label NAME %s` keeps that history",
			remote, found, t.label, u.From.Short()))
	}
	return u, true, err
}

// resetKeepingEdits moves the label and the files to a tracking label, and carries uncommitted changes along.
func (t *turn) resetKeepingEdits(ctx context.Context, to Label) (Update, error) {
	s := t.store
	ctx = s.askOnce(ctx)
	backwards, err := s.isAncestor(to.Revision, t.base)
	if err != nil {
		return Update{}, err
	}
	req := request{ref: labelRef(t.label), message: subject("Reset to " + to.Name), workspace: t.owner, op: policy.Reset, force: !backwards}
	if err := s.mayMove(ctx, req, to.CA); err != nil {
		return Update{}, err
	}
	snapshot, err := to.snapshot(t.batch)
	if err != nil {
		return Update{}, err
	}
	r, err := t.carry(ctx, "pulling "+to.Name, snapshot)
	if err != nil {
		return Update{}, err
	}
	r.next = t.here(to.Revision)
	r.move = func() error {
		_, err := s.move(ctx, t.batch, req, func(head refs.Target) (refs.Target, Op, error) {
			return to.target(), refs.Reset, t.checkBase(revisionOf(head))
		})
		return err
	}
	return t.rewrite(ctx, r)
}

// formerHeads is [Store.formerHeads] for a label of the remote, under every name that this store has for it.
func (x *sender) formerHeads(ctx context.Context, label string) ([]ID, error) {
	remotes, err := x.from.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	var all []ID
	for _, r := range remotes {
		if r.Location != x.remote.Location {
			continue
		}
		heads, err := x.from.formerHeads(ctx, trackingRef(r.Name, label))
		if err != nil {
			return nil, err
		}
		all = append(all, heads...)
	}
	return all, nil
}

// checkDropped rejects a push that would take a label from head back over commits that it has dropped.
func (x *sender) checkDropped(ctx context.Context, label string, head Revision, to resolved, former []ID) error {
	if head.IsZero() {
		return nil
	}
	found, err := x.from.findDropped(ctx, to.Revision, head, former)
	if err != nil || found.count == 0 {
		return err
	}
	leaveOut := "to leave that out, make your changes again on top of the remote's head"
	if x.remote.Name != "" && to.label == label {
		leaveOut = fmt.Sprintf("on that label, `snap pull %s %s` drops it here too, or lists the choices", x.remote.Name, label)
	}
	return &RejectedError{
		Label:   label,
		Current: head,
		reason:  fmt.Sprintf("on %s has dropped what this push would bring back: %s", x.remote.title(), found),
		hint:    fmt.Sprintf("%s; to bring it back, push with --expected %s", leaveOut, head.Commit),
	}
}

// trackingToSpare lists the tracking labels whose logs must not expire yet,
// since the label here still has commits that they show to be dropped.
func (s *Store) trackingToSpare(ctx context.Context) ([]refs.Ref, error) {
	if s.packs.IsRemote() {
		return nil, nil
	}
	heads, err := s.refs.List(ctx, refs.Remotes)
	if err != nil {
		return nil, err
	}
	var spared []refs.Ref
	for _, e := range heads {
		_, label, _ := strings.Cut(e.Ref.Name, "/")
		ours, err := s.labelHead(ctx, label)
		if err != nil {
			return nil, err
		}
		found, err := s.droppedFrom(ctx, e.Ref, ours)
		if err != nil && !isDamage(err) { // Marking reports damage, or passes over it when forced.
			return nil, err
		}
		if found.count > 0 {
			spared = append(spared, e.Ref)
		}
	}
	return spared, nil
}
