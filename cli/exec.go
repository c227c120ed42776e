package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snap/snap/exec"
	"github.com/snap/snap/internal/channel"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type execCommand struct {
	*app
	runFlag, result, fs  string
	fork, push, noIgnore bool
	paragraphs           []string
	sandboxFlags         sandboxFlags
}

func (c *execCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "exec [flags] [--] COMMAND [ARG...]",
		Aliases: []string{"run"},
		Short:   "Run a command in a sandbox and record what it changed",
		Long: `Edits made beforehand are committed first. What the command changes becomes one
commit, even if it fails. It may write only the working directory, a private
TMPDIR and a private cache folder.

Ignored files and .git are private: no commit holds them. They are saved on this
machine before and after the command, so that undo brings them back too.

The exit code is the command's, or 128+N after signal N. It is 127 if the command
is not found, 126 if it cannot be run, and 125 if snap itself fails.

With --fs it runs in a private mount instead, so many can run at once. Its commit
is on no label. If it succeeds, --push merges that into the label, or exits 4 and
keeps it if the two conflict. --fork does the same in a copy of this directory as
it is now, which has the ignored files too, and is then thrown away.`,
		Example: `snap exec -- make generate
snap exec --run night-1 --allow-write ~/.agent -- agent "fix the tests"
snap exec --no-network --result ../result.json -- go test ./...
snap exec --fs main --push -- make generate
snap exec --fork -- npm test`,
		Annotations: textArgs(),
		PreRunE:     c.check,
		RunE:        c.run,
	}
	addRunFlags(c.app, cmd, &c.runFlag, &c.paragraphs)
	cmd.Flags().StringVar(&c.result, "result", "", "write the outcome to `FILE` as JSON")
	cmd.Flags().StringVar(&c.fs, "fs", "", "run it in a private mount of `REV`")
	completeFlag(cmd, "fs", c.complete.revisions(many))
	cmd.Flags().BoolVar(&c.fork, "fork", false, "run it in a fork that is thrown away")
	cmd.Flags().BoolVar(&c.push, "push", false, "with --fs or --fork, advance the label to the result")
	cmd.Flags().BoolVar(&c.noIgnore, "no-ignore", false, "with --fs, record ignored files too")
	c.sandboxFlags.add(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return execFailure(misuse(cmd, "%v", err)) })
	return cmd
}

// check makes early the checks that every command gets, so that their failures exit 125 too.
func (c *execCommand) check(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return execFailure(misuse(cmd, "no command was given"))
	}
	switch {
	case c.fs != "" && c.fork:
		return execFailure(misuse(cmd, "--fs and --fork cannot be used together"))
	case c.fs == "" && c.noIgnore:
		return execFailure(misuse(cmd, "--no-ignore needs --fs"))
	case c.fs == "" && c.push && !c.fork:
		return execFailure(misuse(cmd, "--push needs --fs or --fork"))
	}
	if err := refuseEmpty(cmd, args); err != nil {
		return execFailure(err)
	}
	return execFailure(applyFlags(c.app))
}

func (c *execCommand) run(_ *cobra.Command, args []string) error {
	record := c.recordHere
	if c.fs != "" {
		record = c.recordInMount
	}
	if c.fork {
		record = c.recordInFork
	}
	code, err := record(args)
	if err != nil || code == 0 {
		return execFailure(err)
	}
	return exitCode(code)
}

func (c *execCommand) recordHere(args []string) (int, error) {
	d, err := c.repo.openDir()
	if err != nil {
		return 0, err
	}
	return c.record(args, d.Root(), func(ctx context.Context, program exec.Command, o exec.Options) (repo.Recorded, repo.Move, error) {
		r, err := exec.Record(ctx, d, program, o)
		return r, repo.Move{}, err
	})
}

// recorder has the form of [exec.PrivateMount.Record].
type recorder func(context.Context, exec.Command, exec.Options) (repo.Recorded, repo.Move, error)

// record runs a program that may write the folder root, reports what it did, and returns its exit code.
func (c *execCommand) record(args []string, root string, record recorder) (int, error) {
	sandbox, err := c.sandboxFlags.sandbox(c.app, root)
	if err != nil {
		return 0, err
	}
	if sandbox != nil {
		c.adviseAgent(args, sandbox)
	}
	result, err := openResult(c.env.abs(c.result), root)
	if err != nil {
		return 0, err
	}
	defer result.close()
	signals := catchSignals()
	defer signal.Stop(signals)

	program := exec.Command{
		Args: args, Dir: c.env.cwd, Env: c.env.Environ,
		Stdin: c.env.Stdin, Stdout: c.env.Stdout, Stderr: c.env.Stderr,
		Signals: signals, Sandbox: sandbox, Warn: c.ui.warn, Quiet: c.ui.quiet, Starting: c.ui.progress.Clear,
	}
	r, pushed, err := record(c.ctx, program, exec.Options{Run: c.env.runName(c.runFlag), Message: strings.Join(c.paragraphs, "\n\n"), NoIgnore: c.noIgnore, Parent: c.env.getenv(channel.SpanVariable)})
	failedToStart := fault.Is[*exec.Error](err) && r.Span.ID != ""
	if err != nil && !hasChanges(r) && !failedToStart {
		return 0, err // There is no record to report.
	}

	outcome := recordedOf(r)
	outcome.Pushed = wire.VersionOf(pushed.To)
	writeErr := result.write(outcome)
	if c.fs != "" || c.fork {
		c.summariseDetached(r, pushed, outcome)
	} else {
		c.report.summarise(r, err)
	}
	if err != nil {
		return 0, err
	}
	if writeErr != nil {
		return 0, writeErr
	}
	code := r.Span.ExitCode
	if sandbox != nil && code != 0 && code < 128 {
		c.ui.hint("it ran in the sandbox; if it was denied a path, `snap exec --allow-write PATH` allows that")
	}
	return code, nil
}

// execFailure gives an error an exit code that cannot be taken for a common one of the command's.
func execFailure(err error) error {
	if err == nil {
		return nil
	}
	e := describe(err)
	if start, ok := errors.AsType[*exec.Error](err); ok {
		return e.withCode(exitCode(start.ExitCode))
	}
	if e.ExitCode == exitInterrupted || e.ExitCode == exitConflicts {
		return e.withCode(e.ExitCode)
	}
	return e.withCode(exec.ExitFailed)
}

func addRunFlags(a *app, cmd *cobra.Command, run *string, paragraphs *[]string) {
	cmd.Flags().StringVar(run, "run", "", "make it part of the run `NAME` ($SNAP_RUN)")
	completeFlag(cmd, "run", a.complete.runs)
	cmd.Flags().StringArrayVarP(paragraphs, "message", "m", nil, "use `TEXT` as the commit's message; each -m is a paragraph")
}

// catchSignals keeps snap alive through any number of signals, to record the
// command. One that snap was told to ignore, as by nohup, stays ignored for both.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range [...]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}
