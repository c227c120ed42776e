package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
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
in that order, if any of its actions does.`,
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
	switch {
	case err != nil:
		return err
	case c.ui.json:
		return c.ui.emit(struct {
			Runs []wire.RunSummary `json:"runs"`
		}{wire.List(firstN(runs, c.limit), wire.RunSummaryOf)})
	case len(runs) == 0:
		c.ui.hint("there are no runs yet; `snap exec -- COMMAND` records one")
	case c.limit != 0:
		c.print(runs)
	}
	return nil
}

func (c *runsCommand) print(runs []repo.RunSummary) {
	c.ui.page()
	t := term.NewTable(c.out)
	t.Add([]term.Cell{{Style: term.Bold, Text: "RUN"}, {Style: term.Bold, Text: "STATUS"}, {Style: term.Bold, Text: "STARTED"}, {Style: term.Bold, Text: "DURATION"}, {Style: term.Bold, Text: "SPANS"}, {Style: term.Bold, Text: "FILES"}})
	for _, r := range runs {
		t.Add([]term.Cell{
			{Style: term.Cyan, Text: term.QuotePath(r.Name)}, {Style: statusStyle(r.Status), Text: string(r.Status)}, {Style: term.Faint, Text: c.env.localTime(r.Start)},
			{Style: term.Plain, Text: elapsed(r.Status, r.Start, r.End)}, {Style: term.Plain, Text: strconv.Itoa(r.SpanCount)}, {Style: term.Plain, Text: strconv.Itoa(r.FileCount)},
		})
	}
	t.Flush()
	c.ui.hintBelow("`snap show --run RUN` shows what one did, and `snap revert --run RUN` undoes it")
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
