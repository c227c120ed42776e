package cli

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/longsock"
	"github.com/snap/snap/server"
)

// socketListener removes its socket when it is closed.
type socketListener struct {
	net.Listener
	remove func()
}

func (l socketListener) Close() error {
	l.remove()
	return l.Listener.Close()
}

// listenOnSocket makes a socket that only its owner can use, unless callers need tokens. It takes the place of one that nothing answers on.
func (c *serveCommand) listenOnSocket() (net.Listener, error) {
	path := c.env.abs(c.socket)
	if info, err := os.Lstat(path); err == nil {
		conn, err := longsock.Dial(path)
		if err == nil {
			_ = conn.Close() // It was only a test.
		}
		if info.Mode().Type() != fs.ModeSocket || !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, fail("%s is in use, or is not a socket", term.QuotePath(path)).Advise("give --socket another path")
		}
	}
	mode := fs.FileMode(0o600)
	if c.tokens != "" {
		mode = 0o666
	}
	// It is made in a private folder, so that nobody connects before it has its mode.
	private, err := os.MkdirTemp(filepath.Dir(path), ".snap-")
	if err != nil {
		return nil, fail("cannot listen on %s: %v", term.QuotePath(path), err).Advise("give --socket a path in a folder that you can write")
	}
	defer os.RemoveAll(private) //nolint:errcheck // It is empty by then.
	made := filepath.Join(private, "socket")
	l, err := longsock.Listen(made)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(made, mode), os.Rename(made, path)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return socketListener{Listener: l, remove: sync.OnceFunc(func() { _ = os.Remove(path) })}, nil
}

func (c *serveCommand) listen(srv *server.Server) (l net.Listener, scheme string, err error) {
	if c.socket != "" {
		l, err = c.listenOnSocket()
		return l, "unix", err
	}
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(c.host, strconv.Itoa(int(c.port))))
	if err != nil {
		return nil, "", usage("cannot listen on %q: %v", c.host, err)
	}
	if err := srv.CheckAddress(address); err != nil {
		return nil, "", usage("%v", err).Advise("--tokens FILE names the callers; `snap serve --help` has the form")
	}
	var certificate tls.Certificate
	if c.cert != "" {
		if certificate, err = tls.LoadX509KeyPair(c.env.abs(c.cert), c.env.abs(c.key)); err != nil {
			return nil, "", fail("cannot use the certificate: %v", err).Advise("--tls-cert and --tls-key each take a PEM file")
		}
	} else if !address.IP.IsLoopback() {
		c.opts.Logger.Warn("without --tls-cert or a proxy in front, tokens and files cross the network in the clear")
	}
	if l, err = net.ListenTCP("tcp", address); err != nil {
		return nil, "", fail("%v", err).Advise("--http-port chooses another port")
	}
	if c.cert == "" {
		return l, "http", nil
	}
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", nil
}
