package repo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/policy"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// RemoteMove is a move of a label or tag that a fetch made here, or a push made elsewhere.
type RemoteMove struct {
	Move
	Remote string // its name, or its location if it has none
	Tag    bool   // Label is the name of a tag
}

// remoteMove shows an annotated tag by what it names, where this store can tell.
func (s *Store) remoteMove(r Remote, space refs.Space, m Move) RemoteMove {
	for _, at := range [...]*Revision{&m.From, &m.To} {
		if space == refs.Tags && !at.IsZero() {
			if peeled, err := s.peel(objects.KindTag, at.Commit); err == nil {
				*at = peeled
			}
		}
	}
	return RemoteMove{m, r.title(), space == refs.Tags}
}

func (r Remote) title() string {
	if r.Name == "" {
		return r.Location
	}
	return r.Name
}

// Fetched is what a fetch brought.
type Fetched struct {
	Remote   Remote
	Commits  int          // those that no label or tag here led to before
	Moves    []RemoteMove // of tracking labels and tags
	LeftTags []string     // those that name something else here, or that the policy denies
}

// Fetch brings in the labels of a remote ("" is as for [Store.Remote]) as tracking
// labels, deletes those that it no longer has, and adds its new tags. Nothing moves
// until all has been checked. What an interrupted fetch had copied is not copied again.
func (s *Store) Fetch(ctx context.Context, remote string) (Fetched, error) {
	r, err := s.Remote(ctx, remote)
	if err != nil {
		return Fetched{}, err
	}
	from, err := s.openRemote(ctx, r, false)
	if err != nil {
		return Fetched{}, err
	}
	defer from.Close()
	return s.fetch(ctx, r, from)
}

func (s *Store) fetch(ctx context.Context, r Remote, from *Store) (f Fetched, err error) {
	f.Remote = r
	labels, err := from.pullable(ctx, refs.Labels)
	if err != nil {
		return f, err
	}
	tags, err := from.pullable(ctx, refs.Tags)
	if err != nil {
		return f, err
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return f, err
	}
	defer b.Close()
	var wanted []refs.Entry
	var targets []refs.Target
	for _, e := range slices.Concat(labels, tags) {
		if want, err := s.wants(ctx, &f, e); err != nil {
			return f, err
		} else if want {
			wanted, targets = append(wanted, e), append(targets, e.To)
		}
	}
	if f.Commits, err = s.receiveFrom(ctx, b, r, from, targets...); err != nil {
		return f, err
	}
	// Each name has a log of its own to sync, and syncs that overlap share a disk flush.
	moves, group := make([]RemoteMove, len(wanted)), new(errgroup.Group)
	group.SetLimit(16)
	for i, e := range wanted {
		group.Go(func() error {
			m, err := s.adoptRef(ctx, b, r, e)
			moves[i] = s.remoteMove(r, e.Ref.Space, m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return f, err
	}
	pruned, err := s.prune(ctx, b, r.Name, labels)
	for _, m := range pruned {
		moves = append(moves, s.remoteMove(r, refs.Remotes, m))
	}
	f.Moves = moves
	return f, err
}

// wants reports whether a remote's label or tag is news here, and notes a tag that must be left.
func (s *Store) wants(ctx context.Context, f *Fetched, e refs.Entry) (bool, error) {
	if e.Ref.Space == refs.Labels {
		ref := trackingRef(f.Remote.Name, e.Ref.Name)
		if tooLong := refs.CheckName(ref.Name); tooLong != nil {
			s.options.Warn(fmt.Sprintf("a label was left on %s: %v", f.Remote.Name, tooLong))
			return false, nil
		}
		head, err := s.refs.Head(ctx, ref)
		return head.To != e.To, err
	}
	head, err := s.refs.Head(ctx, e.Ref)
	if err != nil || head.To == e.To {
		return false, err
	}
	why := fmt.Sprintf("it names something else here; to take that one, `snap tag -d %s` and fetch again", e.Ref.Name)
	if head.To.IsZero() {
		if err = s.mayMove(ctx, request{ref: e.Ref, op: policy.Label}, e.To.Snapshot); !errors.Is(err, errSaidNo) {
			return true, err
		}
		why = err.Error()
	}
	s.options.Warn(fmt.Sprintf("tag %q was left on %s: %s", e.Ref.Name, f.Remote.Name, why))
	f.LeftTags = append(f.LeftTags, e.Ref.Name)
	return false, nil
}

func (s *Store) adoptRef(ctx context.Context, b *pack.Batch, r Remote, e refs.Entry) (Move, error) {
	if e.Ref.Space == refs.Labels {
		return s.track(ctx, b, r.Name, e.Ref.Name, "Fetch", e.To)
	}
	return s.copyTag(ctx, b, request{ref: e.Ref, message: "Fetch from " + r.Name}, e.To)
}

// copyTag makes a tag that another store has, once its objects are in b.
func (s *Store) copyTag(ctx context.Context, b *pack.Batch, r request, to refs.Target) (Move, error) {
	r.op, r.intent = policy.Label, []string{"copy", to.ID.String()}
	return s.move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		if !head.IsZero() && head != to {
			return to, "", errTagsDiffer(r.ref.Name)
		}
		return to, refs.Push, nil
	})
}

func errTagsDiffer(names ...string) error {
	return refuse(ErrExists, "a tag never moves, and the two stores disagree on %s", some(names)).
		try("delete one side first: the remote's with `snap push --delete tags/%s`, or this one with `snap tag -d %[1]s`", names[0])
}

// receiveFrom copies and checks what targets need, and counts the new commits.
func (s *Store) receiveFrom(ctx context.Context, b *pack.Batch, r Remote, from *Store, targets ...refs.Target) (int, error) {
	heads, err := s.everyLabel(ctx)
	if err != nil {
		return 0, err
	}
	tags, err := s.refs.List(ctx, refs.Tags)
	if err != nil {
		return 0, err
	}
	var common []refs.Target
	for _, e := range append(heads, tags...) {
		common = append(common, e.To)
	}
	n, err := transfer(ctx, from, s, b, "fetching", targets, common)
	if is[*objects.MissingError](err) || is[*objects.CorruptError](err) {
		err = refuse(errors.Join(ErrDamaged, err), "cannot fetch from %s: %v", r.Location, err).
			try("no label has moved; `snap fsck` in that store says what is affected, and if that is sound, try it here")
	}
	return n, err
}
