package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type gitShipCommand struct {
	*app
	opts repo.ShipOptions
	view render.DiffView
}

func (c *gitShipCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ship BRANCH --run RUN [PATH...]",
		Short: "Make what a run changed one commit on a git branch",
		Long: `The commit holds the run's net change, as ` + "`snap diff --run`" + ` shows it, and nothing else.
Its parent is git's HEAD or, if that already has the work, the commit from before the run.
No file changes, nor git's index. If the change does not apply, the exit code is 4.`,
		Example: `snap git ship fix-parser --run night -m "Fix the parser"
snap git ship docs --run one --run two --onto origin/main docs
snap git ship fix-parser --run night --dry-run`,
		Args: takes(1, many),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.opts.Runs, "run", nil, "ship this `RUN`; repeat it for several")
	flags.StringVarP(&c.opts.Message, "message", "m", "", "the commit's `MESSAGE`")
	flags.StringVar(&c.opts.Onto, "onto", "", "put the commit on this git `REV`")
	flags.BoolVarP(&c.opts.Force, "force", "f", false, "replace a branch that has other commits")
	flags.BoolVarP(&c.opts.DryRun, "dry-run", "n", false, "show the patch, and make no commit")
	addTrustFlag(cmd, &c.opts.Trust)
	return cmd
}

func (c *gitShipCommand) run(cmd *cobra.Command, args []string) error {
	if len(c.opts.Runs) == 0 {
		return misuse(cmd, "name the run to ship with --run; `snap runs` lists them")
	}
	d, spec, err := c.paths.dirAndSpec(args[1:])
	if err != nil {
		return err
	}
	c.opts.Paths, err = c.paths.spellOut(spec, "", func() ([]string, error) {
		changes, err := d.Store().DiffRuns(c.ctx, c.opts.Runs, spec.Roots()...)
		return changedPaths(changes), err
	})
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view, true); err != nil {
		return err
	}
	branch := args[0]
	shipped, err := d.Ship(c.ctx, branch, c.opts)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.emit(branch, shipped)
	}
	if c.opts.DryRun {
		c.ui.page()
		err = c.view.Print(c.ctx, c.out, shipped.Diff)
	} else {
		c.ui.confirm("Shipped %s as %s on the git branch %s, after %.12s", words.Count(len(shipped.Diff.Changes), "file"),
			c.out.Paint(term.Yellow, shipped.Commit[:12]), c.out.Paint(term.Green, branch), shipped.Parent)
	}
	c.nameLeftOut("other edits to", shipped.OtherEdits)
	c.nameLeftOut("what git ignores:", shipped.Ignored)
	c.nameLeftOut("the private", shipped.Private)
	if !c.opts.DryRun {
		c.ui.hintBelow("`git push -u origin %s` sends it", term.ShellWord(branch))
	}
	return err
}

func (c *gitShipCommand) nameLeftOut(what string, paths []string) {
	if len(paths) > 0 {
		c.ui.hintBelow("left out %s %s", what, somePaths(paths))
	}
}

func (c *gitShipCommand) emit(branch string, s repo.Shipped) error {
	return c.ui.emit(struct {
		Branch     wire.Text   `json:"branch"`
		Commit     string      `json:"git,omitempty"`
		Parent     string      `json:"parent"`
		Paths      []wire.Text `json:"paths"`
		OtherEdits []wire.Text `json:"other_edits"`
		Ignored    []wire.Text `json:"ignored"`
		Private    []wire.Text `json:"private"`
	}{
		Branch:     wire.Text(branch),
		Commit:     s.Commit,
		Parent:     s.Parent,
		Paths:      wire.List(s.Diff.Changes, func(c repo.Change) wire.Text { return wire.Text(c.Path) }),
		OtherEdits: wire.List(s.OtherEdits, wire.TextOf),
		Ignored:    wire.List(s.Ignored, wire.TextOf),
		Private:    wire.List(s.Private, wire.TextOf),
	})
}
