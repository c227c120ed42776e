package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// mountingVariable is set in the process that [MayMount] starts.
const mountingVariable = "SNAP_TEST_MAY_MOUNT"

// MayMount lets a test mount a small tmpfs to fill, with no privilege. It is used as [AsUser]
// is, and runs the test again as an ordinary user, in user and mount namespaces of its own.
func MayMount(t *testing.T) bool {
	t.Helper()
	if os.Getenv(mountingVariable) != "" {
		return true
	}
	if !AsUser(t) {
		return false
	}
	unshare := []string{Need(t, "unshare"), "--map-root-user", "--mount"}
	if out, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		lacks(t, "an ordinary user cannot make a mount namespace here: "+string(out))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := again(t, self)
	cmd.Path, cmd.Args = unshare[0], append(unshare, cmd.Args...)
	cmd.Env = append(os.Environ(), mountingVariable+"=1")
	passOn(t, "in a mount namespace", cmd)
	return false
}

// NeedFUSE is [Need] for mounting with FUSE.
func NeedFUSE(t testing.TB) {
	t.Helper()
	Need(t, "fusermount3")
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		lacks(t, err.Error())
	}
	defer device.Close()
}
