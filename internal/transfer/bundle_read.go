package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// ReadBundle adds what [WriteBundle] wrote. repo's ImportBundle has the contract.
func ReadBundle(ctx context.Context, l *ledger.Ledger, r io.Reader, force bool) (Bundle, error) {
	b, err := l.Begin(ctx)
	if err != nil {
		return Bundle{}, err
	}
	defer b.Close()
	in := &unbundler{ctx: l.Gate.AskOnce(ctx), ledger: l, batch: b, force: force}
	if err := in.receive(r); err != nil {
		return Bundle{}, explainBundle(err)
	}
	about, err := in.logs.describe(l.Graph(ctx), in.commits)
	if err != nil {
		return Bundle{}, err
	}
	logs, err := in.withoutKnown()
	if err != nil {
		return Bundle{}, err
	}
	if err := in.apply(logs, about.Refs); err != nil {
		return Bundle{}, err
	}
	for _, r := range about.Refs {
		if r.Outcome == ledger.Diverged {
			return about, in.rejection(r)
		}
	}
	return about, nil
}

// unbundler is one import of a bundle.
type unbundler struct {
	ctx    context.Context
	ledger *ledger.Ledger
	batch  *pack.Batch
	force  bool

	logs    bundleLogs
	commits int
	kept    map[objects.ID]bool // The results, both the store's and those on their way.
}

func (in *unbundler) rejection(r BundleRef) error {
	if r.Tag {
		return refs.Reject(r.Name, objects.Revision{}, "is a tag that names something else here", nextstep.Do(nextstep.ForceTag))
	}
	head, err := in.ledger.LabelHead(in.ctx, r.Name)
	if err != nil {
		return err
	}
	const reason = "has diverged: this store and the bundle each have commits that the other lacks"
	rejected := refs.Reject(r.Name, head, reason, nextstep.Do(nextstep.MergeBundleSide, r.Short()))
	rejected.Kept = r.Revision
	return rejected
}

// receive stores the bundle's objects and reads its logs, and checks that all which those name is whole.
// Nothing enters the store until the policy has accepted the logs.
func (in *unbundler) receive(r io.Reader) error {
	var entries []refs.Entry
	err := bundle.Read(r, func(t bundle.Type, data []byte) error {
		switch t {
		case bundle.Entry:
			var e refs.Entry
			if err := e.UnmarshalBinary(data); err != nil {
				return badBundle(err)
			}
			entries = append(entries, e)
		case bundle.Span:
			span, err := ledger.DecodeSpanRecord(data)
			if err != nil {
				return badBundle(err)
			}
			in.logs.spans = append(in.logs.spans, span)
		default:
			if err := in.storeObject(objects.Kind(t), data); err != nil {
				return err
			}
		}
		in.ledger.Report.Progress(report.Progress{Task: "importing", Bytes: int64(len(data))})
		return in.ctx.Err()
	})
	if err != nil {
		return err
	}
	if err := in.logs.sort(entries); err != nil {
		return err
	}
	if err := in.askPolicy(); err != nil {
		return err
	}
	if err := in.batch.Sync(); err != nil {
		return err
	}
	return in.checkWhole(entries)
}

func (in *unbundler) storeObject(kind objects.Kind, data []byte) error {
	id, err := in.batch.Put(kind, data)
	if err != nil {
		return ledger.CannotWrite(err)
	}
	if _, err := objects.Parts(kind, id, data); err != nil {
		return badBundle(err)
	}
	if kind == objects.KindCommit {
		in.commits++
	}
	return nil
}

func badBundle(why error) error { return fmt.Errorf("%w: %w", bundle.ErrDamaged, why) }

// explainBundle gives a complaint about a bundle its kind and its next step.
func explainBundle(err error) error {
	if graph.IsDamage(err) && !errors.Is(err, bundle.ErrDamaged) {
		err = badBundle(err)
	}
	switch {
	case errors.Is(err, bundle.ErrNewer):
		return fault.New(fault.ErrFormat, "%v", err).Advise("import it with a newer snap")
	case errors.Is(err, bundle.ErrNotBundle):
		return fault.New(fault.ErrInvalid, "%v", err).Try(nextstep.MakeBundle)
	case errors.Is(err, bundle.ErrDamaged):
		return fault.New(fault.ErrInvalid, "%v", err).Advise("nothing was imported; copy the bundle again, or make a new one")
	}
	return err
}

// sort deals entries to their logs, less those that moved nothing.
func (l *bundleLogs) sort(entries []refs.Entry) error {
	index := map[refs.Ref]int{}
	for _, e := range entries {
		i, known := index[e.Ref]
		switch {
		case e.Ref == refs.Results && e.To.Kind == objects.KindCommit:
			l.results = append(l.results, e)
		case e.Ref == refs.Grafts && e.To.Kind == objects.KindCommit:
			l.grafts = append(l.grafts, e)
		case e.Ref.Space != refs.Labels && e.Ref.Space != refs.Tags:
			return badBundle(fmt.Errorf("it has a stray entry for %s/%s", e.Ref.Space, e.Ref.Name))
		case !known && !e.To.IsZero():
			index[e.Ref] = len(l.names)
			l.names = append(l.names, []refs.Entry{e})
		case known && e.To != l.names[i][len(l.names[i])-1].To:
			l.names[i] = append(l.names[i], e)
		}
	}
	for _, log := range l.names {
		if head := log[len(log)-1]; head.To.IsZero() {
			return badBundle(fmt.Errorf("it ends by deleting %q", head.Ref.Name))
		}
	}
	return nil
}

func (in *unbundler) checkWhole(entries []refs.Entry) error {
	stored := in.ledger.Objects(in.ctx)
	targets := map[refs.Target]bool{}
	for _, e := range entries {
		targets[e.To] = true
	}
	for _, r := range in.logs.spans {
		if r.Commit.IsZero() {
			continue
		}
		c, err := objects.ReadCommit(stored, r.Commit)
		if err != nil {
			return err
		}
		targets[refs.TargetOf(objects.Revision{Commit: r.Commit, CA: c.Snapshot})] = true
	}
	if err := in.ledger.CheckReceived(in.ctx, stored, slices.Collect(maps.Keys(targets))...); err != nil {
		return err
	}
	_, err := in.newGrafts()
	return err
}

// graft is the claim that cut is to be read as replacement.
type graft struct{ cut, replacement objects.ID }

// newGrafts checks the bundle's grafts, and picks those that tell this store something.
func (in *unbundler) newGrafts() ([]graft, error) {
	if len(in.logs.grafts) == 0 {
		return nil, nil
	}
	known, err := in.ledger.Grafts.Replacements(in.ctx)
	if err != nil {
		return nil, err
	}
	known = maps.Clone(known)
	var picked []graft
	for _, e := range in.logs.grafts {
		cut, err := objects.ParseID(e.Message)
		if err != nil {
			return nil, badBundle(err)
		}
		err = known.Check(in.batch, cut, e.To.ID)
		if errors.Is(err, graph.ErrGraftKnown) {
			continue
		}
		if err != nil {
			return nil, err
		}
		known[cut] = e.To.ID
		picked = append(picked, graft{cut: cut, replacement: e.To.ID})
	}
	return picked, nil
}
