package cli

import (
	"errors"
	"fmt"
	"strings"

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
}

func updateOf(u repo.Update) updateJSON {
	return updateJSON{
		labelOf(u.Label), wire.VersionOf(u.To), wire.VersionOf(u.From),
		wire.Tally(u.Tally), wire.VersionOf(u.Saved), wire.List(u.Skipped, skippedOf), wire.List(u.Changes, wire.ChangeOf),
	}
}

// refused reports whether a call that writes files ended with no outcome to show.
func refused(err error) bool { return err != nil && !errors.Is(err, repo.ErrIncomplete) }

// finishUpdate follows a command's own first line with what happened to the files and
// the way back, and returns err. back is the command, if any, that undoes the move itself.
func (a *app) finishUpdate(u repo.Update, back string, err error) error {
	a.confirmChanges(u)
	a.warnSkipped(u.Skipped)
	var steps []string
	if back != "" {
		steps = append(steps, "`"+back+"`")
	}
	restore := func(r repo.Revision) string { return fmt.Sprintf("`snap restore --from %s :/`", r.Short()) }
	switch {
	case !u.Saved.IsZero():
		a.insist("the files were saved first; to go back: %s", strings.Join(append(steps, restore(u.Saved)), ", then "))
	case back != "":
		a.hint("to go back: %s", steps[0])
	case u.Tally.Total() > 0 && !u.From.IsZero():
		a.hint("to go back: %s", restore(u.From))
	}
	return err
}

// confirmChanges names the first files that an update changed, and counts them all.
func (a *app) confirmChanges(u repo.Update) {
	const named = 20
	for _, c := range u.Changes[:min(len(u.Changes), named)] {
		kind := kindOf(c)
		a.confirm(" %s %s", a.out.paint(kind.color, kind.letter), a.shownPath(changedPath(c)))
	}
	if rest := len(u.Changes) - named; rest > 0 {
		a.confirm(" and %d more", rest)
	}
	a.confirmTally(u.Tally)
}

// reportUpdate is finishUpdate, and with --json the result as well.
func (a *app) reportUpdate(u repo.Update, back string, err error) error {
	if a.json {
		a.out.json(updateOf(u))
	}
	return a.finishUpdate(u, back, err)
}

// resetBack is the command that returns the current label to where an update found it.
func resetBack(u repo.Update) string {
	if u.From.IsZero() || u.From == u.To {
		return ""
	}
	return "snap reset " + u.From.Short()
}
