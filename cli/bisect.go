package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/exec"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type bisectCommand struct {
	*app
	opts         repo.BisectOptions
	timeout      time.Duration
	sandboxFlags sandboxFlags

	tester exec.Tester
}

func (c *bisectCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bisect [--run NAME | GOOD..BAD] -- COMMAND [ARG...]",
		Short: "Find the step after which a command fails, and undo only that",
		Long: `The command runs in a sandbox, in forks that get the tracked and private files
of each step, so this directory is not touched. With no run or range, it searches
the newest run. Both ends are tested first.

As in git, exit code 0 means good, 125 that the step cannot be tested, any other
up to 127 bad, and the rest stop the search.

start, good, bad, skip and reset search by hand, in this directory, as git does.`,
		Example: `snap bisect -- npm test
snap bisect --run night-2 --revert -- go test ./...
snap bisect v1.0..main --jobs 4 --timeout 2m -- make check`,
		Annotations: textArgs(),
		RunE:        c.run,
	}
	cmd.Flags().StringVar(&c.opts.Run, "run", "", "search the steps of the run `NAME`")
	completeFlag(cmd, "run", c.complete.runs)
	c.addFlags(cmd)
	addCommands(cmd, &bisectStartCommand{app: c.app}, &bisectMarkCommand{app: c.app, verdict: repo.VerdictGood},
		&bisectMarkCommand{app: c.app, verdict: repo.VerdictBad}, &bisectMarkCommand{app: c.app, verdict: repo.VerdictSkip},
		&bisectRunCommand{bisectCommand{app: c.app}}, &bisectResetCommand{app: c.app})
	return cmd
}

func (c *bisectCommand) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.opts.Revert, "revert", false, "undo the step, if the present files pass without it")
	cmd.Flags().IntVarP(&c.opts.Jobs, "jobs", "j", 1, "run `N` tests at once, each in its own fork")
	cmd.Flags().Func("timeout", "count a test that takes longer than `TIME` as bad", durationInto(&c.timeout))
	c.sandboxFlags.add(cmd)
}

func (c *bisectCommand) run(cmd *cobra.Command, args []string) error {
	dashes := cmd.ArgsLenAtDash()
	switch {
	case dashes < 0 || dashes == len(args):
		return misuse(cmd, "no command was given after --")
	case dashes > 1 || dashes == 1 && c.opts.Run != "":
		return misuse(cmd, "unexpected argument %q", args[dashes-1])
	}
	c.opts.Range = arg(args[:dashes], 0)
	return c.search(cmd, args[dashes:])
}

func (c *bisectCommand) search(cmd *cobra.Command, args []string) error {
	const mostJobs = 64
	if c.opts.Jobs < 1 || c.opts.Jobs > mostJobs {
		return misuse(cmd, "--jobs takes a number from 1 to %d", mostJobs)
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	c.tester, err = exec.NewTester(d, exec.Tester{Folder: c.paths.here(), Timeout: c.timeout, Command: func(root string) (exec.Command, error) {
		sandbox, err := c.sandboxFlags.sandbox(c.app, root)
		return exec.Command{Args: args, Env: c.env.Environ, Sandbox: sandbox, Warn: c.ui.warn, Quiet: c.ui.quiet}, err
	}})
	if err != nil {
		return err
	}
	c.opts.TempDir = c.env.abs(c.env.getenv("TMPDIR"))
	c.opts.Test = c.tester.Test
	c.opts.Tested = c.showProgress
	found, outcome := d.Bisect(c.ctx, c.opts)
	if len(found.Suspects) == 0 {
		c.printOutput(found.Evidence)
		return outcome
	}
	if err := c.show(found); err != nil {
		return err
	}
	if len(found.Suspects) > 1 {
		return fail("steps that were skipped keep it from naming one of these %d", len(found.Suspects)).Advise("make the command able to judge them")
	}
	return outcome
}

func (c *bisectCommand) showProgress(t repo.Trial, v repo.Verdict) {
	if c.ui.quiet || c.ui.json {
		return
	}
	what := fmt.Sprintf("after %s (%s left)", stepTitle(t.Step), words.Count(t.Suspects, "suspect"))
	switch t.Purpose {
	case repo.CheckGoodEnd:
		what = "before the first step"
	case repo.CheckBadEnd:
		what = "after the last of " + words.Count(t.Suspects, "step")
	case repo.TryRevert:
		what = "the present files without " + stepTitle(t.Step)
	case repo.Narrow:
	}
	style := map[repo.Verdict]term.Style{repo.VerdictGood: term.Green, repo.VerdictBad: term.Red, repo.VerdictSkip: term.Yellow}[v]
	c.ui.stderr(func(o *term.Output) { o.Printf("%2d. %s %s\n", t.Number, o.Paint(style, term.Pad(string(v), 4)), what) })
}

func stepTitle(s repo.BisectStep) string {
	switch {
	case s.Step.ID != "":
		return words.Title(s.Step.Name)
	case !s.Commit.ID.IsZero():
		return s.Commit.ID.Short() + " " + words.Title(s.Commit.Message)
	}
	return "changes to private files, made between two steps"
}

// spanOf is the span of a step, as far as it is known, or nil.
func spanOf(s repo.BisectStep) *repo.Span {
	if s.Commit.Span != nil || s.Step.Run == "" {
		return s.Commit.Span
	}
	return &repo.Span{ID: s.Step.ID, Run: s.Step.Run, Start: s.Step.At}
}

func (c *bisectCommand) show(found repo.Bisected) error {
	if c.ui.json {
		return c.emit(found)
	}
	if len(found.Suspects) > 1 {
		c.out.Printf("The first bad step is one of these:\n")
		for _, s := range found.Suspects {
			c.out.Printf("  %s\n", stepTitle(s))
		}
		return nil
	}
	step := found.Suspects[0]
	if err := c.printStep(step); err != nil {
		return err
	}
	c.printOutput(found.Evidence)
	switch {
	case found.Reverted != nil:
		c.out.Printf("\nThe command passes without it.\n")
		(&revertCommand{app: c.app}).show(*found.Reverted, nil)
	case found.Without != "":
		c.ui.hint("the output without that step is in %s", term.QuotePath(c.tester.Output(found.Trials)))
	case step.Step.ID != "":
		c.ui.hint("`snap revert --span %s` undoes only that step", shortSpan(step.Step.ID))
	case !step.Commit.ID.IsZero():
		c.ui.hint("`snap revert %s` undoes only that commit", step.Commit.ID.Short())
	}
	return nil
}

func (c *bisectCommand) printStep(s repo.BisectStep) error {
	o := c.out
	o.Printf("The first bad step is %s\n", o.Paint(term.Bold, stepTitle(s)))
	if span := spanOf(s); span != nil {
		o.Printf("Run:    %s, span %s, at %s\n", o.Paint(term.Cyan, span.Run), shortSpan(span.ID), c.env.localTime(span.Start))
		if p := c.repo.promptOf(span); p.Number > 0 {
			o.Printf("Prompt: %s\n", promptLine(p))
		}
	}
	if s.Overlapped {
		c.ui.warn("other steps ran at the same time, and their changes to private files were tested with its own")
	}
	if !s.Commit.ID.IsZero() {
		o.Printf("Commit: %s\n\n", c.ui.id(s.Commit.Revision()))
		diff, err := c.repo.store.Changes(c.ctx, s.Commit)
		if err != nil {
			return err
		}
		if err := stepView().Print(c.ctx, o, diff); err != nil {
			return err
		}
	}
	private, err := c.privateChanges(s)
	printSection(o, "Private changes:", c.report.privateView(o).Changes(private))
	return err
}

func stepView() *render.DiffView {
	return &render.DiffView{Patch: true, Options: patch.Options{Context: patch.DefaultContext}}
}

func (c *bisectCommand) privateChanges(s repo.BisectStep) (repo.PrivateChanges, error) {
	if s.Step.ID == "" {
		return repo.PrivateChanges{}, nil
	}
	p, err := c.repo.openPrivate()
	if err != nil {
		return repo.PrivateChanges{}, err
	}
	return p.Changes(c.ctx, s.Step.ID)
}

// printOutput shows the end of what the command printed in a trial.
func (c *bisectCommand) printOutput(trial int) {
	const mostBytes, mostLines = 4096, 12
	f, err := os.Open(c.tester.Output(trial))
	if err != nil || c.ui.json {
		return // No trial has that number.
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	end, _ := io.ReadAll(io.NewSectionReader(f, max(0, size-mostBytes), mostBytes)) // What could be read will do.
	if len(end) == 0 {
		return
	}
	lines := strings.Split(strings.TrimRight(string(end), "\n"), "\n")
	c.out.Printf("\nThe command's output there is in %s, and ends:\n", term.QuotePath(f.Name()))
	for _, line := range lines[max(0, len(lines)-mostLines):] {
		c.out.Printf("  %s\n", line)
	}
}

type bisectStepJSON struct {
	Title  wire.Text   `json:"title"`
	Commit *objects.ID `json:"commit"`
	Span   string      `json:"span_id,omitempty"`
	Run    wire.Text   `json:"run,omitempty"`
	Prompt *promptJSON `json:"prompt,omitempty"`
	*render.DiffJSON
	Private *privateChangesJSON `json:"private"`
}

func (c *bisectCommand) stepJSON(s repo.BisectStep) (j bisectStepJSON, err error) {
	j.Title = wire.Text(stepTitle(s))
	if span := spanOf(s); span != nil {
		j.Span = span.ID
		j.Run = wire.Text(span.Run)
		j.Prompt = promptOf(c.repo.promptOf(span))
	}
	private, err := c.privateChanges(s)
	j.Private = privateChangesOf(private)
	if err != nil || s.Commit.ID.IsZero() {
		return j, err
	}
	j.Commit = &s.Commit.ID
	diff, err := c.repo.store.Changes(c.ctx, s.Commit)
	if err == nil {
		j.DiffJSON, err = stepView().JSON(c.ctx, c.out, diff)
	}
	return j, err
}

func (c *bisectCommand) emit(found repo.Bisected) error {
	suspects := make([]bisectStepJSON, len(found.Suspects))
	for i, s := range found.Suspects {
		var err error
		suspects[i], err = c.stepJSON(s)
		if err != nil {
			return err
		}
	}
	return c.ui.emit(struct {
		Suspects []bisectStepJSON `json:"suspects"`
		Steps    int              `json:"steps"`
		Trials   int              `json:"trials"`
		Output   wire.Text        `json:"output"`
		Reverted bool             `json:"reverted"`
	}{Suspects: suspects, Steps: found.Steps, Trials: found.Trials, Output: wire.Text(c.tester.Output(found.Evidence)), Reverted: found.Reverted != nil})
}
