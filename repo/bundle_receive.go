package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/objects"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/refs"
)

// receiveBundle stores a bundle's objects, and returns its logs once all that they name is known to be whole.
func (s *Store) receiveBundle(ctx context.Context, b *pack.Batch, r io.Reader) (logs bundleLogs, commits int, err error) {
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
		err = b.Sync()
	}
	if err == nil {
		if err = s.checkBundle(ctx, logs, entries); isDamage(err) {
			err = badBundle(err)
		}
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
	_, err := s.newGrafts(logs.grafts)
	return err
}

// newGrafts picks the grafts that tell this store something. A twin is read in another commit's
// place, so it must say what that commit says, and have no parent that descends from it.
func (s *Store) newGrafts(offered []refs.Entry) (picked [][2]ID, err error) {
	if len(offered) == 0 {
		return nil, nil
	}
	twins, err := s.twins()
	if err != nil {
		return nil, err
	}
	twins = maps.Clone(twins)
	for _, e := range offered {
		id, err := objects.ParseID(e.Message)
		if err != nil {
			return nil, badBundle(err)
		}
		cut, cutErr := objects.ReadCommit(s.packs, id)
		twin, twinErr := objects.ReadCommit(s.packs, e.To.ID)
		if err := errors.Join(cutErr, twinErr); err != nil {
			return nil, err
		}
		if !isTwin(cut, twin) {
			return nil, badBundle(fmt.Errorf("commit %s is no twin of %s", e.To.ID.Short(), id.Short()))
		}
		if present, known := twins[id]; known {
			if c, err := objects.ReadCommit(s.packs, present); err != nil {
				return nil, err
			} else if len(c.Parents) >= len(twin.Parents) {
				continue
			}
		}
		if loops, err := s.leadsTo(twins, twin.Parents, id); err != nil {
			return nil, err
		} else if loops {
			return nil, badBundle(fmt.Errorf("it makes commit %s its own ancestor", id.Short()))
		}
		twins[id], picked = e.To.ID, append(picked, [2]ID{id, e.To.ID})
	}
	return picked, nil
}

func isTwin(cut, twin objects.Commit) bool {
	return cut.Shallow && cut.Snapshot == twin.Snapshot && cut.Message == twin.Message &&
		cut.Author.Name == twin.Author.Name && cut.Author.Email == twin.Author.Email && cut.Author.When.Equal(twin.Author.When) &&
		cut.Origin.Annex == twin.Origin.Annex && len(cut.Parents) <= len(twin.Parents)
}

// leadsTo reports whether a cut commit is in the history of from, as read with these twins.
func (s *Store) leadsTo(twins map[ID]ID, from []ID, cut ID) (bool, error) {
	seen := map[ID]bool{}
	for stack := slices.Clone(from); len(stack) > 0 && !seen[cut]; {
		id := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[id] {
			continue
		}
		seen[id] = true
		twin, isCut := twins[id]
		if isCut {
			id = twin
		}
		c, err := objects.ReadCommit(s.packs, id)
		if err != nil {
			return false, err
		}
		if isCut || c.Generation >= objects.CutGeneration {
			stack = append(stack, c.Parents...)
		}
	}
	return seen[cut], nil
}
