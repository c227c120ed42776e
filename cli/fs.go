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

type fsCommand struct {
	*app
}

func (c *fsCommand) build() *cobra.Command {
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
	t := &fsTarget{app: c.app}
	cmd.PersistentFlags().StringVar(&t.url, "url", "", "use the server at `URL` ($SNAP_URL, $MCP_V8_URL)")
	addCommands(cmd,
		&fsLsCommand{fsTarget: t}, &fsPullCommand{fsTarget: t}, &fsLabelCommand{fsTarget: t}, &fsLogCommand{fsTarget: t},
		&fsPushCommand{fsTarget: t}, &fsResetCommand{fsTarget: t}, &fsMergeCommand{fsTarget: t}, &fsExecCommand{fsTarget: t},
	)
	return cmd
}

// fsTarget is where the verbs of `snap fs` go: to a server if one is named, else to the local store.
type fsTarget struct {
	*app
	url     string
	service *wire.Service
}

// fsCall makes a request of the target.
func fsCall[Request, Reply any](ctx context.Context, t *fsTarget, op wire.Operation[Request, Reply], r Request) (none Reply, err error) {
	if url := cmp.Or(t.url, t.env.getenv("SNAP_URL"), t.env.getenv("MCP_V8_URL")); url != "" {
		return op.Send(ctx, wire.Client{URL: url, Token: t.env.getenv("SNAP_TOKEN")}, r)
	}
	if t.service == nil {
		s, err := t.repo.openStore()
		if err != nil {
			return none, err
		}
		t.service = &wire.Service{Store: s, Scripts: script.NewRunner(s, script.Config{})}
	}
	return op.Call(ctx, t.service, r)
}

// fsPrint makes a request of the target, and prints the reply.
func fsPrint[Request, Reply any](t *fsTarget, op wire.Operation[Request, Reply], r Request) error {
	reply, err := fsCall(t.ctx, t, op, r)
	if err != nil {
		return err
	}
	t.out.JSON(reply)
	if push, ok := any(reply).(wire.PushReply); ok && push.Status == wire.Rejected {
		return exitMoved
	}
	if merged, ok := any(reply).(wire.MergeReply); ok && merged.Status == wire.Conflicted {
		return exitConflicts
	}
	return nil
}

type fsLsCommand struct {
	*fsTarget
}

func (c *fsLsCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Short: "List the labels and their heads", Example: "snap fs ls",
		Args: takes(0, 0), ValidArgsFunction: c.complete.revisions(0), RunE: c.run,
	}
}

func (c *fsLsCommand) run(_ *cobra.Command, _ []string) error {
	return fsPrint(c.fsTarget, wire.Ls, struct{}{})
}

type fsPullCommand struct {
	*fsTarget
}

func (c *fsPullCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "pull LABEL", Short: "Print a label's head", Example: "snap fs pull main",
		Args: takes(1, 1), ValidArgsFunction: c.complete.revisions(1), RunE: c.run,
	}
}

func (c *fsPullCommand) run(_ *cobra.Command, args []string) error {
	return fsPrint(c.fsTarget, wire.Pull, wire.PullRequest{Label: wire.Text(args[0])})
}

type fsLabelCommand struct {
	*fsTarget
	message, requestID string
}

func (c *fsLabelCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "label NAME ID", Short: "Make a label, or repoint one", Example: `snap fs label release "$id" -m "Passed the tests"`,
		Args: takes(2, 2), ValidArgsFunction: c.complete.revisions(2), RunE: c.run,
	}
	addReflogMessage(cmd, &c.message)
	addRequestID(cmd, &c.requestID)
	return cmd
}

func (c *fsLabelCommand) run(_ *cobra.Command, args []string) error {
	return fsPrint(c.fsTarget, wire.Label, wire.LabelRequest{
		Name: wire.Text(args[0]), ID: wire.Text(args[1]), Message: wire.Text(c.message), RequestID: c.requestID,
	})
}

type fsLogCommand struct {
	*fsTarget
	limit int
}

func (c *fsLogCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "log LABEL", Short: "List a label's moves, oldest first", Example: "snap fs log main --limit 10",
		Args: takes(1, 1), ValidArgsFunction: c.complete.revisions(1), RunE: c.run,
	}
	cmd.Flags().IntVarP(&c.limit, "limit", "n", 0, "keep only the newest `N` moves")
	return cmd
}

func (c *fsLogCommand) run(cmd *cobra.Command, args []string) error {
	request := wire.LogRequest{Label: wire.Text(args[0])}
	if cmd.Flags().Changed("limit") {
		request.Limit = &c.limit
	}
	return fsPrint(c.fsTarget, wire.Log, request)
}

type fsPushCommand struct {
	*fsTarget
	opts repo.PushOptions
}

func (c *fsPushCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "push ID", Short: "Advance a label if its head is the one expected", Example: `snap fs push "$new" --label main --expected "$old"`,
		Args: takes(1, 1), ValidArgsFunction: c.complete.revisions(1), RunE: c.run,
	}
	addPushFlags(c.app, cmd, &c.opts)
	return cmd
}

func (c *fsPushCommand) run(_ *cobra.Command, args []string) error {
	o := c.opts
	return fsPrint(c.fsTarget, wire.Push, wire.PushRequest{
		ID: wire.Text(args[0]), Label: wire.Text(o.Label), Expected: wire.Text(o.Expected),
		Force: o.Force, Detach: o.Detach, Message: wire.Text(o.Message), RequestID: o.RequestID,
	})
}

type fsResetCommand struct {
	*fsTarget
	opts repo.ResetOptions
}

func (c *fsResetCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reset LABEL ID", Short: "Move a label back to where it has been", Example: `snap fs reset main "$old"`,
		Args: takes(2, 2), ValidArgsFunction: c.complete.revisions(2), RunE: c.run,
	}
	addResetFlags(cmd, &c.opts)
	return cmd
}

func (c *fsResetCommand) run(_ *cobra.Command, args []string) error {
	return fsPrint(c.fsTarget, wire.Reset, wire.ResetRequest{
		Label: wire.Text(args[0]), ID: wire.Text(args[1]),
		AllowUnlogged: c.opts.AllowUnlogged, Message: wire.Text(c.opts.Message), RequestID: c.opts.RequestID,
	})
}

type fsMergeCommand struct {
	*fsTarget
	base      string
	prefer    merge.Side
	unrelated bool
}

func (c *fsMergeCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "merge OURS THEIRS", Short: "Merge two snapshots, and move no label", Example: `snap fs merge "$ours" "$theirs" --base "$base"`,
		Args: takes(2, 2), ValidArgsFunction: c.complete.revisions(2), RunE: c.run,
	}
	cmd.Flags().StringVar(&c.base, "base", "", "take `ID` as what both sides started from")
	addPrefer(cmd, &c.prefer)
	addAllowUnrelated(cmd, &c.unrelated)
	return cmd
}

func (c *fsMergeCommand) run(_ *cobra.Command, args []string) error {
	return fsPrint(c.fsTarget, wire.Merge, wire.MergeRequest{
		Ours: wire.Text(args[0]), Theirs: wire.Text(args[1]), Base: wire.Text(c.base),
		Prefer: c.prefer.String(), AllowUnrelatedHistories: c.unrelated,
	})
}
