package agents

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// snapVariable is set only inside the namespace.
const snapVariable = "SNAP_TEST_PROGRAM"

var buildFolder string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(buildFolder) // It is temporary.
}

var buildSnap = sync.OnceValues(func() (program string, err error) {
	buildFolder, err = os.MkdirTemp("", "snap-agents-")
	if err != nil {
		return "", err
	}
	program = filepath.Join(buildFolder, "snap")
	if out, err := exec.Command("go", "build", "-o", program, "../../cmd/snap").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return program, nil
})

// isolate runs the test again in a namespace of its own, and reports whether this is that run.
// modules is the variable that says where the client is.
func isolate(t *testing.T, modules string) bool {
	if os.Getenv(snapVariable) != "" {
		raiseLoopback(t)
		return true
	}
	testenv.NeedPath(t, modules)
	testenv.DependOnSource(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	path := filepath.Dir(testenv.Need(t, "git")) + ":" + filepath.Dir(testenv.Need(t, "node")) + ":/usr/bin:/bin"
	cmd.Env = []string{snapVariable + "=" + assert.Must(buildSnap())(t), modules + "=" + os.Getenv(modules), "PATH=" + path}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if uid := os.Getuid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getgid(), Size: 1}}
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	assert.NoError(t, err)
	return false
}

// raiseLoopback stops the test unless that is the only interface.
func raiseLoopback(t *testing.T) {
	for _, i := range assert.Must(net.Interfaces())(t) {
		if i.Name != "lo" && i.Flags&net.FlagUp != 0 {
			t.Fatalf("the test is not isolated: it has %s", i.Name)
		}
	}
	socket := assert.Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))(t)
	request := assert.Must(unix.NewIfreq("lo"))(t)
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	assert.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
	assert.NoError(t, unix.Close(socket))
}
