package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func idCommand(a *app) *cobra.Command {
	var commit, noIgnore bool
	var dir, against string
	cmd := &cobra.Command{
		Use:        "id [REV]",
		SuggestFor: []string{"rev-parse"},
		Short:      "Print the CA id of a revision or a folder",
		Long: `A CA id depends on content alone, so the same files have the same id on every
machine. --dir hashes any folder, and needs no store. --against proves a restore:
it reads every file afresh, and fails, naming them, if any differ from REV.`,
		Example: `snap id
snap id v1 --commit
snap id --dir /srv/site
snap id --dir /srv/site --against v1`,
		Args: takes(0, 1), ValidArgsFunction: a.completeRevisions(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags := cmd.Flags()
			switch hashes := flags.Changed("dir") || flags.Changed("against"); {
			case !hashes:
				return a.printID(arg(args, 0), commit)
			case len(args) > 0 || commit:
				return usage("a folder has no revision or commit of its own").try("`snap id --dir DIR --against REV` compares it with one")
			}
			return a.hashFolder(a.abs(dir), against, noIgnore)
		},
	}
	cmd.Flags().BoolVar(&commit, "commit", false, "print the commit id instead")
	cmd.Flags().StringVar(&dir, "dir", "", "hash the files in `DIR`")
	cmd.Flags().StringVar(&against, "against", "", "fail unless the files equal `REV`")
	completeFlag(cmd, "against", a.completeRevisions(many))
	addNoIgnore(cmd, &noIgnore)
	return cmd
}

func (a *app) printID(rev string, commit bool) error {
	s, err := a.store()
	if err != nil {
		return err
	}
	r, err := s.Resolve(a.ctx, rev)
	id := r.CA
	if err == nil && commit {
		var c repo.Commit
		c, err = s.ReadCommit(a.ctx, r.String())
		r, id = c.Revision(), c.ID
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(wire.VersionOf(r))
	}
	a.out.printf("%s\n", id.String())
	return nil
}

func (a *app) hashFolder(dir, against string, noIgnore bool) error {
	h, err := a.hash(dir, against, noIgnore)
	a.warnSkippedIn(dir, h.Skipped)
	switch {
	case err != nil:
		return err
	case a.json:
		result := struct {
			CA objects.ID `json:"ca_id"`
			*diffJSON
			Skipped []skippedJSON `json:"skipped"`
		}{h.CA, nil, wire.List(h.Skipped, skippedOf)}
		if against != "" {
			result.diffJSON = diffOf(h.Differences)
		}
		a.out.json(result)
	case h.Differences.Empty():
		a.out.printf("%s\n", h.CA.String())
	default:
		a.printShortStatus(repo.Status{Diff: h.Differences}, quotePath)
	}
	if !h.Differences.Empty() {
		return fail("the files differ from %s: their CA id is %s", against, h.CA)
	}
	return nil
}

// hash reads dir, or for "" the working directory.
func (a *app) hash(dir, against string, noIgnore bool) (repo.Hashed, error) {
	if against == "" {
		return repo.HashDir(a.ctx, dir, repo.HashOptions{NoIgnore: noIgnore}, a.options())
	}
	s, err := a.store()
	if err != nil {
		return repo.Hashed{}, err
	}
	if dir == "" {
		dir = a.cwd
		if a.workdir != nil {
			dir = a.workdir.Root()
		}
	}
	return s.Verify(a.ctx, dir, against, repo.HashOptions{NoIgnore: noIgnore})
}
