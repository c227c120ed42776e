package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type revertCommand struct {
	*app
	opts        repo.RevertOptions
	abort, stat bool
}

func (c *revertCommand) build() *cobra.Command {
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
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.opts.Run, "run", "", "undo every commit of the run `NAME`")
	flags.StringVar(&c.opts.To, "to", "", "undo all that has happened since `REV`")
	flags.BoolVarP(&c.opts.DryRun, "dry-run", "n", false, "show the changes, and make none")
	flags.BoolVar(&c.stat, "stat", false, "with --dry-run, count the lines instead")
	flags.StringVarP(&c.opts.Message, "message", "m", "", "use `TEXT` as the commit's message")
	flags.BoolVar(&c.abort, "abort", false, "give up a revert that stopped for conflicts")
	flags.BoolVar(&c.opts.Strict, "strict", false, "treat edits to neighbouring lines as conflicts, as git does")
	addPrefer(cmd, &c.opts.Prefer)
	c.repo.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
	completeFlag(cmd, "to", c.complete.revisions(many))
	completeFlag(cmd, "run", c.complete.runs)
	cmd.MarkFlagsMutuallyExclusive("run", "to", "abort")
	return cmd
}

func (c *revertCommand) run(cmd *cobra.Command, args []string) error {
	_, revisions, paths, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if extra := len(revisions); extra > 1 || extra == 1 && (c.opts.Run != "" || c.opts.To != "" || c.abort) {
		return misuse(cmd, "unexpected argument %q; paths go after --", revisions[extra-1])
	}
	if c.abort {
		return abortMerge(c.app, "revert")
	}
	c.opts.Commit = arg(revisions, 0)
	c.opts.Paths = paths
	var r repo.Reverted
	if c.repo.dir != nil {
		r, err = c.repo.dir.Revert(c.ctx, c.opts)
	} else {
		r, err = c.repo.store.Revert(c.ctx, "", c.opts, repo.PublishOptions{})
	}
	switch {
	case r.Outcome == "":
		return err
	case c.opts.DryRun:
		return c.showDryRun(r, err)
	}
	return c.report.merge(r.MergeUpdate, "snap revert "+r.To.Short(), err)
}

func (c *revertCommand) showDryRun(r repo.Reverted, outcome error) error {
	var conflicts []repo.Conflict
	if e, ok := errors.AsType[*repo.ConflictError](outcome); ok {
		conflicts = e.Conflicts
	}
	view := render.DiffView{Patch: !c.stat, Stat: c.stat, Options: patch.Options{Context: patch.DefaultContext, Binary: !c.out.Terminal && !c.ui.json}}
	if !c.ui.json {
		c.ui.page()
		if err := view.Print(c.ctx, c.out, r.Diff); err != nil {
			return err
		}
		return outcome
	}
	changes, err := view.JSON(c.ctx, c.out, r.Diff)
	if err != nil {
		return err
	}
	err = c.ui.emit(struct {
		Status repo.MergeOutcome `json:"status"`
		*wire.Version
		*render.DiffJSON
		Conflicts []wire.ConflictName `json:"conflicts"`
	}{
		Status:    r.Outcome,
		Version:   wire.VersionOf(r.To),
		DiffJSON:  changes,
		Conflicts: wire.List(conflicts, wire.ConflictNameOf),
	})
	if err != nil {
		return err
	}
	return outcome
}
