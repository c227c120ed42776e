package ui

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/repo"
)

// link is the address of a page, from the root of them all.
type link struct {
	page  string
	query url.Values
}

func (l link) String() string {
	if len(l.query) == 0 {
		return cmp.Or(l.page, ".")
	}
	return cmp.Or(l.page, "./") + "?" + l.query.Encode()
}

// With returns the link with one more value, or without one if that is empty.
func (l link) With(name, value string) link {
	query := url.Values{}
	maps.Copy(query, l.query)
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return link{page: l.page, query: query}
}

// To returns the same subject on another page.
func (l link) To(page string) link { return link{page: page, query: l.query} }

func linkOf(page string, r *http.Request) link { return link{page: page, query: r.URL.Query()} }

// changesLink leads to what a subject changed.
func changesLink(s timeline.Subject) link {
	l := link{page: "changes"}
	switch {
	case s.Run != "" && s.Prompt > 0:
		return l.With("run", s.Run).With("prompt", strconv.Itoa(s.Prompt))
	case s.Run != "":
		return l.With("run", s.Run)
	case !s.Commit.IsZero():
		return l.With("commit", s.Commit.String())
	}
	return l.With("step", s.Action)
}

// subjectOf is the inverse of changesLink.
func subjectOf(r *http.Request) (s timeline.Subject, err error) {
	query := r.URL.Query()
	s = timeline.Subject{Run: query.Get("run"), Prompt: number(r, "prompt"), Action: query.Get("step")}
	if text := query.Get("commit"); text != "" {
		if s.Commit, err = repo.ParseID(text); err != nil {
			return s, fault.New(repo.ErrNotFound, "there is no commit %.80q", text)
		}
	}
	return s, nil
}

// number reads a value of the query, which is 0 unless it is a positive number.
func number(r *http.Request, name string) int {
	n, _ := strconv.ParseInt(r.URL.Query().Get(name), 10, 32)
	return int(max(n, 0))
}

func fileLink(rev, path string) link { return link{page: "file"}.With("rev", rev).With("path", path) }

// pager is the links to the neighbours of one page of a list.
type pager struct {
	First, Last, Total int // counting from 1
	Previous, Next     *link
}

// paged returns the page of a list that the query's "from" asks for.
func paged[T any](all []T, size int, here link, r *http.Request) ([]T, pager) {
	from := min(number(r, "from"), max(len(all)-1, 0))
	to := min(from+size, len(all))
	p := pager{First: from + 1, Last: to, Total: len(all)}
	if from > 0 {
		p.Previous = new(here.With("from", strconv.Itoa(max(from-size, 0))))
	}
	if to < len(all) {
		p.Next = new(here.With("from", strconv.Itoa(to)))
	}
	return all[from:to], p
}
