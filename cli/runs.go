package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type runsCommand struct {
	*app
	limit int
}

func (c *runsCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs, newest first",
		Long: `A run is a named group of actions. It counts as running, interrupted or failed,
in that order, if any of its actions does. FILES counts the tracked files that it
wrote. PRIVATE counts its changes to ignored files and names .git, or is a dash
if the run has no checkpoints in this directory.

An agent's conversation is a run that is named after the agent. Wherever a run is
asked for, the start of its name will do, and so will the conversation's id.`,
		Example: `snap runs
snap runs -5 --json`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.run,
	}
	addCount(cmd, &c.limit, "runs")
	return cmd
}

func (c *runsCommand) run(*cobra.Command, []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	runs, err := s.Runs(c.ctx, atLeastOne(c.limit))
	if err != nil {
		return err
	}
	private := c.repo.privateRuns()
	switch {
	case c.ui.json:
		return c.ui.emit(struct {
			Runs []runJSON `json:"runs"`
		}{wire.List(firstN(runs, c.limit), func(r repo.RunSummary) runJSON { return runOf(r, private) })})
	case len(runs) == 0:
		c.ui.hint("there are no runs yet; `snap exec -- COMMAND` records one, and so does each conversation with an agent after `snap agent install`")
	case c.limit != 0:
		c.print(runs, private)
	}
	return nil
}

func (c *runsCommand) print(runs []repo.RunSummary, private map[string]repo.PrivateRun) {
	c.ui.page()
	t := term.NewTable(c.out)
	columns := []string{"RUN", "STATUS", "STARTED", "DURATION", "SPANS", "FILES", "PRIVATE", "BRANCH", "AGENT", "FIRST PROMPT"}
	rows := wire.List(runs, func(r repo.RunSummary) []term.Cell { return c.row(r, private[r.Name]) })
	for len(rows) > 0 && !slices.ContainsFunc(rows, func(row []term.Cell) bool { return row[len(columns)-1].Text != "" }) {
		columns = columns[:len(columns)-1]
	}
	t.WrapsLast = columns[len(columns)-1] == "FIRST PROMPT"
	t.Add(wire.List(columns, func(heading string) term.Cell { return term.Cell{Style: term.Bold, Text: heading} }))
	for _, row := range rows {
		t.Add(wire.List(row[:len(columns)], func(cell term.Cell) term.Cell { return term.Cell{Style: cell.Style, Text: cmp.Or(cell.Text, "-")} }))
	}
	t.Flush()
	c.ui.hintBelow("`snap show --run RUN` shows what one did, and `snap revert --run RUN` undoes it")
}

func (c *runsCommand) row(r repo.RunSummary, private repo.PrivateRun) []term.Cell {
	return []term.Cell{
		{Style: term.Cyan, Text: term.QuotePath(r.Name)},
		runStatus(r, private),
		{Style: term.Faint, Text: c.env.localTime(r.Start)},
		{Style: term.Plain, Text: elapsed(r.Status, r.Start, r.End)},
		{Style: term.Plain, Text: strconv.Itoa(r.SpanCount)},
		{Style: term.Plain, Text: strconv.Itoa(r.FileCount)},
		{Style: term.Plain, Text: privateCell(private)},
		{Style: term.Plain, Text: term.QuotePath(private.Branch)},
		{Style: term.Plain, Text: term.QuotePath(private.FirstPrompt.Agent)},
		{Style: term.Plain, Text: term.EscapeControls(promptLine(private.FirstPrompt))},
	}
}

// runStatus says how a run ended, and whether it has been undone.
func runStatus(r repo.RunSummary, private repo.PrivateRun) term.Cell {
	undone := "undone"
	switch {
	case private.PartlyUndone:
		undone = "partly undone"
	case !private.Undone:
		return term.Cell{Style: statusStyle(r.Status), Text: string(r.Status)}
	}
	if r.Status != objects.SpanOK {
		undone = string(r.Status) + ", " + undone
	}
	return term.Cell{Style: term.Faint, Text: undone}
}

// promptLine is the start of a prompt, on one line.
func promptLine(p repo.Prompt) string { return words.Title(strings.Join(strings.Fields(p.Text), " ")) }

func privateCell(run repo.PrivateRun) string {
	switch {
	case !run.Checkpointed:
		return "-"
	case run.Git && run.Files > 0:
		return strconv.Itoa(run.Files) + " and .git"
	case run.Git:
		return ".git"
	}
	return strconv.Itoa(run.Files)
}

func statusStyle(s objects.SpanStatus) term.Style {
	switch s {
	case objects.SpanOK:
		return term.Green
	case objects.SpanFailed:
		return term.Red
	}
	return term.Yellow
}

// elapsed is a dash for what has not ended.
func elapsed(status objects.SpanStatus, start, end time.Time) string {
	switch d := end.Sub(start); {
	case status == objects.SpanRunning:
		return "-"
	case d < time.Second:
		return d.String()
	case d < time.Minute:
		return d.Round(time.Second / 10).String()
	default:
		return d.Round(time.Second).String()
	}
}
