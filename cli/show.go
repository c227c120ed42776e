package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
)

type showCommand struct {
	*app
	view    render.CommitView
	noPatch bool
	private bool
	runFlag string
}

func (c *showCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [REV | REV:PATH | --run RUN] [-- PATH...]",
		Short: "Show a commit or a run and its changes, or a file as it was",
		Example: `snap show
snap show v1 --stat
snap show --run night-1 --stat
snap show HEAD~2:README.md`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	addCommitFlags(cmd, &c.view)
	cmd.Flags().BoolVarP(&c.noPatch, "no-patch", "s", false, "leave out the changes")
	cmd.Flags().StringVar(&c.runFlag, "run", "", "show every action of `RUN`")
	cmd.Flags().BoolVar(&c.private, "private", false, "with --run, show arguments as typed, with their credentials")
	completeFlag(cmd, "run", c.complete.runs)
	return cmd
}

func (c *showCommand) run(cmd *cobra.Command, args []string) error {
	s, revisions, spec, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	c.view.Paths = spec.Roots()
	c.view.Match = spec.Matcher()
	if cmd.Flags().Changed("run") {
		if len(revisions) > 0 {
			return misuse(cmd, "--run takes no revision")
		}
		return c.showRun(cmd, !c.noPatch)
	}
	if c.private {
		return misuse(cmd, "--private goes with --run; `snap cat --private` prints a private file")
	}
	if len(revisions) > 1 {
		return misuse(cmd, "unexpected argument %q", revisions[1])
	}
	rev := arg(revisions, 0)
	if _, _, isFile := revision.SplitPath(rev); isFile {
		return c.showEntry(rev)
	}
	commit, err := s.ReadCommit(c.ctx, rev)
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view.DiffView, !c.noPatch); err != nil {
		return err
	}
	if err := loadCommitView(c.app, &c.view, s); err != nil {
		return err
	}
	if c.ui.json {
		result, err := c.view.JSON(c.ctx, c.out, commit)
		if err != nil {
			return err
		}
		return c.ui.emit(result)
	}
	c.ui.page()
	if c.view.IsTagged(commit.ID, rev) && !c.view.IsBrief() {
		if err := c.printAnnotation(rev); err != nil {
			return err
		}
	}
	return c.view.Print(c.ctx, c.out, commit)
}

func (c *showCommand) showEntry(spec string) error {
	at, err := c.paths.locate(spec)
	if err != nil {
		return err
	}
	c.ui.page()
	if at.entry.Type == objects.Dir {
		return listEntries(c.app, at, listing{})
	}
	return printFile(c.app, at)
}

func (c *showCommand) printAnnotation(name string) error {
	tags, err := c.repo.store.Tags(c.ctx)
	for _, tag := range tags {
		if tag.Name == name && tag.Message != "" {
			c.out.Printf("%s\n\n", c.out.Paint(term.Magenta, "tag "+name))
			render.PrintMessage(c.out, tag.Message)
			c.out.Printf("\n")
		}
	}
	return err
}
