package cli

import (
	"fmt"

	"github.com/snap/snap/cli/internal/term"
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
func (r *reporter) summarise(recorded repo.Recorded) {
	if r.printRecorded(recorded, recordedOf(recorded)) && recorded.Changed {
		r.ui.hint("`snap show %s` shows it; `snap revert %[1]s` undoes it", recorded.Short())
	}
}

// printRecorded reports whether more text may follow.
func (r *reporter) printRecorded(recorded repo.Recorded, outcome recordedJSON) bool {
	if r.ui.json {
		r.ui.stderr(func(o *term.Output) { o.JSON(outcome) })
		return false
	}
	r.warnSkipped(recorded.Skipped)
	if r.ui.quiet {
		return false
	}
	r.ui.stderr(func(o *term.Output) {
		if !recorded.Earlier.IsZero() {
			o.Printf("Edits made beforehand are in %s\n", o.Paint(term.Yellow, recorded.Earlier.Short()))
		}
		ending := o.Paint(term.Plain, "ended")
		if recorded.Span.ExitCode != 0 {
			ending = o.Paint(term.Red, fmt.Sprintf("exited %d", recorded.Span.ExitCode))
		}
		o.Printf("Run %s: %s %s", o.Paint(term.Green, recorded.Span.Run), term.QuotePath(recorded.Span.Name), ending)
		if recorded.Changed {
			t := recorded.Tally
			o.Printf("; commit %s, %d added, %d modified, %d deleted\n", o.Paint(term.Yellow, recorded.Short()), t.Added, t.Modified, t.Deleted)
		} else {
			o.Printf(" and changed nothing\n")
		}
	})
	return true
}
