package minio

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/test/assert"
)

// Other tests prove nothing if a fault that they ask for is not injected.
func TestEachFaultIsInjected(t *testing.T) {
	type outcome struct {
		forwarded bool
		status    int // 0 if there was no reply
		body      string
	}
	for name, c := range map[string]struct {
		fault Fault
		want  outcome
	}{
		"none":       {Fault{}, outcome{forwarded: true, status: 200, body: "if etag."}},
		"status":     {Fault{Status: 503}, outcome{status: 503}},
		"trailers":   {Fault{RejectTrailers: true}, outcome{status: 501}},
		"conditions": {Fault{StripConditions: true}, outcome{forwarded: true, status: 200, body: "if ."}},
		"no reply":   {Fault{DropReply: true}, outcome{forwarded: true}},
		"half":       {Fault{CutBody: true}, outcome{forwarded: true, status: 200, body: "if e"}},
	} {
		t.Run(name, func(t *testing.T) {
			var forwarded atomic.Bool
			p := proxyOf(t, func(w http.ResponseWriter, r *http.Request) {
				forwarded.Store(true)
				_, _ = io.WriteString(w, "if "+r.Header.Get("If-Match")+".")
			})
			p.SetFault(func(*http.Request) Fault { return c.fault })

			request := assert.Must(http.NewRequestWithContext(t.Context(), http.MethodPut, p.URL, strings.NewReader("data")))(t)
			request.Header.Set("If-Match", "etag")
			request.Header.Set("X-Amz-Checksum-Crc32", "0")
			var got outcome
			if reply, err := http.DefaultClient.Do(request); err == nil {
				defer reply.Body.Close()
				body, _ := io.ReadAll(reply.Body) // A body that is cut ends with an error.
				got = outcome{status: reply.StatusCode, body: string(body)}
			}
			got.forwarded = forwarded.Load()
			assert.Equal(t, "the outcome", got, c.want)
		})
	}
}

func TestTrafficIsCountedOnce(t *testing.T) {
	const up, down, headers = 5000, 20000, 1000
	p := proxyOf(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, down)) })
	reply := assert.Must(http.Post(p.URL, "text/plain", strings.NewReader(strings.Repeat("x", up))))(t)
	defer reply.Body.Close()
	assert.Must(io.ReadAll(reply.Body))(t)
	n := p.Take()
	if n.Requests != 1 || n.Up < up || n.Up > up+headers || n.Down < down || n.Down > down+headers {
		t.Errorf("counted %+v", n)
	}
	assert.Equal(t, "the counts afterwards", p.Take(), Counts{})
}

func proxyOf(t *testing.T, handler http.HandlerFunc) *Proxy {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p := assert.Must(NewProxy(server.URL))(t)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}
