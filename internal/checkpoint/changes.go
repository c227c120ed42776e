package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Changes is what an action did that its commit does not show.
type Changes struct {
	Files []Change // Outside git folders, in path order.
	Git   []GitChange
}

// Change is what happened to one file, symlink or empty directory. Package repo repeats it, and describes its fields.
type Change struct {
	Path    string
	Status  string
	Unsaved string
}

// GitChange is what happened to one git folder. Package repo repeats it, and describes its fields.
type GitChange struct {
	Folder   string
	Status   string
	Programs []string
	Matters  bool
	Unsaved  string
}

// Changes compares the step's two checkpoints.
func (s Step) Changes() (Changes, error) {
	var all Changes
	err := attrtree.Compare(s.From.Files, s.To.Files, s.Uncommitted, func(c attrtree.Change) error {
		folder, inside, isGit := SplitGit(c)
		switch {
		case !s.Owns(c):
		case isGit:
			all.addGit(folder, inside, c)
		case IsListed(c, s.Uncommitted):
			all.Files = append(all.Files, Change{Path: c.Path, Status: StatusOf(c), Unsaved: c.From.Reason})
		}
		return nil
	})
	if err != nil {
		return Changes{}, err
	}
	err = attrtree.Compare(s.From.Git, s.To.Git, false, func(c attrtree.Change) error {
		all.addGit(string(s.GitFolder), c.Path, c)
		return nil
	})
	return all, err
}

// IsListed reports whether a change is one to name: not one that a commit shows, and not that of
// a directory whose contents speak for it. With all set, tracked paths count as private ones.
func IsListed(c attrtree.Change, all bool) bool {
	if c.From.Exists() && c.From.SameContent(c.To) {
		return all || c.From.Snapshot.Mode == c.To.Snapshot.Mode
	}
	isOwn := func(n attrtree.Node) bool {
		holdsMore := n.IsDir() && (n.ID != objects.EmptyTree() || n.Snapshot.Subtree() != objects.EmptyTree())
		return n.Exists() && !holdsMore && (all || n.Class != attrtree.Tracked)
	}
	return isOwn(c.From) || isOwn(c.To)
}

// StatusOf is "added", "deleted" or "modified".
func StatusOf(c attrtree.Change) string {
	switch {
	case !c.From.Exists():
		return "added"
	case !c.To.Exists():
		return "deleted"
	}
	return "modified"
}

// SplitGit reports whether a change is to a git folder or to something in one, and splits its path there.
// A .git that is a file on either side is a path like any other.
func SplitGit(c attrtree.Change) (folder, inside string, isGit bool) {
	if folder, inside, found := cutGit(c.Path); found {
		return folder, inside, true
	}
	_, name := objects.Split(c.Path)
	return c.Path, "", name == ".git" && !c.From.IsSavedLeaf() && !c.To.IsSavedLeaf()
}

// cutGit splits a path that lies beneath a .git.
func cutGit(path string) (folder, inside string, found bool) {
	at := strings.Index("/"+path, "/.git/")
	if at < 0 {
		return "", "", false
	}
	end := at + len(".git")
	return path[:end], path[end+1:], true
}

// addGit notes a change at a path inside a git folder. The changes of one folder come together.
func (all *Changes) addGit(folder, inside string, c attrtree.Change) {
	if len(all.Git) == 0 || all.Git[len(all.Git)-1].Folder != folder {
		all.Git = append(all.Git, GitChange{Folder: folder, Status: "modified"})
	}
	g := &all.Git[len(all.Git)-1]
	if inside == "" {
		g.Status = StatusOf(c)
	}
	isFile := c.From.Exists() && !c.From.IsDir() || c.To.Exists() && !c.To.IsDir()
	onlyTouched := c.From.SameContent(c.To) && c.From.Mode == c.To.Mode
	if !isFile || onlyTouched || !gitundo.Matters(inside, c.From.Exists()) {
		return
	}
	g.Matters = true
	g.Unsaved = cmp.Or(g.Unsaved, c.From.Reason)
	isBoilerplate := strings.HasSuffix(inside, ".sample") || g.Status == "added" && inside == "config"
	if gitundo.Classify(inside) == gitundo.Program && g.Status != "deleted" && !isBoilerplate {
		g.Programs = append(g.Programs, inside)
	}
}

// Summary is the changes in brief.
func (all Changes) Summary() Summary {
	s := Summary{Files: len(all.Files)}
	var paths []string
	for _, c := range all.Files {
		paths = append(paths, c.Path)
	}
	for _, g := range all.Git {
		if g.Matters {
			s.Git = true
			paths = append(paths, g.Folder)
		}
	}
	s.Names = rawjson.String(NamePaths(paths))
	for _, g := range trees.Groups(paths, 8) {
		s.Within = append(s.Within, rawjson.String(g.Path))
	}
	return s
}

// NamePaths words some paths for a message, by folder if there are many.
func NamePaths(paths []string) string {
	var names []string
	for _, g := range trees.Groups(paths, 5) {
		name := strconv.Quote(cmp.Or(g.Path, "."))
		if g.Count > 1 {
			name = fmt.Sprintf("%s in %s", words.Count(g.Count, "file"), name)
		}
		names = append(names, name)
	}
	return words.Some(names)
}

// NameUnsaved words the paths that a checkpoint could not save, with the reasons, or returns "".
// It leaves out those that a setting excludes, and git's own locks and sockets.
func NameUnsaved(unsaved []workdir.Skipped) string {
	byReason := map[string][]string{}
	for _, s := range unsaved {
		_, inside, isGit := cutGit(s.Path)
		isNoise := isGit && gitundo.Classify(inside) == gitundo.Noise
		if s.Reason != reasonExcluded && !isNoise {
			byReason[s.Reason] = append(byReason[s.Reason], s.Path)
		}
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", NamePaths(byReason[reason]), reason))
	}
	return strings.Join(parts, "; ")
}
