package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

func diffCommand(a *app) *cobra.Command {
	var view diffView
	var exitOnChange bool
	cmd := &cobra.Command{
		Use:   "diff [A [B]] [-- PATH...]",
		Short: "Show changes as a patch",
		Long: `With no revision it compares the last commit with the files, new ones included;
with one, that revision with the files; with two, or A..B, one with the other.
A...B shows what B has changed since it parted from A.
In a pipe, binary changes are written whole, so that git can apply the patch.`,
		Example: `snap diff
snap diff main idea --stat
snap diff HEAD~1 -- src
snap diff v1 v2 | git apply`,
		ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, revisions, paths, err := a.revisionsAndPaths(cmd, args)
			if err := cmp.Or(err, view.settle(a, cmd, true)); err != nil {
				return err
			}
			if len(revisions) > 0 {
				ends, err := a.diffEnds(revisions[0])
				if err != nil {
					return err
				}
				revisions = append(ends, revisions[1:]...)
			}
			if len(revisions) > 2 {
				return misuse(cmd, "unexpected argument %q", revisions[2])
			}
			d, skipped, err := a.compare(revisions, paths)
			switch {
			case err != nil, a.quiet && !a.json:
			case a.json:
				var result *diffJSON
				if result, err = view.json(a, d); err == nil {
					err = a.emit(result)
				}
			default:
				a.page()
				err = view.print(a, d)
			}
			if err == nil && slices.ContainsFunc(skipped, func(s repo.Skipped) bool { return s.Failed }) {
				return fail("the diff leaves out what cannot be read").try("make it readable, or list it in .snapignore")
			}
			if err == nil && (exitOnChange || a.quiet) && !d.Empty() {
				return exitFailed
			}
			return err
		},
	}
	view.addFlags(cmd)
	cmd.Flags().BoolVar(&exitOnChange, "exit-code", false, "exit 1 if anything differs; -q does so and prints nothing")
	addGitFlag(cmd, "cached", "")
	addGitFlag(cmd, "staged", "")
	return cmd
}

func (a *app) compare(revisions, paths []string) (repo.Diff, []repo.Skipped, error) {
	if len(revisions) == 2 {
		d, err := a.opened.Diff(a.ctx, revisions[0], revisions[1], paths...)
		return d, nil, err
	}
	d, err := a.dir()
	if err != nil {
		return repo.Diff{}, nil, err
	}
	st, err := d.Status(a.ctx, repo.StatusOptions{Against: arg(revisions, 0), Paths: paths})
	a.warnSkipped(st.Skipped)
	return st.Diff, st.Skipped, err
}
