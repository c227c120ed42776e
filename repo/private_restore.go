package repo

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
)

// Restored is what [Private.Restore] did to tracked files, and to private ones.
type Restored struct {
	Update
	Private PrivateUndo
}

// Restore puts paths back as they are in a checkpoint, and first saves what they hold now. With the empty name,
// tracked files come from the last commit, and private ones from the newest checkpoint that has them otherwise
// than they are. A git folder is undone as by [Dir.Revert].
func (p *Private) Restore(ctx context.Context, name string, paths []string) (Restored, error) {
	if err := trees.CheckPaths(paths...); err != nil {
		return Restored{}, err
	}
	plan, err := p.planRestore(ctx, name, paths)
	if err != nil {
		return Restored{}, err
	}

	var restored Restored
	var outcome error
	if len(plan.tracked) > 0 {
		restored.Update, outcome = p.dir.Restore(ctx, plan.revision, plan.tracked)
	}
	if plan.source.IsZero() || outcome != nil && !errors.Is(outcome, ErrIncomplete) {
		return restored, outcome
	}
	tx, err := p.dir.tree.Begin(ctx)
	if err != nil {
		return restored, err
	}
	defer tx.End()
	undone, err := tx.RestorePrivate(ctx, "restoring "+checkpoint.NamePaths(paths), plan.source.action, plan.source.Checkpoint, paths)
	restored.Private = privateUndoOf(undone)
	return restored, errors.Join(outcome, err)
}

// restorePlan says where the files of a restore come from.
type restorePlan struct {
	tracked  []string // the paths that have tracked files
	revision string   // It has those files.
	source   moment   // It has the private files, and is zero if none is to change.
}

func (p *Private) planRestore(ctx context.Context, name string, paths []string) (restorePlan, error) {
	now, r, err := p.viewOrPresent(ctx, "")
	if err != nil {
		return restorePlan{}, err
	}
	if name == "" {
		return p.planLatest(ctx, r, now, paths)
	}

	m, err := p.resolve(ctx, name)
	if err != nil {
		return restorePlan{}, err
	}
	fit, err := fitOf(r, m, now, paths)
	if err != nil {
		return restorePlan{}, err
	}
	if !fit.knowsAll {
		return restorePlan{}, fault.New(ErrNotFound, "%s does not have %s", name, words.SomeQuoted(paths)).Try(nextstep.ListPrivate, name)
	}
	if m.Snapshot.IsZero() || m.action.Kind == checkpoint.Displaced { // The checkpoint itself holds every file that it has.
		return restorePlan{source: m}, nil
	}
	plan := restorePlan{source: m, revision: m.Snapshot.String()}
	plan.tracked, err = p.trackedAmong(ctx, plan.revision, now, paths)
	return plan, err
}

// planLatest plans a restore that names no checkpoint.
func (p *Private) planLatest(ctx context.Context, r objects.Reader, now checkpoint.View, paths []string) (restorePlan, error) {
	tracked, err := p.trackedAmong(ctx, "", now, paths)
	if err != nil {
		return restorePlan{}, err
	}
	actions, err := p.actions()
	if err != nil {
		return restorePlan{}, err
	}
	for _, a := range actions {
		for _, c := range slices.Backward(a.Checkpoints()) {
			m := moment{action: a, Checkpoint: c}
			fit, err := fitOf(r, m, now, paths)
			if err != nil {
				return restorePlan{}, err
			}
			if fit.hasAll && fit.differs {
				return restorePlan{tracked: tracked, source: m}, nil
			}
		}
	}
	if len(tracked) < len(paths) {
		return restorePlan{}, fault.New(ErrNotFound, "no checkpoint has another version of %s", words.SomeQuoted(paths)).Try(nextstep.ListRuns)
	}
	return restorePlan{tracked: tracked}, nil
}

// trackedAmong returns the paths that are tracked in a revision, or now.
func (p *Private) trackedAmong(ctx context.Context, rev string, now checkpoint.View, paths []string) ([]string, error) {
	source, err := p.dir.store.Snapshot(ctx, rev)
	if err != nil {
		return nil, err
	}
	var tracked []string
	for _, path := range paths {
		then, err := objects.Lookup(p.dir.ledger.Objects(ctx), source.content.Files, path)
		if err != nil {
			return nil, err
		}
		present, err := now.Files.Lookup(path)
		if err != nil {
			return nil, err
		}
		if then.Exists() || present.Snapshot.Exists() {
			tracked = append(tracked, path)
		}
	}
	return tracked, nil
}

// fit is how well a checkpoint serves as the source of some paths.
type fit struct {
	hasAll   bool // It has every path.
	knowsAll bool // It has each path, or shows that one which is there now was not.
	differs  bool // Something private differs from the present.
}

func fitOf(r objects.Reader, m moment, now checkpoint.View, paths []string) (fit, error) {
	isPartial := m.action.Kind == checkpoint.Displaced
	if isPartial && trees.IsWhole(paths) {
		return fit{}, nil
	}
	view, err := checkpoint.NewView(r, m.Checkpoint)
	if err != nil {
		return fit{}, err
	}
	f := fit{hasAll: true, knowsAll: true}
	for _, path := range paths {
		then, err := view.Files.Lookup(path)
		if err != nil {
			return fit{}, err
		}
		present, err := now.Files.Lookup(path)
		if err != nil {
			return fit{}, err
		}
		isTrackedFile := then.Class == attrtree.Tracked && !then.IsDir()
		f.hasAll = f.hasAll && then.Exists()
		f.knowsAll = f.knowsAll && (then.Exists() || present.Exists() && !isPartial)
		f.differs = f.differs || !isTrackedFile && (then.ID != present.ID || !then.Same(present))
	}
	return f, nil
}
