package gitcli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Checkout is a folder of working files and its git folders. The paths are absolute, and free of symlinks.
type Checkout struct {
	Top       string
	GitDir    string // Holds HEAD and the index.
	CommonDir string // Holds the objects and refs. It is GitDir, except in a linked worktree.
}

// Find returns the checkout at or above dir. It starts no process.
//
// The nearest .git decides. A folder of that name is accepted even when damaged, unless it is empty. A git folder
// elsewhere must be a real one, and one outside Top must also name this checkout as its own.
// Otherwise there is no checkout, so that editing a .git file cannot direct snap to another folder.
func Find(dir string) (Checkout, bool) {
	top, err := filepath.Abs(dir)
	if err != nil {
		return Checkout{}, false
	}
	top, err = filepath.EvalSymlinks(top)
	if err != nil {
		return Checkout{}, false
	}
	for {
		if info, err := os.Lstat(filepath.Join(top, ".git")); err == nil && !isEmptyDir(filepath.Join(top, ".git")) {
			return checkoutAt(top, info.IsDir())
		}
		if top == filepath.Dir(top) {
			return Checkout{}, false
		}
		top = filepath.Dir(top)
	}
}

// isEmptyDir is true of a mount point that a sandbox has left, as Codex's does with /tmp/.git.
func isEmptyDir(path string) bool {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func checkoutAt(top string, plain bool) (Checkout, bool) {
	dotGit := filepath.Join(top, ".git")
	if plain {
		// Nothing could vouch for a commondir file here, so it is not followed.
		return Checkout{Top: top, GitDir: dotGit, CommonDir: dotGit}, true
	}
	gitDir := resolve(top, ".git")
	if !isDir(gitDir) {
		target, ok := strings.CutPrefix(readSmall(dotGit), "gitdir: ")
		if !ok {
			return Checkout{}, false
		}
		gitDir = resolve(top, target)
	}
	if gitDir == "" {
		return Checkout{}, false
	}
	c := Checkout{Top: top, GitDir: gitDir, CommonDir: CommonDir(gitDir)}
	if !c.isRepository() || !c.ownsFolders() {
		return Checkout{}, false
	}
	return c, true
}

// CommonDir returns the folder where git would look for the refs of gitDir, or "" if there is none.
func CommonDir(gitDir string) string {
	if target := readSmall(filepath.Join(gitDir, "commondir")); target != "" {
		return resolve(gitDir, target)
	}
	return resolve(gitDir, ".")
}

func (c Checkout) isRepository() bool {
	if c.CommonDir == "" {
		return false
	}
	head, err := os.Lstat(filepath.Join(c.GitDir, "HEAD"))
	if err != nil || head.IsDir() {
		return false
	}
	return isDir(filepath.Join(c.CommonDir, "objects")) && isDir(filepath.Join(c.CommonDir, "refs"))
}

// ownsFolders reports whether each git folder is inside Top, or is tied to it by something outside Top.
func (c Checkout) ownsFolders() bool {
	if c.holds(c.GitDir) {
		return c.holds(c.CommonDir)
	}
	if c.GitDir == c.CommonDir {
		return resolve(c.GitDir, workTreeSetting(c.GitDir)) == c.Top
	}
	if filepath.Dir(c.GitDir) != filepath.Join(c.CommonDir, "worktrees") {
		return false
	}
	back := readSmall(filepath.Join(c.GitDir, "gitdir"))
	return filepath.Base(back) == ".git" && resolve(c.GitDir, filepath.Dir(back)) == c.Top
}

func (c Checkout) holds(dir string) bool {
	return strings.HasPrefix(dir, strings.TrimSuffix(c.Top, "/")+"/")
}

// workTreeSetting reads core.worktree, in the form that git writes it for a submodule.
func workTreeSetting(gitDir string) string {
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\t`, "\t", `\n`, "\n", `"`, "")
	value := ""
	for _, name := range []string{"config", "config.worktree"} {
		inCore := false
		for line := range strings.Lines(readSmall(filepath.Join(gitDir, name))) {
			line = strings.TrimSpace(line)
			if strings.HasPrefix(line, "[") {
				inCore = strings.EqualFold(line, "[core]")
			}
			key, text, _ := strings.Cut(line, "=")
			if inCore && strings.EqualFold(strings.TrimSpace(key), "worktree") {
				value = unescape.Replace(strings.TrimSpace(text))
			}
		}
	}
	return value
}

// resolve returns the real path of target, which may be relative to base, or "" if there is none.
func resolve(base, target string) string {
	if target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		// Join would drop a ".." that follows a symlink.
		target = base + "/" + target
	}
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil {
		return ""
	}
	return resolved
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// readSmall returns the start of a regular file, without its last line ending. Anything else gives "".
func readSmall(name string) string {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, err := io.ReadAll(io.LimitReader(f, 1<<20))
	if err != nil {
		return ""
	}
	return strings.TrimRight(string(data), "\r\n")
}

// Repo returns the means to ask git about the checkout.
func (c Checkout) Repo() Repo {
	return Repo{GitDir: c.GitDir, WorkTree: c.Top}
}
