package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/repo"
)

type pullCommand struct {
	*app
	opts  repo.MergeOptions
	local bool
}

func (c *pullCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull [REMOTE] [LABEL]",
		Short: "Catch up with the current label, or print another's head",
		Long: `When someone else has moved the current label, this brings the files up to its
head and merges the uncommitted changes here with what is new. If there is a
remote, it fetches first, and merges the remote's label too. Conflicts leave
markers and exit 4.

For any other label it only prints the head, unless the remote is named too.`,
		Example: `snap pull
snap pull origin idea   # merge origin/idea into the current label
snap pull main --json   # its ids, to give to push --expected`,
		Args: takes(0, 2), ValidArgsFunction: c.complete.labels(2),
		RunE: c.run,
	}
	addMergeRules(cmd, &c.opts)
	c.repo.addForce(cmd)
	cmd.Flags().BoolVar(&c.local, "local", false, "look only at this store, even if there is a remote")
	cmd.Flags().BoolVarP(&c.opts.Rebase, "rebase", "r", false, "put your commits after the remote's, and make no merge")
	addFastForwardOnly(cmd, &c.opts)
	cmd.MarkFlagsMutuallyExclusive("rebase", "ff-only")
	addGitFlag(cmd, "no-rebase", "")
	addGitFlag(cmd, "autostash", "")
	return cmd
}

func (c *pullCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	target, err := splitRemote(c.app, args, c.local)
	if err != nil {
		return err
	}
	if target.unknown {
		return errNoRemote(target.remote).
			Advise("`snap remote add %s LOCATION` adds it; for a label in this store: `%s`", target.remote, strings.TrimSpace("snap pull "+target.rest))
	}
	plan, err := s.PlanPull(c.ctx, repo.PullOptions{Remote: target.remote, Label: target.rest, Local: c.local})
	c.report.fetched(plan.Fetched)
	if plan.Absent != "" {
		c.ui.hint("%s has no label %q, so only this store's counts", plan.Remote, plan.Absent)
	}
	if err != nil {
		return err
	}
	if plan.Merges && c.repo.dir != nil {
		m, err := c.repo.dir.ApplyPull(c.ctx, plan, c.opts)
		if m.Outcome == repo.MergeReplayed {
			return c.report.merge(m, resetBack(m.Update), err)
		}
		return c.report.merge(m, "", err)
	}
	head := plan.Head
	if c.ui.json {
		return c.ui.emit(headOf(head))
	}
	c.out.Printf("Label %s is at %s\nCA id: %s\n", c.out.Paint(term.Green, head.Name), c.report.idAndSubject(head.Revision), head.CA.String())
	if c.repo.dir != nil {
		c.ui.hint("it is not the current label, so no file changed; `snap merge %s` brings it in", head.Name)
	}
	return nil
}
