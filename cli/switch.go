package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

func switchCommand(a *app) *cobra.Command {
	var o repo.SwitchOptions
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
			if o.Create || o.Detach {
				return a.completeRevisions(2)(cmd, args, typed)
			}
			return a.completeLabels(1)(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Start = arg(args, 1)
			if len(args) > 1 && !o.Create {
				return misuse(cmd, "a starting point goes only with -c")
			}
			return a.switchTo(args[0], o)
		},
	}
	cmd.Flags().BoolVarP(&o.Create, "create", "c", false, "make the label first")
	cmd.Flags().BoolVarP(&o.Detach, "detach", "d", false, "go to any revision, on no label")
	cmd.Flags().BoolVarP(&a.force, "force", "f", false, "as --discard-changes, and replace even files that are open for writing")
	cmd.Flags().BoolVar(&o.Discard, "discard-changes", false, "save uncommitted changes and leave them behind")
	cmd.MarkFlagsMutuallyExclusive("create", "detach")
	return cmd
}

func (a *app) switchTo(name string, o repo.SwitchOptions) error {
	d, err := a.dir()
	if err != nil {
		return err
	}
	previous, _, err := d.Store().Head(a.ctx)
	if err != nil {
		return err
	}
	o.Discard = o.Discard || a.force
	u, err := d.Switch(a.ctx, name, o)
	if refused(err) {
		return err
	}
	switch label := a.out.paint(green, u.Label); {
	case u.Label == "":
		a.confirm("Switched to %s, on no label", a.titled(u.To))
	case o.Create:
		a.confirm("Switched to a new label %s", label)
	case u.Label == previous && u.From == u.To:
		a.confirm("Already on label %s", label)
	default:
		a.confirm("Switched to label %s, at %s", label, a.titled(u.To))
	}
	for _, path := range u.Neighbours {
		a.warn("your changes to " + a.shownPath(path) + " are next to lines that differ there, and both were kept")
	}
	var back string
	switch {
	case u.From == u.To, u.From.IsZero():
	case previous == "":
		back = "snap switch --detach " + u.From.Short()
	case previous != u.Label:
		back = "snap switch " + previous
	}
	return a.reportUpdate(u, back, err)
}
