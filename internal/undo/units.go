package undo

import (
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// units finds, among the changes of one step, those to files that go back only together.
type units struct {
	*virtual
	views    []*attrtree.View
	folderOf map[string]string   // For each directory, the outermost unit that holds it, or "".
	members  map[string][]string // By the name of the unit, parents first.
}

func newUnits(v *virtual, step checkpoint.Step) *units {
	return &units{
		virtual:  v,
		views:    []*attrtree.View{step.From.Files, step.To.Files},
		folderOf: map[string]string{"": ""},
		members:  map[string][]string{},
	}
}

// add notes the unit that path belongs to, and reports whether there is one.
func (u *units) add(path string) bool {
	if folder := u.folder(path); folder != "" {
		if u.members[folder] == nil {
			u.members[folder] = u.beneath(folder, u.views...)
		}
		return true
	}

	files := workdir.DatabaseFiles(path)
	hasSideFile := slices.ContainsFunc(files[1:], u.isFileAnywhere)
	if !hasSideFile || !u.isFileAnywhere(files[0]) {
		return false
	}
	u.members[files[0]] = files
	return true
}

func (u *units) isFileAnywhere(path string) bool {
	isFile := func(view *attrtree.View) bool { return u.in(view, path).Type == objects.File }
	return slices.ContainsFunc(u.views, isFile) || u.at(path).Type == objects.File
}

func (u *units) folder(path string) string {
	folder, known := u.folderOf[path]
	if known {
		return folder
	}
	folder = u.folder(objects.Parent(path))
	for _, view := range u.views {
		isUnit, err := checkpoint.IsUnitFolder(view, path)
		if err != nil {
			u.err = err
		}
		if isUnit && folder == "" {
			folder = path
		}
	}
	u.folderOf[path] = folder
	return folder
}

// undoUnit puts all of a database or a repository back, if none of it has changed since.
func (p *planner) undoUnit(step checkpoint.Step, name string, members []string) {
	isTrackedNow := func(path string) bool { return isCommitted(step, p.at(path)) && !p.at(path).IsDir() }
	// A socket holds no data, and a file that the step never had as a private one is the commit's to undo.
	members = slices.DeleteFunc(slices.Clone(members), func(path string) bool {
		before, after, present := p.in(step.From.Files, path), p.in(step.To.Files, path), p.at(path)
		isSpecial := before.Exists() && before.Type == 0 || present.Exists() && present.Type == 0
		wasPrivate := before.Exists() || leftByCommit(step, after).Exists()
		return isSpecial || isCommitted(step, before) || isTrackedNow(path) && !wasPrivate
	})
	isAsIn := func(view *attrtree.View) bool {
		differs := func(path string) bool {
			present, then := p.at(path), leftByCommit(step, p.in(view, path))
			return !present.SameContent(then)
		}
		return !slices.ContainsFunc(members, differs)
	}
	if isAsIn(step.From.Files) && !isAsIn(step.To.Files) {
		delete(p.left, name)
		return
	}

	p.guarded = append(p.guarded, members...)
	for _, path := range members {
		before, present := p.in(step.From.Files, path), p.at(path)
		if p.Busy[path] != "" {
			p.leaveBusy(step, name, path)
			return
		}
		if why := whyUnsaved(before, present); why != "" && !before.SameContent(present) {
			p.leave(step, name, why)
			return
		}
		if isTrackedNow(path) && !before.SameContent(present) {
			p.leave(step, name, whyUnitTracked)
			return
		}
	}
	if !isAsIn(step.To.Files) {
		p.leave(step, name, whyUnitChanged)
		return
	}
	if !p.makeParents(name, step.From.Files) {
		p.leave(step, name, whyBlocked)
		return
	}

	delete(p.left, name)
	for _, path := range members {
		before, present := p.in(step.From.Files, path), p.at(path)
		differs := !before.Same(present) || before.Class != present.Class
		if differs && whyUnsaved(before, present) == "" && !isTrackedNow(path) {
			p.put(step, path, before)
		}
	}
}
