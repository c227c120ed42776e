package policy

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// startOPA serves a folder with the real OPA, and returns a URL that leads to it.
// OPA does not report a port that the kernel picked, so it listens on a Unix socket behind a proxy.
func startOPA(t *testing.T, dir string) string {
	socket := filepath.Join(t.TempDir(), "opa")
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, "opa"), "run", "--server", "--skip-version-check", "--addr", "unix://"+socket, dir)
	assert.NoError(t, cmd.Start())
	var exit error
	exited := make(chan struct{})
	go func() {
		exit = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	for {
		if conn, err := dial(t.Context(), "", ""); err == nil {
			defer conn.Close()
			break
		}
		select {
		case <-exited:
			t.Fatalf("opa did not start: %v", exit)
		case <-time.After(10 * time.Millisecond):
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DialContext: dial}
	return server(t, proxy.ServeHTTP)
}

func TestAFolderAndAnOPAServerOfItAgree(t *testing.T) {
	dir := folder(t, map[string]string{
		"p.rego":            unlessFrozen + "\ndeny if { input.force; to_number(input.label) > 0 }",
		"data.json":         `{"frozen": ["main"]}`,
		"teams/labels.yaml": "frozen: [release]",
	})
	for _, source := range []string{"file://" + dir, startOPA(t, dir)} {
		chain := chainOf("", source)
		for label, want := range map[string]string{"main": "false", "release": "false", "other": "true"} {
			if got := verdict(t.Context(), chain, Input{Op: Push, Label: label}); got != want {
				t.Errorf("%s on %s: got %s, want %s", source, label, got, want)
			}
		}
		if got := verdict(t.Context(), chain, Input{Op: Push, Label: "other", Force: true}); !strings.Contains(got, "to_number") {
			t.Errorf("%s with a built-in that fails: got %s, want its error", source, got)
		}
	}
}
