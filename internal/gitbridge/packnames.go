package gitbridge

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
)

// packNames shows go-git, which reads only pack-*, the packs that `git maintenance` calls loose-*.
type packNames struct{ billy.Filesystem }

func (p packNames) ReadDir(path string) ([]fs.FileInfo, error) {
	entries, err := p.Filesystem.ReadDir(path)
	for i, e := range entries {
		if rest, ok := strings.CutPrefix(e.Name(), "loose-"); ok && isPackDir(path) {
			entries[i] = renamed{e, "pack-" + rest}
		}
	}
	return entries, err
}

func (p packNames) Open(path string) (billy.File, error) {
	f, err := p.Filesystem.Open(path)
	dir, name := filepath.Split(path)
	if rest, ok := strings.CutPrefix(name, "pack-"); ok && isPackDir(dir) && errors.Is(err, fs.ErrNotExist) {
		return p.Filesystem.Open(dir + "loose-" + rest)
	}
	return f, err
}

func isPackDir(path string) bool { return filepath.Clean(path) == filepath.Join("objects", "pack") }

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }
