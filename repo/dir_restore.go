package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/objects"
)

// Restore puts paths back as they are in rev, or in the base for "". Files under
// them that rev lacks are deleted, once saved; ignored files stay.
func (d *Dir) Restore(ctx context.Context, rev string, paths []string) (Update, error) {
	if err := checkPaths(paths); err != nil {
		return Update{}, err
	}
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Update{}, err
	}
	defer t.end()
	source, err := t.store.Snapshot(ctx, rev)
	if err != nil {
		return Update{}, err
	}
	r, err := t.replace(ctx, "restoring from "+abbreviate(rev), objects.Snapshot{})
	if err == nil {
		err = requirePaths(t.batch, paths, source.content, r.present)
	}
	if err == nil {
		r.target, err = graft(t.batch, r.present, source.content, paths)
	}
	if err != nil {
		return Update{}, err
	}
	r.next = t.state.position
	r.next.Merge = r.next.Merge.settledAt(paths, false)
	r.unread = slices.DeleteFunc(r.unread, func(s Skipped) bool {
		return !slices.ContainsFunc(paths, func(p string) bool { return objects.Within(s.Path, p) || objects.Within(p, s.Path) })
	})
	return t.rewrite(ctx, r)
}
