package repo

import (
	"context"
	"io"

	"github.com/snap/snap/internal/apply"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// ApplyOptions tunes [Dir.Apply].
type ApplyOptions struct {
	Reverse bool
	// Strip is how many folders to take off the start of each name. git's a/ and b/ are one.
	Strip int
	// Folder is where the names start from, in a patch that is not git's.
	Folder string
	Check  bool // only see whether it applies
}

// Apply changes the files as a patch says, and commits nothing. If any part does not apply, it changes nothing
// and fails with [ErrDirty]. A patch that leaves the directory, or enters .git, is [ErrInvalid].
func (d *Dir) Apply(ctx context.Context, text io.Reader, o ApplyOptions) (Update, error) {
	p, err := apply.Parse(text, apply.Options{Reverse: o.Reverse, Strip: o.Strip, Folder: o.Folder})
	if err != nil {
		return Update{}, err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	r, err := tx.Replace(ctx, "applying a patch", objects.Snapshot{})
	if err != nil {
		return Update{}, err
	}
	r.Target, err = p.To(tx.Batch, r.Present)
	if err != nil {
		return Update{}, err
	}
	if err := tx.RequireNoObstacles(r); err != nil {
		return Update{}, err
	}
	if o.Check {
		changes, err := objects.Diff(tx.Batch, r.Present.Files, r.Target.Files)
		return updateOf(worktree.Update{Label: tx.Label, From: tx.Base, To: tx.Base, Changes: changes}, err)
	}
	r.Next = tx.State.Position
	r.Unread = nil
	return updateOf(tx.Apply(ctx, r))
}
