package undo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// GitStep is a stretch of steps that changed one git folder, with nothing else changing it in between.
type GitStep struct {
	Folder        string // Its path in the directory, or its absolute path if it lies outside.
	Outside       bool
	before, after checkpoint.View
	gitWrote      bool // As in [checkpoint.Action], for any of the steps.
	// risky has the start of each step that may have destroyed objects, newest first.
	risky []checkpoint.View
}

// GitSteps lists what the steps, which are newest first, did to git folders within paths.
func GitSteps(steps []checkpoint.Step, paths []string) ([]GitStep, error) {
	var all []GitStep
	oldest := map[string]int{} // For each folder, where in all its oldest stretch is.
	limit := trees.SetOf(paths...)
	for _, step := range steps {
		changes, err := step.Changes()
		if err != nil {
			return nil, err
		}
		for _, c := range changes.Git {
			g := GitStep{Folder: c.Folder, Outside: filepath.IsAbs(c.Folder), before: step.From, after: step.To, gitWrote: step.GitWrote}
			if !trees.IsWhole(paths) && (g.Outside || !limit.Holds(g.Folder)) {
				continue
			}
			if c.Matters {
				g.risky = []checkpoint.View{step.From}
			}
			if i, found := oldest[g.Folder]; found {
				joins, err := g.leadsTo(all[i])
				if err != nil {
					return nil, err
				}
				if joins {
					all[i].before = g.before
					all[i].gitWrote = all[i].gitWrote || g.gitWrote
					all[i].risky = append(all[i].risky, g.risky...)
					continue
				}
			}
			oldest[g.Folder] = len(all)
			all = append(all, g)
		}
	}
	return all, nil
}

// in returns the view that has the folder, and the folder's path there.
func (g GitStep) in(v checkpoint.View) (*attrtree.View, string) {
	if g.Outside {
		return v.Git, ""
	}
	return v.Files, g.Folder
}

func (g GitStep) node(v checkpoint.View) (attrtree.Node, error) {
	view, path := g.in(v)
	return view.Lookup(path)
}

func (g GitStep) leadsTo(later GitStep) (bool, error) {
	end, err := g.node(g.after)
	if err != nil {
		return false, err
	}
	start, err := g.node(later.before)
	return end.ID == start.ID, err
}

// GitTarget is where a [GitStep] is undone.
type GitTarget struct {
	Dir      workdir.Dir // The working directory.
	Now      checkpoint.View
	Store    objects.Reader
	Resuming bool
	DryRun   bool
}

// gitFolder gives package gitundo the files of one folder.
type gitFolder struct {
	GitTarget
	ctx     context.Context
	prefix  string                      // The folder's path in Dir.
	states  [3]map[string]attrtree.Node // By [gitundo.State], and then by path in the folder. The folder itself is "".
	parents []workdir.Edit              // They make the directories above the folder.
}

// Undo takes the stretch back.
func (g GitStep) Undo(ctx context.Context, target GitTarget) (gitundo.Outcome, error) {
	f := &gitFolder{GitTarget: target, ctx: ctx, prefix: g.Folder}
	if g.Outside {
		var parent string
		parent, f.prefix = filepath.Split(g.Folder)
		f.Dir = workdir.Dir{Root: parent, Disk: target.Dir.Disk}
	}
	for state, v := range []checkpoint.View{g.before, g.after, target.Now} {
		var err error
		f.states[state], err = listFolder(g.in(v))
		if err != nil {
			return gitundo.Outcome{}, err
		}
	}
	for _, v := range slices.Backward(g.risky) {
		if v == g.before {
			continue
		}
		between, err := listFolder(g.in(v))
		if err != nil {
			return gitundo.Outcome{}, err
		}
		f.addLostObjects(between)
	}
	for dir := objects.Parent(f.prefix); dir != ""; dir = objects.Parent(dir) {
		n, err := g.before.Files.Lookup(dir)
		if err != nil {
			return gitundo.Outcome{}, err
		}
		f.parents = append(f.parents, workdir.Edit{Change: attrtree.Change{Path: dir, To: n}})
	}

	files, why, err := f.files()
	if err != nil || why != "" {
		return gitundo.Outcome{Left: []gitundo.Left{{What: "the git folder", Why: why}}}, err
	}
	return gitundo.Undo(ctx, gitundo.Folder{
		GitDir:         filepath.Join(f.Dir.Root, f.prefix),
		Files:          files,
		FilesStay:      g.gitWrote && (g.Outside || g.Folder == ".git"),
		Extract:        f.extract,
		Restore:        f.restore,
		RestoreFolders: f.restoreFolders,
	}, f.DryRun)
}

// addLostObjects counts, as there beforehand, the objects that one step made and a later one destroyed.
// A branch that the steps moved stays where it is, and needs them.
func (f *gitFolder) addLostObjects(between map[string]attrtree.Node) {
	before, after := f.states[gitundo.Before], f.states[gitundo.After]
	for path, n := range between {
		isLost := n.IsSavedLeaf() && !before[path].Exists() && !n.SameContent(after[path])
		if !isLost || gitundo.Classify(path) != gitundo.Object {
			continue
		}
		repository := objects.Parent(path)
		for repository != "" && !between[objects.Join(repository, "HEAD")].Exists() {
			repository = objects.Parent(repository)
		}
		if !before[objects.Join(repository, "HEAD")].Exists() {
			continue // The steps made that repository, so none of it is undone.
		}
		for ; !before[path].Exists(); path = objects.Parent(path) {
			before[path] = between[path]
		}
	}
}

func listFolder(view *attrtree.View, path string) (map[string]attrtree.Node, error) {
	dir, err := view.Lookup(path)
	if err != nil || !dir.IsDir() {
		return map[string]attrtree.Node{}, err
	}
	nodes := map[string]attrtree.Node{"": dir}
	return nodes, view.Walk("", dir, func(path string, n attrtree.Node) error {
		nodes[path] = n
		return nil
	})
}

func versionOf(n attrtree.Node) gitundo.Version {
	if !n.IsSavedLeaf() {
		return ""
	}
	return gitundo.Version(fmt.Sprint(n.ID, n.Type, n.Mode))
}

// files lists the files of all three states, or says why the folder must stay as it is.
func (f *gitFolder) files() (files []gitundo.File, why string, err error) {
	paths := map[string]bool{}
	for _, nodes := range f.states {
		for path, n := range nodes {
			if n.Class == attrtree.Unsaved && n.Type != 0 && gitundo.Classify(path) != gitundo.Noise {
				return nil, "it was not saved whole, as " + n.Reason, nil
			}
			if n.IsSavedLeaf() {
				paths[path] = true
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		before, now := f.states[gitundo.Before][path], f.states[gitundo.Now][path]
		file := gitundo.File{Path: path, Before: versionOf(before), After: versionOf(f.states[gitundo.After][path]), Now: versionOf(now)}
		if f.Resuming && file.Now != file.Before && file.Now != file.After {
			unfinished, err := isHalfWritten(f.Store, now, before)
			if err != nil {
				return nil, "", err
			}
			if unfinished {
				file.Now = file.After
			}
		}
		files = append(files, file)
	}
	return files, "", nil
}

// withDirs adds to edits, which are by path in the folder, those that make the directories above them as in a state.
func (f *gitFolder) withDirs(edits map[string]attrtree.Change, state gitundo.State) []workdir.Edit {
	for path, c := range maps.Clone(edits) {
		for c.To.Exists() && path != "" {
			path = objects.Parent(path)
			if _, planned := edits[path]; !planned {
				edits[path] = attrtree.Change{To: f.states[state][path]}
			}
		}
	}
	var list []workdir.Edit
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		c := edits[path]
		c.Path = path
		list = append(list, workdir.Edit{Change: c})
	}
	return list
}

func (f *gitFolder) extract(state gitundo.State, dest string, want func(path string) bool) error {
	wanted := map[string]attrtree.Change{}
	for path, n := range f.states[state] {
		if n.IsSavedLeaf() && want(path) {
			wanted[path] = attrtree.Change{To: n}
		}
	}
	store := f.Store
	if f.DryRun && state == gitundo.Now {
		var err error
		store, err = f.readPresent(wanted)
		if err != nil {
			return err
		}
	}
	edits := slices.DeleteFunc(f.withDirs(wanted, state), func(e workdir.Edit) bool { return e.Path == "" })
	for i := range edits {
		edits[i].To.Attrs = attrtree.Attrs{Mode: 0o700} // The copy is only for git to read.
	}
	failed, err := (&workdir.Dir{Root: dest}).ApplyEdits(f.ctx, store, edits)
	if err == nil && len(failed) > 0 {
		err = fmt.Errorf("cannot copy %q out of a checkpoint: %s", failed[0].Path, failed[0].Reason)
	}
	return err
}

// readPresent returns a store that has the content of some present files. A dry run has only hashed those that no checkpoint holds.
func (f *gitFolder) readPresent(files map[string]attrtree.Change) (objects.Reader, error) {
	store := objects.NewOverlay(f.Store)
	for name, c := range files {
		if objects.CheckBlob(f.Store, c.To.Entry().Blob()) == nil {
			continue
		}
		content, err := f.Dir.Open(path.Join(f.prefix, name))
		if err != nil {
			return nil, err
		}
		blob, err := objects.WriteBlob(store, content)
		_ = content.Close() // It was only read.
		if err != nil {
			return nil, err
		}
		c.To.ID = blob.ID // git may have written it since.
		c.To.Size = blob.Size
		files[name] = c
	}
	return store, nil
}

func (f *gitFolder) restore(paths []string) (map[string]string, error) {
	wanted := map[string]attrtree.Change{}
	for _, path := range paths {
		c := attrtree.Change{From: f.states[gitundo.Now][path], To: f.states[gitundo.Before][path]}
		if !c.To.IsSavedLeaf() {
			c.To = attrtree.Node{}
		}
		wanted[path] = c
	}
	failed, err := f.apply(f.withDirs(wanted, gitundo.Before))
	for path, c := range wanted {
		if failed[path] == "" {
			f.states[gitundo.Now][path] = c.To
		}
	}
	return failed, err
}

func (f *gitFolder) restoreFolders() error {
	wanted := map[string]attrtree.Change{}
	for path, n := range f.states[gitundo.Before] {
		if n.IsDir() && !f.states[gitundo.Now][path].Exists() {
			wanted[path] = attrtree.Change{To: n}
		}
	}
	_, err := f.apply(f.withDirs(wanted, gitundo.Before))
	return err
}

// apply carries out edits whose paths are in the folder, and says why any failed.
func (f *gitFolder) apply(edits []workdir.Edit) (map[string]string, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	for i := range edits {
		edits[i].Path = path.Join(f.prefix, edits[i].Path)
	}
	if f.Resuming {
		var paths []string
		for _, e := range edits {
			paths = append(paths, e.Path)
		}
		if err := f.Dir.RemoveTemporariesOf(paths); err != nil {
			return nil, err
		}
	}
	parents := slices.Clone(f.parents)
	slices.Reverse(parents)
	skipped, err := f.Dir.ApplyEdits(f.ctx, f.Store, append(parents, edits...))
	failed := map[string]string{}
	for _, s := range skipped {
		failed[strings.TrimPrefix(s.Path, f.prefix+"/")] = s.Reason
	}
	return failed, err
}
