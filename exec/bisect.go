package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/repo"
)

// exitSkip is the code by which a test says that it cannot judge, as in git. From 128 on, a code stops the search.
const exitSkip = 125

// Tester judges the forks of a bisection by a command's exit code, as git does. Its method Test is for [repo.BisectOptions].
type Tester struct {
	// Command returns what to run, given the root of a fork. Its folder and streams are replaced.
	Command func(root string) (Command, error)
	Folder  string        // Where it runs, from the root of the directory.
	Timeout time.Duration // A command that takes longer is killed, and has failed. Zero is no limit.

	dir  *repo.Dir
	logs string
}

// NewTester returns t for a directory. It deletes the output of the last search there.
func NewTester(d *repo.Dir, t Tester) (_ Tester, err error) {
	t.dir = d
	t.logs, err = kernel.Of(d.Store()).Home.NewBisectFolder(d.Root())
	return t, err
}

// Output is the file that holds all that the command printed in a trial.
func (t Tester) Output(trial int) string { return filepath.Join(t.logs, fmt.Sprintf("%d.log", trial)) }

// Test runs the command, with no input.
func (t Tester) Test(ctx context.Context, trial repo.Trial) (repo.Verdict, error) {
	output, err := os.Create(t.Output(trial.Number))
	if err != nil {
		return "", err
	}
	defer output.Close()
	limited := ctx
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}

	code, err := t.run(limited, trial, output)
	missing, isMissing := errors.AsType[*Error](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		_, err := fmt.Fprintf(output, "\n(it was stopped after %v)\n", t.Timeout)
		return repo.VerdictBad, err
	case isMissing && missing.ExitCode != ExitFailed && trial.Purpose != repo.CheckGoodEnd: // A step may have deleted it.
		_, err := fmt.Fprintln(output, missing)
		return repo.VerdictBad, err
	case err != nil:
		return "", err
	case code == 0:
		return repo.VerdictGood, nil
	case code == exitSkip:
		return repo.VerdictSkip, nil
	case code < 128:
		return repo.VerdictBad, nil
	}
	return "", fault.New(nil, "the command exited %d, which stops the search", code).Advise("its output is in %s", output.Name())
}

func (t Tester) run(ctx context.Context, trial repo.Trial, output *os.File) (int, error) {
	c, err := t.Command(trial.Root)
	if err != nil {
		return 0, err
	}
	c = c.movedTo(t.dir.Root(), trial.Root, t.Folder).readingLender(ctx, t.dir, true)
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		_, err := fmt.Fprintf(output, "there is no folder %q to run in\n", t.Folder)
		return exitSkip, err
	}
	c.Stdin = nil
	c.Stdout = output
	c.Stderr = output
	c.Signals = nil
	if trial.Number > 1 {
		c.Warn = nil // It would say the same each time.
	}
	parts := kernel.Of(t.dir.Store())
	p, err := prepare(c, trial.Root, t.dir.Store().Path(), parts.Home.PrivatePaths(parts.Ledger.Folder))
	if err != nil {
		return 0, err
	}
	defer p.Close()
	return p.runApart(ctx)
}
