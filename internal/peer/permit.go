package peer

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/snap/snap/objects"
)

// A pack can be read by all as soon as a server has it, and its move comes afterwards. So where
// there is a policy, a client asks about the move first, and names it again with each upload.

// Question is a move that a client means to make, in a policy's terms.
type Question struct {
	Claim
	Label string     // "" for an unlabelled result
	CA    objects.ID // zero if it is not known
}

func (q Question) query() string {
	values := url.Values{"op": {q.Op}, "label": {q.Label}, "force": {strconv.FormatBool(q.Force)}}
	if !q.CA.IsZero() {
		values.Set("ca_id", q.CA.String())
	}
	return values.Encode()
}

// questionOf reads the query of r. It is the zero Question if there is none.
func questionOf(r *http.Request) (Question, error) {
	values := r.URL.Query()
	q := Question{Claim: Claim{Op: values.Get("op"), Force: values.Get("force") == "true"}, Label: values.Get("label")}
	if text := values.Get("ca_id"); text != "" {
		id, err := objects.ParseID(text)
		if err != nil {
			return Question{}, fmt.Errorf("%w: ca_id: %w", fs.ErrInvalid, err)
		}
		q.CA = id
	}
	return q, nil
}

// HasPolicy reports whether the server had a policy when it was dialled.
func (c *Client) HasPolicy() bool { return c.hasPolicy }

// Permit fails with [fault.ErrDenied] unless the server's policy allows a move. Later uploads name that move.
func (c *Client) Permit(ctx context.Context, q Question) error {
	if _, err := c.call(ctx, http.MethodPost, "/permit?"+q.query(), nil); err != nil {
		return err
	}
	c.permitted.Store(&q)
	return nil
}
