package checkpoint

import (
	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// The names in a checkpoint's tree.
const (
	filesName = "files"
	gitName   = "git"
)

// View reads one checkpoint.
type View struct {
	Files *attrtree.View
	Git   *attrtree.View // The git folder outside the directory. Its root is nothing if there is none.
}

// NewView opens a checkpoint. r must read both stores.
func NewView(r objects.Reader, c Checkpoint) (View, error) {
	roots, err := attrtree.Read(r, c.Tree)
	if err != nil {
		return View{}, err
	}
	tracked, err := objects.SnapshotOf(r, objects.Revision{CA: c.Snapshot})
	if err != nil {
		return View{}, err
	}
	return View{
		Files: attrtree.NewView(r, attrtree.Search(roots, filesName), tracked.Files),
		Git:   attrtree.NewView(r, attrtree.Search(roots, gitName), objects.EmptyTree()),
	}, nil
}

// Step is an action that has ended, with its checkpoints open.
type Step struct {
	Action
	From, To View // Before it and after it.
}

// NewStep opens an action's checkpoints. r must read both stores.
func NewStep(r objects.Reader, a Action) (Step, error) {
	from, err := NewView(r, a.Before)
	if err != nil {
		return Step{}, err
	}
	to, err := NewView(r, a.After)
	if err != nil {
		return Step{}, err
	}
	return Step{Action: a, From: from, To: to}, nil
}
