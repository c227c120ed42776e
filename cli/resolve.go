package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

func resolveCommand(a *app) *cobra.Command {
	var o repo.ResolveOptions
	var ours, theirs, keep bool
	cmd := &cobra.Command{
		Use:   "resolve --ours|--theirs|--keep [PATH...]",
		Short: "Settle conflicts by choosing a side",
		Long: "A conflict that has no markers, such as one in a binary file, stops `snap commit`\n" +
			"until its file is changed or a choice is made here. A side's version is taken\n" +
			"whole, and what it overwrites is saved first. A folder stands for the conflicts\n" +
			"that remain under it, and :/ for all of them. In a revert, ours is the later\n" +
			"work and theirs the undo.",
		Example: `snap resolve --theirs logo.png
snap resolve --ours :/
snap resolve --keep old.c   # renamed two ways: keep both names
snap resolve --theirs --key model`,
	}
	cmd.Flags().BoolVar(&ours, "ours", false, "take the version that was here before")
	cmd.Flags().BoolVar(&theirs, "theirs", false, "take the version that was brought in")
	cmd.Flags().BoolVar(&keep, "keep", false, "accept what is there now")
	cmd.Flags().StringArrayVar(&o.Keys, "key", nil, "settle the conflict in `KEY`; may be repeated")
	a.addForce(cmd)
	cmd.MarkFlagsMutuallyExclusive("ours", "theirs", "keep")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		done := "Kept what is there"
		switch {
		case ours:
			o.Take, done = repo.Ours, "Took ours"
		case theirs:
			o.Take, done = repo.Theirs, "Took theirs"
		case !keep:
			return misuse(cmd, "choose --ours, --theirs or --keep")
		}
		if len(args)+len(o.Keys) == 0 {
			return misuse(cmd, "name a path or a --key, or :/ for every conflict")
		}
		d, paths, err := a.dirAndPaths(args)
		if err != nil {
			return err
		}
		o.Paths = paths
		u, err := d.Resolve(a.ctx, o)
		if refused(err) {
			return err
		}
		a.confirm("%s", done)
		return a.reportUpdate(u, "", err)
	}
	return cmd
}
