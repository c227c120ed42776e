package testenv

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

const nobody = 65534

// AsUser lets a test depend on permissions, which root ignores:
//
//	if !testenv.AsUser(t) {
//		return
//	}
//
// For an ordinary user it returns true. For root it runs the calling test
// again in a process with uid 65534, passes on that outcome and returns false.
func AsUser(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return true
	}
	adoptOutcome(t, "as an ordinary user", userCommand(t))
	return false
}

// RepeatAllAsUser runs the package's other tests again with uid 65534, as the calling test.
// It skips for an ordinary user, who has run them already.
func RepeatAllAsUser(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("all the tests are being run by an ordinary user")
	}
	cmd := userCommand(t)
	cmd.Args = append(cmd.Args, "-test.v=false", "-test.run=", "-test.skip=^"+t.Name()+"$")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("as an ordinary user: %v\n%s", err, out)
	}
}

// userCommand is [rerunCommand] for an ordinary user, who has a home folder until the test ends.
func userCommand(t *testing.T) *exec.Cmd {
	t.Helper()
	// Not t.TempDir: only root may enter its parent.
	home := assert.Must(os.MkdirTemp("", "snap-user-"))(t)
	t.Cleanup(func() {
		if err := os.RemoveAll(home); err != nil {
			t.Error(err)
		}
	})
	binary := filepath.Join(home, "test")
	assert.NoError(t, copySelf(binary))
	assert.NoError(t, os.Chown(home, nobody, nobody))

	cmd := rerunCommand(t, binary)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "GOTMPDIR=", "GOCOVERDIR="+home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd
}

// rerunCommand prepares to run the calling test alone, in another process.
func rerunCommand(t *testing.T, binary string) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), binary, "-test.v", "-test.run="+pattern)
	if deadline, ok := t.Deadline(); ok {
		cmd.Args = append(cmd.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	return cmd
}

// adoptOutcome runs a command from [rerunCommand], and makes its outcome the calling test's.
func adoptOutcome(t *testing.T, how string, cmd *exec.Cmd) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%s: %v\n%s", how, err, out)
	case bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" (")):
		t.Skipf("%s:\n%s", how, out)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" (")):
		t.Fatalf("%s, the test did not run:\n%s", how, out)
	}
}

// copySelf copies the test binary out of the build folder, which is root's alone.
func copySelf(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	src, err := os.Open(self)
	if err != nil {
		return err
	}
	defer src.Close()

	// A child forked while the copy is open for writing would make running it
	// fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	dst, err := os.Create(path)
	if err != nil {
		return err
	}
	defer dst.Close()
	if _, err := io.Copy(dst, src); err != nil {
		return err
	}
	return dst.Chmod(0o755)
}
