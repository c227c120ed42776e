package undo

import (
	"maps"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Request asks for the private changes of some actions to be taken back.
type Request struct {
	Steps []checkpoint.Step // newest first
	// Start is the directory when the revert began, and Now after its tracked part.
	Start, Now checkpoint.View
	Paths      []string           // They limit it, unless they are the whole tree.
	Store      objects.ReadWriter // It reads every checkpoint, and takes merged text.
	Open       merge.Opener
	// Preview says that the tracked part has not been done, and Now is Start.
	Preview bool
	// Resuming says that an earlier attempt may have left files half written.
	Resuming bool
	// Busy names the process that is writing each of some paths.
	Busy map[string]string
}

// Left is a private path that an undo leaves as it is. Package repo repeats it, and describes its fields.
type Left struct {
	Path   string
	Reason string
	Action string
	Busy   bool
}

// The reasons why a path stays.
const (
	whyChanged     = "it has changed since"
	whyDeleted     = "it has been deleted since"
	whyTracked     = "it is tracked now"
	whyBlocked     = "something else is in its place"
	whyUnitChanged = "its files go back only together, and they have changed since"
	whyUnitTracked = "its files go back only together, and one is tracked now"
)

// PrivatePlan is how to undo private changes outside git folders.
type PrivatePlan struct {
	Edits   []workdir.Edit      // parents first
	Changes []checkpoint.Change // Those of the edits that are worth naming.
	Merged  []string            // The text files that keep later changes.
	Left    []Left
	// Guarded lists the files that no process may be writing.
	Guarded []string
}

// planner works out one [PrivatePlan].
type planner struct {
	Request
	*virtual
	limit   trees.PathSet // nil for all
	left    map[string]Left
	merged  map[string]bool
	guarded []string
	sources map[string]string // For each path that is put back, the action whose first checkpoint has it.
	// expected is what the tracked part should have made of the paths that it changes.
	expected map[string]attrtree.Node
	// attrs has, for a tracked path, the version whose attributes it should have.
	attrs map[string]attrtree.Node
}

// Private plans to take each step back in turn.
func Private(r Request) (PrivatePlan, error) {
	p := &planner{
		Request:  r,
		virtual:  newVirtual(r.Start.Files),
		expected: map[string]attrtree.Node{},
		sources:  map[string]string{},
		left:     map[string]Left{},
		merged:   map[string]bool{},
		attrs:    map[string]attrtree.Node{},
	}
	if !trees.IsWhole(r.Paths) {
		p.limit = trees.SetOf(r.Paths...)
	}
	for _, step := range r.Steps {
		if err := p.undoStep(step); err != nil {
			return PrivatePlan{}, err
		}
	}
	if err := p.planTrackedAttrs(); err != nil {
		return PrivatePlan{}, err
	}
	edits, err := p.edits()
	if err != nil {
		return PrivatePlan{}, err
	}

	plan := PrivatePlan{Edits: edits, Guarded: p.guarded}
	listsAll := slices.ContainsFunc(r.Steps, func(s checkpoint.Step) bool { return s.Uncommitted })
	for _, e := range edits {
		// A tracked file that was written anew, and only gets its attributes again, is no news.
		isOldNews := e.From.Class == attrtree.Tracked && isRewritten(p.in(p.start, e.Path), e.From)
		if checkpoint.IsListed(e.Change, listsAll) && !isOldNews {
			plan.Changes = append(plan.Changes, checkpoint.Change{Path: e.Path, Status: checkpoint.StatusOf(e.Change)})
		}
		if p.merged[e.Path] {
			plan.Merged = append(plan.Merged, e.Path)
		}
		if e.From.Type == objects.File && !e.KeepsFile() {
			plan.Guarded = append(plan.Guarded, e.Path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.left)) {
		plan.Left = append(plan.Left, p.left[path])
	}
	return plan, p.err
}

func (p *planner) undoStep(step checkpoint.Step) error {
	var changes []attrtree.Change
	units := newUnits(p.virtual, step)
	same := func(a, b attrtree.Node) bool { return a.Same(b) && isCommitted(step, a) == isCommitted(step, b) }
	err := attrtree.CompareFunc(step.To.Files, step.From.Files, same, func(c attrtree.Change) error {
		if _, _, isGit := checkpoint.SplitGit(c); isGit || !step.Owns(c) || p.limit != nil && !p.limit.Holds(c.Path) {
			return nil
		}
		if !p.followCommit(step, c) && !units.add(c.Path) {
			c.From = leftByCommit(step, c.From)
			changes = append(changes, c)
		}
		return p.err
	})
	if err != nil {
		return err
	}

	// A directory is made before what it holds, and removed after.
	for _, c := range changes {
		if c.To.IsDir() {
			p.undoPath(step, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(units.members)) {
		p.undoUnit(step, name, units.members[name])
	}
	for _, c := range slices.Backward(changes) {
		if !c.To.IsDir() {
			p.undoPath(step, c)
		}
	}
	return p.err
}

// undoPath takes one path from c.From, as the step left it, back to c.To.
func (p *planner) undoPath(step checkpoint.Step, c attrtree.Change) {
	present := p.at(c.Path)
	after, before := c.From, c.To
	switch {
	case present.SameContent(before):
		delete(p.left, c.Path)
		if present.Exists() && present.Class != attrtree.Unsaved && present.Same(after) {
			p.put(step, c.Path, withAttrs(present, before))
		}
	case present.IsDir() && !p.isEmpty(c.Path):
		if before.Exists() {
			p.leave(step, c.Path, whyBlocked)
		}
	case whyUnsaved(before, present) != "":
		p.leave(step, c.Path, whyUnsaved(before, present))
	case isCommitted(step, present) && !present.IsDir():
		p.leave(step, c.Path, whyTracked)
	case p.Busy[c.Path] != "":
		p.leaveBusy(step, c.Path, c.Path)
	case present.SameContent(after):
		p.put(step, c.Path, keepingLaterAttrs(before, after, present))
	case !present.Exists():
		p.leave(step, c.Path, whyDeleted)
	default:
		p.mergeText(step, c.Path, before, after, present)
	}
}

// withAttrs is n with the attributes and the time of other.
func withAttrs(n, other attrtree.Node) attrtree.Node {
	n.Attrs = other.Attrs
	n.MTime = other.MTime
	return n
}

func keepingLaterAttrs(before, after, present attrtree.Node) attrtree.Node {
	if present.Type == before.Type && present.Attrs != after.Attrs {
		before.Attrs = present.Attrs
	}
	return before
}

// whyUnsaved says which of two versions of a path has no copy, or returns "".
func whyUnsaved(before, present attrtree.Node) string {
	switch {
	case before.Class == attrtree.Unsaved:
		return "it was not saved beforehand, as " + before.Reason
	case present.Class == attrtree.Unsaved:
		return "what it holds now is not saved, as " + present.Reason
	}
	return ""
}

func (p *planner) put(step checkpoint.Step, path string, n attrtree.Node) {
	if n.Exists() && !p.makeParents(path, step.From.Files) {
		p.leave(step, path, whyBlocked)
		return
	}
	delete(p.left, path)
	delete(p.attrs, path)
	p.sources[path] = step.ShortID()
	p.set(path, n)
}

func (p *planner) leave(step checkpoint.Step, path, reason string) {
	left := Left{Path: path, Reason: reason}
	if before := p.in(step.From.Files, path); before.Exists() && before.Class != attrtree.Unsaved {
		left.Action = step.ShortID()
	}
	if earlier := p.left[path]; !earlier.Busy {
		p.left[path] = left
	}
}

// leaveBusy leaves a path because a process is writing the file held.
func (p *planner) leaveBusy(step checkpoint.Step, path, held string) {
	p.leave(step, path, p.Busy[held]+" has it open for writing")
	left := p.left[path]
	left.Busy = true
	p.left[path] = left
}

// mergeText takes the step's lines out of a file that has changed since, unless that would need markers.
func (p *planner) mergeText(step checkpoint.Step, path string, before, after, present attrtree.Node) {
	var texts [][]byte
	for _, n := range []attrtree.Node{after, present, before} {
		if n.Type != objects.File || n.Class == attrtree.Unsaved {
			p.leave(step, path, whyChanged)
			return
		}
		text, isText, err := p.Open.ReadText(path, n.Entry(), false)
		if err != nil || !isText {
			p.leave(step, path, whyChanged)
			return
		}
		texts = append(texts, text)
	}
	result := merge.Text(texts[0], texts[1], texts[2], merge.Options{Revert: true})
	if result.Conflicts > 0 {
		p.leave(step, path, whyChanged)
		return
	}

	content, err := objects.WriteBytes(p.Store, result.Bytes)
	if err != nil {
		p.err = err
	}
	if content.ID == present.ID {
		return
	}
	n := keepingLaterAttrs(before, after, present)
	n.ID = content.ID
	n.Size = content.Size
	n.MTime = 0
	n.Inode = 0
	p.merged[path] = true
	p.put(step, path, n)
}
