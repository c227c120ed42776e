package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/stall"
)

// Packs is the server's packs, which only it removes.
func (c *Client) Packs() pack.Remote { return packs{c} }

// packs implements [pack.Remote].
type packs struct{ client *Client }

func (p packs) List(ctx context.Context) (infos []pack.Info, sweeps uint64, err error) {
	ctx, done := p.client.untilClose(ctx)
	defer done()
	m, err := p.client.call(ctx, http.MethodGet, "/packs", nil)
	for _, info := range m.Packs {
		infos = append(infos, pack.Info(info))
	}
	return infos, 0, err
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
