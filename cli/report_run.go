package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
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

	Private     *privateChangesJSON `json:"private"`     // null if no checkpoints tell
	Uncommitted wire.Text           `json:"uncommitted"` // why it could make no commit
	Added       int64               `json:"bytes_added"`
	Git         gitWorkJSON         `json:"git"`
	Shared      bool                `json:"shared"` // it may also have made changes that are put down to one of several spans
}

type gitWorkJSON struct {
	Commands []wire.Text `json:"commands"`
	Files    int         `json:"file_count"`
	Unsure   []wire.Text `json:"unsure"`
}

func recordedOf(r repo.Recorded) recordedJSON {
	outcome := recordedJSON{
		idsJSON: idsOf(r.Revision), Run: wire.Text(r.Span.Run), ExitCode: wire.ActionOf(r.Span).ExitCode, Span: r.Span.ID, Label: labelOf(r.Label), Changed: r.Changed,
		Files: wire.Tally(r.Tally), Earlier: wire.VersionOf(r.Earlier), Skipped: wire.List(r.Skipped, skippedOf),
		Uncommitted: wire.Text(r.Uncommitted), Added: r.Added, Shared: r.Shared,
	}
	outcome.Git = gitWorkJSON{Commands: wire.List(r.Git.Commands, wire.TextOf), Files: r.Git.Files, Unsure: wire.List(r.Git.Unsure, wire.TextOf)}
	if r.Checkpointed {
		outcome.Private = privateChangesOf(r.Private)
	}
	return outcome
}

// hasChanges reports whether an action did anything that must be told, even beside an error.
func hasChanges(r repo.Recorded) bool { return r.Changed || !r.Private.Empty() }

// matters reports whether there is more to some changes than git's index, logs and caches.
func matters(c repo.PrivateChanges) bool {
	return len(c.Files) > 0 || slices.ContainsFunc(c.Git, func(g repo.GitChange) bool { return g.Matters })
}

// summarise tells what an action did on stderr, since stdout is the action's. err is how its recording ended.
func (r *reporter) summarise(recorded repo.Recorded, err error) {
	hasPrivate := matters(recorded.Private)
	if !r.printRecorded(recorded, recordedOf(recorded)) || !recorded.Changed && !hasPrivate && recorded.Steps == 0 {
		return
	}
	show, undo := "snap show "+recorded.Short(), "snap undo"
	if hasPrivate || recorded.Steps > 0 {
		show = "snap show --run " + term.ShellWord(recorded.Span.Run)
	}
	if err != nil || recorded.Uncommitted != "" { // A pull or a commit is due, after which undo would mean that one.
		undo = "snap revert --span " + shortSpan(recorded.Span.ID)
	}
	if recorded.Steps > 0 {
		undo = "snap revert --run " + term.ShellWord(recorded.Span.Run)
	}
	r.ui.hint("`%s` shows it; `%s` undoes it", show, undo)
}

// printRecorded reports whether more text may follow.
func (r *reporter) printRecorded(recorded repo.Recorded, outcome recordedJSON) bool {
	if r.ui.json {
		r.ui.stderr(func(o *term.Output) { o.JSON(outcome) })
		return false
	}
	r.warnSkipped(recorded.Skipped)
	if !r.ui.quiet {
		r.ui.stderr(func(o *term.Output) { r.printSummary(o, recorded) })
	}
	r.warnOfPrivate(recorded.Private)
	if unsure := recorded.Git.Unsure; len(unsure) > 0 {
		r.ui.warn("its edits cannot be told from git's, so an undo leaves these files: " + strings.Join(r.privateView(r.out).Names(unsure), ", "))
	}
	return !r.ui.quiet
}

func (r *reporter) printSummary(o *term.Output, recorded repo.Recorded) {
	const large = 10 << 20
	if !recorded.Earlier.IsZero() {
		o.Printf("Edits made beforehand are in %s\n", o.Paint(term.Yellow, recorded.Earlier.Short()))
	}
	ending := o.Paint(term.Plain, "ended")
	if recorded.Span.ExitCode != 0 {
		ending = o.Paint(term.Red, fmt.Sprintf("exited %d", recorded.Span.ExitCode))
	}
	o.Printf("Run %s: %s %s", o.Paint(term.Green, recorded.Span.Run), term.QuotePath(recorded.Span.Name), ending)

	heading := "Private changes, saved on this machine only:"
	switch {
	case recorded.Changed:
		t := recorded.Tally
		o.Printf("; commit %s, %d added, %d modified, %d deleted\n", o.Paint(term.Yellow, recorded.Short()), t.Added, t.Modified, t.Deleted)
	case recorded.Uncommitted != "" && (matters(recorded.Private) || !recorded.Checkpointed):
		o.Printf("; its changes stay uncommitted, since %s\n", r.ui.env.forDisplay(recorded.Uncommitted))
		heading = "Changes, both tracked and private:"
	case recorded.Steps > 0:
		o.Printf(" and changed no tracked file\n")
	case recorded.Shared:
		o.Printf(" and changed no tracked file that is surely its own\n")
	case recorded.Git.Files > 0:
		o.Printf(" and changed no tracked file itself\n")
	case matters(recorded.Private) || !recorded.Checkpointed:
		o.Printf(" and changed no tracked file\n")
	case !recorded.Private.Empty():
		o.Printf(" and changed only git's index, logs or caches\n")
	default:
		o.Printf(" and changed nothing\n")
	}
	if recorded.Steps > 0 {
		o.Printf("It took %s, each of which can be undone alone\n", words.Count(recorded.Steps, "step"))
	}
	if recorded.Shared {
		o.Printf("Another span was open too, so some changes are recorded as one of theirs\n")
	}
	if git := recorded.Git; git.Files > 0 {
		o.Printf("git changed %s (%s); an undo leaves that\n", words.Count(git.Files, "file"), strings.Join(git.Commands, ", "))
	}
	if recorded.Changed && recorded.Added >= large {
		o.Printf("It added %s to history\n", size(recorded.Added))
	}
	printSection(o, heading, r.privateView(o).Changes(recorded.Private))
}
