package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// updateJSON is the result of anything that may overwrite files. Its Version is what they are now staged on.
type updateJSON struct {
	Label *wire.Text `json:"label"`
	*wire.Version
	From    *wire.Version `json:"from"`
	Files   wire.Tally    `json:"files"`
	Saved   *wire.Version `json:"saved"`
	Skipped []skippedJSON `json:"skipped"`
	Changes []wire.Change `json:"changes"`

	Replaced   []wire.Text `json:"replaced"`              // the private files that were in the way
	ReplacedIn string      `json:"replaced_in,omitempty"` // the checkpoint that has them
}

func updateOf(u repo.Update) updateJSON {
	return updateJSON{
		Label:   labelOf(u.Label),
		Version: wire.VersionOf(u.To),
		From:    wire.VersionOf(u.From),
		Files:   wire.Tally(u.Tally),
		Saved:   wire.VersionOf(u.Saved),
		Skipped: wire.List(u.Skipped, skippedOf),
		Changes: wire.List(u.Changes, wire.ChangeOf),

		Replaced:   wire.List(u.Replaced, wire.TextOf),
		ReplacedIn: u.ReplacedIn,
	}
}

// hasNoOutcome reports whether a call that writes files ended with no outcome to show.
func hasNoOutcome(err error) bool { return err != nil && !errors.Is(err, repo.ErrIncomplete) }

// finishUpdate follows a command's own first line with what happened to the files and
// the way back, and returns err. back is the command, if any, that undoes the move itself.
func (r *reporter) finishUpdate(u repo.Update, back string, err error) error {
	r.changes(u)
	r.warnSkipped(u.Skipped)
	r.hintBack(u, back)
	return err
}

// hintBack names the way back from an update. back is as for finishUpdate.
func (r *reporter) hintBack(u repo.Update, back string) {
	var steps []string
	if back != "" {
		steps = append(steps, "`"+back+"`")
	}
	restore := func(rev repo.Revision) string { return fmt.Sprintf("`snap restore --from %s :/`", rev.Short()) }
	switch {
	case !u.Saved.IsZero():
		r.ui.hintAlways("the files were saved first; to go back: %s", strings.Join(append(steps, restore(u.Saved)), ", then "))
	case back != "":
		r.ui.hint("to go back: %s", steps[0])
	case u.Tally.Total() > 0 && !u.From.IsZero():
		r.ui.hint("to go back: %s", restore(u.From))
	}
}

// changes names the first files that an update changed, and counts them all.
func (r *reporter) changes(u repo.Update) {
	const named = 20
	for _, c := range u.Changes[:min(len(u.Changes), named)] {
		kind := render.KindOf(c)
		r.ui.confirm(" %s %s", r.out.Paint(kind.Color, kind.Letter), r.paths.shown(render.ChangedPath(c)))
	}
	if rest := len(u.Changes) - named; rest > 0 {
		r.ui.confirm(" and %d more", rest)
	}
	r.tally(u.Tally)
}

// update is finishUpdate, and with --json the result as well.
func (r *reporter) update(u repo.Update, back string, err error) error {
	if r.ui.json {
		r.out.JSON(updateOf(u))
	}
	return r.finishUpdate(u, back, err)
}

// resetBack is the command that returns the current label to where an update found it.
func resetBack(u repo.Update) string {
	if u.From.IsZero() || u.From == u.To {
		return ""
	}
	return "snap reset " + u.From.Short()
}
