package repo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/gitship"
	"github.com/snap/snap/internal/gitsync"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// ShipOptions says what [Dir.Ship] ships.
type ShipOptions struct {
	Runs []string
	// Paths, if any, are all that is shipped. A file that git ignores goes if it is named here.
	Paths   []string
	Message string
	// Onto is the git revision that becomes the parent. By default it is HEAD or,
	// if that already has the work, the commit that git was on when the first run began.
	Onto   string
	Force  bool // Replace a branch that exists. One that is checked out never moves.
	DryRun bool
	Trust  bool // As in [GitOptions].
}

// Shipped is the commit that a ship made or, in a dry run, would make.
type Shipped struct {
	Commit, Parent string // git's ids. A dry run has no Commit.
	Diff           Diff

	// These name what was left out.
	OtherEdits []string // What `git status` lists, where the commit does not have all of it.
	Ignored    []string // The runs' files that git ignores and does not track.
	Private    []string // The private files that the runs changed.
}

// Ship makes the net change of some runs, as [Store.DiffRuns] has it, one commit on a branch of the directory's git
// checkout. It changes neither git's index nor any file. A change that does not apply gives a [*ConflictError].
func (d *Dir) Ship(ctx context.Context, branch string, o ShipOptions) (Shipped, error) {
	if err := o.check(branch); err != nil {
		return Shipped{}, err
	}
	runs, err := d.store.fullNames(ctx, o.Runs)
	if err != nil {
		return Shipped{}, err
	}
	o.Runs = runs
	// It holds git's versions of the files, and the merged ones, until gc frees them.
	b, err := d.ledger.Begin(ctx)
	if err != nil {
		return Shipped{}, err
	}
	defer b.Close()
	change, err := d.changeToShip(ctx, b, o)
	if err != nil {
		return Shipped{}, err
	}
	defer change.Staging.Close()
	private, err := d.Private()
	if err != nil {
		return Shipped{}, err
	}
	defer private.Close()
	steps := slices.DeleteFunc(private.Steps(), func(s Step) bool { return !slices.Contains(o.Runs, s.Run) })

	plan, err := planShip(change, o, steps)
	if err != nil {
		return Shipped{}, err
	}
	if err := b.Sync(); err != nil {
		return Shipped{}, err
	}
	shipped, err := d.describeShip(ctx, change, plan)
	if err != nil {
		return Shipped{}, err
	}
	shipped.Private, err = privatePaths(ctx, private, steps)
	if err != nil || o.DryRun {
		return shipped, err
	}
	shipped.Commit, err = commitShip(change, plan, branch, o)
	return shipped, err
}

func (o ShipOptions) check(branch string) error {
	if len(o.Runs) == 0 {
		return fault.New(ErrInvalid, "there is no run to ship").Try(nextstep.ListRuns)
	}
	if err := ledger.CheckLabel(branch); err != nil {
		return err
	}
	return trees.CheckPaths(o.Paths...)
}

// changeToShip works out the runs' net change. The caller must close its Staging.
func (d *Dir) changeToShip(ctx context.Context, b objects.ReadWriter, o ShipOptions) (gitship.Change, error) {
	s := d.store
	if err := s.git().RequireTrust(ctx, o.Trust); err != nil {
		return gitship.Change{}, err
	}
	commits, err := s.commitsOfRuns(ctx, o.Runs)
	if err != nil {
		return gitship.Change{}, err
	}
	c := gitship.Change{Store: b, Rules: s.env.MergeRules(merge.None, false)}
	net, err := undo.NetOf(d.ledger.Graph(ctx), c.Store, commits, o.Paths, c.Rules)
	if err != nil {
		return gitship.Change{}, err
	}
	if len(net.Tangled) > 0 {
		message := "the change cannot be parted from edits that somebody else made meanwhile to " + merge.NameConflicts(net.Tangled)
		return gitship.Change{}, merge.NewConflictError(net.Tangled, message, nextstep.Say("ship the other paths by name, or commit these with git"))
	}
	if net.From == net.To {
		return gitship.Change{}, errNothingToShip()
	}
	c.From = net.From
	c.To = net.To

	c.Staging, err = s.git().Staging(ctx)
	if err != nil {
		return gitship.Change{}, err
	}
	if c.Staging.Checkout == nil {
		return gitship.Change{}, fault.New(ErrNotFound, "%s is not in a git checkout", d.Root()).Advise("export the label to a git repository instead")
	}
	files, err := trees.FilesOf(c.Store, c.To)
	for _, path := range o.Paths {
		if files[path].Exists() { // To name its folder is not to ask for it.
			c.Staging.Asked = append(c.Staging.Asked, path)
		}
	}
	return c, err
}

func errNothingToShip() error {
	return fault.New(ErrUnchanged, "there is nothing to ship: that leaves no change to a file that git would track").Try(nextstep.ListRuns)
}

// planShip chooses the parent, and merges the change into it. steps are the runs' actions, newest first.
func planShip(change gitship.Change, o ShipOptions, steps []Step) (gitship.Plan, error) {
	planOn := func(revision string) (gitship.Plan, error) {
		onto, err := change.Staging.Checkout.Resolve(revision)
		if err != nil {
			return gitship.Plan{}, err
		}
		return change.PlanOn(onto)
	}
	plan, err := planOn(cmp.Or(o.Onto, "HEAD"))
	isInGit := err == nil && len(plan.Changes)+len(plan.Conflicts) == 0
	if isInGit && o.Onto == "" && len(steps) > 0 && steps[len(steps)-1].GitCommit != "" {
		plan, err = planOn(steps[len(steps)-1].GitCommit)
	}
	switch {
	case err != nil:
		return gitship.Plan{}, err
	case len(plan.Conflicts) > 0:
		message := fmt.Sprintf("the change does not apply to git's %.12s, in %s", plan.Onto, merge.NameConflicts(plan.Conflicts))
		return gitship.Plan{}, merge.NewConflictError(plan.Conflicts, message, nextstep.Do(nextstep.ShipOnto))
	case len(plan.Changes) == 0 && plan.Before.Files == objects.EmptyTree() && len(plan.Ignored) > 0:
		return gitship.Plan{}, errNothingToShip()
	case len(plan.Changes) == 0:
		return gitship.Plan{}, fault.New(ErrUnchanged, "git's %.12s already has that change", plan.Onto).Try(nextstep.ShipOnto)
	}
	return plan, nil
}

func (d *Dir) describeShip(ctx context.Context, change gitship.Change, plan gitship.Plan) (Shipped, error) {
	stored := lastingReader(ctx, d.ledger)
	diff, err := diffSnapshots(stored, plan.Before, plan.After, nil, merge.StoreOpener(stored))
	if err != nil {
		return Shipped{}, err
	}
	state, err := d.tree.LoadForReading(ctx)
	if err != nil {
		return Shipped{}, err
	}
	hashed := objects.NewHasher(d.ledger.Objects(ctx))
	base, err := objects.SnapshotOf(hashed, state.Base)
	if err != nil {
		return Shipped{}, err
	}
	now, err := d.tree.Hash(ctx, hashed, workdir.Options{Base: base})
	if err != nil {
		return Shipped{}, err
	}
	others, err := change.OtherEdits(plan, now.Snapshot, hashed)
	return Shipped{Parent: plan.Onto.String(), Diff: diff, OtherEdits: others, Ignored: plan.Ignored}, err
}

// privatePaths lists the private files that some actions changed.
func privatePaths(ctx context.Context, private *Private, steps []Step) ([]string, error) {
	paths := trees.PathSet{}
	for _, step := range steps {
		changes, err := private.Changes(ctx, step.ID)
		if err != nil {
			return nil, err
		}
		for _, f := range changes.Files {
			paths.Add(f.Path)
		}
	}
	return paths.Sorted(), nil
}

// commitShip makes the commit, and moves the branch to it.
func commitShip(change gitship.Change, plan gitship.Plan, branch string, o ShipOptions) (string, error) {
	id, err := change.Staging.Commit(gitbridge.NewCommit{
		Parent:  plan.Onto,
		Message: cmp.Or(strings.TrimSpace(o.Message), words.Title("Apply "+strings.Join(o.Runs, ", "))),
		Runs:    o.Runs,
		Store:   change.Store,
		Changes: plan.Changes,
	})
	if err != nil {
		return "", err
	}
	moved := []gitsync.Ref{{Name: branch, Git: id.String()}}
	if err := gitsync.MoveRefs(change.Staging.Checkout.Repository(), "", moved, o.Force, "snap: ship"); err != nil {
		return "", err
	}
	switch r := moved[0]; r.Outcome {
	case gitsync.Refused:
		return "", fault.New(ErrDenied, "the branch %q cannot be moved: %s", branch, r.Reason).Advise("name another branch")
	case gitsync.Diverged, gitsync.Ahead:
		return "", refs.Reject(branch, Revision{}, "is a git branch with other commits", nextstep.Do(nextstep.NameOtherBranch, branch))
	}
	return id.String(), nil
}
