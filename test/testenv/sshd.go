package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/test/assert"
)

// SSHHost is the one host that the command from [SSHD] knows.
const SSHHost = "far"

// SSHD starts OpenSSH's server on loopback, with keys of the test's own, and returns a shell command for an
// ssh that reaches it as [SSHHost]. That ssh reads none of the user's files, and can reach nothing else.
func SSHD(t testing.TB) (command string) {
	t.Helper()
	const sshd = "/usr/sbin/sshd"
	Need(t, sshd)
	Need(t, "ssh")
	dir := t.TempDir()
	for _, key := range []string{"host", "user"} {
		assert.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	l := assert.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	for name, text := range map[string]string{
		"sshd_config": "HostKey DIR/host\nAuthorizedKeysFile DIR/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\nSetEnv HOME=DIR\n",
		"known_hosts": SSHHost + " " + ReadFile(t, filepath.Join(dir, "host.pub")),
		"ssh_config": fmt.Sprintf("HostName 127.0.0.1\nPort %d\nHostKeyAlias %s\nUserKnownHostsFile DIR/known_hosts\nIdentityFile DIR/user\n", l.Addr().(*net.TCPAddr).Port, SSHHost) +
			"IdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\nKexAlgorithms curve25519-sha256\n",
	} {
		assert.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600))
	}
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for {
			conn, err := l.AcceptTCP()
			if err != nil {
				return
			}
			sessions.Go(func() { serveSSH(conn, exec.Command(sshd, "-i", "-f", filepath.Join(dir, "sshd_config"))) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, l.Close())
		sessions.Wait()
	})
	return "ssh -F " + filepath.Join(dir, "ssh_config")
}

// serveSSH hands one connection to sshd, as inetd would. The client reports any failure.
func serveSSH(conn *net.TCPConn, sshd *exec.Cmd) {
	socket, err := conn.File()
	_ = conn.Close()
	if err != nil {
		return
	}
	defer socket.Close()
	sshd.Stdin, sshd.Stdout = socket, socket
	_ = sshd.Run()
}
