// Package longsock reaches Unix sockets by paths that may be longer than an address can be.
package longsock

import "net"

// Dial connects to the socket at path.
func Dial(path string) (*net.UnixConn, error) {
	return withAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
}

// Listen makes a socket at path. Closing it does not remove it.
func Listen(path string) (*net.UnixListener, error) {
	listener, err := withAddress(path, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // Its address may lead nowhere by then.
	return listener, nil
}
