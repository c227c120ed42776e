package cli

import (
	"fmt"
	"strings"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// id paints a revision's short id for stdout.
func (a *app) id(r repo.Revision) painted { return a.out.paint(yellow, r.Short()) }

// titled is a commit's short id and its subject.
func (a *app) titled(r repo.Revision) painted {
	if text := a.subjectOf(r); text != "" {
		return a.id(r) + " " + a.out.paint(plain, text)
	}
	return a.id(r)
}

// subjectOf is empty for a commit that cannot be read, since its id still says what happened.
func (a *app) subjectOf(r repo.Revision) string {
	c, _ := a.opened.ReadCommit(a.ctx, r.String())
	return words.Subject(c.Message)
}

func (a *app) confirmTally(t repo.Tally) {
	var parts []string
	for i, n := range [...]int{t.Added, t.Modified, t.Deleted} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, [...]string{"added", "modified", "deleted"}[i]))
		}
	}
	if len(parts) > 0 {
		a.confirm(" %s changed: %s", words.Count(t.Total(), "file"), strings.Join(parts, ", "))
	}
}

func (a *app) confirmMove(m repo.Move) {
	label := a.out.paint(green, m.Label)
	switch {
	case m.Label == "":
		a.confirm("Logged %s, on no label", a.titled(m.To))
	case m.To.IsZero():
		a.confirm("Deleted label %s (was %s)", label, a.id(m.From))
	case m.From.IsZero():
		a.confirm("Created label %s at %s", label, a.titled(m.To))
	case m.From == m.To:
		a.confirm("Label %s is already at %s", label, a.titled(m.To))
	default:
		a.confirm("Moved label %s from %s to %s", label, a.id(m.From), a.titled(m.To))
	}
	a.hintRepeated(m)
}

func (a *app) hintRepeated(m repo.Move) {
	if m.Repeated {
		a.hint("that was the outcome of the earlier request %q; nothing changed now", m.RequestID)
	}
}

// hintBehind points out that a move of the current label left the files where they were.
func (a *app) hintBehind(m repo.Move) {
	if label, base, err := a.opened.Head(a.ctx); err == nil && a.workdir != nil && label != "" && label == m.Label && base != m.To {
		a.hint("the files here did not move with the label; `snap pull` brings them along")
	}
}
