package gitcli

import (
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
