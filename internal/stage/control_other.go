//go:build !linux

package stage

import (
	"crypto/rand"
	"net"

	"golang.org/x/sys/unix"
)

// listen passes over the path, which may be too long for a socket's address.
func listen(string) (l net.Listener, address string, err error) {
	address = "/tmp/snap-" + rand.Text()
	l, err = net.Listen("unix", address)
	return l, address, err
}

func dial(address string) (net.Conn, error) { return net.Dial("unix", address) }

func flushPages(string) error { return unix.Sync() }
