package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type pushCommand struct {
	*app
	opts                     repo.PushOptions
	local, all, tags, remove bool
}

func (c *pushCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push [REMOTE] [REV[:LABEL]]",
		Short: "Advance a label, unless someone else got there first",
		Long: `It moves a label (the current one by default) to REV (HEAD by default), on the
remote if there is one, and otherwise in this store. REV must descend from the
label's head, or --expected must name the head. Otherwise the push is rejected
with exit code 3, and nothing changes.

A label or tag that is pushed to a remote by name keeps its name there.`,
		Example: `snap push
snap push origin idea:main
snap push origin --delete idea
snap push --detach               # upload, and print a CA id to pin
snap push --local --label main   # publish this work as main, in this store
snap push 9f2c41 --label site --expected 07ab3e`,
		Args: takes(0, 2), ValidArgsFunction: c.complete.revisions(2),
		RunE: c.run,
	}
	addPushFlags(c.app, cmd, &c.opts)
	cmd.Flags().BoolVar(&c.local, "local", false, "move the label in this store, even if there is a remote")
	cmd.Flags().BoolVar(&c.tags, "tags", false, "send every tag that the remote lacks")
	cmd.Flags().BoolVarP(&c.remove, "delete", "d", false, "delete the label or tag from the remote")
	cmd.Flags().BoolVar(&c.all, "all", false, "send every label, under its own name")
	cmd.Flags().BoolVarP(&c.opts.DryRun, "dry-run", "n", false, "say what would happen, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("all", "delete", "detach")
	cmd.MarkFlagsMutuallyExclusive("all", "label")
	cmd.MarkFlagsMutuallyExclusive("all", "expected")
	cmd.MarkFlagsMutuallyExclusive("all", "request-id")
	cmd.MarkFlagsMutuallyExclusive("tags", "delete", "detach")
	cmd.MarkFlagsMutuallyExclusive("tags", "delete", "label")
	addGitFlag(cmd, "set-upstream", "u")
	return cmd
}

func (c *pushCommand) run(cmd *cobra.Command, args []string) error {
	err := c.push(cmd, args)
	if err == nil && c.opts.DryRun {
		c.ui.notify("that was a dry run, so nothing has changed")
	}
	return err
}

func (c *pushCommand) push(cmd *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	target, err := splitRemote(c.app, args, c.local)
	if err != nil {
		return err
	}
	remote := target.remote
	if remote == "" && !c.local {
		if remote, err = s.DefaultRemote(c.ctx); err != nil {
			return err
		}
	}
	rev, label, renamed := revision.SplitPath(target.rest)
	switch {
	case renamed && (label == "" || c.opts.Label != "" || c.opts.Detach || c.remove):
		return misuse(cmd, "%q needs a label after the colon, and goes with none of --label, --detach and --delete", target.rest)
	case renamed && rev == "":
		c.remove = true
		rev = label
	case renamed:
		c.opts.Label = strings.TrimPrefix(label, "refs/heads/")
	}
	switch {
	case target.unknown:
		form := "--label " + cmp.Or(rev, repo.DefaultLabel)
		if renamed && !c.remove {
			form = rev + " --label " + label
		}
		return errNoRemote(remote).Advise("`snap remote add %s LOCATION` adds it; to advance a label in this store: `snap push %s`", remote, form)
	case remote == "" && (c.all || c.tags || c.remove):
		return fail("this push needs a remote").Advise("`snap remote add origin LOCATION` adds one; `snap label -d` deletes a label in this store")
	case remote == "":
		return c.pushHere(rev)
	case c.remove && rev == "":
		return misuse(cmd, "--delete needs the name of a label or tag")
	case (c.all || c.tags) && rev == "":
		return c.reportMany(s.PushMany(c.ctx, remote, repo.PushManyOptions{Labels: c.all, Tags: c.tags, Force: c.opts.Force, DryRun: c.opts.DryRun}))
	case c.all:
		return misuse(cmd, "--all pushes every label, so it takes no revision")
	case c.tags:
		return misuse(cmd, "--tags pushes only tags, so it takes no revision")
	}
	push := s.PushTo
	if c.remove {
		push = s.DeleteFrom
	}
	m, err := push(c.ctx, remote, rev, c.opts)
	if err != nil {
		return err
	}
	c.warnOfUnpushedEdits(m.Move)
	return c.reportPush(m)
}

type pushJSON struct {
	Status wire.Status `json:"status"`
	remoteMoveJSON
}

// pushStatus tells apart two outcomes that `snap fs push` does not.
func pushStatus(m repo.Move) wire.Status {
	switch {
	case m.Op == repo.OpDelete:
		return "deleted"
	case m.Label != "" && m.From == m.To:
		return "unchanged"
	}
	return wire.PushReplyOf(m).Status
}

func (c *pushCommand) pushHere(rev string) error {
	m, err := c.repo.store.Push(c.ctx, rev, c.opts)
	if err != nil {
		return err
	}
	c.warnOfUnpushedEdits(m)
	if c.ui.json {
		return c.ui.emit(pushJSON{pushStatus(m), remoteMoveJSON{moveJSON: moveOf(m)}})
	}
	c.report.move(m)
	if !c.opts.DryRun {
		c.report.hintBehind(m)
	}
	if m.From == m.To && c.opts.Label == "" {
		c.ui.hint("each commit moves the current label by itself; --label names another to advance")
	}
	return nil
}

// warnOfUnpushedEdits keeps the id that a detached push prints from being taken for the files as they are.
func (c *pushCommand) warnOfUnpushedEdits(m repo.Move) {
	if !c.opts.Detach || c.repo.dir == nil {
		return
	}
	_, base, err := c.repo.store.Head(c.ctx)
	if err == nil && base != m.To {
		return
	}
	status, err := c.repo.dir.Status(c.ctx, repo.StatusOptions{})
	switch {
	case err != nil:
		c.ui.warn(fmt.Sprintf("any uncommitted changes are left out; the files could not be compared: %v", err))
	case !status.Empty():
		c.ui.warn(fmt.Sprintf("uncommitted changes are left out, since only commit %s was pushed; to include them, `snap commit` and push again", m.To.Short()))
	}
}

func (c *pushCommand) reportPush(m repo.RemoteMove) error {
	switch {
	case c.ui.json:
		return c.ui.emit(pushJSON{pushStatus(m.Move), remoteMoveOf(m)})
	case m.Label == "" && c.ui.quiet:
		c.out.Printf("%s\n", m.To.CA.String())
	case m.Label == "":
		c.out.Printf("Uploaded %s to %s, on no label\nCA id: %s\n", c.report.idAndSubject(m.To), m.Remote, m.To.CA.String())
	default:
		c.ui.confirm("To %s", m.Remote)
		c.report.remoteMove(m)
	}
	c.report.hintRepeated(m.Move)
	return nil
}

// reportMany shows the labels and tags that went, even if some did not.
func (c *pushCommand) reportMany(moves []repo.RemoteMove, err error) error {
	switch {
	case err != nil && len(moves) == 0:
	case c.ui.json:
		return errors.Join(err, c.ui.emit(struct {
			Moves []remoteMoveJSON `json:"moves"`
		}{wire.List(moves, remoteMoveOf)}))
	case len(moves) == 0 && c.all:
		c.ui.confirm("There is no label to push")
	case len(moves) == 0:
		c.ui.confirm("The remote has every tag already")
	default:
		c.ui.confirm("To %s", moves[0].Remote)
		for _, m := range moves {
			c.report.remoteMove(m)
		}
	}
	return err
}

func addPushFlags(a *app, cmd *cobra.Command, o *repo.PushOptions) {
	flags := cmd.Flags()
	flags.StringVarP(&o.Label, "label", "l", "", "advance `LABEL`, making it if need be")
	flags.StringVar(&o.Expected, "expected", "", "succeed only if the head is `ID`, a CA id or commit id")
	flags.BoolVarP(&o.Force, "force", "f", false, "move the label wherever its head is")
	flags.BoolVar(&o.Detach, "detach", false, "only log the revision, and move no label")
	addReflogMessage(cmd, &o.Message)
	addRequestID(cmd, &o.RequestID)
	completeFlag(cmd, "label", a.complete.labels(many))
}
