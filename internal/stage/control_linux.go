package stage

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// listen prefers a socket in the filesystem, which any network namespace can reach.
// Some filesystems cannot hold one, and a full one has no room.
func listen(path string) (l net.Listener, address string, err error) {
	if l, err := listenAt(path); err == nil {
		return l, path, nil
	}
	address = "@snap-" + rand.Text()
	l, err = net.Listen("unix", address)
	return l, address, err
}

func listenAt(path string) (net.Listener, error) {
	dir, short, err := shorten(path)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(short) // A killed server leaves its socket. If that stays, listening fails.
	l, err := net.Listen("unix", short)
	if err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dirListener{Listener: l, dir: dir}, nil
}

// dirListener holds open the folder through which its socket is named, and so removed.
type dirListener struct {
	net.Listener
	dir *os.File
}

func (l dirListener) Close() error {
	defer l.dir.Close()
	return l.Listener.Close()
}

func dial(address string) (net.Conn, error) {
	if !filepath.IsAbs(address) {
		return net.Dial("unix", address)
	}
	dir, short, err := shorten(address)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return net.Dial("unix", short)
}

// shorten gives path a name that fits the 107 bytes of a socket's address, for as long as dir is open.
func shorten(path string) (dir *os.File, short string, err error) {
	dir, err = os.Open(filepath.Dir(path))
	if err != nil {
		return nil, "", err
	}
	return dir, fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)), nil
}

func flushPages(root string) error {
	f, err := os.Open(root)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
