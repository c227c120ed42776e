package gitfollow

import (
	"context"

	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// PlanFirst is [Plan] for a checkout that snap has not looked at before. Whatever agrees with the commit head is git's.
// It reads from git only the files that do not.
func PlanFirst(ctx context.Context, r Request, head string) ([]Step, error) {
	p := &planner{Request: r, files: r.Now, unknown: map[string]bool{}}
	paths, err := r.Checkout.Paths(ctx, head)
	if err != nil {
		return nil, err
	}
	dirty, err := r.Checkout.Dirty(ctx, head)
	if err != nil {
		return nil, err
	}
	committed, err := p.read(ctx, dirty)
	if err != nil {
		return nil, err
	}

	edits := map[string]objects.Entry{}
	for _, c := range committed {
		start, err := objects.Lookup(r.Store, r.Start.Files, c.path)
		if err != nil {
			return nil, err
		}
		edits[c.path] = c.from
		if start.Exists() && !sameContent(c.from, c.now) { // It may hold earlier edits, which have their writers.
			edits[c.path] = leaf(start)
		}
	}
	inGit := trees.SetOf(paths...)
	err = objects.EachChange(r.Store, r.Start.Files, r.Now.Files, nil, func(c objects.Change) error {
		if c.To.Exists() && !inGit[c.Path] && (c.To.Type != objects.Dir || !c.From.Exists()) {
			edits[c.Path] = leaf(c.From)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.files, err = edit(r.Store, r.Now, r.Now, edits)
	p.add(gitmoves.Move{Verb: "checkout", Head: head}, true, nil)
	return p.steps, err
}
