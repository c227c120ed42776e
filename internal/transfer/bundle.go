package transfer

import (
	"context"
	"io"
	"slices"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Bundle describes what a bundle holds.
type Bundle struct {
	Refs                    []BundleRef
	Commits, Results, Spans int
}

// BundleRef is one label or tag of a bundle. Its Revision is zero if it names only a file or directory.
type BundleRef struct {
	Name string
	Tag  bool
	objects.Revision
	Outcome ledger.Outcome // Only after an import.
}

// bundleLogs is all of a bundle but its objects. Every list is oldest first.
type bundleLogs struct {
	names   [][]refs.Entry // The log of each label and tag, which is never empty.
	results []refs.Entry
	grafts  []refs.Entry
	spans   []ledger.SpanRecord
}

func (logs bundleLogs) describe(g graph.Graph, commits int) (Bundle, error) {
	spans := map[string]bool{}
	for _, r := range logs.spans {
		spans[r.ID] = true
	}
	about := Bundle{Commits: commits, Results: len(logs.results), Spans: len(spans)}
	for _, log := range logs.names {
		head := log[len(log)-1]
		at, err := g.PeelIfAny(head.To.Kind, head.To.ID)
		if err != nil {
			return Bundle{}, err
		}
		about.Refs = append(about.Refs, BundleRef{Name: head.Ref.Name, Tag: head.Ref.Space == refs.Tags, Revision: at})
	}
	return about, nil
}

// WriteBundle streams to w the labels and tags with these names, their logs, all that those lead to,
// and the spans that made it. With no names it takes every label, tag, unlabelled result and span.
func WriteBundle(ctx context.Context, l *ledger.Ledger, w io.Writer, names []string, screen Screen) (Bundle, error) {
	// The batch only keeps gc away. A store that cannot be written is read without one.
	b, err := l.Begin(ctx)
	if err != nil && !fault.IsReadOnly(err) {
		return Bundle{}, err
	}
	if err == nil {
		defer b.Close()
	}
	logs, err := chooseLogs(ctx, l, names)
	if err != nil {
		return Bundle{}, err
	}
	commits, err := logs.commits(l.Graph(ctx), len(names) == 0)
	if err != nil {
		return Bundle{}, err
	}
	if err := screen.check(ctx, l.Graph(ctx), commits); err != nil {
		return Bundle{}, err
	}
	out := bundler{ctx: ctx, ledger: l, sent: map[objects.ID]bool{}}
	err = bundle.Write(w, func(add func(bundle.Type, []byte) error) error {
		out.add = add
		return out.send(&logs, len(names) == 0)
	})
	if err != nil {
		return Bundle{}, err
	}
	return logs.describe(l.Graph(ctx), out.commits)
}

// commits lists those that a bundle of the logs would hold.
func (logs bundleLogs) commits(g graph.Graph, allSpans bool) (commits []graph.Commit, err error) {
	var tips []objects.ID
	for _, e := range append(slices.Concat(logs.names...), logs.results...) {
		if e.To.IsZero() {
			continue
		}
		at, err := g.PeelIfAny(e.To.Kind, e.To.ID)
		if err != nil {
			return nil, err
		}
		tips = append(tips, at.Commit)
	}
	if allSpans {
		for _, r := range logs.spans {
			tips = append(tips, r.Commit)
		}
	}
	for c, err := range g.Walk(graph.Range{Tips: tips}) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
	}
	return commits, nil
}

// chooseLogs reads the logs of the names, and every span.
func chooseLogs(ctx context.Context, l *ledger.Ledger, names []string) (logs bundleLogs, err error) {
	for _, name := range names {
		if err := l.Gate.MayPull(ctx, name); err != nil {
			return bundleLogs{}, err
		}
	}
	if len(names) == 0 {
		if err := l.Gate.MayReadAll(ctx); err != nil {
			return bundleLogs{}, err
		}
		logs.results, err = oldestFirst(ctx, l, refs.Results)
		if err != nil {
			return bundleLogs{}, err
		}
	}
	missing := slices.Clone(names)
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags} {
		heads, err := l.Refs.List(ctx, space)
		if err != nil {
			return bundleLogs{}, err
		}
		for _, head := range heads {
			if len(names) > 0 && !slices.Contains(names, head.Ref.Name) {
				continue
			}
			log, err := oldestFirst(ctx, l, head.Ref)
			if err != nil {
				return bundleLogs{}, err
			}
			if len(log) == 0 || log[len(log)-1].To.IsZero() {
				continue
			}
			if err := l.Gate.MayPull(ctx, head.Ref.Name); err != nil {
				return bundleLogs{}, err
			}
			logs.names = append(logs.names, log)
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == head.Ref.Name })
		}
	}
	if len(missing) > 0 {
		return bundleLogs{}, fault.New(fault.ErrNotFound, "there is no label or tag %.300q", missing[0]).Try(nextstep.ListNames)
	}
	if err := l.Spans.Each(func(r ledger.SpanRecord) { logs.spans = append(logs.spans, r) }); err != nil {
		return bundleLogs{}, err
	}
	if len(logs.names)+len(logs.results)+len(logs.spans) == 0 {
		return bundleLogs{}, fault.New(fault.ErrNotFound, "the store has no history to bundle").Try(nextstep.CommitFiles)
	}
	return logs, nil
}

func oldestFirst(ctx context.Context, l *ledger.Ledger, ref refs.Ref) ([]refs.Entry, error) {
	log, err := l.Entries(ctx, ref, 0)
	slices.Reverse(log)
	return log, err
}

// bundler writes the records of a bundle.
type bundler struct {
	ctx     context.Context
	ledger  *ledger.Ledger
	add     func(bundle.Type, []byte) error
	sent    map[objects.ID]bool
	commits int

	grafts     map[objects.ID]refs.Entry // The newest for each cut commit.
	graftsSent []refs.Entry
}

// send writes the objects and then the logs. It leaves in logs only the spans that it sent.
func (b *bundler) send(logs *bundleLogs, allSpans bool) error {
	// The grafts are read last, so that they cover every commit that the other logs name.
	grafts, err := oldestFirst(b.ctx, b.ledger, refs.Grafts)
	if err != nil {
		return err
	}
	b.grafts = map[objects.ID]refs.Entry{}
	for _, e := range grafts {
		if cut, err := objects.ParseID(e.Message); err == nil {
			b.grafts[cut] = e
		}
	}
	entries := append(slices.Concat(logs.names...), logs.results...)
	for _, e := range slices.Backward(entries) {
		if err := graph.Traverse(objects.Part{Kind: e.To.Kind, ID: e.To.ID}, b.sendObject, nil); err != nil {
			return err
		}
	}
	if allSpans {
		for _, r := range slices.Backward(logs.spans) {
			if err := graph.Traverse(objects.Part{Kind: objects.KindCommit, ID: r.Commit}, b.sendObject, nil); err != nil {
				return err
			}
		}
	}

	for _, e := range append(entries, b.graftsSent...) {
		// The other fields mean something only in this store.
		record, err := refs.Entry{Ref: e.Ref, Seq: e.Seq, At: e.At, Op: e.Op, To: e.To, Message: e.Message, Actor: e.Actor}.MarshalBinary()
		if err != nil {
			return err
		}
		if err := b.add(bundle.Entry, record); err != nil {
			return err
		}
	}
	logs.spans = slices.DeleteFunc(logs.spans, func(r ledger.SpanRecord) bool { return !allSpans && !b.sent[r.Commit] })
	for _, r := range logs.spans {
		if err := b.add(bundle.Span, r.Encode()); err != nil {
			return err
		}
	}
	return nil
}

// sendObject writes one object unless that has been done, and returns what it leads to.
func (b *bundler) sendObject(p objects.Part) ([]objects.Part, error) {
	if !graph.IsStored(p) || b.sent[p.ID] {
		return nil, nil
	}
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	data, parts, err := graph.ReadParts(b.ledger.Objects(b.ctx), p)
	if err != nil {
		return nil, err
	}
	if err := b.add(bundle.Type(p.Kind), data); err != nil {
		return nil, err
	}
	b.sent[p.ID] = true
	if p.Kind == objects.KindCommit {
		b.commits++
	}
	if e, isCut := b.grafts[p.ID]; isCut {
		b.graftsSent = append(b.graftsSent, e)
		parts = append(parts, objects.Part{Kind: e.To.Kind, ID: e.To.ID})
	}
	b.ledger.Report.Progress(report.Progress{Task: "bundling", Bytes: int64(len(data))})
	return parts, nil
}
