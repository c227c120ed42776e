package repo

import (
	"cmp"
	"context"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// CommitOptions tunes [Dir.Commit].
type CommitOptions struct {
	Message      string   // made up from the changes if empty
	Paths        []string // commit only these
	NoIgnore     bool
	AllowEmpty   bool
	AllowMarkers bool // end a merge though conflict markers remain
	RequestID    string
}

// Committed is the outcome of [Dir.Commit]. Skipped is set even when it fails.
type Committed struct {
	Published
	Skipped []Skipped
}

// Commit publishes the files, as [Workspace.Publish] does, and ends any merge in
// progress. A file that cannot be read, or will not hold still, stops it with [ErrUnreadable].
// A conflict that is not settled stops it with a [*ConflictError]; see [Dir.Resolve].
func (d *Dir) Commit(ctx context.Context, o CommitOptions) (c Committed, err error) {
	if err := cmp.Or(checkPaths(o.Paths), request{ref: results, id: o.RequestID}.check()); err != nil {
		return c, err
	}
	t, err := d.takeTurn(ctx)
	if err != nil {
		return c, err
	}
	defer t.end()
	if wholeTree(o.Paths) {
		o.Paths = nil
	} else if t.state.Merge != nil {
		return c, refuse(ErrBusy, "a merge must be committed whole").try("run `snap commit` with no paths")
	}
	tracked, err := t.state.tracked(t.batch)
	if err != nil {
		return c, err
	}
	now, err := t.capture(ctx, workdir.Options{Base: tracked, Paths: o.Paths, NoIgnore: o.NoIgnore})
	if err != nil {
		return c, err
	}
	c.Skipped = skippedOf(now.Skipped)
	if failed := failures(c.Skipped); len(failed) > 0 {
		return c, refuse(ErrUnreadable, "cannot read %s", some(failed)).try("nothing was committed; put that right, list it in .snapignore, or name the other paths to commit")
	}
	if m, found, err := t.earlierCommit(ctx, now.Snapshot, o); found || err != nil {
		c.Published, err = outcome(m, err)
		return c, err
	}
	if err := requirePaths(t.batch, o.Paths, tracked, now.Snapshot); err != nil {
		return c, err
	}
	if pending := t.state.Merge; pending != nil {
		if err := pending.checkSettled(t.batch, now.Snapshot, o.AllowMarkers); err != nil {
			return c, err
		}
		t.summary, t.merging = string(pending.Message), pending.Theirs
		// Settling every conflict the other side's way changes nothing, yet must end the merge.
		o.AllowEmpty = true
	}
	c.Published, err = t.commit(ctx, now.Snapshot, PublishOptions{Message: o.Message, AllowEmpty: o.AllowEmpty, RequestID: o.RequestID})
	return c, err
}

// earlierCommit returns the outcome of a commit that is being repeated. The files must be as that
// commit had them, or have no uncommitted changes, which the caller would take for committed.
func (t *turn) earlierCommit(ctx context.Context, now objects.Snapshot, o CommitOptions) (Move, bool, error) {
	if o.RequestID == "" {
		return Move{}, false, nil
	}
	first, found, err := t.store.refs.Receipt(ctx, o.RequestID)
	if err != nil || !found {
		return Move{}, false, err
	}
	t.edits = now.ID()
	if now.ID() == t.base.CA {
		t.edits = first.To.Snapshot
	}
	return t.store.earlier(ctx, t.request(PublishOptions{Message: o.Message, RequestID: o.RequestID}))
}

// commit publishes a snapshot that the files already hold.
func (t *turn) commit(ctx context.Context, now objects.Snapshot, o PublishOptions) (Published, error) {
	t.stage(now)
	t.edits = now.ID()
	return t.publish(ctx, o)
}

// publish commits what is staged, and makes that the directory's base.
func (t *turn) publish(ctx context.Context, o PublishOptions) (Published, error) {
	o.Detach = false
	p, err := t.Publish(ctx, o)
	if err != nil || p.Repeated {
		return p, err
	}
	if err := t.settle(ctx, t.here(p.To)); err != nil && t.label == "" {
		return p, err
	}
	return p, nil // With a label, the next command learns of the commit from its log.
}
