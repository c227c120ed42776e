package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

func fsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fs",
		Short: "Work on labels from a script, in JSON, touching no file",
		Long:  "Each verb prints one JSON object. An ID is a CA id, a commit id or any other\nrevision. A rejected push exits 3, and a merge with conflicts exits 4.",
		Example: `snap fs pull main
snap fs push "$new" --label main --expected "$old"`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	cmd.AddCommand(fsLs(a), fsPull(a), fsLabel(a), fsLog(a), fsPush(a), fsReset(a), fsMerge(a))
	return cmd
}

// fsVerb makes cmd print the reply that call gives for its n arguments.
func fsVerb[Reply any](a *app, cmd *cobra.Command, n int, call func(s *repo.Store, args []wire.Text) (Reply, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(n, n), a.completeRevisions(n)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		s, err := a.store()
		if err != nil {
			return err
		}
		reply, err := call(s, wire.List(args, wire.TextOf))
		if _, isOutcome := errors.AsType[exitCode](err); err == nil || isOutcome {
			a.out.json(reply)
		}
		return err
	}
	return cmd
}

func fsLs(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the labels and their heads", Example: "snap fs ls"}
	return fsVerb(a, cmd, 0, func(s *repo.Store, _ []wire.Text) (wire.LsReply, error) { return wire.Ls(a.ctx, s) })
}

func fsPull(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "pull LABEL", Short: "Print a label's head", Example: "snap fs pull main"}
	return fsVerb(a, cmd, 1, func(s *repo.Store, args []wire.Text) (wire.Head, error) {
		return wire.Pull(a.ctx, s, wire.PullRequest{Label: args[0]})
	})
}

func fsLabel(a *app) *cobra.Command {
	var r wire.LabelRequest
	cmd := &cobra.Command{Use: "label NAME ID", Short: "Make a label, or repoint one", Example: `snap fs label release "$id" -m "Passed the tests"`}
	addReflogMessage(cmd, (*string)(&r.Message))
	addRequestID(cmd, &r.RequestID)
	return fsVerb(a, cmd, 2, func(s *repo.Store, args []wire.Text) (wire.Head, error) {
		r.Name, r.ID = args[0], args[1]
		return wire.Label(a.ctx, s, r)
	})
}

func fsLog(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "log LABEL", Short: "List a label's moves, oldest first", Example: "snap fs log main --limit 10"}
	limit := cmd.Flags().Int("limit", 0, "keep only the newest `N` moves")
	return fsVerb(a, cmd, 1, func(s *repo.Store, args []wire.Text) (wire.LogReply, error) {
		r := wire.LogRequest{Label: args[0]}
		if cmd.Flags().Changed("limit") {
			r.Limit = limit
		}
		return wire.Log(a.ctx, s, r)
	})
}

func fsPush(a *app) *cobra.Command {
	var o repo.PushOptions
	cmd := &cobra.Command{Use: "push ID", Short: "Advance a label if its head is the one expected", Example: `snap fs push "$new" --label main --expected "$old"`}
	addPushFlags(a, cmd, &o)
	return fsVerb(a, cmd, 1, func(s *repo.Store, args []wire.Text) (wire.PushReply, error) {
		reply, err := wire.Push(a.ctx, s, wire.PushRequest{
			ID: args[0], Label: wire.Text(o.Label), Expected: wire.Text(o.Expected),
			Force: o.Force, Detach: o.Detach, Message: wire.Text(o.Message), RequestID: o.RequestID,
		})
		if reply.Status == wire.Rejected {
			err = exitMoved
		}
		return reply, err
	})
}

func fsReset(a *app) *cobra.Command {
	var o repo.ResetOptions
	cmd := &cobra.Command{Use: "reset LABEL ID", Short: "Move a label back to where it has been", Example: `snap fs reset main "$old"`}
	addResetFlags(cmd, &o)
	return fsVerb(a, cmd, 2, func(s *repo.Store, args []wire.Text) (wire.Head, error) {
		return wire.Reset(a.ctx, s, wire.ResetRequest{
			Label: args[0], ID: args[1], AllowUnlogged: o.AllowUnlogged, Message: wire.Text(o.Message), RequestID: o.RequestID,
		})
	})
}

func fsMerge(a *app) *cobra.Command {
	var prefer merge.Side
	cmd := &cobra.Command{Use: "merge OURS THEIRS", Short: "Merge two snapshots, and move no label", Example: `snap fs merge "$ours" "$theirs" --base "$base"`}
	base := cmd.Flags().String("base", "", "take `ID` as what both sides started from")
	addPrefer(cmd, &prefer)
	return fsVerb(a, cmd, 2, func(s *repo.Store, args []wire.Text) (wire.MergeReply, error) {
		reply, err := wire.Merge(a.ctx, s, wire.MergeRequest{Ours: args[0], Theirs: args[1], Base: wire.Text(*base), Prefer: prefer.String()})
		if reply.Status == wire.Conflicted {
			err = exitConflicts
		}
		return reply, err
	})
}
