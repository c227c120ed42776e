package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/snap/snap/repo"
)

// gitPush is what git says and hears before it pushes.
type gitPush struct {
	listed []repo.GitRef
	leases []string // from --force-with-lease, each as REF:ID
	dryRun bool
}

// options forces a ref if git asks that, or holds a lease on what it was shown.
func (p gitPush) options(ref string, force bool) repo.GitOptions {
	for _, r := range p.listed {
		if r.FullName() == ref && slices.Contains(p.leases, ref+":"+r.Git) {
			return repo.GitOptions{Force: force || r.Tag, Lease: r.Commit}
		}
	}
	return repo.GitOptions{Force: force}
}

func (c *remoteHelperCommand) push(specs []string, push gitPush) error {
	dir, err := c.gitDir()
	if err != nil {
		return err
	}
	for _, spec := range specs {
		spec, force := strings.CutPrefix(spec, "+")
		at := strings.LastIndexByte(spec, ':')
		from, to := spec[:max(at, 0)], spec[at+1:]
		if push.dryRun { // git has checked it against the list.
			c.reply("ok " + to)
		} else if err := c.pushOne(dir, from, to, push.options(to, force)); err != nil {
			c.reply("error " + to + " " + strings.Join(strings.Fields(err.Error()), " "))
		} else {
			c.reply("ok " + to)
		}
	}
	c.reply("")
	return c.ctx.Err()
}

func (c *remoteHelperCommand) pushOne(dir, from, to string, o repo.GitOptions) error {
	tag, isTag := strings.CutPrefix(to, "refs/tags/")
	label, isLabel := strings.CutPrefix(to, "refs/heads/")
	switch {
	case !isTag && !isLabel:
		return errors.New("snap keeps only branches and tags")
	case from == "" && isTag:
		return c.repo.store.DeleteTag(c.ctx, tag)
	case from == "":
		_, err := c.repo.store.DeleteLabel(c.ctx, label, repo.LabelOptions{Message: "Deleted by git push"})
		return err
	}
	// git passes on whatever the user typed, such as HEAD~2.
	id, err := c.runGit("rev-parse", "--verify", "--end-of-options", from)
	if err != nil {
		return err
	}
	o.Refs = []string{id + ":" + to}
	t, err := c.repo.store.ImportGit(c.ctx, dir, o)
	if len(t.Refs) == 1 && (t.Refs[0].Outcome == repo.RefAhead || t.Refs[0].Outcome == repo.RefDiverged) {
		if isTag {
			return errors.New("already exists")
		}
		return errors.New("fetch first") // git knows these words, and adds its own advice.
	}
	return err
}
