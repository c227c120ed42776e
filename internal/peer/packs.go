package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/stall"
	"github.com/snap/snap/objects"
)

// Packs is the server's packs, which only it removes.
func (c *Client) Packs() pack.Remote { return packs{c} }

// packs implements [pack.Remote].
type packs struct{ client *Client }

// Finder asks the server which of its packs hold an object.
func (c *Client) Finder() pack.Finder { return packs{c} }

func (p packs) get(ctx context.Context, path string) (message, error) {
	ctx, done := p.client.untilClose(ctx)
	defer done()
	return p.client.call(ctx, http.MethodGet, path, nil)
}

func (p packs) List(ctx context.Context) (infos []pack.Info, sweeps uint64, err error) {
	m, err := p.get(ctx, "/packs")
	return m.packs(), 0, err
}

func (p packs) Outline(ctx context.Context) (infos []pack.Info, whole bool, err error) {
	m, err := p.get(ctx, "/packs?few")
	return m.packs(), !m.Partial, err
}

func (p packs) Find(ctx context.Context, low, high objects.ID, kinds []objects.Kind) iter.Seq2[pack.Info, error] {
	return func(yield func(pack.Info, error) bool) {
		query := url.Values{"low": {low.String()}, "high": {high.String()}}
		for _, kind := range kinds {
			query.Add("kind", kind.String())
		}
		m, err := p.get(ctx, "/find?"+query.Encode())
		if err != nil {
			yield(pack.Info{}, err)
			return
		}
		for _, info := range m.packs() {
			if !yield(info, nil) {
				return
			}
		}
	}
}

// Fetch asks again if the answer is cut short, as it is when the pack goes meanwhile.
func (p packs) Fetch(ctx context.Context, name string, into []byte, offset int64) error {
	const attempts = 3
	ctx, done := p.client.untilClose(ctx)
	defer done()
	byteRange := fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1)
	for attempt := 1; ; attempt++ {
		response, err := p.client.send(ctx, http.MethodGet, "/packs/"+url.PathEscape(name), nil, byteRange)
		if err != nil {
			return err
		}
		err = readRange(response, into)
		if err == nil {
			return nil
		}
		if attempt == attempts || errors.Is(err, stall.ErrStalled) {
			return p.client.unreachable(ctx, err)
		}
	}
}

// readRange fills into from the answer to a request for a range, and closes it.
func readRange(response *http.Response, into []byte) error {
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent {
		return errors.New("something on the way does not pass on a Range")
	}
	_, err := io.ReadFull(response.Body, into)
	return err
}

func (p packs) Upload(ctx context.Context, name string, content *io.SectionReader) error {
	ctx, done := p.client.untilClose(ctx)
	defer done()
	path := "/packs/" + name
	if q := p.client.permitted.Load(); q != nil {
		path += "?" + q.query()
	}
	_, err := p.client.call(ctx, http.MethodPut, path, content)
	return err
}

func (packs) Fence(context.Context, []string, bool) error { return errors.ErrUnsupported }
func (packs) Delete(context.Context, []string) error      { return errors.ErrUnsupported }
