package sockowner

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// connect joins a new listener at host to a client socket of the given family.
func connect(t *testing.T, host string, family int) (connection, *os.File) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil && host == "::1" {
		t.Skipf("this machine has no IPv6: %v", err)
	}
	assert.NoError(t, err)
	defer listener.Close()
	server := canonical(listener.Addr().(*net.TCPAddr).AddrPort())

	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil && family == unix.AF_INET6 {
		t.Skipf("this machine has no IPv6: %v", err)
	}
	assert.NoError(t, err)
	client := os.NewFile(uintptr(fd), "client")
	t.Cleanup(func() { _ = client.Close() }) // The test may have closed it.
	var target unix.Sockaddr = &unix.SockaddrInet6{Port: int(server.Port()), Addr: server.Addr().As16()}
	if family == unix.AF_INET {
		target = &unix.SockaddrInet4{Port: int(server.Port()), Addr: server.Addr().As4()}
	}
	assert.NoError(t, unix.Connect(fd, target))
	accepted, err := listener.Accept()
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, accepted.Close()) })
	return connection{client: canonical(accepted.RemoteAddr().(*net.TCPAddr).AddrPort()), server: server}, client
}

func TestEverySourceFindsAnOpenClientAndNoClosedOne(t *testing.T) {
	lsof := testenv.Need(t, "lsof")
	for _, kind := range []struct {
		name, host string
		family     int
	}{
		{name: "IPv4", host: "127.0.0.1", family: unix.AF_INET},
		{name: "IPv6", host: "::1", family: unix.AF_INET6},
		{name: "dual stack", host: "127.0.0.1", family: unix.AF_INET6},
	} {
		t.Run(kind.name, func(t *testing.T) {
			c, client := connect(t, kind.host, kind.family)
			var stat unix.Stat_t
			assert.NoError(t, unix.Fstat(int(client.Fd()), &stat))
			want := socket{uid: uint32(os.Geteuid()), inode: stat.Ino}
			if got, err := askSockDiag(c); got != want || err != nil {
				t.Errorf("sock_diag gives %+v, %v; want %+v", got, err, want)
			}
			if got, err := searchProcTables(c); got != want || err != nil {
				t.Errorf("/proc gives %+v, %v; want %+v", got, err, want)
			}
			expect := func(open bool) {
				t.Helper()
				if got, err := IsSameUser(t.Context(), c.client, c.server); got != open || err != nil {
					t.Errorf("the kernel gives %t, %v; want %t", got, err, open)
				}
				if got, err := askLsof(t.Context(), lsof, c); got != open || err != nil {
					t.Errorf("lsof gives %t, %v; want %t", got, err, open)
				}
			}
			expect(true)
			assert.NoError(t, client.Close())
			expect(false)
		})
	}
}

func TestAListenerIsNotTakenForAClient(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer listener.Close()
	c, _ := connect(t, "127.0.0.1", unix.AF_INET)
	client := netip.MustParseAddrPort(listener.Addr().String())
	if got, err := IsSameUser(t.Context(), client, c.server); got || err != nil {
		t.Errorf("got %t, %v; want false", got, err)
	}
}
