package cli

import (
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// showRun is show --run: each action of the run, and what it changed. Work done between them is left out.
func (c *showCommand) showRun(cmd *cobra.Command, patchByDefault bool) error {
	if err := applyDiffDefaults(c.app, cmd, &c.view.DiffView, patchByDefault && !c.view.Oneline); err != nil {
		return err
	}
	r, err := c.repo.store.Run(c.ctx, c.runFlag)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.emitRun(r)
	}
	c.ui.page()
	o := c.out
	o.Printf("%s\nStatus:  %s\nStarted: %s\nTook:    %s\nWrote:   %s", o.Paint(term.Cyan, "run "+r.Name), o.Paint(statusStyle(r.Status), string(r.Status)),
		c.env.localTime(r.Start), elapsed(r.Status, r.Start, r.End), words.Count(r.FileCount, "file"))
	if len(r.Keys) > 0 {
		o.Printf(" and %s", words.Count(len(r.Keys), "key"))
	}
	o.Printf(" in %s\n", words.Count(r.SpanCount, "span"))
	for i, span := range r.Spans {
		commit, d, err := c.spanChanges(span)
		if err != nil {
			return err
		}
		if i == 0 || c.view.Wanted() {
			o.Printf("\n")
		}
		id := c.ui.id(commit.Revision())
		if span.Commit.IsZero() {
			id = o.Paint(term.Faint, term.Pad("no changes", len(span.Commit.Short())))
		}
		o.Printf("%s %s %s\n", id, o.Paint(term.Faint, c.env.localTime(span.Start)), c.ui.action(span.Span))
		if !d.Empty() {
			if err := c.view.DiffView.Print(c.ctx, c.out, d); err != nil {
				return err
			}
		}
	}
	if len(r.Paths)+len(r.Keys) > 0 {
		c.ui.hintBelow("`snap revert --run %s` undoes it and keeps later work", term.ShellWord(r.Name))
	}
	return nil
}

// spanChanges reads a span's commit if it has one, and its changes if view wants them.
func (c *showCommand) spanChanges(span repo.SpanRecord) (commit repo.Commit, d repo.Diff, err error) {
	if err := c.out.Stopped(c.ctx); err != nil || span.Commit.IsZero() {
		return commit, d, err
	}
	commit, err = c.repo.store.ReadCommit(c.ctx, span.Commit.String())
	if err != nil || !c.view.Wanted() {
		return commit, d, err
	}
	d, err = c.repo.store.Changes(c.ctx, commit, c.view.Paths...)
	return commit, d, err
}

// action words a span: what ran, where, and how it ended.
func (ui *console) action(s objects.Span) term.Painted {
	words := s.Args
	if len(words) == 0 || path.Base(words[0]) != path.Base(s.Name) {
		words = append([]string{s.Name}, words...)
	}
	outcome := string(s.Status)
	if s.Status == objects.SpanFailed {
		outcome += fmt.Sprintf(" with exit code %d", s.ExitCode)
	}
	details := ui.out.Paint(statusStyle(s.Status), outcome)
	if s.Status != objects.SpanRunning {
		details += term.Painted(", " + elapsed(s.Status, s.Start, s.End))
	}
	if s.Dir != "" && s.Dir != "." {
		details += ui.out.Paint(term.Plain, ", in "+term.QuotePath(s.Dir))
	}
	return ui.out.Paint(term.Plain, strings.Join(wire.List(words, term.ShellWord), " ")) + " (" + details + ")"
}

func (c *showCommand) emitRun(r repo.Run) error {
	type step struct {
		wire.Action
		Commit *objects.ID `json:"commit"`
		CA     *objects.ID `json:"ca_id"`
		*render.DiffJSON
	}
	steps := make([]step, len(r.Spans))
	for i, span := range r.Spans {
		commit, d, err := c.spanChanges(span)
		if err != nil {
			return err
		}
		steps[i].Action = wire.ActionOf(span.Span)
		if !span.Commit.IsZero() {
			steps[i].Commit, steps[i].CA = &commit.ID, &commit.Snapshot
		}
		if c.view.Wanted() {
			steps[i].DiffJSON, err = c.view.DiffView.JSON(c.ctx, c.out, d)
			if err != nil {
				return err
			}
		}
	}
	return c.ui.emit(struct {
		wire.RunSummary
		Paths []wire.Text `json:"paths"`
		Keys  []wire.Text `json:"keys"`
		Spans []step      `json:"spans"`
	}{
		RunSummary: wire.RunSummaryOf(r.RunSummary),
		Paths:      wire.List(r.Paths, wire.TextOf),
		Keys:       wire.List(r.Keys, wire.TextOf),
		Spans:      steps,
	})
}
