package mount

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/fault"
)

// cannotMount reports that the system would not mount at dir.
func cannotMount(dir string, reason error) error {
	return fault.New(errors.Join(ErrNoFUSE, reason), "cannot mount %s: %v", dir, reason)
}

// whyRefused returns what fusermount3 has to say about mounting at dir, or else failure.
// go-fuse runs it with this process's standard error, which in a background server is only
// a log, and reports just its exit status. So it is run once more, to be heard.
func whyRefused(dir string, options []string, failure error) error {
	program, err := fusermount()
	if err != nil || runtime.GOOS != "linux" {
		return failure
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return failure
	}
	defer ours.Close()
	defer theirs.Close()
	cmd := exec.Command(program, "-o", strings.Join(options, ","), "--", dir)
	cmd.Env = []string{"_FUSE_COMMFD=3"}
	cmd.ExtraFiles = []*os.File{theirs}
	said, err := cmd.CombinedOutput()
	if err == nil { // The obstacle has gone since, and this mount has no server.
		return errors.Join(failure, detach(dir, true))
	}
	said = bytes.TrimSpace(said)
	if len(said) == 0 {
		return failure
	}
	return errors.New(string(said))
}

// socketPair makes the channel over which fusermount3 would hand back the mount's descriptor.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}
