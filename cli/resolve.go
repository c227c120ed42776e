package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type resolveCommand struct {
	*app
	opts  repo.ResolveOptions
	sides sideFlags
	keep  bool
}

func (c *resolveCommand) build() *cobra.Command {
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
		RunE: c.run,
	}
	c.sides.add(cmd)
	cmd.Flags().BoolVar(&c.keep, "keep", false, "accept what is there now")
	cmd.Flags().StringArrayVar(&c.opts.Keys, "key", nil, "settle the conflict in `KEY`; may be repeated")
	c.repo.addForce(cmd)
	cmd.MarkFlagsMutuallyExclusive("ours", "theirs", "keep")
	return cmd
}

func (c *resolveCommand) run(cmd *cobra.Command, args []string) error {
	c.opts.Take = c.sides.chosen()
	if c.opts.Take == merge.None && !c.keep {
		return misuse(cmd, "choose --ours, --theirs or --keep")
	}
	if len(args)+len(c.opts.Keys) == 0 {
		return misuse(cmd, "name a path or a --key, or :/ for every conflict")
	}
	return resolve(c.app, c.opts, args)
}

// sideFlags are --ours and --theirs.
type sideFlags struct{ ours, theirs bool }

func (f *sideFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.ours, "ours", false, "in a conflict, take the version that was here before")
	cmd.Flags().BoolVar(&f.theirs, "theirs", false, "in a conflict, take the version that was brought in")
	cmd.MarkFlagsMutuallyExclusive("ours", "theirs")
}

func (f *sideFlags) chosen() repo.Side {
	switch {
	case f.ours:
		return repo.Ours
	case f.theirs:
		return repo.Theirs
	}
	return merge.None
}

func resolve(a *app, o repo.ResolveOptions, typed []string) error {
	d, spec, err := a.paths.dirAndSpec(typed)
	if err != nil {
		return err
	}
	o.Paths, err = a.paths.spellOut(spec, "", func() (paths []string, err error) {
		st, err := d.Status(a.ctx, repo.StatusOptions{})
		for _, conflict := range st.Conflicts {
			if !conflict.Key {
				paths = append(paths, conflict.Path)
			}
		}
		return paths, err
	})
	if err != nil {
		return err
	}
	u, err := d.Resolve(a.ctx, o)
	if hasNoOutcome(err) {
		return err
	}
	if o.Take == merge.None {
		a.ui.confirm("Kept what is there")
	} else {
		a.ui.confirm("Took %s", o.Take.String())
	}
	return a.report.update(u, "", err)
}
