package gitcli

import (
	"io/fs"
	"os"
	"path/filepath"
)

// LinkedGitDirs lists the git folders of a repository's linked worktrees.
func LinkedGitDirs(commonDir string) []string {
	entries, _ := os.ReadDir(filepath.Join(commonDir, "worktrees")) // Most have none.
	var dirs []string
	for _, e := range entries {
		dirs = append(dirs, filepath.Join(commonDir, "worktrees", e.Name()))
	}
	return dirs
}

// IsLinked reports whether the checkout is a linked worktree.
func (c Checkout) IsLinked() bool { return c.GitDir != c.CommonDir }

// Siblings lists the tops of the repository's other worktrees, the main one first. It starts no process,
// and lists only those that lead back to this repository.
func (c Checkout) Siblings() []string {
	candidates := []string{filepath.Dir(c.CommonDir)}
	for _, dir := range LinkedGitDirs(c.CommonDir) {
		if dotGit := readSmall(filepath.Join(dir, "gitdir")); dotGit != "" {
			candidates = append(candidates, resolve(dir, filepath.Dir(dotGit)))
		}
	}
	var tops []string
	for _, top := range candidates {
		if top == "" || top == c.Top {
			continue
		}
		if other, found := Find(top); found && other.Top == top && other.CommonDir == c.CommonDir {
			tops = append(tops, top)
		}
	}
	return tops
}

// Submodules lists, at any depth, the submodules whose git folders lie in the checkout's and whose files lie beneath its top.
// It starts no process.
func (c Checkout) Submodules() []Checkout {
	var found []Checkout
	// A submodule's name may have slashes, so its git folder is the first on the way down that has a HEAD.
	_ = filepath.WalkDir(filepath.Join(c.GitDir, "modules"), func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || readSmall(filepath.Join(dir, "HEAD")) == "" {
			return nil //nolint:nilerr // Most have no such folder.
		}
		inner := Checkout{Top: resolve(dir, workTreeSetting(dir)), GitDir: dir, CommonDir: dir}
		if c.holds(inner.Top) {
			found = append(found, inner)
			found = append(found, inner.Submodules()...)
		}
		return fs.SkipDir
	})
	return found
}
