package transfer

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Remote is another store that has been opened.
type Remote struct {
	Ledger   *ledger.Ledger
	Name     string // "" if this store has no name for it
	Location string
	Screen   Screen // For a push.
	// KeepsContent says that it is the remote of a lazy clone, which fetches only commits and tags from it.
	KeepsContent bool
}

// Title is the remote's name, or its location if it has none.
func (r Remote) Title() string { return cmp.Or(r.Name, r.Location) }

// Moved is a move of a label or tag that a fetch made here, or a push made elsewhere.
type Moved struct {
	refs.Move
	Remote string // Its title.
	Tag    bool
}

// moved shows an annotated tag by what it names, where the local store can tell.
func (r Remote) moved(local graph.Graph, space refs.Space, m refs.Move) Moved {
	for _, at := range [...]*objects.Revision{&m.From, &m.To} {
		if space != refs.Tags || at.IsZero() {
			continue
		}
		if peeled, err := local.Peel(objects.KindTag, at.Commit); err == nil {
			*at = peeled
		}
	}
	return Moved{Move: m, Remote: r.Title(), Tag: space == refs.Tags}
}

// Fetched is what a fetch brought.
type Fetched struct {
	Commits  int
	Moves    []Moved
	LeftTags []string
}

// Fetch brings in a remote's labels as tracking labels, deletes those that it no longer has, and adds its new tags.
func Fetch(ctx context.Context, l *ledger.Ledger, r Remote) (Fetched, error) {
	labels, err := r.Ledger.Pullable(ctx, refs.Labels)
	if err != nil {
		return Fetched{}, err
	}
	tags, err := r.Ledger.Pullable(ctx, refs.Tags)
	if err != nil {
		return Fetched{}, err
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return Fetched{}, err
	}
	defer b.Close()
	wanted, err := newLabels(ctx, l, r, labels)
	if err != nil {
		return Fetched{}, err
	}
	wantedTags, left, err := newTags(ctx, l, r, tags)
	if err != nil {
		return Fetched{}, err
	}
	wanted = append(wanted, wantedTags...)
	f := Fetched{LeftTags: left}
	f.Commits, err = receive(ctx, l, b, r, targetsOf(wanted)...)
	if err != nil {
		return f, err
	}

	moves := make([]Moved, len(wanted))
	var group errgroup.Group
	group.SetLimit(ledger.ParallelMoves)
	for i, e := range wanted {
		group.Go(func() error {
			m, err := logFetched(ctx, l, b, r, e)
			moves[i] = r.moved(l.Graph(ctx), e.Ref.Space, m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return f, err
	}
	pruned, err := tracking.Prune(ctx, l, b, r.Name, labels)
	for _, m := range pruned {
		moves = append(moves, r.moved(l.Graph(ctx), refs.Remotes, m))
	}
	f.Moves = moves
	return f, err
}

func targetsOf(heads []refs.Entry) []refs.Target {
	targets := make([]refs.Target, len(heads))
	for i, e := range heads {
		targets[i] = e.To
	}
	return targets
}

// newLabels picks the remote's labels that have moved since they were last seen.
func newLabels(ctx context.Context, l *ledger.Ledger, r Remote, labels []refs.Entry) ([]refs.Entry, error) {
	var moved []refs.Entry
	for _, e := range labels {
		ref := refs.Tracking(r.Name, e.Ref.Name)
		if tooLong := refs.CheckName(ref.Name); tooLong != nil {
			l.Report.Warnf("a label was left on %s: %v", r.Name, tooLong)
			continue
		}
		head, err := l.Refs.Head(ctx, ref)
		if err != nil {
			return nil, err
		}
		if head.To != e.To {
			moved = append(moved, e)
		}
	}
	return moved, nil
}

// newTags picks the remote's tags that are new here, and names those that must be left.
func newTags(ctx context.Context, l *ledger.Ledger, r Remote, tags []refs.Entry) (wanted []refs.Entry, left []string, err error) {
	for _, e := range tags {
		name := e.Ref.Name
		head, err := l.Refs.Head(ctx, e.Ref)
		if err != nil {
			return nil, nil, err
		}
		if head.To == e.To {
			continue
		}
		if !head.To.IsZero() {
			l.Report.Suggest(nextstep.Do(nextstep.TakeRemoteTag, name), "tag %q was left on %s: it names something else here", name, r.Name)
			left = append(left, name)
			continue
		}
		err = l.Gate.MayMove(ctx, ledger.Request{Ref: e.Ref, Access: ledger.Label}, e.To.Snapshot)
		if errors.Is(err, ledger.ErrSaidNo) {
			l.Report.Warnf("tag %q was left on %s: %v", name, r.Name, err)
			left = append(left, name)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		wanted = append(wanted, e)
	}
	return wanted, left, nil
}

func logFetched(ctx context.Context, l *ledger.Ledger, b *pack.Batch, r Remote, e refs.Entry) (refs.Move, error) {
	if e.Ref.Space == refs.Labels {
		return tracking.Record(ctx, l, b, r.Name, e.Ref.Name, "Fetch", e.To)
	}
	return copyTag(ctx, l, b, ledger.Request{Ref: e.Ref, Message: "Fetch from " + r.Name}, e.To)
}

// copyTag makes a tag that another store has, once its objects are in b.
func copyTag(ctx context.Context, l *ledger.Ledger, b *pack.Batch, r ledger.Request, to refs.Target) (refs.Move, error) {
	r.Access = ledger.Label
	r.Intent = []string{"copy", to.ID.String()}
	return l.Move(ctx, b, r, func(head refs.Target) (refs.Target, refs.Op, error) {
		if !head.IsZero() && head != to {
			return to, "", errTagsDiffer(r.Ref.Name)
		}
		return to, refs.Push, nil
	})
}

func errTagsDiffer(names ...string) error {
	return fault.New(fault.ErrExists, "a tag never moves, and the two stores disagree on %s", words.Some(names)).
		Try(nextstep.DeleteOneTag, names[0])
}

// receive copies and checks what targets need, and counts the new commits.
func receive(ctx context.Context, l *ledger.Ledger, b *pack.Batch, r Remote, targets ...refs.Target) (int, error) {
	labels, err := l.EveryLabel(ctx)
	if err != nil {
		return 0, err
	}
	tags, err := l.Refs.List(ctx, refs.Tags)
	if err != nil {
		return 0, err
	}
	c := newCopier(ctx, r.Ledger, l, b, "fetching")
	c.commitsOnly = r.KeepsContent
	n, err := c.run(targets, targetsOf(append(labels, tags...)))
	if graph.IsDamage(err) {
		return 0, fault.New(err, "cannot fetch from %s: %v", r.Location, err).Try(nextstep.CheckRemoteStore)
	}
	return n, err
}

// FetchContent copies into a lazy clone the content of all that its remote's labels lead to.
func FetchContent(ctx context.Context, l *ledger.Ledger, r Remote) error {
	labels, err := r.Ledger.Pullable(ctx, refs.Labels)
	if err != nil {
		return err
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	_, err = Copy(ctx, r.Ledger, l, b, "fetching", targetsOf(labels), nil)
	return err
}

// FetchSnapshot copies one snapshot into a lazy clone, which is quicker than fetching each file as it is read.
func FetchSnapshot(ctx context.Context, l *ledger.Ledger, r Remote, id objects.ID) error {
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	c := newCopier(ctx, r.Ledger, l, b, "fetching")
	if err := c.copyAll(objects.Part{Kind: objects.KindSnapshot, ID: id}); err != nil {
		return err
	}
	if err := c.flush(); err != nil {
		return err
	}
	return b.Sync()
}
