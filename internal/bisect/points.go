package bisect

import (
	"errors"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
)

// Point is one state of a directory, and the step that led to it.
type Point struct {
	Commit graph.Commit // The one that it was on. It is zero before the first.
	// IsCommit is set if the step made that commit. Otherwise it changed only private files, or could make none.
	IsCommit bool
	// Action is the step. It is zero for one that has no checkpoints, such as a person's edits.
	Action     checkpoint.Action
	Checkpoint checkpoint.Checkpoint // It has the private files, and is zero if none is known.
	// Overlapped is set if the checkpoint also has the private changes of an action that ran beside this one.
	Overlapped bool
	Parents    []int
}

// Request says which points to list.
type Request struct {
	Graph graph.Graph
	Good  []objects.ID // The first point is on the first of them, if there is one.
	Bad   objects.ID
	// Actions are those that may lie between, oldest first. Each has both its checkpoints.
	Actions []checkpoint.Action
	Objects objects.Reader // It reads those.
}

// Points lists the good end, all that came after it, and last the bad end. Each comes after its parents.
func Points(r Request) ([]Point, error) {
	l := &lister{Request: r, makers: map[string][]checkpoint.Action{}, began: map[objects.ID][]checkpoint.Action{}, tails: map[objects.ID]int{}}
	for _, a := range r.Actions {
		l.began[a.Base] = append(l.began[a.Base], a)
		if !a.Commit.IsZero() {
			l.makers[a.Commit.String()] = []checkpoint.Action{a}
		} else if a.Commits {
			l.makers[a.Owner()] = append(l.makers[a.Owner()], a)
		}
	}
	var commits []graph.Commit
	for c, err := range r.Graph.Walk(graph.Range{Tips: []objects.ID{r.Bad}, Hidden: r.Good}) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
	}
	var good graph.Commit
	if len(r.Good) > 0 && !r.Good[0].IsZero() {
		var err error
		good, err = r.Graph.Commit(r.Good[0])
		if err != nil {
			return nil, err
		}
	}
	for _, c := range slices.Backward(append(commits, good)) {
		if err := l.addCommit(c); err != nil {
			return nil, err
		}
	}
	l.fillCheckpoints()
	l.markOverlaps()
	return l.points, nil
}

func (l *lister) markOverlaps() {
	type stretch struct{ before, after objects.ID }
	writers := map[stretch][]string{}
	for _, a := range l.Actions {
		if a.Summary.Files > 0 {
			at := stretch{before: a.Before.Tree, after: a.After.Tree}
			writers[at] = append(writers[at], a.ID)
		}
	}
	for i, p := range l.points {
		beside := writers[stretch{before: p.Action.Before.Tree, after: p.Action.After.Tree}]
		isShared := len(p.Action.Only)+len(p.Action.Except) > 0
		l.points[i].Overlapped = isShared && slices.ContainsFunc(beside, func(id string) bool { return id != p.Action.ID })
	}
}

type lister struct {
	Request
	makers map[string][]checkpoint.Action     // By the id of the commit, or of its span.
	began  map[objects.ID][]checkpoint.Action // By the commit that they began on.
	tails  map[objects.ID]int                 // The last point on each commit.
	points []Point
}

// maker returns the action that made a commit, or the zero Action.
func (l *lister) maker(c graph.Commit) checkpoint.Action {
	made := l.makers[c.ID.String()]
	if len(made) == 0 && c.Span != nil && !ledger.IsCarried(c.Commit) {
		made = l.makers[c.Span.ID]
	}
	if len(made) == 0 {
		return checkpoint.Action{}
	}
	if i := slices.IndexFunc(made, func(a checkpoint.Action) bool { return a.After.Snapshot == c.Snapshot }); i >= 0 {
		return made[i]
	}
	return made[len(made)-1]
}

// addCommit adds the point of a commit, and those of the actions that changed files on it and made no other.
func (l *lister) addCommit(c graph.Commit) error {
	p := Point{Commit: c, IsCommit: true, Action: l.maker(c)}
	if len(l.points) > 0 {
		p.Parents = []int{0}
		for i, parent := range c.Parents {
			p.Parents = append(p.Parents[:i], l.tails[parent])
		}
	}
	p.Checkpoint = p.Action.After
	if began := l.began[c.ID]; p.Action.ID == "" && len(began) > 0 && !began[0].Uncommitted {
		p.Checkpoint = began[0].Before
	}
	if err := l.add(p); err != nil {
		return err
	}
	for _, a := range l.began[c.ID] {
		if a.Commits && !a.Uncommitted || a.Summary.Files == 0 {
			continue
		}
		if err := l.add(Point{Commit: c, Action: a, Checkpoint: a.After, Parents: []int{len(l.points) - 1}}); err != nil {
			return err
		}
	}
	l.tails[c.ID] = len(l.points) - 1
	return nil
}

// add first adds a point for the private files that changed before p's action began, so that it is not blamed for them.
func (l *lister) add(p Point) error {
	if len(p.Parents) > 0 && p.Action.ID != "" {
		last := l.points[p.Parents[0]]
		differs, err := l.differ(last.Checkpoint, p.Action.Before)
		if err != nil {
			return err
		}
		if differs && last.Checkpoint.Tree != p.Action.After.Tree { // Actions that overlapped share their checkpoints.
			l.points = append(l.points, Point{Commit: last.Commit, Checkpoint: p.Action.Before, Parents: []int{p.Parents[0]}})
			p.Parents[0] = len(l.points) - 1
		}
	}
	l.points = append(l.points, p)
	return nil
}

var errDiffer = errors.New("they differ")

// differ reports whether two checkpoints are known to have different private files, outside git folders.
func (l *lister) differ(a, b checkpoint.Checkpoint) (bool, error) {
	if a.IsZero() || b.IsZero() || a.Tree == b.Tree {
		return false, nil
	}
	from, err := checkpoint.NewView(l.Objects, checkpoint.Checkpoint{Tree: a.Tree})
	if err != nil {
		return false, err
	}
	to, err := checkpoint.NewView(l.Objects, checkpoint.Checkpoint{Tree: b.Tree})
	if err != nil {
		return false, err
	}
	err = attrtree.Compare(from.Files, to.Files, false, func(c attrtree.Change) error {
		_, _, isGit := checkpoint.SplitGit(c)
		isPrivate := c.From.Class == attrtree.Private || c.To.Class == attrtree.Private
		if isPrivate && !isGit && !c.From.SameContent(c.To) {
			return errDiffer
		}
		return nil
	})
	if errors.Is(err, errDiffer) {
		return true, nil
	}
	return false, err
}

// fillCheckpoints gives a point that has no checkpoint that of its parent, or else the oldest that there is.
func (l *lister) fillCheckpoints() {
	canLend := func(p Point) bool { return !p.Checkpoint.Snapshot.IsZero() } // Otherwise it holds tracked files too.
	oldest := slices.IndexFunc(l.points, canLend)
	for i := range l.points {
		p := &l.points[i]
		switch {
		case !p.Checkpoint.IsZero() || oldest < 0:
		case len(p.Parents) > 0 && canLend(l.points[p.Parents[0]]):
			p.Checkpoint = l.points[p.Parents[0]].Checkpoint
		default:
			p.Checkpoint = l.points[oldest].Checkpoint
		}
	}
}
