package peer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/stall"
	"github.com/snap/snap/refs"
)

// stallTimeout is how long a read may go with no byte moving.
var stallTimeout = 30 * time.Second

// Client is a served store. It implements [refs.Store].
type Client struct {
	name        string // for messages
	base, token string
	conn        net.Conn // the first one, for [DialOver]
	http        *http.Client

	life context.Context // ends at Close
	end  context.CancelFunc

	hasPolicy bool
	purges    []string
	permitted atomic.Pointer[Question] // the last move that the policy allowed
}

// Dial checks that a snap serves at address. A password in the address takes the place of token.
// ctx bounds only that check.
func Dial(ctx context.Context, address *url.URL, token string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	transport.DialContext = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	password, _ := address.User.Password()
	bare := *address
	bare.User = nil
	base := strings.TrimRight(bare.String(), "/")
	return start(ctx, &Client{name: base, base: base, token: cmp.Or(password, token)}, transport)
}

// DialOver is [Dial] for a server that is reached by a connection of another kind, which carries all the
// requests at once. connect is called again if that is lost. name is for messages.
func DialOver(ctx context.Context, name string, connect func(context.Context) (net.Conn, error)) (*Client, error) {
	first, err := connect(ctx) // It is outside any request's time limit, since it may ask the user something.
	if err != nil {
		return nil, err
	}
	c := &Client{name: name, base: "http://localhost", conn: first}
	var used atomic.Bool
	transport := &http.Transport{MaxConnsPerHost: 1, Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		if !used.Swap(true) {
			return first, nil
		}
		return connect(c.life)
	}
	return start(ctx, c, transport)
}

func start(ctx context.Context, c *Client, transport *http.Transport) (*Client, error) {
	c.http = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := c.greet(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// greet checks the server's version, and learns whether it has a policy.
func (c *Client) greet(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, 20*time.Second)
	defer stop()
	m, err := c.call(ctx, http.MethodGet, "", nil)
	switch {
	case m.Version == version:
		c.hasPolicy = m.Policy
		c.purges = m.Purges
		return nil
	case m.Version > version:
		return fault.New(nil, "%s is served by a newer snap", c.name).Advise("upgrade snap")
	case errors.Is(err, pack.ErrOffline), errors.Is(err, fault.ErrDenied), errors.Is(err, context.Canceled):
		return err
	}
	return fault.New(nil, "%s does not answer as a snap server would", c.name).Try(nextstep.CheckServerAddress)
}

// Close cancels the requests for packs that are under way, and makes later ones fail.
func (c *Client) Close() {
	c.end()
	c.http.CloseIdleConnections()
	if c.conn != nil {
		_ = c.conn.Close() // It may be closed already.
	}
}

// untilClose returns a context that also ends at Close.
func (c *Client) untilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if c.life.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(c.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// send makes one request, for the given Range unless that is "". The caller closes the response's body.
func (c *Client) send(ctx context.Context, method, path string, body *io.SectionReader, byteRange string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, c.base+prefix+path, nil)
	if err != nil {
		return nil, err
	}
	if body != nil {
		r.Body = io.NopCloser(io.NewSectionReader(body, 0, body.Size()))
		r.ContentLength = body.Size()
		r.Header.Set("Expect", "100-continue") // A refusal comes before the upload, not in the middle of it.
	}
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	if byteRange != "" {
		r.Header.Set("Range", byteRange)
	}
	limit := stallTimeout
	if method != http.MethodGet {
		limit *= 10 // The server checks all that it is sent before it answers.
	}
	response, err := stall.Do(r, limit, c.http.Do)
	if err != nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // The message names the server already.
		}
		return nil, c.unreachable(ctx, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

func (c *Client) call(ctx context.Context, method, path string, body *io.SectionReader) (m message, err error) {
	response, err := c.send(ctx, method, path, body, "")
	if err != nil {
		return m, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 256<<20))
	if err != nil {
		return m, c.unreachable(ctx, err)
	}
	err = json.Unmarshal(data, &m)
	return m, err
}

func (c *Client) entries(ctx context.Context, path string, query url.Values) ([]refs.Entry, error) {
	m, err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return m.entries()
}

// Head implements [refs.Store].
func (c *Client) Head(ctx context.Context, ref refs.Ref) (refs.Entry, error) {
	for e, err := range c.Log(ctx, ref) {
		return e, err
	}
	return refs.Entry{}, nil
}

// Log implements [refs.Store]. Its pages start small, since most callers want only the newest entries.
func (c *Client) Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error] {
	return func(yield func(refs.Entry, error) bool) {
		before := uint64(math.MaxUint64)
		for limit := 4; before > 1; limit = min(16*limit, longestPage) {
			page, err := c.entries(ctx, "/log", url.Values{
				"space":  {string(ref.Space)},
				"name":   {ref.Name},
				"before": {fmt.Sprint(before)},
				"limit":  {fmt.Sprint(limit)},
			})
			if err != nil {
				yield(refs.Entry{}, err)
				return
			}
			for _, e := range page {
				before = e.Seq
				if !yield(e, nil) {
					return
				}
			}
			if len(page) < limit {
				return
			}
		}
	}
}

// List implements [refs.Store].
func (c *Client) List(ctx context.Context, space refs.Space) ([]refs.Entry, error) {
	return c.entries(ctx, "/heads", url.Values{"space": {string(space)}})
}

// Receipt implements [refs.Store].
func (c *Client) Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error) {
	found, err := c.entries(ctx, "/receipt", url.Values{"id": {requestID}})
	if len(found) == 0 {
		return refs.Entry{}, false, err
	}
	return found[0], true, err
}

type claimKey struct{}

// WithClaim sends why along with what is appended under the returned context.
func WithClaim(ctx context.Context, why Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, why)
}

// Append implements [refs.Store]. If the reply is lost, it asks for the receipt.
func (c *Client) Append(ctx context.Context, e refs.Entry) error {
	var m message
	m.Claim, _ = ctx.Value(claimKey{}).(Claim)
	if err := m.add(e); err != nil {
		return err
	}
	body, _ := json.Marshal(m) // It holds only bytes.
	_, err := c.call(ctx, http.MethodPost, "/log", io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body))))
	if err == nil || isRefusal(err) {
		return err
	}
	if logged, found, _ := c.Receipt(ctx, e.RequestID); found && logged.Ref == e.Ref && logged.To == e.To {
		return nil
	}
	return fmt.Errorf("%w: %w", refs.ErrUncertain, err)
}

// Horizon implements [refs.Store].
func (c *Client) Horizon(ctx context.Context) (time.Time, error) {
	m, err := c.call(ctx, http.MethodGet, "", nil)
	return m.Horizon, err
}

// Expire implements [refs.Store]. Only the server's own gc does it.
func (c *Client) Expire(context.Context, refs.Expiry) (int, error) { return 0, errors.ErrUnsupported }
