package peer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/stall"
	"github.com/snap/snap/refs"
)

// Error is a server's refusal, or for a Status of 0 the failure to reach it.
type Error struct {
	Status        int
	Message, Hint string
}

func (e *Error) Error() string { return e.Message }

// ErrDenied is the kind of an [Error] that a token or a policy caused.
var ErrDenied = fault.ErrDenied

func (e *Error) Unwrap() error {
	return map[int]error{
		http.StatusBadRequest: fs.ErrInvalid, http.StatusUnauthorized: ErrDenied, http.StatusForbidden: ErrDenied, http.StatusNotFound: fs.ErrNotExist,
		http.StatusConflict: refs.ErrRaced, http.StatusPreconditionFailed: refs.ErrCollected,
	}[e.Status]
}

// stallTimeout is how long a read may go with no byte moving.
var stallTimeout = 30 * time.Second

// Client is a served store. It implements [refs.Store].
type Client struct {
	base, token string
	http        *http.Client
	life        context.Context
	Close       context.CancelFunc // ends the requests under way

	hasPolicy bool
	permitted atomic.Pointer[Question] // the last move that the policy allowed
}

// Dial checks that a snap serves at address. A password in the address takes the place of token.
func Dial(ctx context.Context, address *url.URL, token string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DialContext = 32, (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	password, _ := address.User.Password()
	bare := *address
	bare.User = nil
	c := &Client{base: strings.TrimRight(bare.String(), "/"), token: cmp.Or(password, token), http: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.life, c.Close = life, func() { cancel(); transport.CloseIdleConnections() }
	greeting, stop := context.WithTimeout(ctx, 20*time.Second)
	defer stop()
	m, err := c.call(greeting, http.MethodGet, "", nil)
	switch refusal, _ := errors.AsType[*Error](err); {
	case m.Version == version:
		c.hasPolicy = m.Policy
		return c, nil
	case m.Version > version:
		err = &Error{Message: c.base + " is served by a newer snap", Hint: "upgrade snap"}
	case refusal == nil || refusal.Status != 0 && !errors.Is(err, ErrDenied):
		err = &Error{Message: c.base + " does not answer as `snap serve` would", Hint: "check the address; for a git repository, use `snap git import`"}
	}
	c.Close()
	return nil, err
}

func (c *Client) send(ctx context.Context, method, path string, body *io.SectionReader, span string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, c.base+prefix+path, nil)
	if err != nil {
		return nil, err
	}
	if body != nil {
		r.Body, r.ContentLength = io.NopCloser(io.NewSectionReader(body, 0, body.Size())), body.Size()
		r.Header.Set("Expect", "100-continue") // A refusal comes before the upload, not in the middle of it.
	}
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	if span != "" {
		r.Header.Set("Range", span)
	}
	limit := stallTimeout
	if method != http.MethodGet {
		limit *= 10 // The server checks all that it is sent before it answers.
	}
	response, err := stall.Do(r, limit, c.http.Do)
	if err != nil {
		return nil, c.lost(ctx, cmp.Or(errors.Unwrap(err), err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	var m message
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&m) // A proxy's answer has only its status.
	return nil, &Error{response.StatusCode, c.base + ": " + cmp.Or(m.Error, response.Status), m.Hint}
}

func (c *Client) lost(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return &Error{Message: fmt.Sprintf("cannot reach %s: %v", c.base, err), Hint: "check the address, and that `snap serve` is running there"}
}

func (c *Client) call(ctx context.Context, method, path string, body *io.SectionReader) (m message, err error) {
	response, err := c.send(ctx, method, path, body, "")
	if err != nil {
		return m, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 256<<20))
	if err != nil {
		return m, c.lost(ctx, err)
	}
	return m, json.Unmarshal(data, &m)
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

// Log implements [refs.Store].
func (c *Client) Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error] {
	return func(yield func(refs.Entry, error) bool) {
		for before, limit := uint64(math.MaxUint64), 4; before > 1; limit = min(16*limit, longestPage) {
			page, err := c.entries(ctx, "/log", url.Values{"space": {string(ref.Space)}, "name": {ref.Name}, "before": {fmt.Sprint(before)}, "limit": {fmt.Sprint(limit)}})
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
	if refusal, ok := errors.AsType[*Error](err); err == nil || ok && refusal.Status != 0 && refusal.Status < http.StatusInternalServerError {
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

// Packs is the server's packs, which only it removes.
func (c *Client) Packs() pack.Remote { return packs{c} }

type packs struct{ client *Client }

func (p packs) List() (infos []pack.Info, sweeps uint64, err error) {
	m, err := p.client.call(p.client.life, http.MethodGet, "/packs", nil)
	for _, info := range m.Packs {
		infos = append(infos, pack.Info(info))
	}
	return infos, 0, err
}

// Fetch asks again if the answer is cut short, as it is when the pack goes meanwhile.
func (p packs) Fetch(name string, into []byte, offset int64) (err error) {
	c := p.client
	for range 3 {
		response, sendErr := c.send(c.life, http.MethodGet, "/packs/"+url.PathEscape(name), nil, fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1))
		if sendErr != nil {
			return sendErr
		}
		_, err = io.ReadFull(response.Body, into)
		if response.StatusCode != http.StatusPartialContent {
			err = errors.New("something on the way does not pass on a Range")
		}
		_ = response.Body.Close()
		if err == nil {
			return nil
		} else if errors.Is(err, stall.ErrStalled) {
			break
		}
	}
	return c.lost(c.life, err)
}

func (p packs) Upload(name string, content *io.SectionReader) error {
	path := "/packs/" + name
	if q := p.client.permitted.Load(); q != nil {
		path += "?" + q.query()
	}
	_, err := p.client.call(p.client.life, http.MethodPut, path, content)
	return err
}

func (packs) Fence([]string, bool) error { return errors.ErrUnsupported }
func (packs) Delete([]string) error      { return errors.ErrUnsupported }
