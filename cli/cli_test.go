package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/spf13/cobra"

	"github.com/snap/snap/test/testenv"
)

// session runs commands in this process, in a working directory of its own.
type session struct {
	*testing.T
	dir     string
	environ []string
}

func newSession(t *testing.T) *session {
	s := &session{
		T:       t,
		dir:     t.TempDir(),
		environ: []string{"SNAP_HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TERM=xterm"},
	}
	s.must("init")
	return s
}

func (s *session) runWith(ctx context.Context, stdout, stderr io.Writer, args ...string) int {
	return Run(ctx, Env{Args: append([]string{"snap"}, args...), Environ: s.environ, Dir: s.dir, Stdout: stdout, Stderr: stderr, Now: fixedNow})
}

func (s *session) run(args ...string) (stdout, stderr string, code int) {
	var out, err strings.Builder
	code = s.runWith(s.Context(), &out, &err, args...)
	return out.String(), err.String(), code
}

func (s *session) must(args ...string) string {
	s.Helper()
	stdout, stderr, code := s.run(args...)
	if code != 0 {
		s.Fatalf("%q exited %d: %s", args, code, stderr)
	}
	return stdout
}

func (s *session) write(name, content string, mode fs.FileMode) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), mode); err != nil {
		s.Fatal(err)
	}
}

// onTerminal returns all that a command sends to a terminal.
func (s *session) onTerminal(args ...string) string {
	s.Helper()
	screen, tty, err := pty.Open()
	if err != nil {
		s.Fatal(err)
	}
	defer screen.Close()
	go func() {
		defer tty.Close()
		s.runWith(s.Context(), tty, tty, args...)
	}()
	shown, _ := io.ReadAll(screen) // It ends with EIO.
	return string(shown)
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	s := newSession(t)
	var visit func(cmd *cobra.Command, path ...string)
	visit = func(cmd *cobra.Command, path ...string) {
		if help := s.must(append(path, "--help")...); cmd.Short == "" || !regexp.MustCompile(`Examples:\n.*snap `).MatchString(help) {
			t.Errorf("%q lacks a summary or an example:\n%s", path, help)
		}
		for _, sub := range cmd.Commands() {
			visit(sub, append(slices.Clone(path), sub.Name())...)
		}
	}
	visit(rootCommand(newApp(t.Context(), Env{Args: []string{"snap"}})))
}

func TestUnreadableFileStopsCommit(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	s := newSession(t)
	s.write("a", "a\n", 0o644)
	s.must("commit")
	before := s.must("reflog")
	s.write("a", "changed\n", 0o644)
	s.write("secret", "x", 0)
	if _, stderr, code := s.run("commit"); code != 1 || !strings.Contains(stderr, `error: cannot read "secret" (permission denied)`) {
		t.Errorf("commit exited %d: %s", code, stderr)
	}
	if _, stderr, code := s.run("status", "-q"); code != 0 || !strings.Contains(stderr, "skipped secret: permission denied") {
		t.Errorf("status exited %d: %s", code, stderr)
	}
	if after := s.must("reflog"); after != before {
		t.Errorf("the label moved:\n%s", after)
	}
}

func TestTerminalGetsNoControlCharacters(t *testing.T) {
	s := newSession(t)
	const nasty = "\x1b]0;title\a\u009b\u202e"
	s.environ = append(s.environ, "SNAP_AUTHOR_NAME="+nasty, "NO_COLOR=1", "SNAP_PAGER=cat")
	s.write("f"+nasty, "text"+nasty+"\n", 0o644)
	s.must("commit", "-m", nasty)
	s.write("g"+nasty, nasty, 0o644)
	for _, args := range [][]string{
		{"log", "-p", "--stat"}, {"log", "--json"}, {"status"}, {"diff"}, {"ls", "-l"}, {"reflog"}, {"label", "-v"},
		{"cat", "f" + nasty}, {"show", nasty}, {"log", "--title" + nasty},
	} {
		if shown := s.onTerminal(args...); strings.ContainsAny(shown, "\x1b\a\u009b\u202e") || !strings.Contains(shown, "title") {
			t.Errorf("%q showed %q", args, shown)
		}
	}
	if got := s.must("cat", "f"+nasty); got != "text"+nasty+"\n" {
		t.Errorf("a pipe got %q", got)
	}
}

func TestColourAndPagerOnTerminal(t *testing.T) {
	s := newSession(t)
	s.write("a", strings.Repeat("line\n", 100_000), 0o644)
	s.must("commit", "-m", "Start")
	base := append(slices.Clone(s.environ), "PAGER=echo PAGER $LESS")
	check := func(want string, environ []string, args ...string) {
		t.Helper()
		s.environ = slices.Concat(base, environ)
		if shown := s.onTerminal(args...); !regexp.MustCompile(want).MatchString(shown) {
			t.Errorf("%q with %q showed %q, want %s", args, environ, shown, want)
		}
	}
	check(`^PAGER FRX\r\n$`, nil, "show") // This pager quits without reading.
	check(`^PAGER S\r\n$`, []string{"LESS=S"}, "show")
	check(`^\x1b\[33m[0-9a-f]{12}\x1b\[0m .* Start`, nil, "log", "--oneline", "--no-pager")
	check(`^[0-9a-f]{12} \(HEAD -> main\) Start`, nil, "log", "--oneline", "--no-pager", "--color", "never")
	check(`^$`, nil, "diff")
	s.must("config", "core.pager", "echo setting")
	check(`^setting`, nil, "log")
	check(`^own`, []string{"SNAP_PAGER=echo own"}, "log")
	check(`cannot run the pager "no-such-pager"`, []string{"SNAP_PAGER=no-such-pager"}, "log")
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	s := newSession(t)
	s.write("a", strings.Repeat("line\n", 100_000), 0o644)
	s.must("commit")
	r, w, err := os.Pipe()
	if err != nil || r.Close() != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, args := range [][]string{{"log", "-p"}, {"cat", "a"}, {"id", "--json"}} {
		var stderr strings.Builder
		if code := s.runWith(t.Context(), w, &stderr, args...); code != 141 || stderr.Len() > 0 {
			t.Errorf("%q exited %d: %s", args, code, &stderr)
		}
	}
}

func TestInterruptedCommitChangesNothing(t *testing.T) {
	s := newSession(t)
	s.write("a", "a\n", 0o644)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if code := s.runWith(ctx, &out, &out, "commit"); code != 130 || out.String() != "error: interrupted\n" {
		t.Errorf("exited %d: %s", code, &out)
	}
	if labels := s.must("label"); labels != "" {
		t.Errorf("labels: %s", labels)
	}
}
