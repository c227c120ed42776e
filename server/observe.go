package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// counters is what /metrics shows, in Prometheus's text format.
type counters struct{ set *metrics.Set }

func newCounters() counters { return counters{set: metrics.NewSet()} }

func (c counters) addRequest(route string, status int, took time.Duration) {
	c.set.GetOrCreateCounter(fmt.Sprintf(`snap_http_requests_total{code="%d",route=%q}`, status, route)).Inc()
	c.set.GetOrCreatePrometheusHistogram(fmt.Sprintf(`snap_http_request_duration_seconds{route=%q}`, route)).Update(took.Seconds())
}

// addToolCall takes the status that HTTP would give.
func (c counters) addToolCall(tool string, status int) {
	c.set.GetOrCreateCounter(fmt.Sprintf(`snap_mcp_calls_total{code="%d",tool=%q}`, status, tool)).Inc()
}

func (c counters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metrics.ExposeMetadata(true)
	c.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}

// recorder remembers how a request was answered.
type recorder struct {
	http.ResponseWriter
	status  int
	failure string
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// noteFailure puts an error in the log line of its request.
func noteFailure(w http.ResponseWriter, text string) {
	switch w := w.(type) {
	case *recorder:
		w.failure = text
	case interface{ Unwrap() http.ResponseWriter }:
		noteFailure(w.Unwrap(), text)
	}
}

// observed counts and logs each request.
func (s *Server) observed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		answer := &recorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(answer, r)
		route := cmp.Or(r.Pattern, "refused")
		took := time.Since(start)
		level := slog.LevelInfo
		s.counters.addRequest(route, answer.status, took)
		if answer.status >= http.StatusInternalServerError {
			level = slog.LevelError
		} else if r.URL.Path == "/healthz" {
			level = slog.LevelDebug
		}
		who, _ := s.caller(r.Header)
		s.options.Logger.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", answer.status,
			"ms", float64(took.Microseconds())/1000, "caller", who.Name, "peer", r.RemoteAddr, "error", answer.failure)
	})
}
