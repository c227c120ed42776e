package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
)

// Client reaches the server at URL.
type Client struct{ URL, Token string }

// RemoteError is a server's refusal.
type RemoteError struct {
	Status  int
	Failure Failure
}

func (e *RemoteError) Error() string { return string(e.Failure.Error) }

// Send is [Operation.Call] on a server.
func (o Operation[Request, Reply]) Send(ctx context.Context, c Client, r Request) (reply Reply, err error) {
	request, err := o.httpRequest(ctx, c, Encode(r))
	if err != nil {
		return reply, err
	}
	// A redirect would turn a change into a read, or take the token elsewhere.
	response, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(request)
	if err != nil {
		return reply, fault.New(nil, "cannot reach the server: %v", err).Try(nextstep.StartServer)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	var outcome struct {
		Failure
		Status Status
	}
	if json.Unmarshal(body, &outcome) == nil && (response.StatusCode < 300 || outcome.Status == Rejected) {
		return reply, json.Unmarshal(body, &reply)
	}
	if outcome.Error == "" {
		outcome.Error = Text(fmt.Sprintf("%s answered %s, and does not seem to be a snap server", request.URL.Redacted(), response.Status))
	}
	return reply, &RemoteError{response.StatusCode, outcome.Failure}
}

// httpRequest puts each field in the path if the pattern names it, and else in the query or the body.
func (r Route) httpRequest(ctx context.Context, c Client, body []byte) (*http.Request, error) {
	if u, err := url.Parse(c.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, badRequest("the server's address must start with http:// or https://")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	method, path, _ := strings.Cut(r.Pattern, " ")
	query := url.Values{}
	for name, raw := range fields {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // A number or a boolean stands as it is.
		if !strings.Contains(path, "{"+name+"}") {
			query.Set(name, text)
			continue
		}
		if err := require(name, Text(text)); err != nil {
			return nil, err
		}
		// A dot is escaped so that nothing on the way takes ".." for a step up.
		path = strings.Replace(path, "{"+name+"}", strings.ReplaceAll(url.PathEscape(text), ".", "%2E"), 1)
	}
	if method == http.MethodGet {
		path = strings.TrimSuffix(path+"?"+query.Encode(), "?")
		body = nil
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return request, nil
}
