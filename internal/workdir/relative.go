package workdir

import (
	"os"
	"path/filepath"
)

// Relative spells an absolute path from root, which is absolute too. The path need not exist, and may
// reach root through symlinks. If it lies outside root, the result starts with "..".
func Relative(root, absolute string) string {
	base := root
	if rootInfo, err := os.Stat(root); err == nil {
		for dir := filepath.Clean(absolute); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil && os.SameFile(info, rootInfo) {
				base = dir
			}
		}
	}
	relative, _ := filepath.Rel(base, absolute) // It cannot fail, as both are absolute.
	return relative
}
