// Package gitfork gives a fork a git folder of its own, and saves the commits that were made in it.
//
// The folder has copies of the original's refs, index, hooks and settings. Its objects are linked through git's
// alternates, which no write in the fork can reach. The repository that has them is the lender. It gets a ref for each
// of the fork's branches, under refs/snap/forks, so that its gc keeps what they need.
package gitfork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/workdir"
)

const keepPrefix = "refs/snap/forks/"

// Source is a checkout that can be forked.
type Source struct {
	gitcli.Checkout
	// Lender is the common git folder that has the objects. It is the checkout's own, unless that is a fork's.
	Lender string
}

// Commit returns the id of the commit that a revision names, or "" if there is none.
func (s Source) Commit(ctx context.Context, rev string) (string, error) {
	return commitOf(ctx, s.Repo(), rev)
}

func commitOf(ctx context.Context, r gitcli.Repo, rev string) (string, error) {
	out, err := r.Run(ctx, nil, "rev-parse", "-q", "--verify", "--end-of-options", rev+"^{commit}")
	if gitcli.ExitedWith(err, 1) {
		return "", nil
	}
	return strings.TrimSpace(string(out)), err
}

// Options describes the git folder to make.
type Options struct {
	Root   string // The fork's.
	Branch string // The new one. If it is empty, HEAD stays as it is.
	Start  string // The commit to start at, if that is not HEAD's.
	// KeepAs names the lender's refs. A fork that will soon be gone leaves it empty, and gets none.
	KeepAs string
}

// Make gives a fork its .git.
func (s Source) Make(ctx context.Context, o Options) error {
	gitDir := filepath.Join(o.Root, ".git")
	if err := s.copyFolder(ctx, gitDir); err != nil {
		return err
	}
	own, err := gitcli.Repo{GitDir: gitDir, WorkTree: o.Root}.Freeze(ctx)
	if err != nil {
		return err
	}
	if err := untie(ctx, own, s.IsLinked()); err != nil {
		return err
	}
	if err := setRefs(ctx, own, o); err != nil || o.KeepAs == "" {
		return err
	}
	return s.keep(ctx, own, o.KeepAs)
}

// perWorktree lists what a linked worktree has in place of the main one's.
var perWorktree = []string{"HEAD", "index", "sharedindex.*", "config.worktree", "info/sparse-checkout"}

// leftBehind lists what is no use in another repository, or is about work that is under way in this one.
var leftBehind = []string{
	"worktrees", "lfs/objects", "lfs/tmp", "logs", "refs/bisect", "refs/worktree", "refs/rewritten", "gc.pid", "gc.log",
	"fsmonitor--daemon*", "*_HEAD", "MERGE_*", "AUTO_MERGE", "BISECT_*", "rebase-merge", "rebase-apply", "sequencer",
}

func matchesAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, path) // The patterns are constant.
		return matches
	})
}

func (s Source) copyFolder(ctx context.Context, gitDir string) error {
	if err := os.Mkdir(gitDir, 0o700); err != nil {
		return err
	}
	borrows := s.Lender == s.CommonDir // A fork's own objects are few, and are copied with its link.
	err := copyAll(ctx, s.CommonDir, gitDir, func(path string) bool {
		return matchesAny(leftBehind, path) || strings.HasSuffix(path, ".lock") || borrows && path == "objects" ||
			s.IsLinked() && (matchesAny(perWorktree, path) || path == "modules")
	})
	if err != nil {
		return err
	}
	if s.IsLinked() {
		err := copyAll(ctx, s.GitDir, gitDir, func(path string) bool { return path != "info" && !matchesAny(perWorktree, path) })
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

// untie takes out the settings that would send git to the original's files.
func untie(ctx context.Context, own gitcli.Repo, wasLinked bool) error {
	const notSet = 5
	for _, name := range []string{"config", "config.worktree"} {
		file := filepath.Join(own.GitDir, name)
		if text, _ := os.ReadFile(file); !strings.Contains(strings.ToLower(string(text)), "worktree") { // Most need no call of git.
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

// setRefs drops the stashes and the refs that are kept for other forks, and starts the new branch.
func setRefs(ctx context.Context, own gitcli.Repo, o Options) error {
	commands, err := own.Run(ctx, nil, "for-each-ref", "--format=delete %(refname)", "refs/stash", keepPrefix)
	if err != nil {
		return err
	}
	start := o.Start
	if start == "" && o.Branch != "" {
		start, err = commitOf(ctx, own, "HEAD")
		if err != nil {
			return err
		}
	}
	if start != "" && o.Branch != "" {
		commands = fmt.Appendf(commands, "create refs/heads/%s %s\n", o.Branch, start)
	}
	if err := updateRefs(ctx, own, string(commands)); err != nil || o.Branch == "" {
		return err
	}
	if _, err := own.Run(ctx, nil, "symbolic-ref", "HEAD", "refs/heads/"+o.Branch); err != nil || o.Start == "" {
		return err
	}
	_, err = own.Run(ctx, nil, "read-tree", o.Start)
	return err
}

func updateRefs(ctx context.Context, r gitcli.Repo, commands string) error {
	if commands == "" {
		return nil
	}
	_, err := r.Run(ctx, strings.NewReader(commands), "update-ref", "--stdin")
	return err
}

// keep gives the lender a ref for each commit that one of the fork's branches is at.
func (s Source) keep(ctx context.Context, own gitcli.Repo, name string) error {
	out, err := own.Run(ctx, nil, "for-each-ref", "--format=%(objectname)", "refs/heads")
	if err != nil {
		return err
	}
	lender, err := gitcli.Repo{GitDir: s.Lender}.Freeze(ctx)
	if err != nil {
		return err
	}
	has, err := present(ctx, lender, strings.Fields(string(out)))
	if err != nil {
		return err
	}
	var commands strings.Builder
	for id := range has {
		fmt.Fprintf(&commands, "update %s%s/%.12s %s\n", keepPrefix, name, id, id)
	}
	return updateRefs(ctx, lender, commands.String())
}

// present returns those of some objects that a repository has.
func present(ctx context.Context, r gitcli.Repo, ids []string) (map[string]bool, error) {
	out, err := r.Run(ctx, strings.NewReader(strings.Join(ids, "\n")), "cat-file", "--batch-check=%(objectname)")
	has := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); len(words) == 1 { // Otherwise it says "missing".
			has[words[0]] = true
		}
	}
	return has, err
}

// Release deletes the refs that a lender has kept for a fork.
func Release(ctx context.Context, lender, name string) error {
	r := gitcli.Repo{GitDir: lender}
	commands, err := r.Run(ctx, nil, "for-each-ref", "--format=delete %(refname)", keepPrefix+name+"/")
	if err != nil {
		return err
	}
	return updateRefs(ctx, r, string(commands))
}
