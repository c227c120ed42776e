package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// answering runs a command on a terminal at which answer is typed.
func (s *session) answering(answer string, args ...string) (shown string, code int) {
	s.Helper()
	screen, tty, err := pty.Open()
	assert.NoError(s, err)
	assert.Must(screen.WriteString(answer + "\n"))(s)
	defer screen.Close()
	exited := make(chan int, 1)
	go func() {
		defer tty.Close()
		exited <- Run(s.Context(), Env{Args: append([]string{"snap"}, args...), Environ: s.environ, Dir: s.dir, Stdin: tty, Stdout: tty, Stderr: tty})
	}()
	all, _ := io.ReadAll(screen) // It ends with EIO.
	return string(all), <-exited
}

func (s *session) onlyYesWill(args ...string) {
	s.Helper()
	for _, c := range []struct {
		answer string
		code   int
	}{{"", 1}, {"no", 1}, {"Y", 0}} {
		if shown, code := s.answering(c.answer, args...); code != c.code || strings.Count(shown, "[y/N]") != 1 {
			s.Fatalf("%q, answered %q, exited %d: %s", args, c.answer, code, shown)
		}
	}
}

func TestFirstCommitOfHomeAsksOnTerminal(t *testing.T) {
	s := newSession(t)
	s.environ = append(s.environ, "HOME="+s.dir)
	s.write("a", "a\n", 0o644)
	s.onlyYesWill("commit")
}

func TestRemovingAStoreWaitsForWritersAndAsks(t *testing.T) {
	s := newSession(t)
	store, err := repo.FindStore(s.dir, repo.Options{Home: strings.TrimPrefix(s.environ[0], "SNAP_HOME=")})
	assert.NoError(t, err)
	writer := assert.Must(disk.Disk{}.WaitShared(t.Context(), filepath.Join(store, "locks", "writers"), "gc"))(t)
	assert.NoError(t, os.RemoveAll(s.dir))
	s.dir = t.TempDir()
	if _, stderr, code := s.run("stores", "rm", "--yes", filepath.Base(store)); code != 1 || !strings.Contains(stderr, "being written") {
		t.Errorf("beside a writer it exited %d: %s", code, stderr)
	}
	writer.Release()
	s.onlyYesWill("stores", "rm", filepath.Base(store))
	if _, err := os.Stat(store); err == nil {
		t.Error("the store is still there")
	}
}
