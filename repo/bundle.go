package repo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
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
	Revision
	Outcome RefOutcome // only after an import
}

// bundleLogs is all of a bundle but its objects. Every list is oldest first.
type bundleLogs struct {
	names   [][]refs.Entry // the log of each label and tag, never empty
	results []refs.Entry
	grafts  []refs.Entry
	spans   []SpanRecord
}

func (s *Store) describeBundle(logs bundleLogs, commits int) (Bundle, error) {
	spans := map[string]bool{}
	for _, r := range logs.spans {
		spans[r.ID] = true
	}
	about := Bundle{Commits: commits, Results: len(logs.results), Spans: len(spans)}
	for _, log := range logs.names {
		head := log[len(log)-1]
		at, err := s.peel(head.To.Kind, head.To.ID)
		if err != nil && !errors.Is(err, ErrInvalid) {
			return Bundle{}, err
		}
		about.Refs = append(about.Refs, BundleRef{Name: head.Ref.Name, Tag: head.Ref.Space == refs.Tags, Revision: at})
	}
	return about, nil
}

// CreateBundle streams to w the labels and tags with these names, their reflogs, all
// that those lead to, and the spans that made it. With no names it takes every label,
// tag, unlabelled result and span. After an error, what was written will not import.
func (s *Store) CreateBundle(ctx context.Context, w io.Writer, names ...string) (Bundle, error) {
	// The batch only keeps gc away. A store that cannot be written is read without one.
	if b, err := s.beginWrite(ctx); err == nil {
		defer b.Close()
	} else if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return Bundle{}, err
	}
	logs, err := s.chooseBundle(ctx, names)
	if err != nil {
		return Bundle{}, err
	}
	x := bundler{ctx: ctx, store: s, sent: map[ID]bool{}}
	err = bundle.Write(w, func(add func(bundle.Type, []byte) error) error {
		x.add = add
		return x.send(&logs, len(names) == 0)
	})
	if err != nil {
		return Bundle{}, err
	}
	return s.describeBundle(logs, x.commits)
}

// chooseBundle reads the logs of the names, and every span.
func (s *Store) chooseBundle(ctx context.Context, names []string) (logs bundleLogs, err error) {
	for _, name := range names {
		if err := s.mayPull(ctx, name); err != nil {
			return logs, err
		}
	}
	if len(names) == 0 {
		if err = s.mayReadAll(ctx); err == nil {
			logs.results, err = s.oldestFirst(ctx, results)
		}
		if err != nil {
			return logs, err
		}
	}
	missing := slices.Clone(names)
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags} {
		heads, err := s.refs.List(ctx, space)
		if err != nil {
			return logs, err
		}
		for _, head := range heads {
			if len(names) > 0 && !slices.Contains(names, head.Ref.Name) {
				continue
			}
			log, err := s.oldestFirst(ctx, head.Ref)
			if err == nil && len(log) > 0 && !log[len(log)-1].To.IsZero() {
				logs.names, err = append(logs.names, log), s.mayPull(ctx, head.Ref.Name)
				missing = slices.DeleteFunc(missing, func(name string) bool { return name == head.Ref.Name })
			}
			if err != nil {
				return logs, err
			}
		}
	}
	if len(missing) > 0 {
		return logs, refuse(ErrNotFound, "there is no label or tag %.300q", missing[0]).try("`snap label` and `snap tag` list them")
	}
	logs.spans, err = s.allSpans()
	if err == nil && len(logs.names)+len(logs.results)+len(logs.spans) == 0 {
		err = refuse(ErrNotFound, "the store has no history to bundle").try("`snap commit` records the files")
	}
	return logs, err
}

func (s *Store) oldestFirst(ctx context.Context, ref refs.Ref) (log []refs.Entry, err error) {
	for e, err := range s.refs.Log(ctx, ref) {
		if err != nil {
			return nil, err
		}
		log = append(log, e)
	}
	slices.Reverse(log)
	return log, nil
}

func (s *Store) allSpans() (all []SpanRecord, err error) {
	_, err = s.spanLog().Since(reflog.Cursor{}, func(record []byte) error {
		r, err := decodeSpanRecord(record)
		all = append(all, r)
		return err
	})
	return all, err
}

// bundler writes the records of a bundle.
type bundler struct {
	ctx     context.Context
	store   *Store
	add     func(bundle.Type, []byte) error
	sent    map[ID]bool
	commits int
}

// send writes the objects and then the logs. It leaves in logs only the spans that it sent.
func (x *bundler) send(logs *bundleLogs, allSpans bool) error {
	entries := append(slices.Concat(logs.names...), logs.results...)
	var tips roots
	for _, r := range logs.spans {
		if allSpans {
			tips.add(objects.KindCommit, r.Commit, false)
		}
	}
	for _, e := range entries {
		tips.add(e.To.Kind, e.To.ID, false)
	}
	// The grafts are read last, so that they cover every commit that the other logs name.
	grafts, err := x.store.oldestFirst(x.ctx, graftLog)
	if err != nil {
		return err
	}
	newest := map[ID]refs.Entry{}
	for _, e := range grafts {
		if cut, err := objects.ParseID(e.Message); err == nil {
			newest[cut] = e
		}
	}
	for len(tips) > 0 {
		p := tips[len(tips)-1].Part
		tips = tips[:len(tips)-1]
		if x.sent[p.ID] {
			continue
		}
		if e, isCut := newest[p.ID]; isCut {
			entries = append(entries, e)
			tips.add(e.To.Kind, e.To.ID, false)
		}
		parts, err := x.object(p)
		if err != nil {
			return err
		}
		for _, part := range slices.Backward(parts) {
			tips = append(tips, root{Part: part})
		}
	}
	for _, e := range entries {
		// The rest means something only in this store.
		record, err := refs.Entry{Ref: e.Ref, Seq: e.Seq, At: e.At, Op: e.Op, To: e.To, Message: e.Message, Actor: e.Actor}.MarshalBinary()
		if err == nil {
			err = x.add(bundle.Entry, record)
		}
		if err != nil {
			return err
		}
	}
	logs.spans = slices.DeleteFunc(logs.spans, func(r SpanRecord) bool { return !allSpans && !x.sent[r.Commit] })
	for i := 0; i < len(logs.spans) && err == nil; i++ {
		err = x.add(bundle.Span, logs.spans[i].encode())
	}
	return err
}

// object writes one object, and returns its parts.
func (x *bundler) object(p objects.Part) ([]objects.Part, error) {
	data, err := x.store.packs.Get(p.Kind, p.ID)
	if err = cmp.Or(x.ctx.Err(), err); err == nil {
		err = x.add(bundle.Type(p.Kind), data)
	}
	if err != nil {
		return nil, err
	}
	x.sent[p.ID] = true
	if p.Kind == objects.KindCommit {
		x.commits++
	}
	x.store.options.Progress(Progress{Task: "bundling", Bytes: int64(len(data))})
	return objects.Parts(p.Kind, p.ID, data)
}
