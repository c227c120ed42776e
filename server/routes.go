package server

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/hosting"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// route is one HTTP handler with its description. The mux and the OpenAPI document are both made from these.
type route struct {
	wire.Route
	request, reply reflect.Type // nil for none, or for raw bytes
	uploads        bool         // the body is raw bytes, so the request is in the query
	handle         func(w http.ResponseWriter, r *http.Request, request []byte) error
}

func (s *Server) routes() (all []route) {
	for _, e := range wire.Endpoints() {
		about, request, replyType := e.Describe()
		all = append(all, route{Route: about, request: request, reply: replyType, handle: func(w http.ResponseWriter, r *http.Request, request []byte) error {
			body, status, err := e.Invoke(r.Context(), s.service, request)
			if err != nil {
				return err
			}
			reply(w, status, body)
			return nil
		}})
	}
	for _, p := range peer.Routes(hosting.New(kernel.Of(s.service.Store).Ledger)) {
		rt := route{Route: wire.Route{Tool: p.Name, Pattern: p.Pattern, Description: "For other snaps. " + p.Description}, uploads: strings.HasPrefix(p.Pattern, "PUT ")}
		if !strings.HasPrefix(p.Pattern, "GET ") {
			rt.Effect = wire.Overwrites
		}
		rt.handle = func(w http.ResponseWriter, r *http.Request, _ []byte) error { return p.Handle(w, r) }
		all = append(all, rt)
	}
	document := sync.OnceValue(s.openAPI)
	return append(all,
		download("read_file", "/api/fs/content/{path...}", "a file", s.service.OpenFile),
		upload("write_file", "/api/fs/content/{path...}", "a file", s.service.WriteFile),
		download("read_value", "/api/kv/content/{path...}", "a key's value", s.service.OpenValue),
		upload("write_value", "/api/kv/content/{path...}", "a key's value", s.service.WriteValue),
		s.archiveRoute(),
		plain("health", "GET /healthz", "Answers 200 while the server is up. It needs no token.",
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, []byte(`{"status":"ok"}`)) })),
		plain("metrics", "GET /metrics", "Prometheus metrics.", s.counters),
		plain("openapi", "GET /openapi.json", "This document.",
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, wire.Encode(document())) })),
		plain("mcp", "POST /mcp", "MCP over streamable HTTP.", s.mcpHandler()),
	)
}

func plain(name, pattern, description string, h http.Handler) route {
	return route{Route: wire.Route{Tool: name, Pattern: pattern, Description: description}, handle: func(w http.ResponseWriter, r *http.Request, _ []byte) error {
		h.ServeHTTP(w, r)
		return nil
	}}
}

// download serves stored bytes as something that no browser will show or run.
func download(name, path, what string, open func(context.Context, wire.Source, wire.Text) (wire.Stream, error)) route {
	return route{
		Route:   wire.Route{Tool: name, Pattern: "GET " + path, Description: "Stream " + what + ". It honours Range, and its ETag is the content id."},
		request: reflect.TypeFor[wire.Source](),
		handle: func(w http.ResponseWriter, r *http.Request, request []byte) error {
			var from wire.Source
			if err := wire.Decode(request, &from); err != nil {
				return err
			}
			content, err := open(r.Context(), from, wire.Text(r.PathValue("path")))
			if err != nil {
				return err
			}
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Disposition", "attachment")
			w.Header().Set("ETag", `"`+content.ID.String()+`"`)
			http.ServeContent(w, r, "", time.Time{}, content)
			return nil
		},
	}
}

func (s *Server) archiveRoute() route {
	return route{
		Route:   wire.Route{Tool: "read_archive", Pattern: "GET /api/fs/archive", Strict: true, Description: "Stream a snapshot as a tar or zip, whose bytes depend on its CA id alone."},
		request: reflect.TypeFor[wire.ArchiveRequest](),
		handle: func(w http.ResponseWriter, r *http.Request, request []byte) error {
			var asked wire.ArchiveRequest
			if err := wire.Decode(request, &asked); err != nil {
				return err
			}
			archive, err := s.service.OpenArchive(r.Context(), asked)
			if err != nil {
				return err
			}
			tag := `"` + archive.ID.String() + `"`
			w.Header().Set("ETag", tag)
			if r.Header.Get("If-None-Match") == tag {
				w.WriteHeader(http.StatusNotModified)
				return nil
			}
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Disposition", "attachment; filename=snapshot."+archive.Format)
			if err := archive.Write(w); err != nil {
				s.options.Logger.Warn("an archive was cut short", "error", err)
				panic(http.ErrAbortHandler) // The status has gone, so only a broken connection can tell the client.
			}
			return nil
		},
	}
}

func upload(name, path, what string, write func(context.Context, wire.Target, wire.Text, io.Reader) (wire.Changed, error)) route {
	return route{
		Route:   wire.Route{Tool: name, Pattern: "PUT " + path, Effect: wire.Overwrites, Strict: true, Description: "Stream the body into " + what + ", as one commit."},
		request: reflect.TypeFor[wire.Target](), reply: reflect.TypeFor[wire.Changed](), uploads: true,
		handle: func(w http.ResponseWriter, r *http.Request, request []byte) error {
			var to wire.Target
			if err := wire.Decode(request, &to); err != nil {
				return err
			}
			changed, err := write(r.Context(), to, wire.Text(r.PathValue("path")), r.Body)
			if err != nil {
				return err
			}
			reply(w, http.StatusOK, wire.Encode(changed))
			return nil
		},
	}
}

func (s *Server) mux() http.Handler {
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		fields := sync.OnceValue(func() map[string]*jsonschema.Schema { return schemaOf(rt.request).Properties })
		mux.HandleFunc(rt.Pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.serveRoute(w, r, rt, fields()); err != nil {
				fail(w, err)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		for _, method := range [...]string{http.MethodGet, http.MethodPost, http.MethodPut} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" && pattern != "" {
				w.Header().Add("Allow", method)
			}
		}
		if allowed := w.Header()["Allow"]; len(allowed) > 0 {
			fail(w, fault.New(errWrongMethod, "this route takes %s", strings.Join(allowed, " or ")))
			return
		}
		fail(w, fault.New(repo.ErrNotFound, "there is no route %.200q", r.URL.Path).
			Advise("/openapi.json lists the routes; a slash in a label is written %%2F"))
	})
	return mux
}

func (s *Server) serveRoute(w http.ResponseWriter, r *http.Request, rt route, fields map[string]*jsonschema.Schema) error {
	ctx, err := s.admit(r.Context(), r.Header, rt.Effect)
	if err != nil {
		return err
	}
	if rt.Strict {
		if err := rt.checkQuery(r.URL.RawQuery); err != nil {
			return err
		}
	}
	limit := int64(maxJSON)
	if rt.uploads {
		limit = s.options.MaxUpload
	}
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	r = r.WithContext(ctx)
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	var request []byte
	if rt.takesJSON() {
		request, err = io.ReadAll(r.Body)
	} else {
		request, err = fromURL(r, fields)
	}
	if err != nil {
		return err
	}
	return rt.handle(w, r, request)
}

// takesJSON reports whether the request is the body, rather than the path and the query.
func (rt route) takesJSON() bool {
	return rt.request != nil && strings.HasPrefix(rt.Pattern, "POST ") && !strings.Contains(rt.Pattern, "{")
}

// checkQuery refuses any part of a query string that the route would not obey.
func (rt route) checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return fault.New(repo.ErrInvalid, "the query string is malformed: %v", err).Advise("percent-encode its values")
	}
	names := slices.Sorted(maps.Keys(query))
	if err := wire.CheckFields(rt.request, names); err != nil {
		return err
	}
	for _, name := range names {
		var problem string
		switch {
		case rt.takesJSON():
			problem = "belongs in the JSON body, not in the query string"
		case name != strings.ToLower(name):
			problem = "must be in lower case"
		case len(query[name]) > 1:
			problem = "is given more than once"
		default:
			continue
		}
		return fault.New(repo.ErrInvalid, "the field %q %s", name, problem)
	}
	return nil
}

// fromURL spells the path's and the query's parameters as the JSON that MCP would send.
func fromURL(r *http.Request, fields map[string]*jsonschema.Schema) ([]byte, error) {
	request := map[string]json.RawMessage{}
	query := r.URL.Query()
	for name, field := range fields {
		values := query[name]
		if value := r.PathValue(name); value != "" {
			values = []string{value}
		}
		switch {
		case len(values) == 0:
		case hasType(field, "array"):
			request[name] = wire.Encode(wire.List(values, wire.TextOf))
		case hasType(field, "string"):
			request[name] = wire.Encode(wire.Text(values[0]))
		case values[0] == "" && hasType(field, "boolean"):
			request[name] = json.RawMessage("true")
		case json.Valid([]byte(values[0])):
			request[name] = json.RawMessage(values[0])
		default:
			return nil, fault.New(repo.ErrInvalid, "%s cannot be %.40q", name, values[0])
		}
	}
	return wire.Encode(request), nil
}
