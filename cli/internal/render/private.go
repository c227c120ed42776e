package render

import (
	"fmt"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// PrivateView lists changes to private files, of which one action may make many thousands.
type PrivateView struct {
	Out   *term.Output
	Spell func(path string) string // It quotes a path from the root.
}

// Changes is a line for each path or folder that an action changed.
func (v PrivateView) Changes(c repo.PrivateChanges) []term.Painted {
	var lines []term.Painted
	for _, status := range []string{"added", "modified", "deleted"} {
		var paths []string
		for _, f := range c.Files {
			if f.Status == status {
				paths = append(paths, f.Path)
			}
		}
		names := v.Names(paths)
		for _, g := range c.Git {
			if g.Matters && g.Status == status {
				names = append(names, v.Spell(g.Folder+"/"))
			}
		}
		lines = append(lines, v.lines(status, kindOf(status).Color, names)...)
	}
	return lines
}

// Undone is a line for each path or folder that an undo changed.
func (v PrivateView) Undone(u repo.PrivateUndo) []term.Painted {
	merged := trees.SetOf(u.Merged...)
	var restored, removed []string
	for _, c := range u.Changes {
		switch {
		case c.Status == "deleted":
			removed = append(removed, c.Path)
		case !merged.Holds(c.Path):
			restored = append(restored, c.Path)
		}
	}
	lines := v.lines("restored", term.Green, v.Names(restored))
	lines = append(lines, v.lines("removed", term.Red, v.Names(removed))...)
	lines = append(lines, v.lines("merged", term.Yellow, v.Names(u.Merged))...)
	for _, g := range u.Git {
		var parts []string
		for _, what := range g.Done {
			parts = append(parts, v.Spell(g.Folder+"/")+": "+what)
		}
		lines = append(lines, v.lines("reverted", term.Cyan, parts)...)
	}
	return lines
}

func (v PrivateView) lines(verb string, style term.Style, names []string) []term.Painted {
	var lines []term.Painted
	for _, name := range names {
		lines = append(lines, v.Out.Paint(style, term.Pad(verb, len("modified")))+" "+v.Out.Paint(term.Plain, name))
	}
	return lines
}

// Names spells a few paths, and sums up more by folder.
func (v PrivateView) Names(paths []string) []string {
	groups, rest := Groups(paths)
	var names []string
	for _, g := range groups {
		names = append(names, v.Name(g))
	}
	if rest > 0 {
		names = append(names, fmt.Sprintf("%d more", rest))
	}
	return names
}

// Name spells one path, or a folder with its count.
func (v PrivateView) Name(g trees.Group) string {
	if g.Count == 1 {
		return v.Spell(g.Path)
	}
	return fmt.Sprintf("%s (%s)", v.Spell(g.Path+"/"), words.Count(g.Count, "file"))
}

// Groups sums paths up by folder, in few enough groups to read. rest counts the paths that are in none.
func Groups(paths []string) (groups []trees.Group, rest int) {
	const wanted, most = 5, 12
	groups = trees.Groups(paths, wanted)
	if len(groups) <= most {
		return groups, 0
	}
	for _, g := range groups[most:] {
		rest += g.Count
	}
	return groups[:most], rest
}
