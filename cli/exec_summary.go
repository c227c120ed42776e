package cli

import (
	"fmt"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// recordedJSON names the files as an action left them. Its ids are null only if there is no commit at all.
type recordedJSON struct {
	idsJSON
	Run      wire.Text     `json:"run"`
	ExitCode *int          `json:"exit_code"` // null while it runs
	Span     string        `json:"span_id"`
	Label    *wire.Text    `json:"label"`
	Changed  bool          `json:"changed"`
	Files    wire.Tally    `json:"files"`
	Earlier  *wire.Version `json:"earlier"`
	Skipped  []skippedJSON `json:"skipped"`
	Pushed   *wire.Version `json:"pushed"` // the label's new head
}

func recordedOf(r repo.Recorded) recordedJSON {
	return recordedJSON{
		idsJSON: idsOf(r.Revision), Run: wire.Text(r.Span.Run), ExitCode: wire.ActionOf(r.Span).ExitCode, Span: r.Span.ID, Label: labelOf(r.Label), Changed: r.Changed,
		Files: wire.Tally(r.Tally), Earlier: wire.VersionOf(r.Earlier), Skipped: wire.List(r.Skipped, skippedOf),
	}
}

// summarise tells what an action did on stderr, since stdout is the action's.
func (a *app) summarise(r repo.Recorded) {
	if a.printRecorded(r, recordedOf(r)) && r.Changed {
		a.hint("`snap show %s` shows it; `snap revert %[1]s` undoes it", r.Short())
	}
}

// summariseDetached is summarise for an action in a private mount.
func (a *app) summariseDetached(r repo.Recorded, outcome recordedJSON, f execFlags) {
	if !a.printRecorded(r, outcome) || r.IsZero() {
		return
	}
	a.stderr(func(o *output) {
		o.printf("CA id %s\n", r.CA.String())
		if outcome.Pushed != nil {
			o.printf("Label %s is now at %s\n", o.paint(green, f.fs), o.paint(yellow, outcome.Pushed.Commit.Short()))
		}
	})
	switch {
	case r.Changed && !f.push:
		a.hint("no label has moved; `snap merge %s` brings it in", r.Short())
	case r.Changed && r.Span.ExitCode != 0:
		a.hint("a command that fails is not pushed; `snap merge %s` brings it in", r.Short())
	}
}

// printRecorded reports whether more text may follow.
func (a *app) printRecorded(r repo.Recorded, outcome recordedJSON) bool {
	if a.json {
		a.stderr(func(o *output) { o.json(outcome) })
		return false
	}
	a.warnSkipped(r.Skipped)
	if a.quiet {
		return false
	}
	a.stderr(func(o *output) {
		if !r.Earlier.IsZero() {
			o.printf("Edits made beforehand are in %s\n", o.paint(yellow, r.Earlier.Short()))
		}
		ending := o.paint(plain, "ended")
		if r.Span.ExitCode != 0 {
			ending = o.paint(red, fmt.Sprintf("exited %d", r.Span.ExitCode))
		}
		o.printf("Run %s: %s %s", o.paint(green, r.Span.Run), quotePath(r.Span.Name), ending)
		if t := r.Tally; r.Changed {
			o.printf("; commit %s, %d added, %d modified, %d deleted\n", o.paint(yellow, r.Short()), t.Added, t.Modified, t.Deleted)
		} else {
			o.printf(" and changed nothing\n")
		}
	})
	return true
}
