package render

import (
	"context"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// printStat prints the histogram of --stat.
func printStat(ctx context.Context, o *term.Output, d repo.Diff) error {
	var total patch.Stat
	names := make([]string, len(d.Changes))
	stats := make([]patch.Stat, len(d.Changes))
	nameWidth := 0
	countWidth := 1
	most := 0
	for i, c := range d.Changes {
		stat, err := patch.Count(c, d.Open)
		if err != nil {
			return err
		}
		if err := o.Stopped(ctx); err != nil {
			return err
		}
		names[i] = ChangedNames(c, term.QuotePath, " => ")
		stats[i] = stat
		total.Added += stat.Added
		total.Deleted += stat.Deleted
		nameWidth = max(nameWidth, lipgloss.Width(names[i]))
		most = max(most, stat.Added+stat.Deleted)
		if stat.Binary {
			countWidth = len("Bin")
		}
	}
	// A long name is never cut short: it only pushes its own row out.
	nameWidth = min(nameWidth, o.Width*5/8)
	countWidth = max(countWidth, len(strconv.Itoa(most)))
	room := max(6, o.Width-nameWidth-countWidth-8)
	bar := func(s term.Style, mark string, n int) term.Painted {
		if most > room && n > 0 {
			n = max(1, n*room/most)
		}
		return o.Paint(s, strings.Repeat(mark, n))
	}
	for i, stat := range stats {
		o.Printf(" %s | ", term.Pad(names[i], nameWidth))
		switch n := stat.Added + stat.Deleted; {
		case stat.Binary:
			o.Printf("%*s %d -> %d bytes\n", countWidth, "Bin", d.Changes[i].From.Size, d.Changes[i].To.Size)
		case n == 0:
			o.Printf("%*d\n", countWidth, 0)
		default:
			o.Printf("%*d %s%s\n", countWidth, n, bar(term.Green, "+", stat.Added), bar(term.Red, "-", stat.Deleted))
		}
	}
	for _, line := range OtherChanges(d) {
		o.Printf(" %s\n", line)
	}
	if len(stats) > 0 {
		summary := words.Count(len(stats), "file") + " changed"
		if total.Added > 0 {
			summary += ", " + words.Count(total.Added, "insertion") + "(+)"
		}
		if total.Deleted > 0 {
			summary += ", " + words.Count(total.Deleted, "deletion") + "(-)"
		}
		o.Printf(" %s\n", summary)
	}
	return nil
}
