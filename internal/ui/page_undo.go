package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/timeline"
	"github.com/snap/snap/repo"
)

type previewView struct {
	Heading, Verb string
	Work          timeline.Work
	Back, Here    link
	Seen          string
	Conflicts     []string
	Edited        []string // the files that it would change, and that have uncommitted edits
	Diff          diffView
	Private       privateView
}

// undoOf reads the undo that a request's address stands for.
func (s *Server) undoOf(r *http.Request) (v previewView, o repo.RevertOptions, err error) {
	subject, err := subjectOf(r)
	if err != nil {
		return v, o, err
	}
	if v.Work, err = s.timeline.Find(r.Context(), subject); err != nil {
		return v, o, err
	}
	v.Back, v.Here = changesLink(subject), linkOf("undo", r)
	v.Heading, v.Verb = undoVerb(subject, v.Work), "Undo"
	if v.Work.Kind == timeline.Undo {
		v.Verb = "Redo"
	}
	o = v.Work.Undo
	query := r.URL.Query()
	lines := timeline.Lines{Path: query.Get("path")}
	switch {
	case query.Has("lines"):
		if _, err := fmt.Sscanf(query.Get("lines"), "%d-%d", &lines.Start, &lines.End); err != nil {
			return v, o, fault.New(repo.ErrInvalid, "this address names no lines")
		}
		v.Heading = v.Verb + " one hunk of " + lines.Path
		o, err = s.timeline.PickLines(r.Context(), v.Work, lines)
	case lines.Path != "":
		v.Heading = v.Verb + " the change to " + lines.Path
		o.Paths = []string{lines.Path}
	}
	o.Prefer = map[string]repo.Side{"later": repo.Ours, "undo": repo.Theirs}[query.Get("prefer")]
	return v, o, err
}

func (s *Server) previewPage(r *http.Request) (view, error) {
	v, o, err := s.undoOf(r)
	if err != nil {
		return view{}, err
	}
	o.DryRun = true
	plan, err := s.dir.Revert(r.Context(), o)
	if conflict, conflicts := errors.AsType[*repo.ConflictError](err); conflicts {
		for _, c := range conflict.Conflicts[:min(len(conflict.Conflicts), privateShown)] {
			v.Conflicts = append(v.Conflicts, c.Path)
		}
	} else if err != nil {
		return view{}, err
	}
	v.Seen = plan.Seen
	v.Private = privatePlan(plan.Private)
	if v.Edited, err = s.editedAmong(r.Context(), plan.Diff); err != nil {
		return view{}, err
	}
	v.Diff, err = diffOf(r, v.Here, plan.Diff, offers{})
	return view{Template: "preview", Title: v.Heading, Data: v}, err
}

func (s *Server) editedAmong(ctx context.Context, d repo.Diff) (edited []string, err error) {
	status, err := s.dir.Status(ctx, repo.StatusOptions{})
	isEdited := map[string]bool{}
	for _, c := range status.Changes {
		isEdited[c.Path] = true
	}
	for _, c := range d.Changes {
		if isEdited[c.Path] && len(edited) < privateShown {
			edited = append(edited, c.Path)
		}
	}
	return edited, err
}

func privatePlan(u repo.PrivateUndo) (v privateView) {
	for _, left := range u.Left {
		v.add(privateFile{Path: left.Path, Verb: "stays", Note: left.Reason})
	}
	for _, step := range u.Expired {
		v.add(privateFile{Path: step.Names, Verb: "stays", Note: "its checkpoints have expired"})
	}
	for _, g := range u.Git {
		for _, done := range g.Done {
			v.add(privateFile{Path: g.Folder, Verb: "modified", Note: done})
		}
		for _, left := range g.Left {
			v.add(privateFile{Path: g.Folder, Verb: "stays", Note: strings.TrimSuffix(left.What+": "+left.Why+"; "+left.Command, "; ")})
		}
	}
	for _, c := range u.Changes {
		v.add(privateFile{Path: cmp.Or(c.Path, "."), Verb: c.Status})
	}
	return v
}

// undo carries out what a preview showed, and leads to the page of that undo, which offers to redo it.
func (s *Server) undo(r *http.Request) (view, error) {
	_, o, err := s.undoOf(r)
	if err != nil {
		return view{}, err
	}
	if o.Seen = r.PostFormValue("seen"); o.Seen == "" {
		return view{}, fault.New(repo.ErrInvalid, "an undo needs its preview first")
	}
	done, err := s.dir.Revert(context.WithoutCancel(r.Context()), o)
	switch {
	case fault.Is[*repo.ConflictError](err):
		return view{Redirect: link{}.String()}, nil
	case errors.Is(err, repo.ErrIncomplete):
		s.notes.Add(err.Error())
	case err != nil:
		return view{}, err
	}
	result := timeline.Subject{Action: done.Private.Action}
	if done.Outcome == repo.MergeCommitted {
		result.Commit = done.To.Commit
	}
	return view{Redirect: changesLink(result).With("done", "1").String()}, nil
}
