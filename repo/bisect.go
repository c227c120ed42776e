package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/bisect"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/fork"
	"github.com/snap/snap/internal/gitfork"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Verdict is what a test says of the files.
type Verdict string

// The verdicts.
const (
	VerdictGood Verdict = "good"
	VerdictBad  Verdict = "bad"
	VerdictSkip Verdict = "skip" // They cannot be tested.
)

// BisectOptions says where [Dir.Bisect] looks, and how. With no Run, Range or Marked, it looks in the newest run.
type BisectOptions struct {
	Run    string
	Range  string // GOOD..BAD
	Marked bool   // Go on from the marks of a search that was begun by hand.
	Jobs   int    // How many tests run at once, each in a fork of its own.
	// Revert undoes the step that is found, if the present files pass the test without it.
	Revert  bool
	TempDir string // Where the forks are made; /tmp if empty.

	// Test judges the files of a fork. With more than one job, it is called from several goroutines.
	Test func(context.Context, Trial) (Verdict, error)
	// Tested, if set, hears of each verdict, from one goroutine at a time.
	Tested func(Trial, Verdict)
}

// Purpose says why a test is run.
type Purpose string

// The purposes of a test.
const (
	CheckGoodEnd Purpose = "good-end"
	CheckBadEnd  Purpose = "bad-end"
	Narrow       Purpose = "narrow"
	TryRevert    Purpose = "revert" // The files are the present ones, without the step.
)

// Trial is one run of the test.
type Trial struct {
	Number   int // from 1
	Root     string
	Purpose  Purpose
	Step     BisectStep // The files are as it left them.
	Suspects int        // How many steps were in doubt when it began.
}

// BisectStep is something that changed the directory: a commit, an action, or both.
// With neither, it is a change to private files that was made between two actions.
type BisectStep struct {
	Commit Commit // Its ID is zero if it made none.
	Step   Step   // Its ID is empty if it has no checkpoints.
	// Overlapped is set if it shares its checkpoints with other actions, whose private changes were tested with its own.
	Overlapped bool
}

// Bisected is the outcome of a search.
type Bisected struct {
	// Suspects has the first bad step. It has several, oldest first, if some that were skipped may be that one.
	Suspects []BisectStep
	Steps    int // How many were searched.
	Trials   int
	// Evidence is the number of the trial that found the last suspect bad.
	Evidence int
	// Without is the verdict on the present files without the step, if that was tried.
	Without  Verdict
	Reverted *Reverted // nil unless the step was undone
}

// Bisect finds the first step after which a test fails. The test runs in forks, which get the tracked and
// private files of each step, so this directory changes only if the step is then reverted. Both ends are tested first.
func (d *Dir) Bisect(ctx context.Context, o BisectOptions) (Bisected, error) {
	b := &bisection{BisectOptions: o, dir: d, checkpoints: d.tree.Checkpoints(), trials: map[int]int{}}
	defer b.close()
	if err := b.prepare(ctx); err != nil {
		return Bisected{}, err
	}
	b.result.Steps = len(b.points) - 1
	if err := b.checkEnds(ctx); err != nil {
		return b.result, err
	}
	for next := b.search.Next(b.Jobs); len(next) > 0; next = b.search.Next(b.Jobs) {
		verdicts, err := b.testAll(ctx, next)
		if err != nil {
			return b.result, err
		}
		for i, point := range next {
			b.search.Mark(point, bisect.Verdict(verdicts[i]))
		}
	}
	suspects := b.search.Suspects()
	for _, i := range suspects {
		b.result.Suspects = append(b.result.Suspects, stepAt(b.points[i]))
		b.result.Evidence = b.trials[i]
	}
	b.warnOfUnsaved()
	if !o.Revert || len(suspects) > 1 {
		return b.result, nil
	}
	err := b.revert(ctx, b.points[suspects[0]])
	return b.result, err
}

func stepAt(p bisect.Point) BisectStep {
	var s BisectStep
	if p.IsCommit && !p.Commit.ID.IsZero() {
		s.Commit = Commit(p.Commit)
	}
	if a := p.Action; a.ID != "" {
		s.Step = stepOf(a)
		s.Overlapped = p.Overlapped
	}
	return s
}

// bisection is one search.
type bisection struct {
	BisectOptions
	dir         *Dir
	checkpoints *checkpoint.Store
	objects     objects.Reader // It reads both stores.
	hasPrivate  bool           // The points have checkpoints.

	points []bisect.Point
	search *bisect.Search
	latest checkpoint.Checkpoint // The directory's newest.

	temps  []*fork.Temp
	stages []*fork.Stage

	mu     sync.Mutex
	trials map[int]int // The number of each point's.
	result Bisected
}

func (b *bisection) close() {
	for _, temp := range b.temps {
		if err := temp.Remove(); err != nil {
			b.dir.ledger.Report.Warnf("a fork is left behind: %v", err)
		}
	}
	b.checkpoints.Close()
}

func (b *bisection) prepare(ctx context.Context) error {
	d := b.dir
	b.objects = d.ledger.Objects(ctx)
	actions, err := b.checkpoints.Select(d.tree.ID(), func(a checkpoint.Action) bool { return a.Kind != checkpoint.Displaced && !a.IsOpen() })
	if err != nil {
		return err
	}
	if len(actions) > 0 {
		b.latest = actions[0].After
		b.objects, err = b.checkpoints.Reader(ctx, b.objects)
		if err != nil {
			return err
		}
	}
	slices.Reverse(actions)
	request, skipped, err := d.bisectEnds(ctx, b.BisectOptions, actions)
	if err != nil {
		return err
	}
	request.Objects = b.objects
	b.points, err = bisect.Points(request)
	if err != nil {
		return err
	}
	if len(b.points) < 2 {
		return fault.New(ErrNotFound, "no step there changed any file").Try(nextstep.ListRuns)
	}
	b.hasPrivate = !b.points[0].Checkpoint.IsZero() && d.tree.Settings.Private.Enabled
	b.search = searchOf(b.points, skipped)
	b.Jobs = min(max(b.Jobs, 1), len(b.points))
	return b.makeForks(ctx)
}

func searchOf(points []bisect.Point, skipped []ID) *bisect.Search {
	search := bisect.NewSearch(points)
	for i, p := range points[:len(points)-1] {
		if i > 0 && slices.Contains(skipped, p.Commit.ID) {
			search.Mark(i, bisect.Skip)
		}
	}
	return search
}

// present stores the directory as it is now.
func (b *bisection) present(ctx context.Context, tx *worktree.Tx) (workdir.Captured, fork.State, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if err != nil {
		return now, fork.State{}, err
	}
	state := fork.State{Tracked: now.Snapshot.Files, Objects: b.objects}
	if !b.hasPrivate {
		return now, state, tx.Batch.Sync()
	}
	taken, err := tx.Pin(ctx, home.NewID(), now, checkpoint.Checkpoint{})
	state.Private = taken.Tree
	return now, state, err
}

// makeForks copies the directory once for each job.
func (b *bisection) makeForks(ctx context.Context) error {
	d := b.dir
	git, err := d.gitSource(ctx)
	if err != nil {
		return err
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.End()
	now, state, err := b.present(ctx, tx)
	if err != nil {
		return err
	}
	var recorded []fork.State
	head := bisect.Point{Commit: graph.Commit{Commit: objects.Commit{Snapshot: tx.Base.CA}}, Checkpoint: b.latest}
	for _, p := range []bisect.Point{b.points[0], b.points[len(b.points)-1], head} {
		s, err := b.stateAt(p)
		if err != nil {
			return err
		}
		recorded = append(recorded, s)
	}

	for job := range b.Jobs {
		root, err := b.copy(ctx, now, git)
		if disk.IsFull(err) {
			return fault.New(err, "there is no room for a fork in %s", cmp.Or(b.TempDir, "/tmp")).Advise("set TMPDIR to a folder on another disk, or use fewer jobs")
		}
		if err != nil {
			return err
		}
		ties := d.tiesOf(root, now)
		if job == 0 { // Every fork has the same.
			for _, t := range ties {
				d.ledger.Report.Warnf("%q ties the forks to this directory: %s", t.Path, t.Why)
			}
		}
		stage, err := fork.NewStage(fork.Links{Origin: d.Root(), Root: root}, state)
		if err != nil {
			return err
		}
		b.stages = append(b.stages, stage)
		if err := stage.Spare(recorded...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bisection) copy(ctx context.Context, now workdir.Captured, git *gitfork.Source) (root string, err error) {
	temp, err := fork.NewTemp(b.TempDir, b.dir.Root())
	if err != nil {
		return "", err
	}
	b.temps = append(b.temps, temp)
	if _, err := b.dir.copyFiles(ctx, temp.Root, now, git != nil); err != nil || git == nil {
		return temp.Root, err
	}
	return temp.Root, git.Make(ctx, gitfork.Options{Root: temp.Root})
}

func (b *bisection) stateAt(p bisect.Point) (fork.State, error) {
	state := fork.State{Objects: b.objects}
	at := Revision{CA: p.Commit.Snapshot}
	if b.hasPrivate && !p.Checkpoint.IsZero() {
		state.Private = p.Checkpoint.Tree
		if p.Checkpoint.Snapshot.IsZero() { // It holds the tracked files too.
			at = Revision{}
		}
	}
	tracked, err := objects.SnapshotOf(b.objects, at)
	state.Tracked = tracked.Files
	return state, err
}

func (b *bisection) checkEnds(ctx context.Context) error {
	ends := []int{len(b.points) - 1, 0}
	var verdicts []Verdict
	for round := range slices.Chunk(ends, b.Jobs) {
		more, err := b.testAll(ctx, round)
		if err != nil {
			return err
		}
		verdicts = append(verdicts, more...)
	}
	switch bad, good := verdicts[0], verdicts[1]; {
	case bad == VerdictSkip || good == VerdictSkip:
		return fault.New(ErrInvalid, "the command skips one of the ends, so the search has nothing to go by").Advise("choose ends at which it can tell")
	case bad == VerdictGood && good == VerdictGood:
		return fault.New(ErrInvalid, "the command passes at both ends, so no step between them broke it").
			Advise("the cause may be in a later run, in uncommitted edits, or outside the directory")
	case bad == VerdictGood:
		return fault.New(ErrInvalid, "the command fails at the good end and passes at the bad one").Advise("to find the step that mended it, turn its exit code round")
	case good == VerdictBad:
		b.result.Evidence = b.trials[0]
		return fault.New(ErrInvalid, "the command fails at both ends, so it was broken before the first step").
			Advise("search from an earlier good end, and see in its output that the command can run in a fork")
	}
	return nil
}

// testAll tests some points side by side, each in its own fork.
func (b *bisection) testAll(ctx context.Context, points []int) ([]Verdict, error) {
	suspects := len(b.search.Suspects())
	verdicts := make([]Verdict, len(points))
	group, ctx := errgroup.WithContext(ctx)
	for job, i := range points {
		b.result.Trials++
		b.trials[i] = b.result.Trials
		t := Trial{Number: b.result.Trials, Purpose: Narrow, Step: stepAt(b.points[i]), Suspects: suspects}
		switch i {
		case 0:
			t.Purpose = CheckGoodEnd
		case len(b.points) - 1:
			t.Purpose = CheckBadEnd
		}
		group.Go(func() error {
			state, err := b.stateAt(b.points[i])
			if err == nil {
				verdicts[job], err = b.test(ctx, b.stages[job], state, t)
			}
			return err
		})
	}
	return verdicts, group.Wait()
}

func (b *bisection) test(ctx context.Context, stage *fork.Stage, state fork.State, t Trial) (Verdict, error) {
	if err := stage.Lay(ctx, state); err != nil {
		return "", err
	}
	t.Root = stage.Root
	verdict, err := b.Test(ctx, t)
	if err == nil && b.Tested != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.Tested(t, verdict)
	}
	return verdict, err
}

func (b *bisection) warnOfUnsaved() {
	var paths []string
	for _, stage := range b.stages {
		paths = append(paths, stage.Unsaved...)
	}
	slices.Sort(paths)
	if len(paths) > 0 {
		b.dir.ledger.Report.Warnf("these changed between the steps and were never saved, so each test had them as they are now: %s", checkpoint.NamePaths(slices.Compact(paths)))
	}
}

// revert undoes a step, if the present files pass the test without it.
func (b *bisection) revert(ctx context.Context, p bisect.Point) error {
	o := RevertOptions{Span: p.Action.Owner()}
	switch {
	case p.Action.ID != "":
	case p.IsCommit:
		o.Commit = p.Commit.ID.String()
	default:
		return fault.New(ErrInvalid, "nothing was reverted, since no action made those changes").Advise("restore the private files that differ")
	}
	state, err := b.without(ctx, o)
	if err != nil {
		return err
	}
	b.result.Trials++
	b.result.Without, err = b.test(ctx, b.stages[0], state, Trial{Number: b.result.Trials, Purpose: TryRevert, Step: stepAt(p), Suspects: 1})
	if err != nil {
		return err
	}
	if b.result.Without != VerdictGood {
		return fault.New(ErrIncomplete, "nothing was reverted, since the command does not pass without that step either").
			Advise("later work may depend on it, or may have broken something else")
	}
	reverted, err := b.dir.Revert(ctx, o)
	if err == nil || errors.Is(err, ErrIncomplete) {
		b.result.Reverted = &reverted
	}
	return err
}

// without returns the files as a revert would leave them.
func (b *bisection) without(ctx context.Context, o RevertOptions) (fork.State, error) {
	d := b.dir
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return fork.State{}, err
	}
	now, state, err := b.present(ctx, tx)
	head := tx.Base
	tx.End()
	if err != nil {
		return fork.State{}, err
	}

	s, err := d.selectForRevert(ctx, b.checkpoints, head, o)
	if err != nil {
		return fork.State{}, err
	}
	undone, err := d.tree.PreviewRevert(ctx, b.checkpoints, s.Undo)
	if err != nil {
		return fork.State{}, err
	}
	scratch := objects.NewOverlay(cmp.Or[objects.Reader](undone.Objects, b.objects))
	state.Objects = scratch
	state.Edits = map[string]attrtree.Node{}
	for _, e := range undone.Edits {
		if e.Path != "" && e.To.Class != attrtree.Tracked {
			state.Edits[e.Path] = e.To
		}
	}
	if !s.tracked {
		return state, nil
	}

	plan, err := d.store.planRevert(ctx, scratch, head, s.options)
	if isUnchangedHere(err) && len(state.Edits) > 0 {
		return state, nil
	}
	if err != nil {
		return fork.State{}, err
	}
	base, err := objects.SnapshotOf(scratch, head)
	if err != nil {
		return fork.State{}, err
	}
	rules := d.tree.MergeRules(merge.None, false)
	rules.Revert = true
	carried, err := merge.Snapshots(scratch, &base, now.Snapshot, plan.Snapshot, rules)
	if conflicts := slices.Concat(plan.Conflicts, carried.Conflicts); err == nil && len(conflicts) > 0 {
		message := "nothing was reverted, since later work overlaps that step in " + merge.NameConflicts(conflicts)
		return fork.State{}, merge.NewConflictError(conflicts, message, nextstep.Say("revert it yourself, and settle the conflicts"))
	}
	state.Tracked = carried.Snapshot.Files
	return state, err
}
