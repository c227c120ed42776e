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

func pushCommand(a *app) *cobra.Command {
	var o repo.PushOptions
	var local, tags, remove bool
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
		Args: takes(0, 2), ValidArgsFunction: a.completeRevisions(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			remote, spec, named, err := a.splitRemote(args, local)
			if err != nil {
				return err
			}
			rev, label, renamed := revision.SplitPath(spec)
			switch {
			case renamed && (label == "" || o.Label != "" || o.Detach || remove):
				return misuse(cmd, "%q needs a label after the colon, and goes with none of --label, --detach and --delete", spec)
			case renamed && rev == "":
				remove, rev = true, label
			case renamed:
				o.Label = strings.TrimPrefix(label, "refs/heads/")
			}
			switch {
			case remote == "" && named:
				form := "--label " + cmp.Or(rev, repo.DefaultLabel)
				if renamed && !remove {
					form = rev + " --label " + label
				}
				return errNoRemote(args[0]).try("`snap remote add %s LOCATION` adds it; to advance a label in this store: `snap push %s`", args[0], form)
			case remote == "" && (tags || remove):
				return fail("this push needs a remote").try("`snap remote add origin LOCATION` adds one; `snap label -d` deletes a label in this store")
			case remote == "":
				return a.pushHere(rev, o)
			case remove && rev == "":
				return misuse(cmd, "--delete needs the name of a label or tag")
			case tags && rev == "":
				moves, err := s.PushTags(a.ctx, remote)
				return a.reportTags(moves, err)
			case tags:
				return misuse(cmd, "--tags pushes only tags, so it takes no revision")
			}
			push := s.PushTo
			if remove {
				push = s.DeleteFrom
			}
			m, err := push(a.ctx, remote, rev, o)
			if err != nil {
				return err
			}
			a.warnOfUnpushedEdits(o, m.Move)
			return a.reportPush(m)
		},
	}
	addPushFlags(a, cmd, &o)
	cmd.Flags().BoolVar(&local, "local", false, "move the label in this store, even if there is a remote")
	cmd.Flags().BoolVar(&tags, "tags", false, "send every tag that the remote lacks")
	cmd.Flags().BoolVarP(&remove, "delete", "d", false, "delete the label or tag from the remote")
	cmd.MarkFlagsMutuallyExclusive("tags", "delete", "detach")
	cmd.MarkFlagsMutuallyExclusive("tags", "delete", "label")
	addGitFlag(cmd, "set-upstream", "u")
	return cmd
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

func (a *app) pushHere(rev string, o repo.PushOptions) error {
	m, err := a.opened.Push(a.ctx, rev, o)
	if err != nil {
		return err
	}
	a.warnOfUnpushedEdits(o, m)
	if a.json {
		return a.emit(pushJSON{pushStatus(m), remoteMoveJSON{moveJSON: moveOf(m)}})
	}
	a.confirmMove(m)
	a.hintBehind(m)
	if m.From == m.To && o.Label == "" {
		a.hint("each commit moves the current label by itself; --label names another to advance")
	}
	return nil
}

// warnOfUnpushedEdits keeps the id that a detached push prints from being taken for the files as they are.
func (a *app) warnOfUnpushedEdits(o repo.PushOptions, m repo.Move) {
	if !o.Detach || a.workdir == nil {
		return
	}
	_, base, err := a.opened.Head(a.ctx)
	if err == nil && base != m.To {
		return
	}
	status, err := a.workdir.Status(a.ctx, repo.StatusOptions{})
	switch {
	case err != nil:
		a.warn(fmt.Sprintf("any uncommitted changes are left out; the files could not be compared: %v", err))
	case !status.Empty():
		a.warn(fmt.Sprintf("uncommitted changes are left out, since only commit %s was pushed; to include them, `snap commit` and push again", m.To.Short()))
	}
}

func (a *app) reportPush(m repo.RemoteMove) error {
	switch {
	case a.json:
		return a.emit(pushJSON{pushStatus(m.Move), remoteMoveOf(m)})
	case m.Label == "" && a.quiet:
		a.out.printf("%s\n", m.To.CA.String())
	case m.Label == "":
		a.out.printf("Uploaded %s to %s, on no label\nCA id: %s\n", a.titled(m.To), m.Remote, m.To.CA.String())
	default:
		a.confirm("To %s", m.Remote)
		a.confirmRemoteMove(m)
	}
	a.hintRepeated(m.Move)
	return nil
}

// reportTags shows the tags that went, even if some did not.
func (a *app) reportTags(moves []repo.RemoteMove, err error) error {
	switch {
	case err != nil && len(moves) == 0:
	case a.json:
		return errors.Join(err, a.emit(struct {
			Moves []remoteMoveJSON `json:"moves"`
		}{wire.List(moves, remoteMoveOf)}))
	case len(moves) == 0:
		a.confirm("The remote has every tag already")
	default:
		a.confirm("To %s", moves[0].Remote)
		for _, m := range moves {
			a.confirmRemoteMove(m)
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
	completeFlag(cmd, "label", a.completeLabels(many))
}
