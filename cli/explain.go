package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func explainCommand(a *app) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "explain PATH [REV]",
		Short: "List the commits, actions and runs that wrote a path",
		Long: `The newest comes first, and renames are followed. PATH may be a folder, or a file
that has been deleted. Only the history of REV counts, or else that of HEAD.`,
		Example: `snap explain go.mod
snap explain src -3        # the last three to write in a folder
snap explain notes.txt v1`,
		Args: takes(1, 2), ValidArgsFunction: a.completePathThenRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			s, path, err := a.storeAndPath(args[0])
			if err != nil {
				return err
			}
			writes, err := s.Explain(a.ctx, arg(args, 1), path, atLeastOne(limit))
			if err != nil {
				return err
			}
			writes = firstN(writes, limit)
			if a.json {
				return a.emit(struct {
					Path   wire.Text    `json:"path"`
					Writes []wire.Write `json:"writes"`
				}{wire.Text(path), wire.List(writes, wire.WriteOf)})
			}
			a.page()
			for i, w := range writes {
				if i > 0 {
					a.out.printf("\n")
				}
				a.printWrite(w)
			}
			if len(writes) > 0 && len(args) == 1 {
				a.hintAfterExplain(writes[0])
			}
			return nil
		},
	}
	addCount(cmd, &limit, "commits")
	return cmd
}

// atLeastOne turns the value of -n into a limit for the kernel, to which 0 means none. firstN then honours a 0.
func atLeastOne(count int) int { return cmp.Or(count, 1) }

func firstN[T any](items []T, count int) []T {
	if count < 0 {
		return items
	}
	return items[:min(count, len(items))]
}

func (a *app) storeAndPath(typed string) (*repo.Store, string, error) {
	s, err := a.store()
	if err != nil {
		return nil, "", err
	}
	path, err := a.treePath(typed)
	return s, path, err
}

func (a *app) completePathThenRevision(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return a.completeRevisions(2)(cmd, args, typed)
}

func (a *app) printWrite(w repo.Write) {
	const shown = 10
	o := a.out
	o.printf("%s %s %s\n", a.id(w.Revision()), o.paint(faint, a.localTime(w.Committer.When)), words.Subject(w.Message))
	if w.Span == nil {
		o.printf("  by %s, in no run\n", w.Author.Name)
	} else {
		o.printf("  run %s: %s\n", o.paint(cyan, w.Span.Run), a.action(*w.Span))
	}
	if w.Actor != "" {
		o.printf("  sent by %s\n", w.Actor)
	}
	for _, c := range firstN(w.Changes, shown) {
		if c.OldPath == "" {
			o.printf("  %s %s\n", c.Status, a.shownPath(c.Path))
		} else {
			o.printf("  %s %s -> %s\n", c.Status, a.shownPath(c.OldPath), a.shownPath(c.Path))
		}
	}
	if more := len(w.Changes) - shown; more > 0 {
		o.printf("  and %d more\n", more)
	}
}

func (a *app) hintAfterExplain(last repo.Write) {
	id := last.ID.Short()
	if c := last.Changes; len(c) == 1 && c[0].Status != "added" && len(last.Parents) == 1 {
		a.hintBelow("`snap cat %s` prints it as it was before", shellWord(id+"~1:"+cmp.Or(c[0].OldPath, c[0].Path)))
	}
	if last.Span != nil {
		run := shellWord(last.Span.Run)
		a.hintBelow("`snap show --run %s` shows all that run did, and `snap revert --run %s` undoes it", run, run)
	} else if len(last.Parents) == 1 {
		a.hintBelow("`snap revert %s` undoes the last of these", id)
	}
}

// hintBelow keeps a hint from being written over the pager's screen, by handing it to the pager.
func (a *app) hintBelow(format string, args ...any) {
	if a.pager == nil {
		a.hint(format, args...)
	} else if !a.quiet {
		a.out.printf("%s %s\n", a.out.paint(cyan, "hint:"), a.rename(fmt.Sprintf(format, args...)))
	}
}
