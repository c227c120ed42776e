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

func (a *app) pushForGit(specs []string, push gitPush) error {
	dir, err := a.gitDir()
	if err != nil {
		return err
	}
	for _, spec := range specs {
		spec, force := strings.CutPrefix(spec, "+")
		at := strings.LastIndexByte(spec, ':')
		from, to := spec[:max(at, 0)], spec[at+1:]
		if push.dryRun { // git has checked it against the list.
			a.tellGit("ok " + to)
		} else if err := a.pushOneForGit(dir, from, to, push.options(to, force)); err != nil {
			a.tellGit("error " + to + " " + strings.Join(strings.Fields(err.Error()), " "))
		} else {
			a.tellGit("ok " + to)
		}
	}
	a.tellGit("")
	return a.ctx.Err()
}

func (a *app) pushOneForGit(dir, from, to string, o repo.GitOptions) error {
	tag, isTag := strings.CutPrefix(to, "refs/tags/")
	label, isLabel := strings.CutPrefix(to, "refs/heads/")
	switch {
	case !isTag && !isLabel:
		return errors.New("snap keeps only branches and tags")
	case from == "" && isTag:
		return a.opened.DeleteTag(a.ctx, tag)
	case from == "":
		_, err := a.opened.DeleteLabel(a.ctx, label, repo.LabelOptions{Message: "Deleted by git push"})
		return err
	}
	// git passes on whatever the user typed, such as HEAD~2.
	id, err := a.runGit("rev-parse", "--verify", "--end-of-options", from)
	if err != nil {
		return err
	}
	o.Refs = []string{id + ":" + to}
	t, err := a.opened.ImportGit(a.ctx, dir, o)
	if len(t.Refs) == 1 && (t.Refs[0].Outcome == repo.RefAhead || t.Refs[0].Outcome == repo.RefDiverged) {
		if isTag {
			return errors.New("already exists")
		}
		return errors.New("fetch first") // git knows these words, and adds its own advice.
	}
	return err
}
