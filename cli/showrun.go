package cli

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/ledger"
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
	steps := map[string]repo.Step{}
	for _, step := range c.repo.steps() {
		steps[step.ID] = step
	}
	if c.ui.json {
		return c.emitRun(r, steps)
	}

	c.ui.page()
	private := c.repo.privateRuns()[r.Name]
	c.printRunHeading(r, private)
	canDiff := false
	var prompt repo.Prompt
	var lastPosition string
	for i, span := range r.Spans {
		work, err := c.workOf(r.Spans, i, steps[span.ID])
		if err != nil {
			return err
		}
		canDiff = canDiff || len(work.private.Files) > 0
		isNewPrompt := work.prompt != prompt
		if i == 0 || c.view.Wanted() || isNewPrompt {
			c.out.Printf("\n")
		}
		prompt = work.prompt
		if isNewPrompt && prompt.Number > 0 {
			c.printPrompt(prompt)
		}
		if position := gitPosition(work.step); position != "" && position != lastPosition {
			work.position = position
			lastPosition = position
		}
		if err := c.printSpan(work); err != nil {
			return err
		}
	}
	hasPrivate := private.Files > 0 || private.Git
	run := term.ShellWord(r.Name)
	if canDiff {
		c.ui.hintBelow("`snap diff --private %s %s` shows what is in the private files", term.ShellWord(r.Name+"^"), run)
	}
	if private.Undone {
		return nil
	}
	if len(r.Paths)+len(r.Keys) > 0 || hasPrivate {
		c.ui.hintBelow("`snap revert --run %s` undoes it and keeps later work; `snap revert --span ID` undoes one action", run)
	}
	if prompt.Number > 0 && (len(r.Paths) > 0 || hasPrivate) {
		c.ui.hintBelow("`snap revert --run %s --prompt N` undoes one prompt", run)
	}
	return nil
}

// printPrompt shows its start or, with --private, all that was kept.
func (c *showCommand) printPrompt(p repo.Prompt) {
	text := promptLine(p)
	if c.private {
		text = strings.ReplaceAll(strings.TrimSpace(p.Text), "\n", "\n    ")
	}
	c.out.Printf("%s %s\n", c.out.Paint(term.Bold, fmt.Sprintf("Prompt %d:", p.Number)), text)
}

func (c *showCommand) printRunHeading(r repo.Run, private repo.PrivateRun) {
	o := c.out
	o.Printf("%s\n", o.Paint(term.Cyan, "run "+r.Name))
	status := runStatus(r.RunSummary, private)
	o.Printf("Status:  %s\n", o.Paint(status.Style, status.Text))
	o.Printf("Started: %s\n", c.env.localTime(r.Start))
	o.Printf("Took:    %s\n", elapsed(r.Status, r.Start, r.End))
	o.Printf("Wrote:   %s", words.Count(r.FileCount, "file"))
	if len(r.Keys) > 0 {
		o.Printf(" and %s", words.Count(len(r.Keys), "key"))
	}
	o.Printf(" in %s\n", words.Count(r.SpanCount, "span"))

	var changed []string
	if private.Files > 0 {
		changed = append(changed, words.Count(private.Files, "file change"))
	}
	if private.Git {
		changed = append(changed, "changes to .git")
	}
	if len(changed) > 0 {
		o.Printf("Private: %s\n", strings.Join(changed, ", and "))
	}
}

// spanWork is a span with what it did.
type spanWork struct {
	objects.Span
	commit  repo.Commit // zero if it made none
	diff    repo.Diff   // empty unless the view wants it
	step    repo.Step   // zero if it has no checkpoints here
	private repo.PrivateChanges
	prompt  repo.Prompt // zero if it is a step of none

	position string // Where git stood, if that has changed since the span before.
}

// title is in full for a tool call, whose commit and span hold only what can be shared.
func (w spanWork) title() string {
	if w.step.Input != "" {
		return w.step.Name
	}
	return commandLine(w.Span)
}

// hasCheckpoints reports whether private says all that the span did besides its commit.
func (w spanWork) hasCheckpoints() bool { return w.step.ID != "" && !w.step.Open && !w.step.Expired }

// workOf reads what the ith of spans did. A span is listed once for each of its commits, and its private changes come last.
func (c *showCommand) workOf(spans []repo.SpanRecord, i int, step repo.Step) (_ spanWork, err error) {
	span := spans[i]
	isLast := i+1 == len(spans) || spans[i+1].ID != span.ID
	if err := c.out.Stopped(c.ctx); err != nil {
		return spanWork{}, err
	}
	w := spanWork{Span: span.Span, step: step, prompt: c.repo.promptOf(&span.Span)}
	if c.private && len(step.Args) > 0 {
		w.Args = step.Args
	}
	if w.hasCheckpoints() && isLast {
		w.private, err = c.repo.private.Changes(c.ctx, step.ID, c.view.Paths...)
		if err != nil {
			c.repo.warnNoPrivate(err)
			w.step = repo.Step{}
		}
		if match := c.view.Match; match != nil {
			w.private.Files = slices.DeleteFunc(w.private.Files, func(f repo.PrivateChange) bool { return !match(f.Path) })
		}
	}

	if span.Commit.IsZero() {
		return w, nil
	}
	w.commit, err = c.repo.store.ReadCommit(c.ctx, span.Commit.String())
	if err != nil || !c.view.Wanted() {
		return w, err
	}
	w.diff, err = c.view.Changes(c.ctx, c.repo.store, w.commit)
	return w, err
}

func (c *showCommand) printSpan(w spanWork) error {
	o := c.out
	id := c.ui.id(w.commit.Revision())
	if w.commit.ID.IsZero() {
		id = o.Paint(term.Faint, term.Pad("no commit", len(w.commit.ID.Short())))
	}
	o.Printf("%s %s %s %s\n", id, o.Paint(term.Faint, c.env.localTime(w.Start)), c.ui.titledAction(w.title(), w.Span), o.Paint(term.Faint, "span "+shortSpan(w.ID)+w.position))
	if c.private && w.step.Input != "" {
		o.Printf(" Input: %s\n", strings.ReplaceAll(w.step.Input, "\n", " "))
	}
	if !w.diff.Empty() {
		if err := c.view.DiffView.Print(c.ctx, o, w.diff); err != nil {
			return err
		}
	}

	heading := " Private:"
	if w.step.Uncommitted {
		heading = " Not committed:"
	}
	if w.step.Expired && w.step.Names != "" {
		o.Printf("%s %s; its checkpoints have expired\n", heading, w.step.Names)
	}
	printSection(o, heading, c.report.privateView(o).Changes(w.private))
	return nil
}

// gitPosition words where git stood when a span began, to follow its id.
func gitPosition(step repo.Step) string {
	switch {
	case step.GitCommit == "":
		return ""
	case step.GitBranch == "":
		return fmt.Sprintf(" at git's %.7s", step.GitCommit)
	}
	return fmt.Sprintf(" on %s at %.7s", term.QuotePath(step.GitBranch), step.GitCommit)
}

// commandLine words what a span ran.
func commandLine(s objects.Span) string {
	if ledger.IsShared(s) {
		return "One of: " + strings.Join(s.Args, "; ")
	}
	words := s.Args
	if len(words) == 0 || path.Base(words[0]) != path.Base(s.Name) {
		words = append([]string{s.Name}, words...)
	}
	return strings.Join(wire.List(words, term.ShellWord), " ")
}

// action words a span: what ran, where, and how it ended.
func (ui *console) action(s objects.Span) term.Painted {
	if s.Status == objects.SpanOK && !ledger.HasResult(s) { // Its commit may have been made before it ended.
		return ui.out.Paint(term.Plain, commandLine(s))
	}
	return ui.titledAction(commandLine(s), s)
}

func (ui *console) titledAction(title string, s objects.Span) term.Painted {
	if ledger.IsShared(s) {
		return ui.out.Paint(term.Plain, title)
	}
	outcome := string(s.Status)
	if s.Status == objects.SpanFailed {
		outcome += fmt.Sprintf(" with exit code %d", s.ExitCode)
	}
	if s.Status == objects.SpanOK && s.ExitCode > 0 {
		outcome = fmt.Sprintf("exit code %d", s.ExitCode)
	}
	if s.Status == objects.SpanOK && !ledger.HasResult(s) {
		outcome = "result unknown"
	}
	details := ui.out.Paint(statusStyle(s.Status), outcome)
	if s.Status != objects.SpanRunning {
		details += term.Painted(", " + elapsed(s.Status, s.Start, s.End))
	}
	if s.Dir != "" && s.Dir != "." {
		details += ui.out.Paint(term.Plain, ", in "+term.QuotePath(s.Dir))
	}
	return ui.out.Paint(term.Plain, title) + " (" + details + ")"
}

type spanWorkJSON struct {
	wire.Action
	Commit *objects.ID `json:"commit"`
	CA     *objects.ID `json:"ca_id"`
	*render.DiffJSON
	GitBranch wire.Text           `json:"git_branch,omitempty"`
	GitCommit string              `json:"git_commit,omitempty"`
	Private   *privateChangesJSON `json:"private"` // null if no checkpoints tell
	Title     wire.Text           `json:"title"`
	Prompt    int                 `json:"prompt,omitempty"` // Its number.
	Input     wire.Text           `json:"input,omitempty"`
}

func (c *showCommand) emitRun(r repo.Run, steps map[string]repo.Step) error {
	spans := make([]spanWorkJSON, len(r.Spans))
	for i, span := range r.Spans {
		w, err := c.workOf(r.Spans, i, steps[span.ID])
		if err != nil {
			return err
		}
		spans[i].Action = wire.ActionOf(w.Span)
		spans[i].GitBranch = wire.Text(w.step.GitBranch)
		spans[i].GitCommit = w.step.GitCommit
		spans[i].Title = wire.Text(w.title())
		spans[i].Prompt = w.prompt.Number
		if c.private {
			spans[i].Input = wire.Text(w.step.Input)
		}
		if !span.Commit.IsZero() {
			spans[i].Commit = &w.commit.ID
			spans[i].CA = &w.commit.Snapshot
		}
		if w.hasCheckpoints() {
			spans[i].Private = privateChangesOf(w.private)
		}
		if c.view.Wanted() {
			spans[i].DiffJSON, err = c.view.DiffView.JSON(c.ctx, c.out, w.diff)
			if err != nil {
				return err
			}
		}
	}
	var prompts []repo.Prompt
	if p := c.repo.privateIfAny(); p != nil {
		prompts = p.Prompts(r.Name)
	}
	return c.ui.emit(struct {
		runJSON
		Prompts []*promptJSON  `json:"prompts"`
		Paths   []wire.Text    `json:"paths"`
		Keys    []wire.Text    `json:"keys"`
		Spans   []spanWorkJSON `json:"spans"`
	}{
		runJSON: runOf(r.RunSummary, c.repo.privateRuns()),
		Paths:   wire.List(r.Paths, wire.TextOf),
		Keys:    wire.List(r.Keys, wire.TextOf),
		Spans:   spans,
		Prompts: wire.List(prompts, promptOf),
	})
}
