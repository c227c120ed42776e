package server_test

import (
	"context"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const nobody = 65534

// curlAs returns the body of a reply, followed by its status.
func curlAs(t *testing.T, uid uint32, args ...string) string {
	t.Helper()
	options := []string{"-q", "--silent", "--show-error", "--globoff", "--noproxy", "*", "--write-out", "%{http_code}"}
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, "curl"), append(options, args...)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("curl %q: %v: %s", args, err, out)
	}
	return string(out)
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as a second user")
	}
}

func TestWithNoTokensOnlyTheOwnerIsServed(t *testing.T) {
	needRoot(t)
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
			if err != nil && host == "::1" {
				t.Skipf("this machine has no IPv6: %v", err)
			}
			assert.NoError(t, err)
			store := newStore(t, repo.Options{})
			srv := server.New(store, server.Options{})
			defer srv.Close()
			ctx, stop := context.WithCancel(t.Context())
			done := make(chan error)
			go func() { done <- srv.Serve(ctx, listener) }()
			defer func() {
				stop()
				assert.NoError(t, <-done)
			}()

			url := "http://" + listener.Addr().String()
			if got := curlAs(t, 0, "-XPUT", "-dprivate", url+"/api/fs/content/f"); !strings.HasSuffix(got, "200") {
				t.Fatalf("the owner got %s", got)
			}
			for _, request := range [][]string{
				{url + "/api/fs/content/f"},
				{url + "/api/store/packs"},
				{url + "/metrics"},
				{url + "/api/fs/content/f", "-XPUT", "-dreplaced"},
				{url + "/mcp", "-d{}"},
			} {
				got := curlAs(t, nobody, request...)
				if !strings.HasSuffix(got, "403") || !strings.Contains(got, "only the user who started it") {
					t.Errorf("%q by another user got %s", request, got)
				}
			}
			if got := curlAs(t, nobody, url+"/healthz"); !strings.HasSuffix(got, "200") {
				t.Errorf("a health check by another user got %s", got)
			}
			if got := curlAs(t, 0, url+"/api/fs/content/f"); got != "private200" {
				t.Errorf("the owner read %s", got)
			}
		})
	}
}

func TestTheHandlerChecksTheOwnerUnderAnotherServer(t *testing.T) {
	needRoot(t)
	srv := server.New(newStore(t, repo.Options{}), server.Options{})
	defer srv.Close()
	outer := httptest.NewServer(srv)
	defer outer.Close()
	for uid, want := range map[uint32]string{0: "200", nobody: "403"} {
		if got := curlAs(t, uid, outer.URL+"/api/fs/labels"); !strings.HasSuffix(got, want) {
			t.Errorf("user %d got %s, want %s", uid, got, want)
		}
	}
}

func TestATokenLetsAnotherUserIn(t *testing.T) {
	needRoot(t)
	const secret = "0123456789abcdef"
	s := serve(t, newStore(t, repo.Options{}), server.Options{Tokens: []server.Token{{Name: "ci", Secret: secret}}})
	if got := curlAs(t, nobody, "-H", "Authorization: Bearer "+secret, s.url+"/api/fs/labels"); !strings.HasSuffix(got, "200") {
		t.Errorf("got %s", got)
	}
}
