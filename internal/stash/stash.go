// Package stash keeps a working directory's list of edits that were set aside.
//
// A stash is a commit of the files, whose parent is the commit that they were staged on. The list is a commit too,
// whose parents are the stashes, newest first. It is the head of a system ref, so gc keeps every stash, and no push sends one.
package stash

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// List is the stashes of one workspace.
type List struct {
	Ledger    *ledger.Ledger
	Workspace string
}

func (l List) ref() refs.Ref { return refs.Stashes(l.Workspace) }

// All lists the stashes, newest first.
func (l List) All(ctx context.Context) ([]objects.ID, error) {
	head, err := l.Ledger.Refs.Head(ctx, l.ref())
	if err != nil || head.To.IsZero() {
		return nil, err
	}
	c, err := objects.ReadCommit(l.Ledger.Objects(ctx), head.To.ID)
	return c.Parents, err
}

// At returns the one that n others were made after.
func (l List) At(ctx context.Context, n int) (objects.Revision, error) {
	all, err := l.All(ctx)
	switch {
	case err != nil:
		return objects.Revision{}, err
	case len(all) == 0:
		return objects.Revision{}, fault.New(fault.ErrNotFound, "nothing is stashed in this directory").Try(nextstep.ListSaved)
	case n < 0 || n >= len(all):
		return objects.Revision{}, fault.New(fault.ErrNotFound, "there is no stash@{%d}: this directory has %s", n, words.Count(len(all), "stash")).Try(nextstep.ListStashes)
	}
	return l.Ledger.Graph(ctx).Revision(all[n])
}

// Push puts a stash first. The caller must hold the directory's lock.
func (l List) Push(ctx context.Context, b *pack.Batch, id objects.ID) error {
	others, err := l.without(ctx, id)
	if err != nil {
		return err
	}
	return l.replace(ctx, b, append([]objects.ID{id}, others...))
}

// Drop takes a stash off the list, if it is there. It lasts for as long as any log entry does.
func (l List) Drop(ctx context.Context, b *pack.Batch, id objects.ID) error {
	others, err := l.without(ctx, id)
	if err != nil {
		return err
	}
	return l.replace(ctx, b, others)
}

func (l List) without(ctx context.Context, id objects.ID) ([]objects.ID, error) {
	all, err := l.All(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(other objects.ID) bool { return other == id }), err
}

func (l List) replace(ctx context.Context, b *pack.Batch, ids []objects.ID) error {
	parents := make([]objects.Revision, len(ids))
	for i, id := range ids {
		parents[i].Commit = id
	}
	list, err := l.Ledger.NewCommit(b, objects.EmptySnapshot(), objects.Commit{Message: "Stashes"}, parents...)
	if err != nil {
		return err
	}
	_, err = l.Ledger.Move(ctx, b, ledger.Request{Ref: l.ref(), Exempt: true}, ledger.To(refs.TargetOf(list), refs.Push))
	return err
}
