package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// reporter words the results that several commands share, such as a label's move or an update of the files.
// The store must be open.
type reporter struct {
	ctx   context.Context
	out   *term.Output
	ui    *console
	repo  *repository
	paths *pathResolver
}

// idAndSubject is a commit's short id and its subject.
func (r *reporter) idAndSubject(rev repo.Revision) term.Painted {
	if text := r.subjectOf(rev); text != "" {
		return r.ui.id(rev) + " " + r.out.Paint(term.Plain, text)
	}
	return r.ui.id(rev)
}

// subjectOf is empty for a commit that cannot be read, since its id still says what happened.
func (r *reporter) subjectOf(rev repo.Revision) string {
	c, _ := r.repo.store.ReadCommit(r.ctx, rev.String())
	return words.Subject(c.Message)
}

func (r *reporter) tally(t repo.Tally) {
	var parts []string
	count := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	count(t.Added, "added")
	count(t.Modified, "modified")
	count(t.Deleted, "deleted")
	if len(parts) > 0 {
		r.ui.confirm(" %s changed: %s", words.Count(t.Total(), "file"), strings.Join(parts, ", "))
	}
}

func (r *reporter) move(m repo.Move) {
	label := r.out.Paint(term.Green, m.Label)
	switch {
	case m.Label == "":
		r.ui.confirm("Logged %s, on no label", r.idAndSubject(m.To))
	case m.To.IsZero():
		r.ui.confirm("Deleted label %s (was %s)", label, r.ui.id(m.From))
	case m.From.IsZero():
		r.ui.confirm("Created label %s at %s", label, r.idAndSubject(m.To))
	case m.From == m.To:
		r.ui.confirm("Label %s is already at %s", label, r.idAndSubject(m.To))
	default:
		r.ui.confirm("Moved label %s from %s to %s", label, r.ui.id(m.From), r.idAndSubject(m.To))
	}
	r.hintRepeated(m)
}

func (r *reporter) hintRepeated(m repo.Move) {
	if m.Repeated {
		r.ui.hint("that was the outcome of the earlier request %q; nothing changed now", m.RequestID)
	}
}

// hintBehind points out that a move of the current label left the files where they were.
func (r *reporter) hintBehind(m repo.Move) {
	label, base, err := r.repo.store.Head(r.ctx)
	if err == nil && r.repo.dir != nil && label != "" && label == m.Label && base != m.To {
		r.ui.hint("the files here did not move with the label; `snap pull` brings them along")
	}
}

func (r *reporter) warnSkipped(skipped []repo.Skipped) {
	for _, s := range skipped {
		r.ui.warn(fmt.Sprintf("skipped %s: %s", r.paths.shown(s.Path), s.Reason))
	}
}

func (r *reporter) fetched(f repo.Fetched) {
	if len(f.Moves) > 0 {
		r.ui.confirm("From %s", term.QuotePath(f.Remote.Location))
	}
	for _, m := range f.Moves {
		r.remoteMove(m)
	}
}

func (r *reporter) remoteMove(m repo.RemoteMove) {
	name := r.out.Paint(term.Green, m.Label)
	if m.Tag {
		name = r.out.Paint(term.Magenta, "tag "+m.Label)
	}
	switch {
	case m.Op == refs.Delete:
		r.ui.confirm(" %s: deleted (was %s)", name, r.ui.id(m.From))
	case m.Op == refs.Create:
		r.ui.confirm(" %s: new, at %s", name, r.idAndSubject(m.To))
	case m.From == m.To:
		r.ui.confirm(" %s: already at %s", name, r.idAndSubject(m.To))
	case m.Op == refs.Force:
		r.ui.confirm(" %s: forced from %s to %s", name, r.ui.id(m.From), r.idAndSubject(m.To))
	default:
		r.ui.confirm(" %s: from %s to %s", name, r.ui.id(m.From), r.idAndSubject(m.To))
	}
}
