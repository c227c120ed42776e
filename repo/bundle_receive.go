package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// receiveBundle stores a bundle's objects, and returns its logs once all that they name is known to be whole.
// Nothing enters the store until permit has accepted the logs.
func (s *Store) receiveBundle(ctx context.Context, b *pack.Batch, r io.Reader, permit func(bundleLogs) error) (logs bundleLogs, commits int, err error) {
	var entries []refs.Entry
	err = bundle.Read(r, func(t bundle.Type, data []byte) (err error) {
		switch kind := objects.Kind(t); t {
		case bundle.Entry:
			entries = append(entries, refs.Entry{})
			err = entries[len(entries)-1].UnmarshalBinary(data)
		case bundle.Span:
			logs.spans = append(logs.spans, SpanRecord{})
			logs.spans[len(logs.spans)-1], err = decodeSpanRecord(data)
		default:
			id, err := b.Put(kind, data)
			if err != nil {
				return fmt.Errorf("cannot write to the store: %w", err)
			}
			if _, err := objects.Parts(kind, id, data); err != nil {
				return badBundle(err)
			}
			if kind == objects.KindCommit {
				commits++
			}
		}
		if err != nil {
			return badBundle(err)
		}
		s.options.Progress(Progress{Task: "importing", Bytes: int64(len(data))})
		return ctx.Err()
	})
	if err == nil {
		err = logs.sort(entries)
	}
	if err == nil {
		err = permit(logs)
	}
	if err == nil {
		err = b.Sync()
	}
	if err == nil {
		err = s.checkBundle(ctx, logs, entries)
	}
	if isDamage(err) && !errors.Is(err, bundle.ErrDamaged) {
		err = badBundle(err)
	}
	switch {
	case errors.Is(err, bundle.ErrNewer):
		err = refuse(ErrFormat, "%v", err).try("import it with a newer snap")
	case errors.Is(err, bundle.ErrNotBundle):
		err = refuse(ErrInvalid, "%v", err).try("`snap bundle create` makes one; for git's, clone it and use `snap git import`")
	case errors.Is(err, bundle.ErrDamaged):
		err = refuse(ErrInvalid, "%v", err).try("nothing was imported; copy the bundle again, or make a new one")
	}
	return logs, commits, err
}

func badBundle(why error) error { return fmt.Errorf("%w: %w", bundle.ErrDamaged, why) }

// sort deals entries to their logs, less those that moved nothing.
func (l *bundleLogs) sort(entries []refs.Entry) error {
	index := map[refs.Ref]int{}
	for _, e := range entries {
		switch i, known := index[e.Ref]; {
		case e.Ref == results && e.To.Kind == objects.KindCommit:
			l.results = append(l.results, e)
		case e.Ref == graftLog && e.To.Kind == objects.KindCommit:
			l.grafts = append(l.grafts, e)
		case e.Ref.Space != refs.Labels && e.Ref.Space != refs.Tags:
			return badBundle(fmt.Errorf("it has a stray entry for %s/%s", e.Ref.Space, e.Ref.Name))
		case !known && !e.To.IsZero():
			index[e.Ref], l.names = len(l.names), append(l.names, []refs.Entry{e})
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

func (s *Store) checkBundle(ctx context.Context, logs bundleLogs, entries []refs.Entry) error {
	targets := map[refs.Target]bool{}
	for _, e := range entries {
		targets[e.To] = true
	}
	for _, r := range logs.spans {
		if !r.Commit.IsZero() {
			c, err := objects.ReadCommit(s.packs, r.Commit)
			if err != nil {
				return err
			}
			targets[Revision{r.Commit, c.Snapshot}.target()] = true
		}
	}
	if err := s.checkTargets(ctx, s.packs, slices.Collect(maps.Keys(targets))...); err != nil {
		return err
	}
	_, err := s.newGrafts(s.packs, logs.grafts)
	return err
}

// newGrafts checks the grafts that are offered, and picks those that tell this store something.
func (s *Store) newGrafts(r objects.Reader, offered []refs.Entry) (picked [][2]ID, err error) {
	if len(offered) == 0 {
		return nil, nil
	}
	twins, err := s.twins()
	if err != nil {
		return nil, err
	}
	twins = maps.Clone(twins)
	for _, e := range offered {
		cut, err := objects.ParseID(e.Message)
		if err != nil {
			return nil, badBundle(err)
		}
		err = checkGraft(r, twins, cut, e.To.ID)
		if errors.Is(err, errGraftKnown) {
			continue
		} else if err != nil {
			return nil, err
		}
		twins[cut] = e.To.ID
		picked = append(picked, [2]ID{cut, e.To.ID})
	}
	return picked, nil
}
