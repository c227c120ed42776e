package stage

import (
	"time"

	"github.com/snap/snap/objects"
)

// surveyTimeout is how long the status of a node waits for the store. After that it is given as provisional.
const surveyTimeout = time.Second

// survey fetches the part of a node's status that its entry does not give: a directory's
// subdirectories, or a large file's holes. It runs once, so a stalled store delays only the first to ask.
type survey struct {
	done     chan struct{}
	deadline time.Time
}

// Stat returns a node's status.
func (t *Tree) Stat(ino uint64) (a Attr, err error) {
	var running *survey
	err = t.withNode(ino, func(n *node) error {
		a = t.attr(n)
		if a.Provisional {
			running = t.startSurvey(n)
		}
		return nil
	})
	if running == nil {
		return a, err
	}
	select {
	case <-running.done:
	case <-time.After(time.Until(running.deadline)):
	}
	err = t.withNode(ino, func(n *node) error {
		a = t.attr(n)
		return nil
	})
	return a, err
}

func (t *Tree) startSurvey(n *node) *survey {
	if n.survey != nil || t.closed {
		return n.survey
	}
	s := &survey{done: make(chan struct{}), deadline: time.Now().Add(surveyTimeout)}
	n.survey = s
	stored := n.stored
	isDir := n.isDir()
	// A failure is for whoever reads the node to report.
	t.background.Go(func() {
		defer close(s.done)
		if isDir {
			if entries, err := t.listing(stored.ID); err == nil {
				t.mu.Lock()
				defer t.mu.Unlock()
				n.countSubdirs(entries)
			}
			return
		}
		holes, _ := objects.FindHoles(t.config.Store, stored)
		t.mu.Lock()
		defer t.mu.Unlock()
		if n.survey == s {
			n.holes = holes
			n.surveyed = true
		}
	})
	return s
}

// attr is a node's status, as far as that is known without the store.
func (t *Tree) attr(n *node) Attr {
	a := n.Attr
	a.Number = t.number(n.Ino)
	a.Links = uint32(len(n.names))
	switch n.kind() {
	case objects.Dir:
		a.Links, a.Provisional = t.dirLinks(n)
	case objects.File:
		a.Allocated, a.Provisional = t.allocated(n)
	}
	return a
}

// dirLinks counts a directory's name, its "." and the ".." of each subdirectory.
func (t *Tree) dirLinks(dir *node) (links uint32, provisional bool) {
	if dir != t.root && len(dir.names) == 0 {
		return 0, false
	}
	if !dir.surveyed {
		entries, cached := t.cachedListing(dir.stored.ID)
		if !cached {
			return 1, true // This tells find(1) and its kind that subdirectories are not counted.
		}
		dir.countSubdirs(entries)
	}
	return uint32(2 + dir.subdirs), false
}

func (n *node) countSubdirs(entries []objects.Entry) {
	n.subdirs = 0
	n.surveyed = true
	for _, e := range entries {
		if e.Type != objects.Dir && e.Type != objects.Gitlink {
			continue
		}
		if _, inMemory := n.children[e.Name]; !inMemory {
			n.subdirs++
		}
	}
	for _, child := range n.children {
		if child != nil && child.isDir() {
			n.subdirs++
		}
	}
}

// number is the inode number that programs see. A 32-bit program cannot list or stat a
// file whose number is wider, so wide ones are folded into the upper half of that range.
// Each folded number is remembered, so that no two nodes are ever given the same one.
func (t *Tree) number(ino uint64) uint32 {
	const upperHalf = 1 << 31
	if ino < upperHalf {
		return uint32(ino)
	}
	for number := uint32(ino) | upperHalf; ; number = (number + 1) | upperHalf {
		switch t.numbers[number] {
		case 0:
			t.numbers[number] = ino
			return number
		case ino:
			return number
		}
	}
}
