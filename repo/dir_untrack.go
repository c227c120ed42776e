package repo

import (
	"context"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/trees"
)

// Untrack makes a commit without some tracked paths, and leaves them on disk. Other changes stay uncommitted.
// The paths are then private in this directory, even if no rule ignores them, until [CommitOptions.Paths] names them.
func (d *Dir) Untrack(ctx context.Context, paths []string) (Published, error) {
	if err := trees.CheckPaths(paths...); err != nil {
		return Published{}, err
	}
	if trees.IsWhole(paths) {
		return Published{}, fault.New(ErrInvalid, "the whole directory cannot be untracked").Advise("name the files or folders in it")
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Published{}, err
	}
	defer tx.End()
	published, err := tx.Untrack(ctx, paths)
	return Published(published), err
}
