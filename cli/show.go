package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
)

func showCommand(a *app) *cobra.Command {
	var view commitView
	var noPatch bool
	var run string
	cmd := &cobra.Command{
		Use:   "show [REV | REV:PATH | --run RUN] [-- PATH...]",
		Short: "Show a commit or a run and its changes, or a file as it was",
		Example: `snap show
snap show v1 --stat
snap show --run night-1 --stat
snap show HEAD~2:README.md`,
		ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, revisions, paths, err := a.revisionsAndPaths(cmd, args)
			if err != nil {
				return err
			}
			view.paths = paths
			if cmd.Flags().Changed("run") {
				if len(revisions) > 0 {
					return misuse(cmd, "--run takes no revision")
				}
				return a.showRun(cmd, run, &view, !noPatch)
			}
			if len(revisions) > 1 {
				return misuse(cmd, "unexpected argument %q", revisions[1])
			}
			rev := arg(revisions, 0)
			if _, _, isFile := revision.SplitPath(rev); isFile {
				return a.showEntry(rev)
			}
			c, err := s.ReadCommit(a.ctx, rev)
			if err := cmp.Or(err, view.settle(a, cmd, !noPatch), view.loadNames(a)); err != nil {
				return err
			}
			if a.json {
				result, err := view.json(a, c)
				if err != nil {
					return err
				}
				return a.emit(result)
			}
			a.page()
			if slices.Contains(view.tags[c.ID], rev) && !view.oneline {
				if err := a.printAnnotation(rev); err != nil {
					return err
				}
			}
			return view.print(a, c)
		},
	}
	view.addFlags(cmd)
	cmd.Flags().BoolVarP(&noPatch, "no-patch", "s", false, "leave out the changes")
	cmd.Flags().StringVar(&run, "run", "", "show every action of `RUN`")
	completeFlag(cmd, "run", a.completeRuns)
	return cmd
}

func (a *app) showEntry(spec string) error {
	at, err := a.locate(spec)
	if err != nil {
		return err
	}
	a.page()
	if at.entry.Type == objects.Dir {
		return a.list(at, listing{})
	}
	return a.cat(at)
}

func (a *app) printAnnotation(name string) error {
	tags, err := a.opened.Tags(a.ctx)
	for _, tag := range tags {
		if tag.Name == name && tag.Message != "" {
			a.out.printf("%s\n\n", a.out.paint(magenta, "tag "+name))
			printMessage(a.out, tag.Message)
			a.out.printf("\n")
		}
	}
	return err
}
