package cli

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// showRun is show --run: each action of the run, and what it changed. Work done between them is left out.
func (a *app) showRun(cmd *cobra.Command, name string, view *commitView, patchByDefault bool) error {
	if err := view.settle(a, cmd, patchByDefault && !view.oneline); err != nil {
		return err
	}
	r, err := a.opened.Run(a.ctx, name)
	if err != nil {
		return err
	}
	if a.json {
		return a.emitRun(r, view)
	}
	a.page()
	o := a.out
	o.printf("%s\nStatus:  %s\nStarted: %s\nTook:    %s\nWrote:   %s", o.paint(cyan, "run "+r.Name), o.paint(statusStyle(r.Status), string(r.Status)),
		a.localTime(r.Start), elapsed(r.Status, r.Start, r.End), words.Count(r.FileCount, "file"))
	if len(r.Keys) > 0 {
		o.printf(" and %s", words.Count(len(r.Keys), "key"))
	}
	o.printf(" in %s\n", words.Count(r.SpanCount, "span"))
	for i, span := range r.Spans {
		c, d, err := a.spanChanges(span, view)
		if err != nil {
			return err
		}
		if i == 0 || view.wanted() {
			o.printf("\n")
		}
		id := a.id(c.Revision())
		if span.Commit.IsZero() {
			id = o.paint(faint, pad("no changes", len(span.Commit.Short())))
		}
		o.printf("%s %s %s\n", id, o.paint(faint, a.localTime(span.Start)), a.action(span.Span))
		if !d.Empty() {
			if err := view.diffView.print(a, d); err != nil {
				return err
			}
		}
	}
	if len(r.Paths)+len(r.Keys) > 0 {
		a.hintBelow("`snap revert --run %s` undoes it and keeps later work", shellWord(r.Name))
	}
	return nil
}

// spanChanges reads a span's commit if it has one, and its changes if view wants them.
func (a *app) spanChanges(span repo.SpanRecord, view *commitView) (c repo.Commit, d repo.Diff, err error) {
	if !span.Commit.IsZero() {
		if c, err = a.opened.ReadCommit(a.ctx, span.Commit.String()); err == nil && view.wanted() {
			d, err = a.opened.Changes(a.ctx, c, view.paths...)
		}
	}
	return c, d, cmp.Or(err, a.stopped())
}

// action words a span: what ran, where, and how it ended.
func (a *app) action(s objects.Span) painted {
	words := s.Args
	if len(words) == 0 || path.Base(words[0]) != path.Base(s.Name) {
		words = append([]string{s.Name}, words...)
	}
	outcome := string(s.Status)
	if s.Status == objects.SpanFailed {
		outcome += fmt.Sprintf(" with exit code %d", s.ExitCode)
	}
	details := a.out.paint(statusStyle(s.Status), outcome)
	if s.Status != objects.SpanRunning {
		details += painted(", " + elapsed(s.Status, s.Start, s.End))
	}
	if s.Dir != "" && s.Dir != "." {
		details += a.out.paint(plain, ", in "+quotePath(s.Dir))
	}
	return a.out.paint(plain, strings.Join(wire.List(words, shellWord), " ")) + " (" + details + ")"
}

// shellWord quotes a word so that a shell reads it back, on one line.
func shellWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%~"
	switch {
	case word != "" && word[0] != '~' && strings.Trim(word, safe) == "":
		return word
	case strings.ContainsFunc(word, steers) || !utf8.ValidString(word):
		quoted := quotePath(word)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (a *app) emitRun(r repo.Run, view *commitView) error {
	type step struct {
		wire.Action
		Commit *objects.ID `json:"commit"`
		CA     *objects.ID `json:"ca_id"`
		*diffJSON
	}
	steps := make([]step, len(r.Spans))
	for i, span := range r.Spans {
		c, d, err := a.spanChanges(span, view)
		steps[i].Action = wire.ActionOf(span.Span)
		if !span.Commit.IsZero() {
			steps[i].Commit, steps[i].CA = &c.ID, &c.Snapshot
		}
		if err == nil && view.wanted() {
			steps[i].diffJSON, err = view.diffView.json(a, d)
		}
		if err != nil {
			return err
		}
	}
	return a.emit(struct {
		wire.RunSummary
		Paths []wire.Text `json:"paths"`
		Keys  []wire.Text `json:"keys"`
		Spans []step      `json:"spans"`
	}{wire.RunSummaryOf(r.RunSummary), wire.List(r.Paths, wire.TextOf), wire.List(r.Keys, wire.TextOf), steps})
}
