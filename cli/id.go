package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type idCommand struct {
	*app
	commit, noIgnore bool
	dir, against     string
}

func (c *idCommand) build() *cobra.Command {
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
		Args: takes(0, 1), ValidArgsFunction: c.complete.revisions(1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.commit, "commit", false, "print the commit id instead")
	cmd.Flags().StringVar(&c.dir, "dir", "", "hash the files in `DIR`")
	cmd.Flags().StringVar(&c.against, "against", "", "fail unless the files equal `REV`")
	completeFlag(cmd, "against", c.complete.revisions(many))
	addNoIgnore(cmd, &c.noIgnore)
	return cmd
}

func (c *idCommand) run(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	switch hashes := flags.Changed("dir") || flags.Changed("against"); {
	case !hashes:
		return c.printID(arg(args, 0))
	case len(args) > 0 || c.commit:
		return usage("a folder has no revision or commit of its own").Advise("`snap id --dir DIR --against REV` compares it with one")
	}
	return c.hashFolder(c.env.abs(c.dir))
}

func (c *idCommand) printID(rev string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	r, err := s.Resolve(c.ctx, rev)
	if err != nil {
		return err
	}
	id := r.CA
	if c.commit {
		commit, err := s.ReadCommit(c.ctx, r.String())
		if err != nil {
			return err
		}
		r = commit.Revision()
		id = commit.ID
	}
	if c.ui.json {
		return c.ui.emit(wire.VersionOf(r))
	}
	c.out.Printf("%s\n", id.String())
	return nil
}

func (c *idCommand) hashFolder(dir string) error {
	h, err := c.hash(dir)
	c.ui.warnSkippedIn(dir, h.Skipped)
	switch {
	case err != nil:
		return err
	case c.ui.json:
		result := struct {
			CA objects.ID `json:"ca_id"`
			*render.DiffJSON
			Skipped []skippedJSON `json:"skipped"`
		}{
			CA:       h.CA,
			DiffJSON: nil,
			Skipped:  wire.List(h.Skipped, skippedOf),
		}
		if c.against != "" {
			result.DiffJSON = render.DiffOf(h.Differences)
		}
		c.out.JSON(result)
	case h.Differences.Empty():
		c.out.Printf("%s\n", h.CA.String())
	default:
		printShortStatus(c.app, repo.Status{Diff: h.Differences}, term.QuotePath)
	}
	if !h.Differences.Empty() {
		return fail("the files differ from %s: their CA id is %s", c.against, h.CA)
	}
	return nil
}

// hash reads dir, or for "" the working directory.
func (c *idCommand) hash(dir string) (repo.Hashed, error) {
	if c.against == "" {
		return repo.HashDir(c.ctx, dir, repo.HashOptions{NoIgnore: c.noIgnore}, c.repo.options())
	}
	s, err := c.repo.openStore()
	if err != nil {
		return repo.Hashed{}, err
	}
	if dir == "" {
		dir = c.env.cwd
		if c.repo.dir != nil {
			dir = c.repo.dir.Root()
		}
	}
	return s.Verify(c.ctx, dir, c.against, repo.HashOptions{NoIgnore: c.noIgnore})
}
