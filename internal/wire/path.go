package wire

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/workdir"
)

// treePath turns a request's path into a clean one from the root of the snapshot, which is "".
// It refuses a path that leads out of the root.
func (s *Service) treePath(given Text) (string, error) {
	name := string(given)
	if s.Dir != nil {
		var err error
		if name, err = fromWorkingDirectory(s.Dir.Root(), name); err != nil {
			return "", err
		}
	}
	clean := path.Clean("./" + name)
	if !filepath.IsLocal(clean) {
		return "", badRequest("the path %.200q leads out of the snapshot; paths start at its root", given)
	}
	if clean == "." {
		return "", nil
	}
	return clean, nil
}

// fromWorkingDirectory reads the path of a caller who also sees the files on disk. A path inside root
// means that file. One that names some other place on this machine is refused, and /src/a.go, where
// the machine has no /src, starts at the snapshot's root.
func fromWorkingDirectory(root, name string) (string, error) {
	outside := badRequest("the path %.200q is not within the working directory, %q; give one that is relative to it", name, root)
	if strings.HasPrefix(name, "~/") {
		return "", outside
	}
	if !path.IsAbs(name) {
		return name, nil
	}
	if relative := workdir.Relative(root, name); filepath.IsLocal(relative) {
		return relative, nil
	}
	top, _, _ := strings.Cut(path.Clean(name)[1:], "/")
	if _, err := os.Lstat("/" + top); err == nil && top != "" {
		return "", outside
	}
	return name, nil
}

// treePaths is treePath for each of a list.
func (s *Service) treePaths(given []Text) ([]string, error) {
	paths := make([]string, len(given))
	for i, name := range given {
		var err error
		if paths[i], err = s.treePath(name); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// editablePaths is treePaths for a change, which cannot be to the root itself.
func (s *Service) editablePaths(given ...Text) ([]string, error) {
	paths, err := s.treePaths(given)
	if err != nil {
		return nil, err
	}
	if slices.Contains(paths, "") {
		return nil, badRequest("a path is required, and cannot be the root")
	}
	return paths, nil
}
