package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	tools    *prometheus.CounterVec
}

func newMetrics() *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "snap_http_requests_total", Help: "HTTP requests answered."}, []string{"route", "code"}),
		seconds:  prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "snap_http_request_duration_seconds", Help: "Time to answer an HTTP request."}, []string{"route"}),
		tools:    prometheus.NewCounterVec(prometheus.CounterOpts{Name: "snap_mcp_calls_total", Help: "MCP tool calls, by the status that HTTP would give."}, []string{"tool", "code"}),
	}
	m.registry.MustRegister(m.requests, m.seconds, m.tools, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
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
		s.metrics.requests.WithLabelValues(route, strconv.Itoa(answer.status)).Inc()
		s.metrics.seconds.WithLabelValues(route).Observe(took.Seconds())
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
