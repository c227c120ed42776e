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
		{lock: "workspaces/*/lock", command: "commit", holder: "another snap command in this directory", signal: syscall.SIGTERM},
		{lock: "workspaces/*/lock", command: "exec -- true", holder: "another snap command in this directory", signal: syscall.SIGTERM},
		{lock: "locks/writers", command: "tag v1", holder: "gc to finish", signal: syscall.SIGTERM},
		{lock: "locks/gate", command: "label idea", holder: "gc to finish", signal: syscall.SIGTERM},
		{lock: "locks/upkeep", command: "gc", holder: "another gc", signal: syscall.SIGTERM},
		{lock: "locks/spans", command: "exec -- true", holder: "another writer of the log", signal: syscall.SIGTERM},
		{lock: "refs/locks/*main*", command: "commit", holder: "another writer of the log", signal: syscall.SIGTERM},
		{lock: "cache/history.lock", command: "runs", holder: "the history index", signal: syscall.SIGTERM},
		{lock: "config.toml.lock", command: "config gc.retention 2d", holder: "another change to the settings", signal: os.Interrupt},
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
			lock, err := disk.Disk{}.TryExclusive(paths[0])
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
			err = cmd.Wait()
			if cmd.ProcessState.ExitCode() != 130 || !strings.Contains(string(rest), "stopped waiting for "+c.holder) {
				t.Errorf("%v: %s", err, rest)
			}
			lock.Release()
			sh.must("snap " + c.command + "; snap fsck")
		})
	}
}
