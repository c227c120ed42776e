package cli

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
)

func TestASignalEndsTheWaitForALock(t *testing.T) {
	for _, c := range []struct {
		lock, command, holder string
		signal                os.Signal
	}{
		{"workspaces/*/lock", "commit", "another snap command in this directory", syscall.SIGTERM},
		{"workspaces/*/lock", "exec -- true", "another snap command in this directory", syscall.SIGTERM},
		{"locks/writers", "tag v1", "gc to finish", syscall.SIGTERM},
		{"locks/gate", "label idea", "gc to finish", syscall.SIGTERM},
		{"locks/upkeep", "gc", "another gc", syscall.SIGTERM},
		{"locks/spans", "exec -- true", "another writer of the log", syscall.SIGTERM},
		{"refs/locks/*main*", "commit", "another writer of the log", syscall.SIGTERM},
		{"cache/history.lock", "runs", "the history index", syscall.SIGTERM},
		{"config.toml.lock", "config gc.retention 2d", "another change to the settings", os.Interrupt},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			sh.must("snap exec -- true; snap config gc.retention 1d; snap gc; echo more >> f")
			if c.command == "runs" {
				sh.must("snap runs")
			}
			paths, err := filepath.Glob(sh.root + "/snap-home/stores/*/" + c.lock)
			if err != nil || len(paths) != 1 {
				t.Fatalf("locks %q: %v", paths, err)
			}
			lock, err := disk.TryExclusive(paths[0])
			if err != nil {
				t.Fatal(err)
			}
			defer lock.Release()

			cmd := sh.command("exec env --default-signal=INT snap-main " + c.command)
			pipe, err := cmd.StderrPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			stderr := bufio.NewReader(pipe)
			for line := ""; !strings.Contains(line, "waiting for "+c.holder); {
				if line, err = stderr.ReadString('\n'); err != nil {
					t.Fatalf("it never said what it waits for: %v", err)
				}
			}
			if err := cmd.Process.Signal(c.signal); err != nil {
				t.Fatal(err)
			}
			rest, err := io.ReadAll(stderr)
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !strings.Contains(string(rest), "stopped waiting for "+c.holder) {
				t.Errorf("%v: %s", err, rest)
			}
			lock.Release()
			sh.must("snap " + c.command + "; snap fsck")
		})
	}
}
