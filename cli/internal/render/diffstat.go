package render

import (
	"context"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// printStat prints the histogram of --stat.
func printStat(ctx context.Context, o *term.Output, d repo.Diff, space patch.Space) error {
	var total patch.Stat
	names := make([]string, len(d.Changes))
	stats := make([]patch.Stat, len(d.Changes))
	nameWidth := 0
	countWidth := 1
	most := 0
	for i, c := range d.Changes {
		stat, err := space.Count(c, d.Open)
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

// printNumStat prints the counts of --numstat. As in git, it has no line for a directory.
func printNumStat(ctx context.Context, o *term.Output, d repo.Diff, space patch.Space) error {
	for _, c := range d.Changes {
		stat, err := space.Count(c, d.Open)
		switch {
		case err != nil:
			return err
		case isFolderOrNone(c.From) && isFolderOrNone(c.To):
		case stat.Binary:
			o.Printf("-\t-\t%s\n", shortRename(c))
		default:
			o.Printf("%d\t%d\t%s\n", stat.Added, stat.Deleted, shortRename(c))
		}
		if err := o.Stopped(ctx); err != nil {
			return err
		}
	}
	return nil
}

// shortRename spells the folders that both names share once, as in src/{a => b}/x.
func shortRename(c objects.Change) string {
	if c.OldPath == "" || term.QuotePath(c.OldPath+c.Path) != c.OldPath+c.Path {
		return ChangedNames(c, term.QuotePath, " => ")
	}
	from, to := strings.Split(c.OldPath, "/"), strings.Split(c.Path, "/")
	var start, end string
	for min(len(from), len(to)) > 1 && from[0] == to[0] {
		start += from[0] + "/"
		from, to = from[1:], to[1:]
	}
	least := 1
	if start != "" { // The slash that ends the start can begin the end too.
		least = 0
	}
	for min(len(from), len(to)) > least && from[len(from)-1] == to[len(to)-1] {
		end = "/" + from[len(from)-1] + end
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	middle := strings.Join(from, "/") + " => " + strings.Join(to, "/")
	if start+end == "" {
		return middle
	}
	return start + "{" + middle + "}" + end
}

func isFolderOrNone(e objects.Entry) bool { return !e.Exists() || e.Type == objects.Dir }
