package peer

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestAServerThatFallsSilentIsReported(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case prefix:
			_, _ = io.WriteString(w, `{"version":1}`)
			return
		case prefix + "/packs/half":
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, "half")
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}))
	defer silent.Close()
	c, err := Dial(t.Context(), &url.URL{Scheme: "http", Host: silent.Listener.Addr().String()}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	defer func(usual time.Duration) { stallTimeout = usual }(stallTimeout)
	stallTimeout = 20 * time.Millisecond
	for what, err := range map[string]error{
		"no reply":     c.Packs().Fetch("none", make([]byte, 8), 0),
		"half a reply": c.Packs().Fetch("half", make([]byte, 8), 0),
		"an upload":    c.Packs().Upload("new", io.NewSectionReader(strings.NewReader("pack"), 0, 4)),
	} {
		if err == nil || !strings.Contains(err.Error(), "stopped answering") {
			t.Errorf("%s: %v", what, err)
		}
	}
}
