package testenv

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/snap/snap/test/assert"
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
	self := assert.Must(os.Executable())(t)
	cmd := rerunCommand(t, self)
	cmd.Path = unshare[0]
	cmd.Args = slices.Concat(unshare, cmd.Args)
	cmd.Env = append(os.Environ(), mountingVariable+"=1")
	adoptOutcome(t, "in a mount namespace", cmd)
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
