package undo

import (
	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/objects"
)

// The tracked part of a revert takes all the steps back at once, and before the private part begins. But a path may be
// tracked after one step and private after the next. So the planner follows the tracked changes too, step by step, and
// only at the end looks at what the tracked part has really done.

// isCommitted reports whether a node is the business of the step's commit.
func isCommitted(step checkpoint.Step, n attrtree.Node) bool {
	return n.Class == attrtree.Tracked && !step.Uncommitted
}

// leftByCommit is what remains of a node that a step made, once its commit is undone.
// A directory remains, as it may hold private files.
func leftByCommit(step checkpoint.Step, n attrtree.Node) attrtree.Node {
	if isCommitted(step, n) && !n.IsDir() {
		return attrtree.Node{}
	}
	return n
}

// followCommit notes what the tracked part does to take a path back from c.From to c.To, and reports whether that is all.
func (p *planner) followCommit(step checkpoint.Step, c attrtree.Change) bool {
	present := p.at(c.Path)
	after, before := c.From, c.To
	switch {
	case isCommitted(step, before):
		p.noteAttrs(c)
		if !present.SameContent(after) { // It is merged with later work.
			before = p.in(p.Now.Files, c.Path)
		}
		if p.at(objects.Parent(c.Path)).IsDir() {
			p.follow(c.Path, before)
		}
		return true

	case isCommitted(step, after) && !after.IsDir():
		if present.SameContent(after) || present.Class == attrtree.Tracked && !present.IsDir() {
			p.follow(c.Path, attrtree.Node{})
			delete(p.attrs, c.Path)
		}
		return !before.Exists()
	}
	return false
}

func (p *planner) follow(path string, n attrtree.Node) {
	p.set(path, n)
	p.followed[path] = true
	p.expected[path] = n
}

// actual is what is at path after the tracked part, or in a preview what would be.
func (p *planner) actual(path string) attrtree.Node {
	now := p.in(p.Now.Files, path)
	if expected, isChanged := p.expected[path]; p.Preview && isChanged && isRewritten(now, expected) {
		return expected
	}
	return now
}

// isRewritten reports whether the snapshots of two nodes differ in more than what a directory holds.
func isRewritten(from, to attrtree.Node) bool {
	return !from.SameContent(to) || from.Snapshot.Mode != to.Snapshot.Mode
}

// noteAttrs follows a tracked path's attributes back through a step, unless they have changed since.
func (p *planner) noteAttrs(c attrtree.Change) {
	present, isNoted := p.attrs[c.Path]
	if !isNoted {
		present = p.at(c.Path)
	}
	if present.Attrs == c.From.Attrs {
		present = c.To
	}
	p.attrs[c.Path] = present
}

// planTrackedAttrs gives tracked paths what a snapshot does not keep: the attributes that the steps
// took from them, and those that they lost just now by being written anew.
func (p *planner) planTrackedAttrs() error {
	err := attrtree.Compare(p.start, p.Now.Files, false, func(c attrtree.Change) error {
		_, isNoted := p.attrs[c.Path]
		_, isPlanned := p.planned[c.Path]
		isLinked := c.From.Inode != 0 // It is written anew if its other names change.
		if !isNoted && !isPlanned && c.From.Class == attrtree.Tracked && !c.From.IsDir() && (isLinked || isRewritten(c.From, c.To)) {
			p.attrs[c.Path] = c.From
		}
		return nil
	})
	for path, source := range p.attrs {
		present := p.actual(path)
		if !present.Exists() || present.Class == attrtree.Unsaved || present.Type != source.Type {
			continue
		}
		wanted := present
		wanted.Xattrs = source.Xattrs
		// Otherwise the commit has the last word on the mode.
		if source.Entry().Mode == present.Entry().Mode || source.Snapshot.Mode == present.Snapshot.Mode {
			wanted.Mode = source.Mode
		}
		if wanted.Attrs != present.Attrs {
			p.set(path, wanted)
			p.expected[path] = present
		}
	}
	return err
}
