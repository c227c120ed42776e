package gitfollow

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Request is a stretch of time in a checkout.
type Request struct {
	Checkout   *gitmoves.Checkout
	Store      objects.ReadWriter
	Start, Now objects.Snapshot
	// InRun is set if a run did whatever git did not. A stash that it makes is then its own doing.
	InRun bool
	// IsPrivate reports whether a file that is in neither snapshot must stay out of those in between.
	IsPrivate func(path string, size int64) bool
}

// Step is a state that the files passed through.
type Step struct {
	Snapshot objects.Snapshot
	ByGit    bool
	Branch   string   // The branch that git went to for this step, if it went to another.
	Verbs    []string // The git commands that made it or, for the writer's, that followed it.
	Head     string   // The commit that git was on.
	// Unsure lists the paths in which git's step may hold the writer's edits too.
	Unsure []string

	sealed bool // No later step joins it.
}

// planner plays moves on a snapshot.
type planner struct {
	Request
	files  objects.Snapshot // As the moves so far have left them.
	steps  []Step
	popped []gitmoves.Move
	// unknown has the paths that git changed in some way that cannot be played, and whether that is in doubt.
	unknown map[string]bool
}

// Plan returns the steps that moves made. The last is followed by the writer's remaining edits, if there are any.
func Plan(ctx context.Context, r Request, moves []gitmoves.Move) ([]Step, error) {
	p := &planner{Request: r, files: r.Start, unknown: map[string]bool{}}
	for _, m := range moves {
		if err := p.play(ctx, m); err != nil {
			return nil, err
		}
	}
	if len(moves) > 0 {
		if err := p.playPops(ctx, r.Now, moves[len(moves)-1].Head); err != nil {
			return nil, err
		}
	}
	err := p.agreeWithFiles()
	return p.steps, err
}

func (p *planner) play(ctx context.Context, m gitmoves.Move) error {
	switch m.Kind {
	case gitmoves.Switch:
		p.add(m, true, nil)
		p.steps[len(p.steps)-1].Branch = m.Branch
		return nil
	case gitmoves.Pop, gitmoves.Apply:
		p.popped = append(p.popped, m)
		return nil
	}

	changes, err := p.load(ctx, m)
	if err != nil {
		return err
	}
	switch m.Kind {
	case gitmoves.Update:
		return p.playUpdate(m, changes)
	case gitmoves.Merge:
		return p.playMerge(m, changes)
	case gitmoves.Abort:
		return p.playAbort(ctx, m, changes)
	case gitmoves.Push:
		return p.playPush(ctx, m, changes)
	default:
		return p.playEdits(ctx, m, changes)
	}
}

// add ends a step at the files as they are. It joins the one before if the same party made both.
func (p *planner) add(m gitmoves.Move, byGit bool, unsure []string) {
	if n := len(p.steps); n == 0 || p.steps[n-1].ByGit != byGit || p.steps[n-1].sealed {
		p.steps = append(p.steps, Step{ByGit: byGit})
	}
	step := &p.steps[len(p.steps)-1]
	step.Snapshot = p.files
	step.Head = m.Head
	step.Unsure = append(step.Unsure, unsure...)
	if !slices.Contains(step.Verbs, m.Verb) {
		step.Verbs = append(step.Verbs, m.Verb)
	}
}

// apply changes the files, and adds a step if that makes any difference.
func (p *planner) apply(m gitmoves.Move, byGit bool, edits map[string]objects.Entry, unsure []string) error {
	next, err := edit(p.Store, p.files, p.Now, edits)
	if err != nil {
		return err
	}
	if next != p.files || len(unsure) > 0 || byGit && len(p.unknown) > 0 {
		p.files = next
		p.add(m, byGit, unsure)
	}
	return nil
}

// playUpdate changes the files from one commit to another, and keeps any edits that git carried along.
func (p *planner) playUpdate(m gitmoves.Move, changes []change) error {
	discarded, updated := map[string]objects.Entry{}, map[string]objects.Entry{}
	var unsure []string
	for _, c := range changes {
		merged, isClean, err := mergeFile(p.Store, c.from, c.present, c.to, merge.None)
		if err != nil {
			return err
		}
		switch {
		case isClean:
			updated[c.path] = merged
		case !c.present.Exists() && !c.now.Exists(): // git did not write it, as outside a sparse checkout.
			continue
		case sameContent(c.now, c.to) || !hasMarkers(p.Store, c.now):
			// git overwrites no edits, so the writer had done away with them.
			discarded[c.path] = c.from
			updated[c.path] = c.to
		default: // They were stashed for the while, and came back with a conflict.
			updated[c.path] = c.now
			unsure = append(unsure, c.path)
		}
		if m.Unsure {
			unsure = append(unsure, c.path)
		}
	}
	if err := p.applyBeforeSwitch(m, discarded); err != nil {
		return err
	}
	return p.apply(m, true, updated, unsure)
}

// applyBeforeSwitch adds edits of the writer's. If git has only just switched, they belong on the branch that it left.
func (p *planner) applyBeforeSwitch(m gitmoves.Move, edits map[string]objects.Entry) error {
	n := len(p.steps)
	if len(edits) == 0 || n == 0 || p.steps[n-1].Branch == "" || p.steps[n-1].Snapshot != p.snapshotBefore(n-1) {
		return p.apply(m, false, edits, nil)
	}
	switched := p.steps[n-1]
	p.steps = p.steps[:n-1]
	err := p.apply(m, false, edits, nil)
	switched.Snapshot = p.files
	p.steps = append(p.steps, switched)
	return err
}

func (p *planner) snapshotBefore(step int) objects.Snapshot {
	if step == 0 {
		return p.Start
	}
	return p.steps[step-1].Snapshot
}

// playMerge merges a range into the files. What is then made of a conflict is the writer's.
func (p *planner) playMerge(m gitmoves.Move, changes []change) error {
	edits := map[string]objects.Entry{}
	var unsure []string
	for _, c := range changes {
		merged, isClean, err := mergeFile(p.Store, c.from, c.present, c.to, merge.None)
		if err != nil {
			return err
		}
		edits[c.path] = merged
		if isClean || m.Resolved || !hasMarkers(p.Store, c.now) {
			continue
		}
		// The conflict is still there, and git marks one otherwise than snap does.
		edits[c.path] = c.now
		isEdited, err := hasOtherLines(p.Store, c.now, c.from, c.present, c.to)
		if err != nil {
			return err
		}
		if isEdited {
			unsure = append(unsure, c.path)
		}
	}
	return p.apply(m, true, edits, unsure)
}

// playAbort puts the paths of a merge that had stopped back as HEAD has them.
func (p *planner) playAbort(ctx context.Context, m gitmoves.Move, incoming []change) error {
	edits := map[string]objects.Entry{}
	for _, c := range incoming {
		edits[c.path] = c.to
	}
	back := m
	back.Kind = gitmoves.Commit
	back.Range = gitmoves.Range{From: m.To, To: m.Head}
	differing, err := p.load(ctx, back)
	if err != nil {
		return err
	}
	for _, c := range differing {
		if _, wasMerged := edits[c.path]; wasMerged {
			edits[c.path] = c.to
		}
	}
	return p.apply(m, true, edits, nil)
}

// playEdits adds what the writer must have done to the files, for git to have found these changes in them.
func (p *planner) playEdits(ctx context.Context, m gitmoves.Move, changes []change) error {
	edits := map[string]objects.Entry{}
	for _, c := range changes {
		merged, _, err := mergeFile(p.Store, c.from, c.present, c.to, merge.Theirs)
		if err != nil {
			return err
		}
		if sameContent(c.now, c.to) || hasMarkers(p.Store, c.present) {
			merged = c.to
		}
		edits[c.path] = merged
	}
	if len(p.popped) > 0 {
		edited, err := edit(p.Store, p.files, p.Now, edits)
		if err != nil {
			return err
		}
		if err := p.playPops(ctx, edited, m.From); err != nil {
			return err
		}
	}
	return p.apply(m, false, edits, nil)
}

// playPush records the stashed edits, so that they have a writer when they come back, and then takes them away.
func (p *planner) playPush(ctx context.Context, m gitmoves.Move, changes []change) error {
	if err := p.playEdits(ctx, m, changes); err != nil {
		return err
	}
	if n := len(p.steps); n > 0 && !p.steps[n-1].ByGit {
		p.steps[n-1].sealed = true
	}
	edits := map[string]objects.Entry{}
	for _, c := range changes {
		edits[c.path] = c.from
	}
	return p.apply(m, !p.InRun, edits, nil)
}

// playPops applies the stashes that may have been, in each path where a later state of the files shows that git did.
func (p *planner) playPops(ctx context.Context, later objects.Snapshot, head string) error {
	var waiting []gitmoves.Move
	for _, m := range slices.Backward(p.popped) {
		m.Head = head
		changes, err := p.load(ctx, m)
		if err != nil {
			return err
		}
		applied, err := p.appliedOf(m, changes, later)
		if err != nil {
			return err
		}
		if len(applied) < len(changes) {
			waiting = slices.Insert(waiting, 0, m)
		}
		if err := p.playMerge(m, applied); err != nil {
			return err
		}
	}
	p.popped = waiting
	return nil
}

// appliedOf returns those of a stash's changes that a later state of the files shows. A stash that is
// still on the list was probably left alone, so it counts only if all of it is there.
func (p *planner) appliedOf(m gitmoves.Move, changes []change, later objects.Snapshot) ([]change, error) {
	var applied []change
	for _, c := range changes {
		e, err := objects.Lookup(p.Store, later.Files, c.path)
		if err != nil {
			return nil, err
		}
		if m.Kind == gitmoves.Apply {
			isWhole, err := holdsChange(p.Store, leaf(e), c)
			if err != nil || !isWhole {
				return nil, err
			}
		}
		shows, err := showsChange(p.Store, leaf(e), c)
		if err != nil {
			return nil, err
		}
		if shows {
			applied = append(applied, c)
		}
	}
	return applied, nil
}

// agreeWithFiles makes git's last step agree with the files, where playing its moves is known not to give them.
// That is so for a path that cannot be played, and for one that did not change at all, as outside a sparse checkout.
func (p *planner) agreeWithFiles() error {
	last := -1
	for i, step := range p.steps {
		if step.ByGit {
			last = i
		}
	}
	if last < 0 {
		return nil
	}
	step := &p.steps[last]
	changes, err := objects.Diff(p.Store, step.Snapshot.Files, p.Now.Files)
	if err != nil {
		return err
	}
	edits := map[string]objects.Entry{}
	for _, c := range changes {
		start, err := objects.Lookup(p.Store, p.Start.Files, c.Path)
		if err != nil {
			return err
		}
		planned, err := objects.Lookup(p.Store, p.files.Files, c.Path)
		if err != nil {
			return err
		}
		inDoubt, isUnknown := p.unknown[c.Path]
		isDir := c.From.Type == objects.Dir || c.To.Type == objects.Dir
		if !isDir && (isUnknown || start.Same(c.To) && planned.Same(c.From)) {
			edits[c.Path] = c.To
		}
		if inDoubt {
			step.Unsure = append(step.Unsure, c.Path)
		}
	}
	step.Unsure = trees.SetOf(step.Unsure...).Sorted()
	for i := last; i < len(p.steps) && err == nil; i++ {
		p.steps[i].Snapshot, err = edit(p.Store, p.steps[i].Snapshot, p.Now, edits)
	}
	return err
}
