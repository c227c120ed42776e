package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

func runsCommand(a *app) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs, newest first",
		Long: `A run is a named group of actions. It counts as running, interrupted or failed,
in that order, if any of its actions does.`,
		Example: `snap runs
snap runs -5 --json`,
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			runs, err := s.Runs(a.ctx, atLeastOne(limit))
			switch {
			case err != nil:
				return err
			case a.json:
				return a.emit(struct {
					Runs []wire.RunSummary `json:"runs"`
				}{wire.List(firstN(runs, limit), wire.RunSummaryOf)})
			case len(runs) == 0:
				a.hint("there are no runs yet; `snap exec -- COMMAND` records one")
			case limit != 0:
				a.printRuns(runs)
			}
			return nil
		},
	}
	addCount(cmd, &limit, "runs")
	return cmd
}

func (a *app) printRuns(runs []repo.RunSummary) {
	a.page()
	t := table{out: a.out}
	t.add([]tableCell{{bold, "RUN"}, {bold, "STATUS"}, {bold, "STARTED"}, {bold, "DURATION"}, {bold, "SPANS"}, {bold, "FILES"}})
	for _, r := range runs {
		t.add([]tableCell{
			{cyan, quotePath(r.Name)}, {statusStyle(r.Status), string(r.Status)}, {faint, a.localTime(r.Start)},
			{plain, elapsed(r.Status, r.Start, r.End)}, {plain, strconv.Itoa(r.SpanCount)}, {plain, strconv.Itoa(r.FileCount)},
		})
	}
	t.flush()
	a.hintBelow("`snap show --run RUN` shows what one did, and `snap revert --run RUN` undoes it")
}

func (a *app) localTime(t time.Time) string {
	return t.In(a.env.Now().Location()).Format(time.DateTime)
}

func statusStyle(s objects.SpanStatus) style {
	switch s {
	case objects.SpanOK:
		return green
	case objects.SpanFailed:
		return red
	}
	return yellow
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

// completeRuns offers the names of runs, newest first.
func (a *app) completeRuns(_ *cobra.Command, _ []string, typed string) (names []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if a.applyFlags() != nil {
		return nil, directive
	}
	s, err := a.store()
	if err != nil {
		return nil, directive
	}
	runs, _ := s.Runs(a.ctx, 0)
	for _, r := range runs {
		if strings.HasPrefix(r.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(r.Name, string(r.Status)+", "+words.Count(r.FileCount, "file")))
		}
	}
	return names, directive
}
