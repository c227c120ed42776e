package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/repo"
)

type switchCommand struct {
	*app
	opts repo.SwitchOptions
}

func (c *switchCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switch [-c] LABEL [START]",
		Short: "Go to another label",
		Long:  "Uncommitted changes come along. If they would clash with what is there, nothing\nis done.",
		Example: `snap switch main
snap switch -                # back to where the last switch came from
snap switch -c idea          # make the label here, and go to it
snap switch -c hotfix v1     # make it at v1
snap switch --detach main~3  # look around, on no label`,
		Args: takes(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if c.opts.Create || c.opts.Detach {
				return c.complete.revisions(2)(cmd, args, typed)
			}
			return c.complete.labels(1)(cmd, args, typed)
		},
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Create, "create", "c", false, "make the label first")
	cmd.Flags().BoolVarP(&c.opts.Detach, "detach", "d", false, "go to any revision, on no label")
	cmd.Flags().BoolVarP(&c.repo.force, "force", "f", false, "as --discard-changes, and replace even files that are open for writing")
	cmd.Flags().BoolVar(&c.opts.Discard, "discard-changes", false, "save uncommitted changes and leave them behind")
	cmd.MarkFlagsMutuallyExclusive("create", "detach")
	return cmd
}

func (c *switchCommand) run(cmd *cobra.Command, args []string) error {
	c.opts.Start = arg(args, 1)
	if len(args) > 1 && !c.opts.Create {
		return misuse(cmd, "a starting point goes only with -c")
	}
	return switchTo(c.app, args[0], c.opts)
}

func switchTo(a *app, name string, o repo.SwitchOptions) error {
	d, err := a.repo.openDir()
	if err != nil {
		return err
	}
	previous, _, err := d.Store().Head(a.ctx)
	if err != nil {
		return err
	}
	o.Discard = o.Discard || a.repo.force
	u, err := d.Switch(a.ctx, name, o)
	if hasNoOutcome(err) {
		return err
	}
	label := a.out.Paint(term.Green, u.Label)
	switch {
	case u.Label == "":
		a.ui.confirm("Switched to %s, on no label", a.report.idAndSubject(u.To))
	case o.Create:
		a.ui.confirm("Switched to a new label %s", label)
	case u.Label == previous && u.From == u.To:
		a.ui.confirm("Already on label %s", label)
	default:
		a.ui.confirm("Switched to label %s, at %s", label, a.report.idAndSubject(u.To))
	}
	if branch := d.GitBranch(a.ctx); branch != "" && branch != u.Label {
		a.ui.notify("git is still on the branch " + term.QuotePath(branch) + ", so the two now differ")
	}
	for _, path := range u.Neighbours {
		a.ui.warn("your changes to " + a.paths.shown(path) + " are next to lines that differ there, and both were kept")
	}
	var back string
	switch {
	case u.From == u.To, u.From.IsZero():
	case previous == "":
		back = "snap switch --detach " + u.From.Short()
	case previous != u.Label:
		back = "snap switch " + previous
	}
	return a.report.update(u, back, err)
}
