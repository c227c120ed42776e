package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type resetCommand struct {
	*app
	opts repo.ResetOptions
	hard bool
}

func (c *resetCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset [LABEL] REV",
		Short: "Move a label back, and the files with it",
		Long: `REV must be in the label's reflog or history. The files follow the current label,
as with git's --hard, but they are saved first and the way back is printed.
Whatever is reset past stays in the reflog.`,
		Example: `snap reset HEAD~1          # take back the last commit
snap reset --soft HEAD~1   # and keep its changes in the files
snap reset 'main@{1}'      # undo the last move, a reset too
snap reset --hard          # drop every uncommitted change`,
		Args: takes(0, 2), ValidArgsFunction: c.complete.revisions(2),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.opts.Soft, "soft", false, "leave the files as they are")
	cmd.Flags().BoolVar(&c.hard, "hard", false, "make the files follow, which is the default")
	cmd.MarkFlagsMutuallyExclusive("soft", "hard")
	addResetFlags(cmd, &c.opts)
	c.repo.addForce(cmd)
	return cmd
}

func (c *resetCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && !c.hard {
		return misuse(cmd, "say where to reset to")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	current, _, err := s.Head(c.ctx)
	if err != nil {
		return err
	}
	rev := current // Its head, so that a bare --hard never moves the label.
	if len(args) > 0 {
		rev = args[len(args)-1]
		c.opts.Label = arg(args[:len(args)-1], 0)
	}
	switch {
	case cmd.ArgsLenAtDash() >= 0 || len(args) > 0 && c.paths.isPath(rev):
		return errNothingStaged()
	case c.opts.Label == "HEAD":
		c.opts.Label = ""
	}
	return c.reset(rev)
}

func addResetFlags(cmd *cobra.Command, o *repo.ResetOptions) {
	cmd.Flags().BoolVar(&o.AllowUnlogged, "allow-unlogged", false, "take a revision that the label has never been at")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
}

func (c *resetCommand) reset(rev string) (err error) {
	var m repo.Move
	var u repo.Update
	if c.repo.dir != nil {
		m, u, err = c.repo.dir.Reset(c.ctx, rev, c.opts)
	} else {
		m, err = c.repo.store.Reset(c.ctx, rev, c.opts)
	}
	if hasNoOutcome(err) {
		return err
	}
	if c.ui.json {
		c.out.JSON(struct {
			moveJSON
			Files   wire.Tally    `json:"files"`
			Saved   *wire.Version `json:"saved"`
			Skipped []skippedJSON `json:"skipped"`
			Changes []wire.Change `json:"changes"`
		}{
			moveJSON: moveOf(m),
			Files:    wire.Tally(u.Tally),
			Saved:    wire.VersionOf(u.Saved),
			Skipped:  wire.List(u.Skipped, skippedOf),
			Changes:  wire.List(u.Changes, wire.ChangeOf),
		})
	}
	c.report.move(m)
	var back string
	if from := cmp.Or(m.From, u.From); !from.IsZero() && from != m.To && !m.Repeated {
		back = "snap reset "
		if c.opts.Soft {
			back += "--soft "
		}
		if m.Label == "" {
			back += from.Short()
		} else {
			back += m.Label + " " + from.Short()
		}
	}
	return c.report.finishUpdate(u, back, err)
}
