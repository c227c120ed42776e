package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/testenv"
)

// Transcripts are in testdata. UPDATE=1 go test ./cli rewrites the files that they compare with.
//
// Each starts in the empty folder w, with its own home, a fixed clock and identity, and only snap on PATH.

func fixedNow() time.Time { return time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC) }

type suite struct{ *testing.M }

func (s suite) Run() int {
	defer testenv.StopMinIO()
	return s.M.Run()
}

func TestMain(m *testing.M) {
	run := func() {
		os.Exit(Run(context.Background(), Env{Args: os.Args, Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Now: fixedNow}))
	}
	testscript.Main(suite{m}, map[string]func(){"snap": run, "git-snap": run, "git-remote-snap": run, "snap-main": func() { os.Exit(Main()) }})
}

func TestTranscripts(t *testing.T) {
	git := testenv.Need(t, "git")
	syscall.Umask(0o022) // Modes go into ids.
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: os.Getenv("UPDATE") != "", RequireUniqueNames: true,
		Setup: func(e *testscript.Env) error {
			e.Cd = filepath.Join(e.WorkDir, "w")
			e.Vars = append(e.Vars, "PATH="+filepath.SplitList(e.Getenv("PATH"))[0], "GIT="+git, "GIT_CONFIG_NOSYSTEM=1",
				"HOME="+filepath.Join(e.WorkDir, "home"), "SNAP_HOME="+filepath.Join(e.WorkDir, "snap-home"),
				"SNAP_AUTHOR_NAME=Tester", "SNAP_AUTHOR_EMAIL=tester@example.com")
			return os.MkdirAll(e.Cd, 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "write": write, "capture": capture, "remember": remember, "unchanged": unchanged,
		},
	})
}

// exits CODE PROGRAM ARG... runs a program that must fail with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], err)
	}
}

// write PATH LINE... writes a file and its parents. Both may hold Go's escapes.
func write(ts *testscript.TestScript, _ bool, args []string) {
	for i := range args {
		var err error
		args[i], err = strconv.Unquote(`"` + args[i] + `"`)
		ts.Check(err)
	}
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(strings.Join(args[1:], "\n")+"\n"), 0o644))
}

// capture VAR [PATTERN] keeps stdout, or the pattern's group in stdout or stderr.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(cmp.Or(arg(args, 1), `(.+)`)).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("nothing to capture")
	}
	ts.Setenv(args[0], match[1])
}

// remember notes every file, label and pack, and unchanged fails if they are no longer so.
func remember(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("REMEMBERED", fingerprint(ts))
}

func unchanged(ts *testscript.TestScript, _ bool, _ []string) {
	if now := fingerprint(ts); now != ts.Getenv("REMEMBERED") {
		ts.Fatalf("was:\n%s\nnow:\n%s", ts.Getenv("REMEMBERED"), now)
	}
}

func fingerprint(ts *testscript.TestScript) string {
	var b strings.Builder
	disposable := regexp.MustCompile(`lock$|/locks/|/statcache$|/turn$|/turns/|/cache/|/\.snap/`)
	ts.Check(filepath.WalkDir(ts.Getenv("WORK"), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && !disposable.MatchString(path) {
			fmt.Fprintf(&b, "%q %s\n", path, objects.Sum(objects.KindChunk, []byte(ts.ReadFile(path))).Short())
		}
		return err
	}))
	return b.String()
}
