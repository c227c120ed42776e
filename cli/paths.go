package cli

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/repo"
)

// here is the current folder within the working directory. A store opened alone is seen from its root.
func (a *app) here() string {
	if a.workdir == nil {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(a.cwd, a.workdir.Root()), "/")
}

// treePath turns a path as typed into one from the root. The store must be open.
func (a *app) treePath(typed string) (string, error) {
	if typed == "" {
		return "", usage("a path cannot be empty").try("write . for the current folder")
	}
	inside := path.Join(a.here(), typed)
	if rest, ok := strings.CutPrefix(typed, ":/"); ok {
		inside = path.Clean("./" + rest)
	} else if a.workdir != nil && !filepath.IsLocal(typed) {
		inside = workdir.Relative(a.workdir.Root(), a.abs(typed))
	}
	if !filepath.IsLocal(inside) {
		return "", fail("%s is outside the working directory", quotePath(typed)).try("paths are relative to the current folder, and :/ is the root")
	}
	if inside == "." {
		return "", nil
	}
	return inside, nil
}

func (a *app) treePaths(typed []string) (paths []string, err error) {
	paths = make([]string, len(typed))
	for i := 0; i < len(typed) && err == nil; i++ {
		paths[i], err = a.treePath(typed[i])
	}
	return paths, err
}

// dirAndPaths opens the working directory and finds the typed paths in it.
func (a *app) dirAndPaths(typed []string) (*repo.Dir, []string, error) {
	d, err := a.dir()
	if err != nil {
		return nil, nil, err
	}
	paths, err := a.treePaths(typed)
	return d, paths, err
}

// shownPath is a path from the root as the user would type it here.
func (a *app) shownPath(fromRoot string) string {
	relative, _ := filepath.Rel("/"+a.here(), "/"+fromRoot) // Both are absolute.
	if strings.HasSuffix(fromRoot, "/") {
		relative += "/"
	}
	return quotePath(relative)
}

// revisionsAndPaths opens the store and splits args as git does: at "--", or else
// at the first that is a file and no revision.
func (a *app) revisionsAndPaths(cmd *cobra.Command, args []string) (s *repo.Store, revisions, paths []string, err error) {
	if s, err = a.store(); err != nil {
		return nil, nil, nil, err
	}
	split := cmd.ArgsLenAtDash()
	if split < 0 {
		split = 0
		for split < len(args) && !a.isPath(args[split]) {
			split++
		}
	}
	paths, err = a.treePaths(args[split:])
	return s, args[:split], paths, err
}

// isPath reports whether an argument that could be a revision is better read as a path.
func (a *app) isPath(typed string) bool {
	if strings.HasPrefix(typed, ":/") {
		return true
	}
	if _, err := os.Lstat(a.abs(typed)); err != nil && !a.holds("", typed) {
		return false
	}
	_, err := a.opened.Resolve(a.ctx, typed)
	return err != nil
}

// holds reports whether rev has something at a typed path, which may be gone from the disk.
func (a *app) holds(rev, typed string) bool {
	inside, err := a.treePath(typed)
	if err != nil {
		return false
	}
	snapshot, err := a.opened.Snapshot(a.ctx, rev)
	if err != nil {
		return false
	}
	e, err := snapshot.Entry(inside)
	return err == nil && e.Exists()
}
