package undo

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// linkedFile is the same for all the names that one file had. The content tells apart two files that had one inode in turn.
type linkedFile struct {
	inode   uint64
	content objects.ID
}

func linkOf(n attrtree.Node) linkedFile { return linkedFile{inode: n.Inode, content: n.ID} }

// linker decides which names are to be one file.
type linker struct {
	*planner
	edits   map[string]workdir.Edit
	leaders map[linkedFile]string // The name that the others are to follow.
	taken   map[uint64]bool       // The present inodes that some name keeps.
}

// relink adds to edits what makes the names that were one file one again, and parts those that the steps joined.
func (p *planner) relink(edits map[string]workdir.Edit) error {
	disturbed, sources, err := p.disturbedLinks()
	if err != nil || len(disturbed) == 0 {
		return err
	}
	l := linker{planner: p, edits: edits, leaders: map[linkedFile]string{}, taken: map[uint64]bool{}}
	for _, source := range sources {
		err := source.Walk("", source.Root, func(path string, n attrtree.Node) error {
			if _, isDisturbed := disturbed[path]; n.Inode != 0 && !isDisturbed && l.endsAs(path, n) && l.keeps(path) {
				l.lead(path, n)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}

	// A file that need not be written makes the best leader.
	var kept, written []string
	for _, path := range slices.Sorted(maps.Keys(disturbed)) {
		switch {
		case !l.endsAs(path, disturbed[path]) || p.Busy[path] != "":
		case l.keeps(path):
			kept = append(kept, path)
		default:
			written = append(written, path)
		}
	}
	for _, path := range slices.Concat(kept, written) {
		l.place(path, disturbed[path])
	}
	return nil
}

// disturbedLinks finds the paths with other names that the steps or the tracked part changed.
// It returns each as it was before, and the views that have them so.
func (p *planner) disturbedLinks() (map[string]attrtree.Node, []*attrtree.View, error) {
	disturbed := map[string]attrtree.Node{}
	var sources []*attrtree.View
	note := func(from, to, source *attrtree.View) error {
		return attrtree.CompareFunc(from, to, sameLinks, func(c attrtree.Change) error {
			if _, _, isGit := checkpoint.SplitGit(c); isGit || p.limit != nil && !p.limit.Holds(c.Path) {
				return nil
			}
			disturbed[c.Path] = p.in(source, c.Path)
			// The names that it is to join, or to part from, may be among those that nothing disturbed.
			isLinked := c.From.Inode != 0 || c.To.Inode != 0 || disturbed[c.Path].Inode != 0
			if isLinked && !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
			return nil
		})
	}
	if len(p.Steps) == 0 {
		return nil, nil, nil
	}
	if err := note(p.start, p.Now.Files, p.Steps[len(p.Steps)-1].From.Files); err != nil {
		return nil, nil, err
	}
	for _, step := range p.Steps {
		if err := note(step.From.Files, step.To.Files, step.From.Files); err != nil {
			return nil, nil, err
		}
	}
	return disturbed, sources, nil
}

// sameLinks reports whether two nodes are the same as far as hard links go.
func sameLinks(a, b attrtree.Node) bool { return a.Inode == b.Inode && (a.Inode == 0 || a.Same(b)) }

// endsAs reports whether path will be the file before, in all but its other names.
func (l linker) endsAs(path string, before attrtree.Node) bool {
	n := l.outcome(l.edits, path)
	return n.Type == objects.File && n.IsSavedLeaf() && before.IsSavedLeaf() && n.Same(before)
}

// keeps reports whether the file that is at path now will stay there.
func (l linker) keeps(path string) bool {
	e, isEdited := l.edits[path]
	return !isEdited || e.KeepsFile()
}

func (l linker) lead(path string, before attrtree.Node) {
	if before.Inode != 0 {
		l.leaders[linkOf(before)] = path
	}
	if inode := l.actual(path).Inode; inode != 0 && l.keeps(path) {
		l.taken[inode] = true
	}
}

// place makes path follow the leader of the file that it was, or else become that leader.
func (l linker) place(path string, before attrtree.Node) {
	present := l.actual(path)
	e := workdir.Edit{Change: attrtree.Change{Path: path, From: present, To: l.outcome(l.edits, path)}}
	leader, isLed := l.leaders[linkOf(before)]
	if !isLed {
		if l.keeps(path) && l.taken[present.Inode] {
			e.Split = true
			l.edits[path] = e
		}
		l.lead(path, before)
		return
	}
	isJoined := l.keeps(path) && l.keeps(leader) && present.Inode != 0 && present.Inode == l.actual(leader).Inode
	if !isJoined {
		e.LinkTo = leader
		l.edits[path] = e
	}
}
