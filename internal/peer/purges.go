package peer

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/snap/snap/internal/shelf"
)

// Shelf reads the records of the server's purges, which is all of its shelf that it shows.
func (c *Client) Shelf() shelf.Shelf { return purges{c} }

// purges implements [shelf.Shelf].
type purges struct{ client *Client }

func (p purges) Get(ctx context.Context, name string) ([]byte, error) {
	m, err := p.client.call(ctx, http.MethodGet, "/purges/"+url.PathEscape(strings.TrimPrefix(name, shelf.Purges)), nil)
	return m.Record, err
}

// List answers as of when the server was dialled.
func (p purges) List(_ context.Context, folder string) (items []shelf.Item, err error) {
	for _, name := range p.client.purges {
		if strings.HasPrefix(name, folder) {
			items = append(items, shelf.Item{Name: name})
		}
	}
	return items, nil
}

func (purges) Put(context.Context, string, []byte) error { return errors.ErrUnsupported }
func (purges) Remove(context.Context, string) error      { return errors.ErrUnsupported }
