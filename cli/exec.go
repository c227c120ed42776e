package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snap/snap/exec"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func execCommand(a *app) *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:     "exec [flags] [--] COMMAND [ARG...]",
		Aliases: []string{"run"},
		Short:   "Run a command in a sandbox and record what it changed",
		Long: `Edits made beforehand are committed first. What the command changes becomes one
commit, even if it fails. It may write only the working directory, a private
TMPDIR and a private cache folder. Ignored files and .git are not recorded.

The exit code is the command's, or 128+N after signal N. It is 127 if the command
is not found, 126 if it cannot be run, and 125 if snap itself fails.

With --fs it runs in a private mount instead, so many can run at once. Its commit
is on no label. If it succeeds, --push merges that into the label, or exits 4 and
keeps it if the two conflict.`,
		Example: `snap exec -- make generate
snap exec --run night-1 --allow-write ~/.agent -- agent "fix the tests"
snap exec --no-network --result ../result.json -- go test ./...
snap exec --fs main --push -- make generate`,
		Annotations: textArgs(),
	}
	f.add(a, cmd)
	cmd.Flags().SetInterspersed(false)
	misused := func(cmd *cobra.Command, err error) error { return execFailure(misuse(cmd, "%v", err)) }
	cmd.SetFlagErrorFunc(misused)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return misused(cmd, errors.New("no command was given"))
		}
		if f.fs == "" && (f.push || f.noIgnore) {
			return misused(cmd, errors.New("--push and --no-ignore need --fs"))
		}
		return execFailure(cmp.Or(refuseEmpty(cmd, args), a.applyFlags())) // Checked here, these exit 125 too.
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		record := a.recordHere
		if f.fs != "" {
			record = a.recordInMount
		}
		code, err := record(args, f)
		if err != nil || code == 0 {
			return execFailure(err)
		}
		return exitCode(code)
	}
	return cmd
}

type execFlags struct {
	run, result, fs string
	push, noIgnore  bool
	paragraphs      []string
	sandbox         sandboxFlags
}

func (f *execFlags) add(a *app, cmd *cobra.Command) {
	a.addRunFlags(cmd, &f.run, &f.paragraphs)
	cmd.Flags().StringVar(&f.result, "result", "", "write the outcome to `FILE` as JSON")
	cmd.Flags().StringVar(&f.fs, "fs", "", "run it in a private mount of `REV`")
	completeFlag(cmd, "fs", a.completeRevisions(many))
	cmd.Flags().BoolVar(&f.push, "push", false, "with --fs, advance that label to the result")
	cmd.Flags().BoolVar(&f.noIgnore, "no-ignore", false, "with --fs, record ignored files too")
	f.sandbox.add(cmd)
}

func (a *app) addRunFlags(cmd *cobra.Command, run *string, paragraphs *[]string) {
	cmd.Flags().StringVar(run, "run", "", "make it part of the run `NAME` ($SNAP_RUN)")
	completeFlag(cmd, "run", a.completeRuns)
	cmd.Flags().StringArrayVarP(paragraphs, "message", "m", nil, "use `TEXT` as the commit's message; each -m is a paragraph")
}

func (a *app) runName(flag string) string { return cmp.Or(flag, a.getenv("SNAP_RUN")) }

func (a *app) recordHere(args []string, f execFlags) (int, error) {
	d, err := a.dir()
	if err != nil {
		return 0, err
	}
	return a.record(d, a.cwd, args, f, func(repo.Recorded) (*wire.Version, error) { return nil, nil })
}

// record runs a command in the folder cwd of d, has push publish it, and returns its exit code.
func (a *app) record(d *repo.Dir, cwd string, args []string, f execFlags, push func(repo.Recorded) (*wire.Version, error)) (code int, err error) {
	c := exec.Command{Args: args, Dir: cwd, Env: a.env.Environ, Stdin: a.env.Stdin, Stdout: a.env.Stdout, Stderr: a.env.Stderr, Warn: a.warn, Quiet: a.quiet}
	if c.Sandbox, err = a.sandbox(f.sandbox, d.Root()); err != nil {
		return 0, err
	}
	result, err := openResult(a.abs(f.result), d.Root())
	if err != nil {
		return 0, err
	}
	defer result.close()
	signals := catchSignals()
	defer signal.Stop(signals)
	c.Signals, c.Starting = signals, a.progress.clear

	r, err := exec.Record(a.ctx, d, c, exec.Options{Run: a.runName(f.run), Message: strings.Join(f.paragraphs, "\n\n"), NoIgnore: f.noIgnore})
	outcome := recordedOf(r)
	if err == nil {
		outcome.Pushed, err = push(r)
	}
	if _, notStarted := errors.AsType[*exec.Error](err); err == nil || r.Changed || notStarted && r.Span.ID != "" {
		err = cmp.Or(err, result.write(outcome))
		if f.fs != "" {
			a.summariseDetached(r, outcome, f)
		} else {
			a.summarise(r)
		}
		if err == nil && c.Sandbox != nil && r.Span.ExitCode != 0 && r.Span.ExitCode < 128 && !r.Changed && a.err.terminal {
			a.hint("it ran in the sandbox; if it was denied a path, `snap exec --allow-write PATH` allows that")
		}
	}
	return r.Span.ExitCode, err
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

// execFailure gives an error an exit code that cannot be taken for a common one of the command's.
func execFailure(err error) error {
	if err == nil {
		return nil
	}
	e := describe(err)
	f := &failure{code: exec.ExitFailed, message: string(e.Error), hint: string(e.Hint)}
	if start, ok := errors.AsType[*exec.Error](err); ok {
		f.code, f.hint = exitCode(start.ExitCode), start.Hint
	} else if e.ExitCode == exitInterrupted || e.ExitCode == exitConflicts {
		f.code = e.ExitCode
	}
	return f
}
