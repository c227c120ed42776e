package purge

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/upkeep"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Target is what to take out: the files that Match selects, wherever else their content stands too, and some strings.
type Target struct {
	Match func(path string) bool // nil for no files
	Roots []string               // Paths that hold all that it selects. With none, that may be anywhere.
	Texts []string
}

// Store is a store that is to be purged.
type Store struct {
	worktree.Env
	Keeper upkeep.Keeper
	// Upgrade keeps out the versions of snap that would not refuse what is purged.
	Upgrade func(context.Context) error
	// DropCopies deletes the copies that are outside the packs: those in caches, and a bucket's old versions.
	DropCopies func(context.Context) error
}

// Plan is what a purge changes.
type Plan struct {
	Files    []string // The paths at which the content was met.
	Versions int      // of files, in history
	Private  int      // versions of files in this machine's checkpoints
	Commits  []Change
	Pins     map[objects.ID]objects.ID // The CA ids that change.
	Refs     []refs.Ref                // The labels and tags that move.
	Resumes  bool                      // An earlier purge is unfinished.
}

// Done is the outcome of a purge.
type Done struct {
	Plan
	Kept     []worktree.Kept
	Searched int // objects
}

// resume adds to t what the unfinished purges were taking out, and returns the content that they delete.
func (s Store) resume(ctx context.Context, t Target) (Target, record, error) {
	all := newRecord()
	names, err := unfinished(ctx, s.Ledger.Shelf)
	if err != nil {
		return t, all, err
	}
	for _, name := range names {
		r, err := readRecord(ctx, s.Ledger.Shelf, name)
		if errors.Is(err, fs.ErrNotExist) { // It was killed before it had changed anything.
			continue
		}
		if err != nil {
			return t, all, err
		}
		maps.Copy(all.Deleted, r.Deleted)
		all.Paths = append(all.Paths, r.Paths...)
		t.Texts = slices.Concat(t.Texts, r.texts(s.Ledger.Objects(ctx).Held()))
	}
	return t, all, nil
}

// Plan says what [Store.Purge] would change, and changes nothing.
func (s Store) Plan(ctx context.Context, t Target) (Plan, error) {
	for _, text := range t.Texts {
		if err := checkText(text); err != nil {
			return Plan{}, fault.Invalid(err)
		}
	}
	if err := worktree.RequireNoMounts(s.Env); err != nil {
		return Plan{}, err
	}
	t, r, err := s.resume(ctx, t)
	if err != nil {
		return Plan{}, err
	}
	p, err := s.newPass(ctx, objects.NewHasher(s.Ledger.Objects(ctx)), t, r)
	if err != nil {
		return Plan{}, err
	}
	defer p.clean.Close()
	if err := p.rewrite(); err != nil {
		return Plan{}, err
	}
	plan, err := p.plan()
	if err != nil {
		return Plan{}, err
	}
	plan.Resumes, err = IsUnfinished(ctx, s.Ledger.Shelf)
	return plan, err
}

// Purge takes the target out of the store, and proves it.
func (s Store) Purge(ctx context.Context, t Target) (done Done, err error) {
	const attempts = 3
	if err := worktree.RequireNoMounts(s.Env); err != nil {
		return Done{}, err
	}
	if err := s.Ledger.Gate.MayMove(ctx, ledger.Request{Ref: refs.Results, Access: ledger.Reset, Force: true}, objects.ID{}); err != nil {
		return Done{}, err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return Done{}, err
	}
	defer lock.Release()
	for attempt := 1; ; attempt++ {
		var gone map[objects.ID]bool
		t, gone, err = s.purgeOnce(ctx, t, &done)
		if err != nil {
			return done, err
		}
		if err := s.sweep(ctx); err != nil {
			return done, err
		}
		var found []string
		done.Searched, found, err = s.search(ctx, gone, newNeedles(t.Texts))
		switch {
		case err != nil:
			return done, err
		case len(found) == 0:
			return done, s.finish(ctx)
		case attempt == attempts:
			return done, fault.New(fault.ErrIncomplete, "history has been rewritten, but the content is still in %s", words.Some(found)).
				Advise("a purge changes no name of a file or label; purge such a file by its path, delete such a label, and run this again")
		}
	}
}

func (s Store) lock(ctx context.Context) (*disk.Lock, error) {
	folder := s.Ledger.Folder
	return folder.Disk.WaitExclusive(ctx, folder.Lock(layout.PurgeLock), "another purge of this store")
}

// purgeOnce takes the first two steps. It returns the whole target, and the ids that should now be unreachable.
func (s Store) purgeOnce(ctx context.Context, t Target, done *Done) (Target, map[objects.ID]bool, error) {
	l := s.Ledger
	t, r, err := s.resume(ctx, t)
	if err != nil {
		return t, nil, err
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return t, nil, err
	}
	defer b.Close()
	p, err := s.newPass(ctx, b, t, r)
	if err != nil {
		return t, nil, err
	}
	defer p.clean.Close()
	if err := p.rewrite(); err != nil {
		return t, nil, err
	}
	plan, err := p.plan()
	if err != nil {
		return t, nil, err
	}
	if done.Pins == nil {
		done.Plan = plan
	}
	if err := p.publish(b, plan.Refs); err != nil {
		return t, nil, err
	}
	kept, err := p.moveOver(b)
	if err != nil {
		return t, nil, err
	}
	done.Kept = append(done.Kept, kept...)
	gone := map[objects.ID]bool{}
	p.addRefusedTo(gone)
	return t, gone, nil
}

// sweep is the third step.
func (s Store) sweep(ctx context.Context) error {
	if err := s.Keeper.Scrub(ctx); err != nil {
		return err
	}
	s.Ledger.Folder.Disk.Point("purge-collected")
	return nil
}

func (s Store) finish(ctx context.Context) error {
	if err := s.DropCopies(ctx); err != nil {
		return err
	}
	return s.Ledger.Shelf.Remove(ctx, shelf.Purging)
}
