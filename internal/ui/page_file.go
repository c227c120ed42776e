package ui

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

const (
	namesOnPage = 500
	linesOnPage = 3000
)

type fileView struct {
	Rev, Path string
	Commit    repo.Commit
	Crumbs    []crumb
	Here      link
	Entry     repo.Entry
	Pager     pager

	IsDir   bool
	Names   []name
	Note    string
	Image   *link
	IsText  bool
	Blamed  bool
	Stretch []stretch
}

type crumb struct{ Name, Path string }

type name struct {
	repo.Entry
	Path  string
	IsDir bool
}

// stretch is neighbouring lines, and the work that wrote them if that was asked.
type stretch struct {
	Work *timeline.Work
	Link link
	Rows []row
}

func (s *Server) filePage(r *http.Request) (view, error) {
	query := r.URL.Query()
	v := fileView{Rev: cmp.Or(query.Get("rev"), "HEAD"), Path: strings.Trim(query.Get("path"), "/"), Here: linkOf("file", r), Blamed: query.Has("blame")}
	var err error
	if v.Commit, err = s.dir.Store().ReadCommit(r.Context(), v.Rev); err != nil {
		return view{}, err
	}
	snapshot, err := s.dir.Store().Snapshot(r.Context(), v.Commit.ID.String())
	if err != nil {
		return view{}, err
	}
	if v.Entry, err = snapshot.Entry(v.Path); err != nil {
		return view{}, err
	}
	for at := v.Path; at != ""; at = objects.Parent(at) {
		v.Crumbs = slices.Insert(v.Crumbs, 0, crumb{Name: path.Base(at), Path: at})
	}
	v.IsDir = v.Entry.Type == objects.Dir
	if v.IsDir {
		err = s.list(r, &v)
	} else {
		err = s.show(r, &v)
	}
	return view{Template: "file", Title: cmp.Or(v.Path, "Files"), Data: v}, err
}

func (s *Server) list(r *http.Request, v *fileView) error {
	entries, err := objects.ReadTree(kernel.Of(s.dir.Store()).Ledger.Objects(r.Context()), v.Entry.ID)
	var folders, files []name
	for _, e := range entries {
		if n := (name{Entry: e, Path: objects.Join(v.Path, e.Name), IsDir: e.Type == objects.Dir}); n.IsDir {
			folders = append(folders, n)
		} else {
			files = append(files, n)
		}
	}
	v.Names, v.Pager = paged(append(folders, files...), namesOnPage, v.Here, r)
	return err
}

func (s *Server) show(r *http.Request, v *fileView) error {
	e := v.Entry
	switch {
	case !hasContent(e):
		v.Note = "This is a " + e.Type.String() + "."
		return nil
	case isImage(v.Path) && e.Type == objects.File && e.Size <= largestImage:
		v.Image = imageLink(e)
		return nil
	case e.Size > largestShown:
		v.Note = "This file is too large to show."
		return nil
	}
	text, isText, err := merge.StoreOpener(kernel.Of(s.dir.Store()).Ledger.Objects(r.Context())).ReadText(v.Path, e, false)
	switch {
	case err != nil:
		return err
	case !isText:
		v.Note = "This file is binary."
		return nil
	case len(text) == 0:
		v.Note = "This file is empty."
		return nil
	case !utf8.Valid(text):
		v.Note = notUTF8
	}
	v.IsText = true
	_, v.Pager = paged(merge.Lines(text), linesOnPage, v.Here, r)
	c := newBudget().colour(v.Path, text, v.Pager.Last)
	var rows []row
	for n := v.Pager.First; n <= v.Pager.Last; n++ {
		rows = append(rows, row{New: n, Pieces: c.line(n - 1)})
	}
	v.Stretch = []stretch{{Rows: rows}}
	if v.Blamed {
		v.Stretch, err = s.blame(r.Context(), v, rows)
	}
	return err
}

func (s *Server) blame(ctx context.Context, v *fileView, rows []row) (stretches []stretch, err error) {
	lines, err := s.dir.Store().Blame(ctx, v.Commit.ID.String(), v.Path)
	if err != nil {
		return nil, err
	}
	var commits []repo.Commit
	for _, r := range rows {
		c := *lines[r.New-1].Commit
		if len(commits) == 0 || commits[len(commits)-1].ID != c.ID {
			commits = append(commits, c)
			stretches = append(stretches, stretch{Link: changesLink(timeline.Subject{Commit: c.ID})})
		}
		last := &stretches[len(stretches)-1]
		last.Rows = append(last.Rows, r)
	}
	works, err := s.timeline.Describe(commits)
	for i := range works {
		stretches[i].Work = &works[i]
	}
	return stretches, err
}
