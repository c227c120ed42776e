// Package peer lets one snap use the store that another serves: its packs by range,
// and its refs entry by entry. The serving side checks all that it is sent.
package peer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/refs"
)

// Host is the serving side. Its methods are those of [refs.Store] and [pack.Remote], under its policy.
type Host interface {
	Horizon(ctx context.Context) (time.Time, error)
	List(ctx context.Context, space refs.Space) ([]refs.Entry, error)
	Log(ctx context.Context, ref refs.Ref) iter.Seq2[refs.Entry, error]
	Receipt(ctx context.Context, requestID string) (refs.Entry, bool, error)
	// Append fails with [refs.ErrCollected] unless the store holds all that e names.
	Append(ctx context.Context, e refs.Entry, why Claim) error

	HasPolicy() bool
	// Permit fails unless the policy allows a move. For the zero Question, any push will do.
	Permit(ctx context.Context, q Question) error

	Packs(ctx context.Context) ([]pack.Info, error)
	Pack(ctx context.Context, name string) (*io.SectionReader, error)
	Receive(ctx context.Context, name string, content io.Reader) error
}

// Claim is what a client says that a move is, in a policy's terms. An entry alone does not
// tell a new label from a first push, nor a reset from a repointing.
type Claim struct {
	Op    string `json:"op,omitempty"`
	Force bool   `json:"force,omitempty"`
}

const (
	version = 1
	prefix  = "/api/store"
)

// message is every JSON body of the protocol.
type message struct {
	Version int        `json:"version,omitempty"`
	Horizon time.Time  `json:"horizon,omitzero"`
	Policy  bool       `json:"policy,omitempty"`
	Packs   []packInfo `json:"packs,omitempty"`
	Entries [][]byte   `json:"entries,omitempty"` // as a log holds them
	Claim   Claim      `json:"claim,omitzero"`

	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

type packInfo struct {
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	Made    time.Time `json:"made"`
	Leaving bool      `json:"leaving"`
}

func (m *message) add(entries ...refs.Entry) error {
	for _, e := range entries {
		record, err := e.MarshalBinary()
		if err != nil {
			return err
		}
		m.Entries = append(m.Entries, record)
	}
	return nil
}

func (m *message) entries() ([]refs.Entry, error) {
	entries := make([]refs.Entry, len(m.Entries))
	for i, record := range m.Entries {
		if err := entries[i].UnmarshalBinary(record); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Route is one handler. The server words its error.
type Route struct {
	Name, Pattern, Description string
	Handle                     func(http.ResponseWriter, *http.Request) error
}

func answering(name, pattern, description string, answer func(*http.Request, *message) error) Route {
	return Route{name, pattern, description, func(w http.ResponseWriter, r *http.Request) error {
		reply := message{Version: version}
		if err := answer(r, &reply); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // If the client has gone, there is nobody to tell.
		return nil
	}}
}

// Routes serves h. Only those that are not GETs change it.
func Routes(h Host) []Route {
	return []Route{
		answering("store", "GET "+prefix, "The protocol's version, whether there is a policy, and the time up to which the logs have expired.", func(r *http.Request, m *message) (err error) {
			m.Policy = h.HasPolicy()
			m.Horizon, err = h.Horizon(r.Context())
			return err
		}),
		answering("store_heads", "GET "+prefix+"/heads", "The newest entry of each ref in `space`.", func(r *http.Request, m *message) error {
			heads, err := h.List(r.Context(), refs.Space(r.FormValue("space")))
			if err != nil {
				return err
			}
			return m.add(heads...)
		}),
		answering("store_log", "GET "+prefix+"/log", "Up to `limit` entries of the ref `name` in `space`, newest first, whose numbers are below `before`.",
			func(r *http.Request, m *message) error { return readLog(h, r, m) }),
		answering("store_receipt", "GET "+prefix+"/receipt", "The entry with the request id `id`, if any.", func(r *http.Request, m *message) error {
			e, found, err := h.Receipt(r.Context(), r.FormValue("id"))
			if err != nil || !found {
				return err
			}
			return m.add(e)
		}),
		answering("store_append", "POST "+prefix+"/log", "Append one entry: 409 if the ref has moved, and 412 if the store lacks what it names.", func(r *http.Request, _ *message) error {
			var request message
			err := json.NewDecoder(r.Body).Decode(&request)
			if entries, _ := request.entries(); err == nil && len(entries) == 1 {
				return h.Append(r.Context(), entries[0], request.Claim)
			}
			return fmt.Errorf("%w: the body must hold one well-formed entry", fs.ErrInvalid)
		}),
		answering("store_permit", "POST "+prefix+"/permit", "403 unless the policy allows the move given by `op`, `label`, `ca_id` and `force`.",
			func(r *http.Request, _ *message) error { return permit(h, r) }),
		answering("store_packs", "GET "+prefix+"/packs", "List the packs.", func(r *http.Request, m *message) error {
			infos, err := h.Packs(r.Context())
			for _, info := range infos {
				m.Packs = append(m.Packs, packInfo(info))
			}
			return err
		}),
		answering("store_upload", "PUT "+prefix+"/packs/{name}", "Add a pack, which is rehashed. The query names its move, as for store_permit.", func(r *http.Request, _ *message) error {
			if err := permit(h, r); err != nil {
				return err
			}
			return h.Receive(r.Context(), r.PathValue("name"), r.Body)
		}),
		{"store_pack", "GET " + prefix + "/packs/{name}", "Read a pack, by Range.", func(w http.ResponseWriter, r *http.Request) error {
			content, err := h.Pack(r.Context(), r.PathValue("name"))
			if err == nil {
				w.Header().Set("Content-Type", "application/octet-stream")
				http.ServeContent(w, r, "", time.Time{}, content)
			}
			return err
		}},
	}
}

const longestPage = 1000

func readLog(h Host, r *http.Request, m *message) error {
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	before, err := strconv.ParseUint(r.FormValue("before"), 10, 64)
	if err != nil {
		before = math.MaxUint64
	}
	for e, err := range h.Log(r.Context(), refs.Ref{Space: refs.Space(r.FormValue("space")), Name: r.FormValue("name")}) {
		if err == nil && e.Seq < before {
			err = m.add(e)
		}
		if err != nil || len(m.Entries) == min(max(limit, 1), longestPage) {
			return err
		}
	}
	return nil
}
