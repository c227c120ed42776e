package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func revertCommand(a *app) *cobra.Command {
	var o repo.RevertOptions
	var abort, stat bool
	cmd := &cobra.Command{
		Use:     "revert [COMMIT] [-- PATH...]",
		Aliases: []string{"undo"},
		Short:   "Undo one commit or one run, and keep what came after",
		Long: "It makes a new commit, so history is never rewritten and a revert can itself be\n" +
			"reverted. With no argument it undoes the last commit. If that only holds your own\n" +
			"edits, which snap committed ahead of a run, it undoes the newest run's last step.\n" +
			"Where later work overlaps, it leaves markers and exits 4, and `snap commit` or\n" +
			"--abort ends it.",
		Example: `snap revert                       # the last commit
snap revert --run night-2 --dry-run
snap revert --run night-2 -- src  # only what it did under src
snap revert --to before-upgrade   # everything since`,
		ValidArgsFunction: a.completeRevisionsOrFiles,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Run, "run", "", "undo every commit of the run `NAME`")
	flags.StringVar(&o.To, "to", "", "undo all that has happened since `REV`")
	flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "show the changes, and make none")
	flags.BoolVar(&stat, "stat", false, "with --dry-run, count the lines instead")
	flags.StringVarP(&o.Message, "message", "m", "", "use `TEXT` as the commit's message")
	flags.BoolVar(&abort, "abort", false, "give up a revert that stopped for conflicts")
	flags.BoolVar(&o.Strict, "strict", false, "treat edits to neighbouring lines as conflicts, as git does")
	addPrefer(cmd, &o.Prefer)
	a.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
	completeFlag(cmd, "to", a.completeRevisions(many))
	completeFlag(cmd, "run", a.completeRuns)
	cmd.MarkFlagsMutuallyExclusive("run", "to", "abort")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, revisions, paths, err := a.revisionsAndPaths(cmd, args)
		if err != nil {
			return err
		}
		if extra := len(revisions); extra > 1 || extra == 1 && (o.Run != "" || o.To != "" || abort) {
			return misuse(cmd, "unexpected argument %q; paths go after --", revisions[extra-1])
		}
		if abort {
			return a.abortMerge("revert")
		}
		o.Commit, o.Paths = arg(revisions, 0), paths
		var r repo.Reverted
		if a.workdir != nil {
			r, err = a.workdir.Revert(a.ctx, o)
		} else {
			r, err = a.opened.Revert(a.ctx, "", o, repo.PublishOptions{})
		}
		switch {
		case r.Outcome == "":
			return err
		case o.DryRun:
			return a.showDryRun(r, stat, err)
		}
		return a.reportMerge(r.MergeUpdate, "snap revert "+r.To.Short(), err)
	}
	return cmd
}

func (a *app) showDryRun(r repo.Reverted, stat bool, outcome error) error {
	var conflicts []repo.Conflict
	if e, ok := errors.AsType[*repo.ConflictError](outcome); ok {
		conflicts = e.Conflicts
	}
	view := diffView{patch: !stat, stat: stat, Options: patch.Options{Context: patch.DefaultContext, Binary: !a.out.terminal && !a.json}}
	if !a.json {
		a.page()
		return cmp.Or(view.print(a, r.Diff), outcome)
	}
	changes, err := view.json(a, r.Diff)
	if err != nil {
		return err
	}
	return cmp.Or(a.emit(struct {
		Status repo.MergeOutcome `json:"status"`
		*wire.Version
		*diffJSON
		Conflicts []wire.ConflictName `json:"conflicts"`
	}{r.Outcome, wire.VersionOf(r.To), changes, wire.List(conflicts, wire.ConflictNameOf)}), outcome)
}
