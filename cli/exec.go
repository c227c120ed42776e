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
)

func execCommand(a *app) *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:     "exec [FLAGS] [--] COMMAND [ARG...]",
		Aliases: []string{"run"},
		Short:   "Run a command in a sandbox and record what it changed",
		Long: `Edits made beforehand are committed first. What the command changes becomes one
commit, even if it fails. It may write only the working directory, a private
TMPDIR and a private cache folder. Ignored files and .git are not recorded.

The exit code is the command's, or 128+N after signal N. It is 127 if the command
is not found, 126 if it cannot be run, and 125 if snap itself fails.`,
		Example: `snap exec -- make generate
snap exec --run night-1 --allow-write ~/.agent -- agent "fix the tests"
snap exec --no-network --result ../result.json -- go test ./...`,
	}
	f.add(cmd)
	cmd.Flags().SetInterspersed(false)
	misused := func(cmd *cobra.Command, err error) error { return execFailure(misuse(cmd, "%v", err)) }
	cmd.SetFlagErrorFunc(misused)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return misused(cmd, errors.New("no command was given"))
		}
		return execFailure(a.applyFlags()) // Applied here, a bad -C exits 125 too.
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		code, err := a.record(args, f)
		if err != nil || code == 0 {
			return execFailure(err)
		}
		return exitCode(code)
	}
	return cmd
}

type execFlags struct {
	run, result string
	paragraphs  []string
	sandbox     sandboxFlags
}

func (f *execFlags) add(cmd *cobra.Command) {
	addRunFlags(cmd, &f.run, &f.paragraphs)
	cmd.Flags().StringVar(&f.result, "result", "", "write the outcome to `FILE` as JSON")
	f.sandbox.add(cmd)
}

func addRunFlags(cmd *cobra.Command, run *string, paragraphs *[]string) {
	cmd.Flags().StringVar(run, "run", "", "make it part of the run `NAME` ($SNAP_RUN)")
	cmd.Flags().StringArrayVarP(paragraphs, "message", "m", nil, "use `TEXT` as the commit's message; each -m is a paragraph")
}

func (a *app) runName(flag string) string { return cmp.Or(flag, a.getenv("SNAP_RUN")) }

// record runs a command in the working directory, and returns its exit code.
func (a *app) record(args []string, f execFlags) (int, error) {
	d, err := a.dir()
	if err != nil {
		return 0, err
	}
	c := exec.Command{Args: args, Dir: a.cwd, Env: a.env.Environ, Stdin: a.env.Stdin, Stdout: a.env.Stdout, Stderr: a.env.Stderr, Warn: a.warn}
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

	r, err := exec.Record(a.ctx, d, c, exec.Options{Run: a.runName(f.run), Message: strings.Join(f.paragraphs, "\n\n")})
	if _, notStarted := errors.AsType[*exec.Error](err); err == nil || r.Changed || notStarted && r.Span.ID != "" {
		err = cmp.Or(err, result.write(recordedOf(r)))
		a.summarise(r)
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
	} else if e.ExitCode == exitInterrupted {
		f.code = exitInterrupted
	}
	return f
}
