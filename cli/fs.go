package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

// fsTarget is where the verbs of `snap fs` go: to a server if one is named, else to the local store.
type fsTarget struct {
	*app
	url     string
	service *wire.Service
}

func fsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fs",
		Short: "Work on labels from a script, in JSON, touching no file",
		Long: `Each verb prints one JSON object. An ID is a CA id, a commit id or any other
revision. A rejected push exits 3, and a merge with conflicts exits 4.
With --url it talks to that server, and sends $SNAP_TOKEN if that is set.`,
		Example: `snap fs pull main
snap fs push "$new" --label main --expected "$old"
snap fs --url http://127.0.0.1:3000 ls`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	t := &fsTarget{app: a}
	cmd.PersistentFlags().StringVar(&t.url, "url", "", "use the server at `URL` ($SNAP_URL, $MCP_V8_URL)")
	cmd.AddCommand(fsLs(t), fsPull(t), fsLabel(t), fsLog(t), fsPush(t), fsReset(t), fsMerge(t), fsExec(t))
	return cmd
}

func fsCall[Request, Reply any](ctx context.Context, t *fsTarget, op wire.Operation[Request, Reply], r Request) (none Reply, err error) {
	if url := cmp.Or(t.url, t.getenv("SNAP_URL"), t.getenv("MCP_V8_URL")); url != "" {
		return op.Send(ctx, wire.Client{URL: url, Token: t.getenv("SNAP_TOKEN")}, r)
	}
	if t.service == nil {
		s, err := t.store()
		if err != nil {
			return none, err
		}
		t.service = &wire.Service{Store: s, Scripts: script.NewRunner(s, script.Config{})}
	}
	return op.Call(ctx, t.service, r)
}

// fsVerb makes cmd print the reply to the request that its n arguments make.
func fsVerb[Request, Reply any](t *fsTarget, cmd *cobra.Command, op wire.Operation[Request, Reply], n int, request func(args []wire.Text) Request) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes(n, n), t.completeRevisions(n)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		reply, err := fsCall(t.ctx, t, op, request(wire.List(args, wire.TextOf)))
		if err != nil {
			return err
		}
		t.out.json(reply)
		if push, ok := any(reply).(wire.PushReply); ok && push.Status == wire.Rejected {
			return exitMoved
		} else if merged, ok := any(reply).(wire.MergeReply); ok && merged.Status == wire.Conflicted {
			return exitConflicts
		}
		return nil
	}
	return cmd
}

func fsLs(t *fsTarget) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the labels and their heads", Example: "snap fs ls"}
	return fsVerb(t, cmd, wire.Ls, 0, func([]wire.Text) struct{} { return struct{}{} })
}

func fsPull(t *fsTarget) *cobra.Command {
	cmd := &cobra.Command{Use: "pull LABEL", Short: "Print a label's head", Example: "snap fs pull main"}
	return fsVerb(t, cmd, wire.Pull, 1, func(args []wire.Text) wire.PullRequest { return wire.PullRequest{Label: args[0]} })
}

func fsLabel(t *fsTarget) *cobra.Command {
	var r wire.LabelRequest
	cmd := &cobra.Command{Use: "label NAME ID", Short: "Make a label, or repoint one", Example: `snap fs label release "$id" -m "Passed the tests"`}
	addReflogMessage(cmd, (*string)(&r.Message))
	addRequestID(cmd, &r.RequestID)
	return fsVerb(t, cmd, wire.Label, 2, func(args []wire.Text) wire.LabelRequest {
		r.Name, r.ID = args[0], args[1]
		return r
	})
}

func fsLog(t *fsTarget) *cobra.Command {
	cmd := &cobra.Command{Use: "log LABEL", Short: "List a label's moves, oldest first", Example: "snap fs log main --limit 10"}
	limit := cmd.Flags().IntP("limit", "n", 0, "keep only the newest `N` moves")
	return fsVerb(t, cmd, wire.Log, 1, func(args []wire.Text) wire.LogRequest {
		if !cmd.Flags().Changed("limit") {
			limit = nil
		}
		return wire.LogRequest{Label: args[0], Limit: limit}
	})
}

func fsPush(t *fsTarget) *cobra.Command {
	var o repo.PushOptions
	cmd := &cobra.Command{Use: "push ID", Short: "Advance a label if its head is the one expected", Example: `snap fs push "$new" --label main --expected "$old"`}
	addPushFlags(t.app, cmd, &o)
	return fsVerb(t, cmd, wire.Push, 1, func(args []wire.Text) wire.PushRequest {
		return wire.PushRequest{
			ID: args[0], Label: wire.Text(o.Label), Expected: wire.Text(o.Expected),
			Force: o.Force, Detach: o.Detach, Message: wire.Text(o.Message), RequestID: o.RequestID,
		}
	})
}

func fsReset(t *fsTarget) *cobra.Command {
	var o repo.ResetOptions
	cmd := &cobra.Command{Use: "reset LABEL ID", Short: "Move a label back to where it has been", Example: `snap fs reset main "$old"`}
	addResetFlags(cmd, &o)
	return fsVerb(t, cmd, wire.Reset, 2, func(args []wire.Text) wire.ResetRequest {
		return wire.ResetRequest{Label: args[0], ID: args[1], AllowUnlogged: o.AllowUnlogged, Message: wire.Text(o.Message), RequestID: o.RequestID}
	})
}

func fsMerge(t *fsTarget) *cobra.Command {
	var prefer merge.Side
	var unrelated bool
	cmd := &cobra.Command{Use: "merge OURS THEIRS", Short: "Merge two snapshots, and move no label", Example: `snap fs merge "$ours" "$theirs" --base "$base"`}
	base := cmd.Flags().String("base", "", "take `ID` as what both sides started from")
	addPrefer(cmd, &prefer)
	addAllowUnrelated(cmd, &unrelated)
	return fsVerb(t, cmd, wire.Merge, 2, func(args []wire.Text) wire.MergeRequest {
		return wire.MergeRequest{Ours: args[0], Theirs: args[1], Base: wire.Text(*base), Prefer: prefer.String(), AllowUnrelatedHistories: unrelated}
	})
}
