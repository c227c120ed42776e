package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/longsock"
)

// throughFD is a path to name in an open folder. It is short, and no rename above that folder changes where it leads.
func throughFD(dir int, name string) string {
	return "/proc/self/fd/" + strconv.Itoa(dir) + "/" + name
}

// release closes a descriptor through which nothing was written.
func release(fd int) { _ = unix.Close(fd) }

var errRunning = errors.New("a watcher is running already")

// listen takes the socket at path, unless a watcher answers there.
func listen(ctx context.Context, path string) (*net.UnixListener, error) {
	lock, err := disk.Disk{}.WaitExclusive(ctx, filepath.Join(filepath.Dir(path), "lock"), "another watcher to start")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if conn, err := longsock.Dial(path); err == nil {
		_ = conn.Close() // Nothing was sent.
		return nil, errRunning
	}
	if err := (disk.Disk{}).Remove(path); err != nil {
		return nil, err
	}
	return longsock.Listen(path)
}

// ownPeer returns the process at the other end, or zero if that is in another namespace. It fails if it is another user's.
func ownPeer(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, fmt.Errorf("the watcher is user %d's: %w", peer.Uid, fs.ErrPermission)
	}
	return int(peer.Pid), nil
}

// identity is the same in two processes that run one build of snap and see the same mounts.
var identity = sync.OnceValue(func() string {
	mounts, _ := os.Readlink("/proc/self/ns/mnt") // A kernel without namespaces has only one.
	return programAt("/proc/self/exe") + " " + mounts
})

// programAt tells one file from any other, and from what it was before it was written. It is "" for none.
func programAt(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	}
	return fmt.Sprint(st.Dev, st.Ino, st.Size, st.Mtim.Nano())
}
