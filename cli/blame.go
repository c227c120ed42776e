package cli

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func blameCommand(a *app) *cobra.Command {
	var span string
	cmd := &cobra.Command{
		Use:        "blame PATH [REV]",
		SuggestFor: []string{"annotate"},
		Short:      "Show the commit and run that wrote each line",
		Long: `Renames and merges are followed. A line that no run wrote shows its author, in
brackets. Without REV the file is read as it is now, uncommitted lines and all.`,
		Example: `snap blame main.go
snap blame main.go -L 40,60
snap blame main.go v1 -L 40,+5`,
		Args: takes(1, 2), ValidArgsFunction: a.completePathThenRevision,
		RunE: func(cmd *cobra.Command, args []string) error {
			first, last, err := lineRange(span)
			if err != nil {
				return err
			}
			if cmd.ArgsLenAtDash() == 1 {
				slices.Reverse(args) // git's order: REV -- PATH
			}
			s, path, err := a.storeAndPath(args[0])
			if err != nil {
				return err
			}
			lines, err := s.Blame(a.ctx, arg(args, 1), path)
			if err != nil {
				return err
			}
			if span != "" && first > len(lines) {
				return fail("%s has only %s", a.shownPath(path), words.Count(len(lines), "line")).try("give -L a range within the file")
			}
			lines = firstN(lines, last)[first-1:]
			if a.json {
				return a.emitBlame(path, first, lines)
			}
			a.printBlame(path, first, lines)
			return nil
		},
	}
	cmd.Flags().StringVarP(&span, "lines", "L", "", "show only the lines `A,B`; also A,+COUNT or A, or ,B")
	return cmd
}

func lineRange(text string) (first, last int, err error) {
	from, to, _ := strings.Cut(text, ",")
	first, errFirst := strconv.Atoi(cmp.Or(from, "1"))
	last, errLast := strconv.Atoi(cmp.Or(to, strconv.Itoa(math.MaxInt)))
	if strings.HasPrefix(to, "+") {
		last += first - 1
	}
	if errFirst != nil || errLast != nil || first < 1 || last < first {
		return 0, 0, usage("%q is not a range of lines", text).try("write -L 10,20 or -L 10,+5; the first line is 1")
	}
	return first, last, nil
}

func (a *app) printBlame(path string, first int, lines []repo.BlameLine) {
	who := func(l repo.BlameLine) string {
		switch {
		case l.Commit == nil:
			return "(not committed)"
		case l.Commit.Span == nil:
			return "(" + quotePath(l.Commit.Author.Name) + ")"
		}
		return quotePath(l.Commit.Span.Run)
	}
	whoWidth, pathWidth, renamed := 0, 0, false
	for _, l := range lines {
		whoWidth, renamed = max(whoWidth, lipgloss.Width(who(l))), renamed || l.Path != path
		pathWidth = max(pathWidth, lipgloss.Width(a.shownPath(l.Path)))
	}
	a.page()
	o, numberWidth := a.out, len(strconv.Itoa(first+len(lines)-1))
	for i, l := range lines {
		id, when, look := strings.Repeat("-", len(objects.ID{}.Short())), "", plain
		if l.Commit != nil {
			id, when = l.Commit.ID.Short(), a.localTime(l.Commit.Committer.When)
			if l.Commit.Span != nil {
				look = cyan
			}
		}
		o.printf("%s ", o.paint(yellow, id))
		if renamed {
			o.printf("%s ", pad(a.shownPath(l.Path), pathWidth))
		}
		o.printf("%s %s %*d) %s", o.paint(look, pad(who(l), whoWidth)), o.paint(faint, pad(when, len(time.DateTime))),
			numberWidth, first+i, strings.TrimSuffix(l.Text, "\n")+"\n")
	}
}

type blameLineJSON struct {
	Line       int         `json:"line"`
	Text       wire.Text   `json:"text"`
	Commit     *objects.ID `json:"commit"`
	Run        *wire.Text  `json:"run"`
	SourcePath wire.Text   `json:"source_path"`
	SourceLine int         `json:"source_line"`
}

// emitBlame describes each commit once, beside the lines.
func (a *app) emitBlame(path string, first int, lines []repo.BlameLine) error {
	items, writers, places := make([]blameLineJSON, len(lines)), []wire.Writer{}, map[objects.ID]int{}
	for i, l := range lines {
		items[i] = blameLineJSON{Line: first + i, Text: wire.Text(l.Text), SourcePath: wire.Text(l.Path), SourceLine: l.Number}
		if c := l.Commit; c != nil {
			if _, seen := places[c.ID]; !seen {
				places[c.ID], writers = len(writers), append(writers, wire.WriterOf(*c))
			}
			items[i].Commit, items[i].Run = &c.ID, writers[places[c.ID]].Run
		}
	}
	return a.emit(struct {
		Path    wire.Text       `json:"path"`
		Lines   []blameLineJSON `json:"lines"`
		Commits []wire.Writer   `json:"commits"`
	}{wire.Text(path), items, writers})
}
