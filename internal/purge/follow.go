package purge

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Followed is what a clone did about its remote's purges.
type Followed struct {
	Purges, Commits int
	Kept            []worktree.Kept
}

// Pending lists the purges of a remote that a store has yet to follow, or to finish following.
func Pending(ctx context.Context, ours, theirs shelf.Shelf) ([]string, error) {
	names, err := recordNames(ctx, theirs)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	known, knownErr := recordNames(ctx, ours)
	begun, begunErr := unfinished(ctx, ours)
	isDone := func(name string) bool { return slices.Contains(known, name) && !slices.Contains(begun, name) }
	return slices.DeleteFunc(names, isDone), errors.Join(knownErr, begunErr)
}

// Follow does to the store what some purges did to its remote. The store's own commits are rewritten too, and lose nothing else.
func (s Store) Follow(ctx context.Context, theirs shelf.Shelf, names []string) (Followed, error) {
	if err := worktree.RequireNoMounts(s.Env); err != nil {
		return Followed{}, err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return Followed{}, err
	}
	defer lock.Release()
	f := Followed{Purges: len(names)}
	for _, name := range names {
		r, err := readRecord(ctx, theirs, name)
		if err != nil {
			return f, err
		}
		if err := s.follow(ctx, name, r, &f); err != nil {
			return f, err
		}
	}
	if err := s.sweep(ctx); err != nil {
		return f, err
	}
	return f, s.finish(ctx)
}

func (s Store) follow(ctx context.Context, name string, theirs record, f *Followed) error {
	l := s.Ledger
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	held := l.Objects(ctx).Held()
	ours := newRecord()
	ours.Paths, ours.Deleted = theirs.Paths, theirs.Deleted
	p, err := s.newPass(ctx, b, Target{Texts: theirs.texts(held)}, ours)
	if err != nil {
		return err
	}
	defer p.clean.Close()
	if l.Packs.IsLazy() {
		p.held = held
		p.Edited = maps.Clone(theirs.Edited)
		p.Mapped = maps.Clone(theirs.Mapped)
		for _, id := range theirs.Refused { // It holds every commit, and so must write the new ones.
			delete(p.Mapped, id)
		}
	}
	shared, err := s.sharedSnapshots(ctx)
	if err != nil {
		return err
	}
	p.isOwn = func(id objects.ID) bool { return !shared[id] && theirs.Mapped[id].IsZero() }
	if err := p.rewrite(); err != nil {
		return err
	}
	if err := errors.Join(b.Sync(), s.Upgrade(ctx)); err != nil {
		return err
	}
	if err := theirs.begin(ctx, l.Shelf, name); err != nil {
		return err
	}
	l.Folder.Disk.Point("purge-recorded")
	p.target.Match = func(path string) bool { return slices.Contains(theirs.Paths, rawjson.String(path)) }
	kept, err := p.moveOver(b)
	f.Commits += len(p.commits)
	f.Kept = append(f.Kept, kept...)
	return err
}

// sharedSnapshots is those of every commit that a remote has been seen to have.
func (s Store) sharedSnapshots(ctx context.Context) (map[objects.ID]bool, error) {
	heads, err := s.Ledger.Refs.List(ctx, refs.Remotes)
	if err != nil {
		return nil, err
	}
	var tips []objects.Part
	for _, head := range heads {
		for e, err := range s.Ledger.Refs.Log(ctx, head.Ref) {
			if err != nil {
				return nil, err
			}
			tips = append(tips, objects.Part{Kind: e.To.Kind, ID: e.To.ID})
		}
	}
	shared := map[objects.ID]bool{}
	err = eachSnapshot(s.Ledger.Objects(ctx), tips, func(id objects.ID) error {
		shared[id] = true
		return nil
	})
	return shared, err
}
