package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/objects"
)

// Leaves replaces each folder among paths with the files beneath it, and reads no content.
// A folder that cannot be listed stands for all that it holds. The result is sorted.
func Leaves(root string, paths []string) (leaves []string) {
	for _, path := range paths {
		top := filepath.Join(root, path)
		_ = filepath.WalkDir(top, func(found string, e fs.DirEntry, err error) error { // The visitor never fails.
			if err != nil || !e.IsDir() {
				leaves = append(leaves, path+found[len(top):])
			}
			return nil
		})
	}
	slices.Sort(leaves)
	return leaves
}

// FilledGitlinks lists the gitlinks that a capture passed over, and whose folders hold
// more than a .git or cannot be listed.
func FilledGitlinks(root string, c Captured) (filled []string) {
	for _, path := range c.Unseen {
		if _, name := objects.Split(path); objects.Reserved(name) {
			continue
		}
		entries, err := os.ReadDir(filepath.Join(root, path))
		if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !objects.Reserved(e.Name()) }) {
			filled = append(filled, path)
		}
	}
	return filled
}
