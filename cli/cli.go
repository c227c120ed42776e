package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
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
		// The first collection waits for a heap of 24 MiB, which most commands never reach. It then frees this array.
		usual := debug.SetGCPercent(600)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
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
	a, args := newApp(ctx, env), env.Args[1:]
	if strings.HasPrefix(a.program, "git-remote-") {
		a.name, args = "snap", append([]string{"git", "remote-helper", "--"}, args...)
	}
	a.ctx = disk.WithWatcher(ctx, a.watchWait)
	a.openStreams()
	err := a.execute(args)
	// A stream that failed explains the command's error, if it has one.
	err = cmp.Or(a.closeStreams(), err)
	if a.opened != nil {
		err = cmp.Or(err, a.opened.Close())
	}
	return a.report(err)
}

func newApp(ctx context.Context, env Env) *app {
	a := &app{ctx: ctx, env: env, program: filepath.Base(env.Args[0])}
	a.name = a.program
	if strings.HasPrefix(a.program, "git-") {
		a.name = "git " + strings.TrimPrefix(a.program, "git-")
	}
	return a
}

// app is one run of one command.
type app struct {
	ctx     context.Context
	env     Env
	program string // the file that was run
	name    string // what the user types to run it

	// The global flags.
	chdir                []string
	storeFlag, cacheDir  string
	cacheSize            int64
	json, quiet, noPager bool
	color                colorMode

	yes bool // the answer to any question, for the commands that have --yes
	// force replaces files that are open for writing, for the commands that overwrite files.
	force bool

	policies string       // --policies-json
	served   *slog.Logger // set if the store is being served

	out, err *output
	errMutex sync.Mutex
	pager    *pager
	progress progress

	cwd     string // absolute, after -C, with symlinks resolved
	opened  *repo.Store
	workdir *repo.Dir // nil for a store opened alone
}

func (a *app) getenv(key string) string {
	for _, entry := range slices.Backward(a.env.Environ) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}
