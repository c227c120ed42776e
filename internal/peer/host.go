package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/shelf"
	"github.com/snap/snap/objects"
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

	HasPolicy(ctx context.Context) bool
	// Permit fails unless the policy allows a move. For the zero Question, any push will do.
	Permit(ctx context.Context, q Question) error

	Packs(ctx context.Context) ([]pack.Info, error)
	Outline(ctx context.Context) (packs []pack.Info, whole bool, err error)
	Find(ctx context.Context, low, high objects.ID, kinds []objects.Kind) ([]pack.Info, error)
	Shelf(ctx context.Context) (shelf.Shelf, error)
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

// message is every JSON body of the protocol but a refusal.
type message struct {
	Version int        `json:"version,omitempty"`
	Horizon time.Time  `json:"horizon,omitzero"`
	Policy  bool       `json:"policy,omitempty"`
	Packs   []packInfo `json:"packs,omitempty"`
	Partial bool       `json:"partial,omitempty"` // The packs are too many to list.
	Purges  []string   `json:"purges,omitempty"`  // The names of their records.
	Record  []byte     `json:"record,omitempty"`
	Entries [][]byte   `json:"entries,omitempty"` // as a log holds them
	Claim   Claim      `json:"claim,omitzero"`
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

// Routes serves h. Only those that are not GETs change it.
func Routes(h Host) []Route {
	s := handlers{h}
	return []Route{
		{
			Name:        "store",
			Pattern:     "GET " + prefix,
			Description: "The protocol's version, whether there is a policy, the purges, and the time up to which the logs have expired.",
			Handle:      withJSON(s.describe),
		},
		{
			Name:        "store_heads",
			Pattern:     "GET " + prefix + "/heads",
			Description: "The newest entry of each ref in `space`.",
			Handle:      withJSON(s.heads),
		},
		{
			Name:        "store_log",
			Pattern:     "GET " + prefix + "/log",
			Description: "Up to `limit` entries of the ref `name` in `space`, newest first, whose numbers are below `before`.",
			Handle:      withJSON(s.log),
		},
		{
			Name:        "store_receipt",
			Pattern:     "GET " + prefix + "/receipt",
			Description: "The entry with the request id `id`, if any.",
			Handle:      withJSON(s.receipt),
		},
		{
			Name:        "store_append",
			Pattern:     "POST " + prefix + "/log",
			Description: "Append one entry: 409 if the ref has moved, and 412 if the store lacks what it names.",
			Handle:      withJSON(s.append),
		},
		{
			Name:        "store_permit",
			Pattern:     "POST " + prefix + "/permit",
			Description: "403 unless the policy allows the move given by `op`, `label`, `ca_id` and `force`.",
			Handle:      withJSON(s.permit),
		},
		{
			Name:        "store_packs",
			Pattern:     "GET " + prefix + "/packs",
			Description: "List the packs. With `few`, a store that has many answers `partial` instead.",
			Handle:      withJSON(s.packs),
		},
		{
			Name:        "store_find",
			Pattern:     "GET " + prefix + "/find",
			Description: "List the packs that have an object of some `kind` whose id is from `low` to `high`.",
			Handle:      withJSON(s.find),
		},
		{
			Name:        "store_purge",
			Pattern:     "GET " + prefix + "/purges/{name}",
			Description: "The record of a purge, which maps the old commits to the new.",
			Handle:      withJSON(s.purge),
		},
		{
			Name:        "store_upload",
			Pattern:     "PUT " + prefix + "/packs/{name}",
			Description: "Add a pack, which is rehashed. The query names its move, as for store_permit.",
			Handle:      withJSON(s.upload),
		},
		{
			Name:        "store_pack",
			Pattern:     "GET " + prefix + "/packs/{name}",
			Description: "Read a pack, by Range.",
			Handle:      s.pack,
		},
	}
}

// withJSON makes a handler of a function that fills in a reply.
func withJSON(answer func(r *http.Request, reply *message) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		reply := message{Version: version}
		if err := answer(r, &reply); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // If the client has gone, there is nobody to tell.
		return nil
	}
}

// handlers has one method for each route.
type handlers struct{ host Host }

func (s handlers) describe(r *http.Request, reply *message) (err error) {
	reply.Policy = s.host.HasPolicy(r.Context())
	reply.Horizon, err = s.host.Horizon(r.Context())
	if err != nil {
		return err
	}
	files, denied := s.host.Shelf(r.Context())
	if denied != nil {
		return nil //nolint:nilerr // A caller who can read no pack has no history to bring up to date.
	}
	purges, err := files.List(r.Context(), shelf.Purges)
	for _, item := range purges {
		reply.Purges = append(reply.Purges, item.Name)
	}
	return err
}

func (s handlers) purge(r *http.Request, reply *message) error {
	files, err := s.host.Shelf(r.Context())
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	if strings.ContainsAny(name, "./") {
		return fault.New(fault.ErrNotFound, "there is no purge %.100q", name)
	}
	reply.Record, err = files.Get(r.Context(), shelf.Purges+name)
	return err
}

func (s handlers) heads(r *http.Request, reply *message) error {
	heads, err := s.host.List(r.Context(), refs.Space(r.FormValue("space")))
	if err != nil {
		return err
	}
	return reply.add(heads...)
}

const longestPage = 1000

func (s handlers) log(r *http.Request, reply *message) error {
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	limit = min(max(limit, 1), longestPage)
	before, err := strconv.ParseUint(r.FormValue("before"), 10, 64)
	if err != nil {
		before = math.MaxUint64
	}

	ref := refs.Ref{Space: refs.Space(r.FormValue("space")), Name: r.FormValue("name")}
	for e, err := range s.host.Log(r.Context(), ref) {
		if err != nil {
			return err
		}
		if e.Seq >= before {
			continue
		}
		if err := reply.add(e); err != nil {
			return err
		}
		if len(reply.Entries) == limit {
			break
		}
	}
	return nil
}

func (s handlers) receipt(r *http.Request, reply *message) error {
	e, found, err := s.host.Receipt(r.Context(), r.FormValue("id"))
	if err != nil || !found {
		return err
	}
	return reply.add(e)
}

var errNotOneEntry = fmt.Errorf("%w: the body must hold one well-formed entry", fault.ErrInvalid)

func (s handlers) append(r *http.Request, _ *message) error {
	var request message
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return errNotOneEntry
	}
	entries, err := request.entries()
	if err != nil || len(entries) != 1 {
		return errNotOneEntry
	}
	return s.host.Append(r.Context(), entries[0], request.Claim)
}

func (s handlers) permit(r *http.Request, _ *message) error {
	q, err := questionOf(r)
	if err != nil {
		return err
	}
	return s.host.Permit(r.Context(), q)
}

func (m *message) addPacks(infos []pack.Info) {
	for _, info := range infos {
		m.Packs = append(m.Packs, packInfo(info))
	}
}

func (m *message) packs() (infos []pack.Info) {
	for _, info := range m.Packs {
		infos = append(infos, pack.Info(info))
	}
	return infos
}

func (s handlers) packs(r *http.Request, reply *message) error {
	if r.URL.Query().Has("few") {
		infos, whole, err := s.host.Outline(r.Context())
		reply.addPacks(infos)
		reply.Partial = !whole
		return err
	}
	infos, err := s.host.Packs(r.Context())
	reply.addPacks(infos)
	return err
}

func (s handlers) find(r *http.Request, reply *message) error {
	const shared = 2 // bytes, which keeps the search short
	low, lowErr := objects.ParseID(r.FormValue("low"))
	high, highErr := objects.ParseID(r.FormValue("high"))
	if lowErr != nil || highErr != nil || !bytes.Equal(low[:shared], high[:shared]) {
		return fmt.Errorf("%w: low and high must be ids that start with the same four digits", fault.ErrInvalid)
	}
	var kinds []objects.Kind
	for kind := objects.KindChunk; kind.Valid(); kind++ {
		if slices.Contains(r.Form["kind"], kind.String()) {
			kinds = append(kinds, kind)
		}
	}
	infos, err := s.host.Find(r.Context(), low, high, kinds)
	reply.addPacks(infos)
	return err
}

func (s handlers) upload(r *http.Request, reply *message) error {
	if err := s.permit(r, reply); err != nil {
		return err
	}
	return s.host.Receive(r.Context(), r.PathValue("name"), r.Body)
}

func (s handlers) pack(w http.ResponseWriter, r *http.Request) error {
	content, err := s.host.Pack(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}
