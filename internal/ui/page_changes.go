package ui

import (
	"cmp"
	"net/http"

	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/internal/words"
)

// privateShown is how many private files a page names.
const privateShown = 200

type changesView struct {
	timeline.Work
	Diff     diffView
	Private  privateView
	UndoLink *link // nil if it changed nothing
	UndoVerb string
	Rev      string
	JustDone bool
}

// privateView is the names of some private files, and never their contents.
type privateView struct {
	Files []privateFile
	More  int
}

type privateFile struct {
	Path, Verb, Note string
	Undo             *link
}

func (v *privateView) add(f privateFile) {
	if len(v.Files) == privateShown {
		v.More++
		return
	}
	v.Files = append(v.Files, f)
}

func (s *Server) changesPage(r *http.Request) (view, error) {
	subject, err := subjectOf(r)
	if err != nil {
		return view{}, err
	}
	work, err := s.timeline.Find(r.Context(), subject)
	if err != nil {
		return view{}, err
	}
	tracked, private, err := s.timeline.Changes(r.Context(), work)
	if err != nil {
		return view{}, err
	}
	undo := changesLink(subject).To("undo")
	v := changesView{Work: work, UndoVerb: undoVerb(subject, work), JustDone: r.URL.Query().Has("done")}
	if len(work.Commits) > 0 {
		v.Rev = work.Commits[len(work.Commits)-1].ID.String()
	}
	if !tracked.Empty() || !private.Empty() {
		v.UndoLink = &undo
	}
	for _, f := range private.Files {
		file := privateFile{Path: cmp.Or(f.Path, "."), Verb: f.Status}
		if f.Unsaved != "" {
			file.Note = "cannot be undone: " + f.Unsaved
		} else if f.Path != "" {
			file.Undo = new(undo.With("path", f.Path))
		}
		v.Private.add(file)
	}
	for _, g := range private.Git {
		file := privateFile{Path: g.Folder, Verb: g.Status}
		if len(g.Programs) > 0 {
			file.Note = "including what git runs: " + words.Some(g.Programs)
		}
		v.Private.add(file)
	}
	v.Diff, err = diffOf(r, linkOf("changes", r).With("done", ""), tracked, offers{rev: v.Rev, undo: &undo})
	return view{Template: "changes", Title: work.Title, Data: v}, err
}

func undoVerb(subject timeline.Subject, work timeline.Work) string {
	switch {
	case subject.Run != "" && subject.Prompt > 0:
		return "Undo this prompt"
	case subject.Run != "":
		return "Undo this run"
	case work.Kind == timeline.Undo:
		return "Redo"
	case work.Kind == timeline.Step:
		return "Undo this step"
	}
	return "Undo this commit"
}
