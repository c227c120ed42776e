package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// printStat prints the histogram of --stat.
func (a *app) printStat(d repo.Diff) error {
	var total patch.Stat
	names, stats := make([]string, len(d.Changes)), make([]patch.Stat, len(d.Changes))
	nameWidth, countWidth, most := 0, 1, 0
	for i, c := range d.Changes {
		stat, err := patch.Count(c, d.Open)
		if err := cmp.Or(err, a.stopped()); err != nil {
			return err
		}
		names[i], stats[i] = changedNames(c, quotePath, " => "), stat
		total.Added, total.Deleted = total.Added+stat.Added, total.Deleted+stat.Deleted
		nameWidth, most = max(nameWidth, lipgloss.Width(names[i])), max(most, stat.Added+stat.Deleted)
		if stat.Binary {
			countWidth = len("Bin")
		}
	}
	o := a.out
	// A long name is never cut short: it only pushes its own row out.
	nameWidth, countWidth = min(nameWidth, o.width*5/8), max(countWidth, len(strconv.Itoa(most)))
	room := max(6, o.width-nameWidth-countWidth-8)
	bar := func(s style, mark string, n int) painted {
		if most > room && n > 0 {
			n = max(1, n*room/most)
		}
		return o.paint(s, strings.Repeat(mark, n))
	}
	for i, stat := range stats {
		o.printf(" %s | ", pad(names[i], nameWidth))
		switch n := stat.Added + stat.Deleted; {
		case stat.Binary:
			o.printf("%*s %d -> %d bytes\n", countWidth, "Bin", d.Changes[i].From.Size, d.Changes[i].To.Size)
		case n == 0:
			o.printf("%*d\n", countWidth, 0)
		default:
			o.printf("%*d %s%s\n", countWidth, n, bar(green, "+", stat.Added), bar(red, "-", stat.Deleted))
		}
	}
	for _, line := range otherChanges(d) {
		o.printf(" %s\n", line)
	}
	if len(stats) > 0 {
		summary := words.Count(len(stats), "file") + " changed"
		if total.Added > 0 {
			summary += ", " + words.Count(total.Added, "insertion") + "(+)"
		}
		if total.Deleted > 0 {
			summary += ", " + words.Count(total.Deleted, "deletion") + "(-)"
		}
		o.printf(" %s\n", summary)
	}
	return nil
}
