package repo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// BundleOptions tunes [Store.ImportBundle].
type BundleOptions struct {
	Force bool // also move the labels and tags that have diverged or are ahead
}

// ImportBundle adds what [Store.CreateBundle] wrote. It changes no working file, stores nothing
// unless the policy allows every move, and changes no log unless the whole bundle is sound.
//
// A name that is new here gets its whole reflog. Any other moves only forwards unless
// forced; if one has diverged, the bundle's side is logged as a result, and once all the
// rest is done the error is a [*RejectedError]. Repeating an import finishes it, or changes nothing.
func (s *Store) ImportBundle(ctx context.Context, r io.Reader, o BundleOptions) (Bundle, error) {
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Bundle{}, err
	}
	defer b.Close()
	im := &unbundler{Store: s, ctx: s.askOnce(ctx), batch: b, force: o.Force}
	logs, commits, err := s.receiveBundle(ctx, b, r, im.ask)
	if err != nil {
		return Bundle{}, err
	}
	about, err := s.describeBundle(logs, commits)
	if err != nil {
		return Bundle{}, err
	}
	if err := im.dropKnown(&logs); err != nil {
		return Bundle{}, err
	}
	if err := im.apply(logs, about.Refs); err != nil {
		return Bundle{}, err
	}
	for _, r := range about.Refs {
		if r.Outcome == RefDiverged && r.Tag {
			return about, &RejectedError{Label: r.Name, reason: "is a tag that names something else here", hint: "--force replaces it"}
		} else if r.Outcome == RefDiverged {
			head, err := s.labelHead(ctx, r.Name)
			return about, cmp.Or[error](err, &RejectedError{
				Label: r.Name, Current: head, Kept: r.Revision, reason: "has diverged: this store and the bundle each have commits that the other lacks",
				hint: fmt.Sprintf("the bundle's side is kept: on that label, `snap merge %s` joins the two; or import with --force to take the bundle's", r.Short()),
			})
		}
	}
	return about, nil
}

// unbundler writes the logs of a bundle that has been checked.
type unbundler struct {
	*Store
	ctx   context.Context
	batch *pack.Batch
	force bool
	kept  map[ID]bool // the results, both the store's and those on their way
}

// dropKnown leaves out the results and spans that the store has.
func (im *unbundler) dropKnown(logs *bundleLogs) error {
	ours, err := im.oldestFirst(im.ctx, results)
	if err != nil {
		return err
	}
	im.kept = map[ID]bool{}
	for _, e := range ours {
		im.kept[e.To.ID] = true
	}
	slices.Reverse(logs.results) // Of one commit's entries, the newest keeps it longest.
	logs.results = slices.DeleteFunc(logs.results, func(e refs.Entry) bool { return seenBefore(im.kept, e.To.ID) })
	slices.Reverse(logs.results)

	spans, err := im.allSpans()
	known := map[ID]bool{}
	isKnown := func(r SpanRecord) bool { return seenBefore(known, objects.Sum(objects.KindChunk, r.encode())) }
	for _, r := range spans {
		isKnown(r)
	}
	logs.spans = slices.DeleteFunc(logs.spans, isKnown)
	return err
}

func seenBefore(seen map[ID]bool, id ID) bool {
	before := seen[id]
	seen[id] = true
	return before
}

// ask puts to the policy every question that apply will, so that a denial comes before any change.
func (im *unbundler) ask(logs bundleLogs) error {
	if !im.hasPolicy() {
		return nil
	}
	// The caller's logs stay whole, since all that they name has yet to be checked.
	logs.results, logs.spans = slices.Clone(logs.results), slices.Clone(logs.spans)
	if err := im.dropKnown(&logs); err != nil {
		return err
	}
	asked := false
	ask := func(r request, entries []refs.Entry) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			asked, err = true, im.mayMove(im.ctx, r, entries[i].To.Snapshot)
		}
		return err
	}
	for _, log := range logs.names {
		r := replayOf(log)
		head, err := im.refs.Head(im.ctx, r.ref)
		if err != nil {
			return err
		}
		rest := unreplayed(r, head, log)
		if last := log[len(log)-1:]; len(rest) == 0 && head.To != last[0].To {
			r.force, rest = im.force, last
		}
		if err := ask(r, rest); err != nil {
			return err
		}
	}
	grafts, err := im.newGrafts(im.batch, logs.grafts)
	if err = cmp.Or(err, ask(request{ref: results}, logs.results)); err == nil && !asked && len(logs.spans)+len(grafts) > 0 {
		err = im.mayMove(im.ctx, request{ref: results}, ID{}) // They come with no move that could answer for them.
	}
	return err
}

func (im *unbundler) apply(logs bundleLogs, names []BundleRef) error {
	// Grafts come first, since they decide what descends from what.
	grafts, err := im.newGrafts(im.batch, logs.grafts)
	for i := 0; i < len(grafts) && err == nil; i++ {
		err = im.graft(im.ctx, im.batch, grafts[i][0], grafts[i][1])
	}
	if err != nil {
		return err
	}
	// Each log is synced by itself, and syncs that overlap share a disk flush.
	group := new(errgroup.Group)
	group.SetLimit(16)
	group.Go(func() (err error) {
		for i := 0; i < len(logs.spans) && err == nil; i++ {
			err = cmp.Or(im.logSpan(im.ctx, logs.spans[i].Span, logs.spans[i].Commit), im.ctx.Err())
		}
		return err
	})
	group.Go(func() (err error) {
		for i := 0; i < len(logs.results) && err == nil; i++ {
			err = im.copyEntry(request{ref: results}, logs.results[i], func() error { return nil })
		}
		return err
	})
	for i, log := range logs.names {
		group.Go(func() (err error) {
			names[i].Outcome, err = im.name(log)
			return err
		})
	}
	err = group.Wait()
	for _, r := range names {
		if err == nil && r.Outcome == RefDiverged && !r.Commit.IsZero() && !seenBefore(im.kept, r.Commit) {
			_, err = im.keep(im.ctx, im.batch, request{message: subject("a bundle's " + r.Name)}, r.Revision)
		}
	}
	return err
}
