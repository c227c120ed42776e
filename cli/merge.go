package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func mergeCommand(a *app) *cobra.Command {
	var o repo.MergeOptions
	var abort bool
	cmd := &cobra.Command{
		Use:   "merge [OURS] THEIRS",
		Short: "Combine two lines of work",
		Long: "With one revision it merges into the files here. A clean merge is committed;\n" +
			"otherwise it leaves markers and exits 4, and `snap commit` or --abort ends it.\n" +
			"With two revisions it only reports the result, and no file or label changes.",
		Example: `snap merge idea
snap merge idea --prefer theirs
snap merge --abort
snap merge main idea   # would they merge?`,
		ValidArgsFunction: a.completeRevisions(2),
	}
	cmd.Flags().BoolVar(&abort, "abort", false, "give up the merge in progress")
	cmd.Flags().StringVar(&o.Base, "base", "", "take `REV` as what both sides started from")
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "use `TEXT` as the commit's message")
	cmd.Flags().BoolVar(&o.NoFastForward, "no-ff", false, "make a merge commit even if the label could just move ahead")
	completeFlag(cmd, "base", a.completeRevisions(many))
	addMergeRules(cmd, &o)
	a.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
	resume := addGitFlag(cmd, "continue", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		count := takes(1, 2)
		if abort {
			count = takes(0, 0)
		}
		switch err := count(cmd, args); {
		case *resume:
			return usage("a merge needs no --continue").try("`snap commit` ends it")
		case err != nil:
			return err
		case abort:
			return a.abortMerge("merge")
		case len(args) == 2:
			return a.mergeRevisions(args[0], args[1], o)
		}
		d, err := a.dir()
		if err != nil {
			return err
		}
		m, err := d.Merge(a.ctx, args[0], o)
		return a.reportMerge(m, resetBack(m.Update), err)
	}
	return cmd
}

// abortMerge gives up the merge or revert in progress.
func (a *app) abortMerge(what string) error {
	d, err := a.dir()
	if err != nil {
		return err
	}
	u, err := d.AbortMerge(a.ctx)
	if refused(err) {
		return err
	}
	a.confirm("Gave up the %s", what)
	return a.reportUpdate(u, "", err)
}

func addMergeRules(cmd *cobra.Command, o *repo.MergeOptions) {
	addPrefer(cmd, &o.Prefer)
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "treat edits to neighbouring lines as conflicts, as git does")
	addAllowUnrelated(cmd, &o.AllowUnrelatedHistories)
}

func addAllowUnrelated(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-unrelated-histories", false, "merge even if the two sides have no commit in common")
}

func (a *app) mergeRevisions(ours, theirs string, o repo.MergeOptions) error {
	s, err := a.store()
	if err != nil {
		return err
	}
	m, err := s.Merge(a.ctx, ours, theirs, o)
	if err != nil {
		return err
	}
	if a.json {
		reply, err := wire.MergeReplyOf(m)
		if err != nil {
			return err
		}
		a.out.json(reply)
	}
	a.printMergeNotes(m.Conflicts, m.Neighbours)
	if len(m.Conflicts) > 0 {
		f := fail("merging %s into %s would leave %s", theirs, ours, words.Count(len(m.Conflicts), "conflict"))
		f.code = exitConflicts
		return f.try("nothing has changed; --prefer ours or --prefer theirs settles them")
	}
	if !a.json {
		a.out.printf("commit %s\nCA id: %s\n", m.Commit.String(), m.CA.String())
	}
	a.hint("no label has moved; `snap push --local %s --label LABEL` publishes the result", m.Short())
	return nil
}
