// Package ui is the timeline in a browser: a few pages of HTML about one working directory, for its owner alone.
//
// Every page is rendered here, and has an address. The only request that changes anything is the POST of an undo.
package ui

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/repo"
)

//go:embed web
var web embed.FS

// Server serves the pages of one directory.
type Server struct {
	dir      *repo.Dir
	timeline *timeline.Reader
	pages    *template.Template
	guard    guard
	notes    *Notes
	mu       sync.Mutex // One page is made at a time, so that the notes are its own.
}

// Notes collects the warnings of a directory, for the page that is being made. The zero value is ready.
type Notes struct {
	mu    sync.Mutex
	texts []string
}

// Add is for [repo.Options.Warn].
func (n *Notes) Add(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.texts, text) {
		n.texts = append(n.texts, text)
	}
}

func (n *Notes) take() (texts []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	texts, n.texts = n.texts, nil
	return texts
}

// New returns the server for a loopback address. notes hears the directory's warnings.
func New(d *repo.Dir, notes *Notes, at *net.TCPAddr) *Server {
	s := &Server{dir: d, timeline: timeline.New(d), notes: notes, guard: newGuard(at)}
	s.pages = template.Must(template.New("").Funcs(s.functions()).ParseFS(web, "web/*.html"))
	return s
}

// URL is the address to open, with its token.
func (s *Server) URL() string { return s.guard.url() }

// Serve answers on l until ctx ends.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	h := &http.Server{Handler: s.guard.around(s.routes()), ReadTimeout: 30 * time.Second, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn)}
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.mu.Lock() // An undo that is under way is finished.
	defer s.mu.Unlock()
	return h.Close()
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page(s.timelinePage))
	mux.Handle("GET /changes", s.page(s.changesPage))
	mux.Handle("GET /file", s.page(s.filePage))
	mux.Handle("GET /undo", s.page(s.previewPage))
	mux.Handle("POST /undo", s.page(s.undo))
	mux.HandleFunc("GET /image", s.image)
	mux.HandleFunc("GET /stamp", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, s.timeline.Stamp(r.Context())) // The page asks again.
	})
	for _, name := range []string{"style.css", "script.js", "icon.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "web/"+name) })
	}
	mux.Handle("/", s.page(func(*http.Request) (view, error) {
		return view{}, fault.New(repo.ErrNotFound, "there is no such page")
	}))
	return mux
}

// view is a page that is ready to be rendered, or else where to go instead.
type view struct {
	Template, Title string
	Data            any // The template's own.
	Redirect        string

	Project, Label string
	Unfinished     string // The command that has stopped for conflicts, if any.
	Notes          []string
}

// failure is the data of the page for an error.
type failure struct{ Text, Hint string }

func (s *Server) page(build func(*http.Request) (view, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		v, err := build(r)
		status := http.StatusOK
		if err != nil {
			status = statusOf(err)
			v = view{Template: "failure", Title: titles[status], Data: failure{Text: err.Error(), Hint: repo.Hint(err)}}
		}
		if v.Redirect != "" { // Its notes wait for the next page.
			w.Header().Set("Location", v.Redirect)
			w.WriteHeader(http.StatusSeeOther)
			return
		}
		v.Project = filepath.Base(s.dir.Root())
		if state, err := kernel.Of(s.dir.Store()).Dir.Load(r.Context()); err == nil {
			v.Label, v.Unfinished = string(state.Label), state.Unfinished()
		}
		v.Notes = s.notes.take()
		var html bytes.Buffer
		if err := s.pages.ExecuteTemplate(&html, v.Template, v); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = html.WriteTo(w) // If the browser has gone, there is nobody to tell.
	})
}

var titles = map[int]string{
	http.StatusNotFound:            "Not found",
	http.StatusBadRequest:          "That cannot be done",
	http.StatusForbidden:           "That is not allowed",
	http.StatusConflict:            "Nothing was changed",
	http.StatusInternalServerError: "Something went wrong",
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, repo.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, repo.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, repo.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, repo.ErrDirty), errors.Is(err, repo.ErrUnchanged), errors.Is(err, repo.ErrBusy), fault.Is[*repo.RejectedError](err):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
