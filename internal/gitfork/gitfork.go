// Package gitfork gives a fork a git folder of its own, and saves the commits that were made in it.
//
// The folder has copies of the original's refs, index, hooks and settings. Its objects are linked through git's
// alternates, which no write in the fork can reach. The repository that has them is the lender. It gets a ref for each
// of the fork's branches, under refs/snap/forks, so that its gc keeps what they need.
package gitfork

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/gitcli"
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
	if err := s.relinkSubmodules(ctx, own); err != nil {
		return err
	}
	if err := s.mendReftable(ctx, own); err != nil {
		return err
	}
	if err := setRefs(ctx, own, o); err != nil {
		return err
	}
	if o.KeepAs == "" {
		return nil
	}
	return s.keep(ctx, own, o.KeepAs)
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
