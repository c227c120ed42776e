package gitfork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/workdir"
)

// perWorktree lists what a linked worktree has in place of the main one's.
var perWorktree = []string{"HEAD", "index", "sharedindex.*", "config.worktree", "info/sparse-checkout", "modules"}

// leftBehind lists what is no use in another repository, or is about work that is under way in this one.
var leftBehind = []string{
	"worktrees", "lfs/objects", "lfs/tmp", "logs", "refs/bisect", "refs/worktree", "refs/rewritten", "gc.pid", "gc.log",
	"fsmonitor--daemon*", "*_HEAD", "MERGE_*", "AUTO_MERGE", "BISECT_*", "rebase-merge", "rebase-apply", "sequencer",
}

// matchesAny reports whether a path, or a folder above it, matches one of the patterns.
func matchesAny(patterns []string, path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		for _, pattern := range patterns {
			if matches, _ := filepath.Match(pattern, path); matches { // The patterns are constant.
				return true
			}
		}
	}
	return false
}

func isUseless(path string) bool {
	return matchesAny(leftBehind, path) || strings.HasSuffix(path, ".lock")
}

func (s Source) copyFolder(ctx context.Context, gitDir string) error {
	if err := os.Mkdir(gitDir, 0o700); err != nil {
		return err
	}
	borrows := s.Lender == s.CommonDir // A fork's own objects are few, and are copied with its link.
	err := copyAll(ctx, s.CommonDir, gitDir, func(path string) bool {
		isBorrowed := borrows && path == "objects"
		isMainWorktrees := s.IsLinked() && matchesAny(perWorktree, path)
		return isUseless(path) || isBorrowed || isMainWorktrees
	})
	if err != nil {
		return err
	}
	if s.IsLinked() {
		err := copyAll(ctx, s.GitDir, gitDir, func(path string) bool {
			isWanted := path == "info" || matchesAny(perWorktree, path)
			return isUseless(path) || !isWanted
		})
		if err != nil {
			return err
		}
	}
	if !borrows {
		return nil
	}
	for _, name := range []string{"objects/info", "objects/pack"} {
		if err := os.MkdirAll(filepath.Join(gitDir, name), 0o777); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(gitDir, "objects/info/alternates"), []byte(quoteAlternate(filepath.Join(s.Lender, "objects"))+"\n"), 0o666)
}

// quoteAlternate quotes a path that would not fit on one line.
func quoteAlternate(path string) string {
	if !strings.Contains(path, "\n") {
		return path
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// copyAll fails if anything cannot be read, since part of a git folder is no use.
func copyAll(ctx context.Context, from, to string, skip func(path string) bool) error {
	o := workdir.CopyOptions{Skip: skip, Relink: func(path, target string) string {
		if inside := filepath.Join(filepath.Dir(path), target); filepath.IsAbs(target) || filepath.IsLocal(filepath.Join(".git", inside)) {
			return target
		}
		return filepath.Join(from, filepath.Dir(path), target)
	}}
	skipped, err := (&workdir.Dir{Root: from}).CopyTo(ctx, to, o)
	if err == nil && len(skipped) > 0 {
		return fmt.Errorf("cannot read %s: %s", filepath.Join(from, skipped[0].Path), skipped[0].Reason)
	}
	return err
}

var settingsFiles = []string{"config", "config.worktree"}

// mayNameWorkTree saves a call of git for the many files of settings that cannot have core.worktree.
func mayNameWorkTree(file string) bool {
	text, _ := os.ReadFile(file) // One that is missing names nothing.
	return strings.Contains(strings.ToLower(string(text)), "worktree")
}

// untie takes out the settings that would send git to the original's files.
func untie(ctx context.Context, own gitcli.Repo, wasLinked bool) error {
	const notSet = 5
	for _, name := range settingsFiles {
		file := filepath.Join(own.GitDir, name)
		if !mayNameWorkTree(file) {
			continue
		}
		if _, err := own.Run(ctx, nil, "config", "--file", file, "--unset-all", "core.worktree"); err != nil && !gitcli.ExitedWith(err, notSet) {
			return err
		}
	}
	if !wasLinked {
		return nil
	}
	_, err := own.Run(ctx, nil, "config", "--file", filepath.Join(own.GitDir, "config"), "core.bare", "false")
	return err
}

// relinkSubmodules ties the copy of each submodule's files to the copy of its git folder. The two name each other by paths
// that lead back to the original if they are absolute, or if its git folder lies elsewhere, as a linked worktree's does.
func (s Source) relinkSubmodules(ctx context.Context, own gitcli.Repo) error {
	for _, original := range s.Submodules() {
		top := filepath.Join(own.WorkTree, strings.TrimPrefix(original.Top, s.Top))
		gitDir := filepath.Join(own.GitDir, strings.TrimPrefix(original.GitDir, s.GitDir))
		if copied, found := gitcli.Find(top); found && copied.Top == top && copied.GitDir == gitDir {
			continue
		}
		if err := link(ctx, own, top, gitDir); err != nil {
			return err
		}
	}
	return nil
}

// link makes a submodule's folder and its git folder name each other, by relative paths as git does.
func link(ctx context.Context, own gitcli.Repo, top, gitDir string) error {
	toTop, err := filepath.Rel(gitDir, top)
	if err != nil {
		return err
	}
	for _, name := range settingsFiles {
		file := filepath.Join(gitDir, name)
		if !mayNameWorkTree(file) {
			continue
		}
		if _, err := own.Run(ctx, nil, "config", "--file", file, "core.worktree", toTop); err != nil {
			return err
		}
	}

	dotGit := filepath.Join(top, ".git")
	if info, err := os.Lstat(dotGit); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // The fork does not have this submodule's files.
	}
	toGitDir, err := filepath.Rel(top, gitDir)
	if err != nil {
		return err
	}
	return os.WriteFile(dotGit, []byte("gitdir: "+toGitDir+"\n"), 0o666)
}

// mendReftable does for a reftable what the choice of files does where each ref is a file. The tables
// that were copied hold the main worktree's HEAD, and the refs of any work that is under way there.
func (s Source) mendReftable(ctx context.Context, own gitcli.Repo) error {
	if _, err := os.Stat(filepath.Join(own.GitDir, "reftable", "tables.list")); err != nil {
		return nil //nolint:nilerr // Its refs are files.
	}
	out, err := own.Run(ctx, nil, "for-each-ref", "--include-root-refs", "--format=%(refname)")
	if err != nil {
		return err
	}
	var commands strings.Builder
	for ref := range strings.FieldsSeq(string(out)) {
		if matchesAny(leftBehind, ref) {
			fmt.Fprintf(&commands, "option no-deref\ndelete %s\n", ref)
		}
	}
	if err := updateRefs(ctx, own, commands.String()); err != nil {
		return err
	}
	if !s.IsLinked() {
		return nil
	}
	return s.copyHead(ctx, own)
}

func (s Source) copyHead(ctx context.Context, own gitcli.Repo) error {
	branch, err := s.Repo().Run(ctx, nil, "symbolic-ref", "--quiet", "HEAD")
	if err == nil {
		_, err = own.Run(ctx, nil, "symbolic-ref", "HEAD", strings.TrimSuffix(string(branch), "\n"))
		return err
	}
	if !gitcli.ExitedWith(err, 1) {
		return err
	}
	detached, err := s.Commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	_, err = own.Run(ctx, nil, "update-ref", "--no-deref", "HEAD", detached)
	return err
}
