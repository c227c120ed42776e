package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func resetCommand(a *app) *cobra.Command {
	var o repo.ResetOptions
	var hard bool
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
		Args: takes(0, 2), ValidArgsFunction: a.completeRevisions(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && !hard {
				return misuse(cmd, "say where to reset to")
			}
			s, err := a.store()
			if err != nil {
				return err
			}
			current, _, err := s.Head(a.ctx)
			rev := current // Its head, so that a bare --hard never moves the label.
			if len(args) > 0 {
				rev, o.Label = args[len(args)-1], arg(args[:len(args)-1], 0)
			}
			switch {
			case err != nil:
				return err
			case cmd.ArgsLenAtDash() >= 0 || len(args) > 0 && a.isPath(rev):
				return errNothingStaged()
			case o.Label == "HEAD":
				o.Label = ""
			}
			return a.reset(rev, o)
		},
	}
	cmd.Flags().BoolVar(&o.Soft, "soft", false, "leave the files as they are")
	cmd.Flags().BoolVar(&hard, "hard", false, "make the files follow, which is the default")
	cmd.MarkFlagsMutuallyExclusive("soft", "hard")
	addResetFlags(cmd, &o)
	a.addForce(cmd)
	return cmd
}

func addResetFlags(cmd *cobra.Command, o *repo.ResetOptions) {
	cmd.Flags().BoolVar(&o.AllowUnlogged, "allow-unlogged", false, "take a revision that the label has never been at")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
}

func (a *app) reset(rev string, o repo.ResetOptions) (err error) {
	var m repo.Move
	var u repo.Update
	if a.workdir != nil {
		m, u, err = a.workdir.Reset(a.ctx, rev, o)
	} else {
		m, err = a.opened.Reset(a.ctx, rev, o)
	}
	if refused(err) {
		return err
	}
	if a.json {
		a.out.json(struct {
			moveJSON
			Files   wire.Tally    `json:"files"`
			Saved   *wire.Version `json:"saved"`
			Skipped []skippedJSON `json:"skipped"`
			Changes []wire.Change `json:"changes"`
		}{moveOf(m), wire.Tally(u.Tally), wire.VersionOf(u.Saved), wire.List(u.Skipped, skippedOf), wire.List(u.Changes, wire.ChangeOf)})
	}
	a.confirmMove(m)
	var back string
	if from := cmp.Or(m.From, u.From); !from.IsZero() && from != m.To && !m.Repeated {
		back = "snap reset "
		if o.Soft {
			back += "--soft "
		}
		if m.Label == "" {
			back += from.Short()
		} else {
			back += m.Label + " " + from.Short()
		}
	}
	return a.finishUpdate(u, back, err)
}
