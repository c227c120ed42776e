package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func pushCommand(a *app) *cobra.Command {
	var o repo.PushOptions
	cmd := &cobra.Command{
		Use:   "push [REV]",
		Short: "Advance a label, unless someone else got there first",
		Long: `It moves a label (the current one by default) to REV (HEAD by default). That
must descend from the label's head, or --expected must name the head. Otherwise
the push is rejected with exit code 3, and nothing changes.`,
		Example: `snap push --label main                    # publish this work as main
snap push 9f2c41 --label site --expected 07ab3e
snap push --label main --force`,
		Args: takes(0, 2), ValidArgsFunction: a.completeRevisions(1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			if a.namesRemote(args) {
				form := "--label " + cmp.Or(arg(args, 1), repo.DefaultLabel)
				if rev, label, found := strings.Cut(arg(args, 1), ":"); found && rev != "" {
					form = rev + " --label " + label
				}
				return errNoRemote(args[0]).try("to advance a label in this store: `snap push %s`", form)
			}
			m, err := s.Push(a.ctx, arg(args, 0), o)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(struct {
					Status wire.Status `json:"status"`
					moveJSON
				}{wire.PushReplyOf(m).Status, moveOf(m)})
			}
			a.confirmMove(m)
			if a.hintBehind(m); m.From == m.To && o.Label == "" {
				a.hint("each commit moves the current label by itself; --label names another to advance")
			}
			return nil
		},
	}
	addPushFlags(a, cmd, &o)
	addGitFlag(cmd, "set-upstream", "u")
	return cmd
}

func addPushFlags(a *app, cmd *cobra.Command, o *repo.PushOptions) {
	flags := cmd.Flags()
	flags.StringVarP(&o.Label, "label", "l", "", "advance `LABEL`, making it if need be")
	flags.StringVar(&o.Expected, "expected", "", "succeed only if the head is `ID`, a CA id or commit id")
	flags.BoolVarP(&o.Force, "force", "f", false, "move the label wherever its head is")
	flags.BoolVar(&o.Detach, "detach", false, "only log the revision, and move no label")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
	completeFlag(cmd, "label", a.completeLabels(many))
}
