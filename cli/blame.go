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

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type blameCommand struct {
	*app
	lines string
}

func (c *blameCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "blame PATH [REV]",
		SuggestFor: []string{"annotate"},
		Short:      "Show the commit and run that wrote each line",
		Long: `Renames and merges are followed. A line that no run wrote shows its author, in
brackets. Without REV the file is read as it is now, uncommitted lines and all.
An agent's line shows the number of its prompt, and the prompts are listed below.`,
		Example: `snap blame main.go
snap blame main.go -L 40,60
snap blame main.go v1 -L 40,+5`,
		Args: takes(1, 2), ValidArgsFunction: c.complete.pathThenRevision,
		RunE: c.run,
	}
	cmd.Flags().StringVarP(&c.lines, "lines", "L", "", "show only the lines `A,B`; also A,+COUNT or A, or ,B")
	return cmd
}

func (c *blameCommand) run(cmd *cobra.Command, args []string) error {
	first, last, err := lineRange(c.lines)
	if err != nil {
		return err
	}
	if cmd.ArgsLenAtDash() == 1 {
		slices.Reverse(args) // git's order: REV -- PATH
	}
	s, path, err := c.paths.storeAndPath(args[0], arg(args, 1))
	if err != nil {
		return err
	}
	lines, err := s.Blame(c.ctx, arg(args, 1), path)
	if err != nil {
		return err
	}
	if c.lines != "" && first > len(lines) {
		return fail("%s has only %s", c.paths.shown(path), words.Count(len(lines), "line")).Advise("give -L a range within the file")
	}
	lines = firstN(lines, last)[first-1:]
	if c.ui.json {
		return c.printJSON(path, first, lines)
	}
	c.print(path, first, lines)
	return nil
}

func lineRange(text string) (first, last int, err error) {
	from, to, _ := strings.Cut(text, ",")
	first, errFirst := strconv.Atoi(cmp.Or(from, "1"))
	last, errLast := strconv.Atoi(cmp.Or(to, strconv.Itoa(math.MaxInt)))
	if strings.HasPrefix(to, "+") {
		last += first - 1
	}
	if errFirst != nil || errLast != nil || first < 1 || last < first {
		return 0, 0, usage("%q is not a range of lines", text).Advise("write -L 10,20 or -L 10,+5; the first line is 1")
	}
	return first, last, nil
}

func (c *blameCommand) print(path string, first int, lines []repo.BlameLine) {
	writers := map[objects.ID]string{}
	var prompts []repo.Prompt
	who := func(l repo.BlameLine) string {
		switch {
		case l.Commit == nil:
			return "(not committed)"
		case l.Unsure:
			return "(git, unsure)"
		}
		if _, known := writers[l.Commit.ID]; !known {
			prompt := c.repo.promptOf(l.Commit.Span)
			writers[l.Commit.ID] = writerOf(*l.Commit, prompt)
			if prompt.Number > 0 && !slices.Contains(prompts, prompt) {
				prompts = append(prompts, prompt)
			}
		}
		return writers[l.Commit.ID]
	}
	var whoWidth, pathWidth int
	renamed := false
	for _, l := range lines {
		whoWidth = max(whoWidth, lipgloss.Width(who(l)))
		renamed = renamed || l.Path != path
		pathWidth = max(pathWidth, lipgloss.Width(c.paths.shown(l.Path)))
	}
	c.ui.page()
	o := c.out
	numberWidth := len(strconv.Itoa(first + len(lines) - 1))
	for i, l := range lines {
		id := strings.Repeat("-", len(objects.ID{}.Short()))
		when := ""
		style := term.Plain
		if l.Commit != nil {
			id = l.Commit.ID.Short()
			when = c.env.localTime(l.Commit.Committer.When)
			if l.Commit.Span != nil {
				style = term.Cyan
			}
		}
		o.Printf("%s ", o.Paint(term.Yellow, id))
		if renamed {
			o.Printf("%s ", term.Pad(c.paths.shown(l.Path), pathWidth))
		}
		o.Printf("%s %s %*d) %s", o.Paint(style, term.Pad(who(l), whoWidth)), o.Paint(term.Faint, term.Pad(when, len(time.DateTime))),
			numberWidth, first+i, strings.TrimSuffix(l.Text, "\n")+"\n")
	}
	if len(prompts) > 0 {
		o.Printf("\n")
	}
	for _, p := range prompts {
		o.Printf("%s %s\n", o.Paint(term.Cyan, promptName(p)+":"), promptLine(p))
	}
}

func promptName(p repo.Prompt) string { return term.QuotePath(p.Run) + " #" + strconv.Itoa(p.Number) }

// writerOf names who made a commit, in a few words.
func writerOf(c repo.Commit, prompt repo.Prompt) string {
	runs := func(suspects []repo.Suspect) string {
		names := wire.List(suspects, func(s repo.Suspect) string { return term.QuotePath(s.Run) })
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	switch doubt := c.Doubt(); {
	case prompt.Number > 0:
		return promptName(prompt)
	case c.Span != nil:
		return term.QuotePath(c.Span.Run)
	case len(doubt.OneOf) > 0:
		return "(one of " + runs(doubt.OneOf) + ")"
	case len(doubt.Possibly) > 0:
		return "(possibly " + runs(doubt.Possibly) + ")"
	}
	return "(" + term.QuotePath(c.Author.Name) + ")"
}

type blameWriterJSON struct {
	wire.Writer
	Prompt *promptJSON `json:"prompt,omitempty"`
}

type blameLineJSON struct {
	Line       int         `json:"line"`
	Text       wire.Text   `json:"text"`
	Commit     *objects.ID `json:"commit"`
	Run        *wire.Text  `json:"run"`
	SourcePath wire.Text   `json:"source_path"`
	SourceLine int         `json:"source_line"`
	Unsure     bool        `json:"unsure,omitempty"`
}

// printJSON describes each commit once, beside the lines.
func (c *blameCommand) printJSON(path string, first int, lines []repo.BlameLine) error {
	items := make([]blameLineJSON, len(lines))
	writers := []blameWriterJSON{}
	places := map[objects.ID]int{}
	for i, l := range lines {
		items[i] = blameLineJSON{Line: first + i, Text: wire.Text(l.Text), SourcePath: wire.Text(l.Path), SourceLine: l.Number, Unsure: l.Unsure}
		if commit := l.Commit; commit != nil {
			if _, seen := places[commit.ID]; !seen {
				places[commit.ID] = len(writers)
				writers = append(writers, blameWriterJSON{Writer: wire.WriterOf(*commit), Prompt: promptOf(c.repo.promptOf(commit.Span))})
			}
			items[i].Commit = &commit.ID
			items[i].Run = writers[places[commit.ID]].Run
		}
	}
	return c.ui.emit(struct {
		Path    wire.Text         `json:"path"`
		Lines   []blameLineJSON   `json:"lines"`
		Commits []blameWriterJSON `json:"commits"`
	}{
		Path:    wire.Text(path),
		Lines:   items,
		Commits: writers,
	})
}
