package checkpoint

import (
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/trees"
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
	own      trees.Selection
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
	step := Step{Action: a, From: from, To: to, own: trees.Selection{Only: rawjson.Plain(a.Only), Except: rawjson.Plain(a.Except)}}
	if len(a.Only) > 0 {
		step.From.Git = to.Git
	}
	return step, nil
}

// Owns reports whether a change between the step's checkpoints is its own. A folder that was made for one of its files is.
func (s Step) Owns(c attrtree.Change) bool {
	leadsTo := func(paths []string) bool {
		isMadeOrRemoved := c.From.Exists() != c.To.Exists()
		return isMadeOrRemoved && slices.ContainsFunc(paths, func(path string) bool { return objects.Within(path, c.Path) })
	}
	return s.own.Holds(c.Path) || leadsTo(s.own.Only) && (c.From.IsDir() || c.To.IsDir())
}
