package timeline

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// Size is how much an event changed in tracked files.
type Size struct {
	Files          int
	IsOver         bool // There are more files than were counted.
	Added, Deleted int  // Lines, if there are few enough to count.
}

// These bound the work for one commit.
const (
	mostFiles   = 1000
	mostCounted = 256 << 10 // bytes
)

var errEnough = errors.New("enough has been counted")

func (r *Reader) sizeOf(ctx context.Context, commits []repo.Commit) (total Size, err error) {
	for _, c := range commits {
		size, isKnown := r.sizes.Get(c.ID)
		if !isKnown {
			size, err = r.measure(ctx, c)
			if errors.Is(err, pack.ErrOffline) { // A lazy clone shows what it can.
				continue
			}
			if err != nil {
				return Size{}, err
			}
			r.sizes.Add(c.ID, size)
		}
		total = Size{Files: total.Files + size.Files, IsOver: total.IsOver || size.IsOver, Added: total.Added + size.Added, Deleted: total.Deleted + size.Deleted}
	}
	return total, nil
}

func (r *Reader) measure(ctx context.Context, c repo.Commit) (Size, error) {
	g := r.parts.Ledger.Graph(ctx)
	parent, err := g.FirstParent(c.Commit)
	if err != nil {
		return Size{}, err
	}
	from, to, err := objects.SnapshotsOf(g.Objects(), parent, c.Revision())
	if err != nil {
		return Size{}, err
	}
	var changes []objects.Change
	var bytes int64
	err = objects.EachChange(g.Objects(), from.Files, to.Files, nil, func(change objects.Change) error {
		if len(changes) == mostFiles {
			return errEnough
		}
		changes = append(changes, change)
		bytes += change.From.Size + change.To.Size
		return nil
	})
	size := Size{Files: len(changes), IsOver: errors.Is(err, errEnough)}
	if size.IsOver || err == nil && bytes > mostCounted {
		return size, nil
	}
	open := merge.StoreOpener(g.Objects())
	if err == nil {
		changes, err = merge.Renames(changes, open)
	}
	if err != nil {
		return Size{}, err
	}
	size.Files = len(changes)
	for _, change := range changes {
		lines, err := patch.Count(change, open)
		if err != nil {
			return Size{}, err
		}
		size.Added += lines.Added
		size.Deleted += lines.Deleted
	}
	return size, nil
}
