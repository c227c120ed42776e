package fork

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Changed lists the files and symlinks at or beneath some private paths of a fork that the original cannot stand in for:
// those that were written at the time ready or later, and those that the original no longer has as they are.
func Changed(ctx context.Context, root, origin string, private []string, ready int64) (changed []string, err error) {
	for _, top := range private {
		err := filepath.WalkDir(filepath.Join(root, top), func(file string, e fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			path, _ := filepath.Rel(root, file) // It is beneath the root.
			if err != nil {                     // Saving it will say why it cannot be read.
				changed = append(changed, path)
				return nil //nolint:nilerr // The rest must still be looked at.
			}
			if e.IsDir() {
				return ctx.Err()
			}
			own := workdir.StatusOf(file)
			other := workdir.StatusOf(filepath.Join(origin, path))
			isCopy := own.Type == other.Type && (own.Type == objects.Symlink || own.Size == other.Size && own.MTime == other.MTime)
			if own.Type != 0 && (!isCopy || own.CTime >= ready || other.CTime >= ready) {
				changed = append(changed, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return changed, nil
}
