package minio

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Proxy stands in front of any HTTP server. It keeps the Host header, so signatures hold.
type Proxy struct {
	URL string

	target             *url.URL
	listener           net.Listener
	server             *http.Server
	transport          *http.Transport
	requests, up, down atomic.Int64
	latency            atomic.Int64
	keys               atomic.Pointer[Config]
	hook               atomic.Pointer[func(*http.Request) Fault]
}

// Counts is the traffic through a [Proxy]. Bytes include headers.
type Counts struct {
	Requests int64
	Up, Down int64 // bytes from the client, and to it
}

// Fault is what a [Proxy] does to one request. The zero Fault does nothing.
type Fault struct {
	Status          int    // Answer with this, and do not forward.
	RejectTrailers  bool   // Answer 501 to a checksum header or trailer, or an aws-chunked body.
	StripConditions bool   // Forward without If-Match and If-None-Match. For S3, see [Bucket.Via].
	After           func() // Call this once the server has answered.
	DropReply       bool   // Forward, then hang up.
	CutBody         bool   // Hang up halfway through the reply's body.
}

// NewProxy listens on loopback, and forwards to the server at target.
func NewProxy(target string) (*Proxy, error) {
	to, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		URL:       "http://" + listener.Addr().String(),
		target:    to,
		listener:  listener,
		transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve)}
	go p.server.Serve(countingListener{listener, p}) //nolint:errcheck // It ends at Close.
	return p, nil
}

// Close hangs up on every client.
func (p *Proxy) Close() error {
	defer p.transport.CloseIdleConnections()
	defer p.listener.Close() //nolint:errcheck // The server has closed it, unless it had yet to start serving.
	return p.server.Close()
}

// Take returns the counts since the last Take.
func (p *Proxy) Take() Counts {
	return Counts{Requests: p.requests.Swap(0), Up: p.up.Swap(0), Down: p.down.Swap(0)}
}

// SetLatency delays each request by d.
func (p *Proxy) SetLatency(d time.Duration) { p.latency.Store(int64(d)) }

// SetFault has hook, which may be nil, choose the fate of each request. It is called concurrently, and may block.
func (p *Proxy) SetFault(hook func(*http.Request) Fault) { p.hook.Store(&hook) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	time.Sleep(time.Duration(p.latency.Load()))
	var fault Fault
	if hook := p.hook.Load(); hook != nil && *hook != nil {
		fault = (*hook)(r)
	}
	if fault.RejectTrailers && hasChecksum(r.Header) {
		fault.Status = http.StatusNotImplemented
	}
	if fault.Status != 0 {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(fault.Status)
		return
	}
	if 0 < r.ContentLength && r.ContentLength <= 1<<20 {
		// A small body is read first and sent at once, so that the server cannot refuse it halfway.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	} else {
		// Otherwise the start of the reply closes the request's body, which the transport may still be reading.
		_ = http.NewResponseController(w).EnableFullDuplex()
		defer r.Body.Close()
	}
	forward := &httputil.ReverseProxy{
		Transport: p.transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = p.target.Scheme, p.target.Host
			// MinIO hangs up without warning after it refuses a conditional write.
			r.Out.Close = r.In.Method == http.MethodPut && r.In.Header.Get("If-Match")+r.In.Header.Get("If-None-Match") != ""
			if fault.StripConditions {
				p.stripConditions(r.Out)
			}
		},
		ModifyResponse: fault.spoil,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	forward.ServeHTTP(w, r)
}

func (p *Proxy) stripConditions(r *http.Request) {
	r.Header.Del("If-Match")
	r.Header.Del("If-None-Match")
	if c := p.keys.Load(); c != nil {
		_ = sign(r, *c) // The server reports a bad signature.
	}
}

var errFault = errors.New("the proxy hung up on purpose")

func (f Fault) spoil(reply *http.Response) error {
	if f.After != nil {
		f.After()
	}
	if f.DropReply {
		return errFault
	}
	if f.CutBody {
		reply.Body = &cutBody{reply.Body, reply.ContentLength / 2}
	}
	return nil
}

type cutBody struct {
	io.ReadCloser
	left int64
}

func (c *cutBody) Read(p []byte) (int, error) {
	if c.left <= 0 {
		return 0, errFault
	}
	n, err := c.ReadCloser.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	return n, err
}

func hasChecksum(h http.Header) bool {
	for name := range h {
		if name == "X-Amz-Trailer" || strings.HasPrefix(name, "X-Amz-Checksum-") || name == "X-Amz-Sdk-Checksum-Algorithm" {
			return true
		}
	}
	return strings.Contains(h.Get("Content-Encoding"), "aws-chunked")
}

type countingListener struct {
	net.Listener
	p *Proxy
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.p}, err
}

type countingConn struct {
	net.Conn
	p *Proxy
}

func (c countingConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.p.up.Add(int64(n))
	return n, err
}

// Write counts first, so that a client that has its reply finds it counted.
func (c countingConn) Write(b []byte) (int, error) {
	c.p.down.Add(int64(len(b)))
	return c.Conn.Write(b)
}
