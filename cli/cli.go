package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"
)

// Env is all that a command knows of its process.
type Env struct {
	Args           []string // the program's name, then its arguments
	Environ        []string // as from [os.Environ]
	Dir            string   // the current folder; the process's if empty
	Stdin          io.Reader
	Stdout, Stderr io.Writer        // a terminal is recognised only as an [*os.File]
	Now            func() time.Time // [time.Now] if nil
}

// Main runs the process's command line and returns its exit code. SIGINT or
// SIGTERM asks the command to stop, and a second one kills the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	context.AfterFunc(ctx, stop)
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	return Run(ctx, Env{Args: takeArguments(os.Args), Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

// Run runs one command line and returns its exit code: 0 done, 1 failed, 2 usage,
// 3 the label moved, 4 conflicts.
func Run(ctx context.Context, env Env) int {
	if env.Now == nil {
		env.Now = time.Now
	}
	if len(env.Args) == 0 {
		env.Args = []string{"snap"}
	}
	a := newApp(ctx, env)
	args := env.Args[1:]
	if strings.HasPrefix(a.env.program, "git-remote-") {
		a.env.name = "snap"
		args = append([]string{"git", "remote-helper", "--"}, args...)
	}
	err := execute(a, args)
	if streamErr := a.ui.closeStreams(); streamErr != nil {
		err = streamErr // It explains the command's own error, if there is one.
	}
	if closeErr := a.repo.close(); closeErr != nil && err == nil {
		err = closeErr
	}
	return a.ui.showError(err)
}
