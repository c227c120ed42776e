package upkeep

import (
	"context"
	"fmt"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// CheckOptions tunes [Keeper.Check].
type CheckOptions struct {
	Full   bool // Rehash every object, rather than only check that it is there.
	Repair bool
	// Refill, in a repair, stores whatever good copies it can find of lost content.
	Refill func()
}

// Checked is the outcome of a check.
type Checked struct {
	Commits, Objects int       // that were reached
	Problems         []Problem // that remain
	Repairs          []string  // that were made, in words
}

// Problem is one damaged file of the store, or one object that history needs and cannot have.
type Problem struct {
	Text string
	Next nextstep.Step
	// Commits and Paths are where a lost object is used, up to a thousand of each.
	Commits []objects.Revision
	Paths   []string
}

func repairable(text string) Problem { return Problem{Text: text, Next: nextstep.Do(nextstep.Repair)} }

// Check looks for damage, in the store and its checkpoints. That there is some is no error: the report lists it.
func (k Keeper) Check(ctx context.Context, o CheckOptions) (Checked, error) {
	r, err := k.checkHistory(ctx, o)
	if err != nil || k.Checkpoints == nil {
		return r, err
	}
	private, err := k.Checkpoints.Check(ctx, o.Full, o.Repair)
	for _, text := range private.Problems {
		r.Problems = append(r.Problems, repairable(text))
	}
	r.Repairs = append(r.Repairs, private.Repairs...)
	return r, err
}

func (k Keeper) checkHistory(ctx context.Context, o CheckOptions) (r Checked, err error) {
	l := k.Ledger
	lock, err := l.Packs.Upkeep(ctx)
	if err != nil && (o.Repair || !fault.IsReadOnly(err)) {
		return r, ledger.CannotWrite(err)
	}
	defer lock.Release()
	if o.Repair {
		r.Repairs, err = k.repair(ctx)
		if err != nil {
			return r, err
		}
	}
	r.Problems, err = k.checkRootFiles(ctx)
	if err != nil {
		return r, err
	}
	rootsKnown := len(r.Problems) == 0
	badIndex, err := l.Packs.IndexIsDamaged(ctx)
	if err != nil {
		return r, err
	}
	if badIndex {
		r.Problems = append(r.Problems, repairable("the index across the packs is damaged, which loses nothing but makes reading slow"))
	}
	damage, err := l.Packs.Verify(ctx, o.Full && !o.Repair, l.Report.Bytes("checking"))
	if err != nil {
		return r, err
	}
	for _, d := range damage {
		r.Problems = append(r.Problems, repairable(fmt.Sprintf("the pack %s is damaged: %v", d.Name, d.Reason)))
	}

	all, _, err := k.roots(ctx, refs.Expiry{})
	if err != nil && !rootsKnown {
		return r, nil // History can be checked once the logs have been repaired.
	}
	if err != nil {
		return r, err
	}
	found, err := k.audit(ctx, all, o.Full)
	if err != nil {
		return r, err
	}
	if lost := len(found.Problems); o.Repair && lost > 0 {
		o.Refill()
		found, err = k.audit(ctx, all, o.Full)
		if err != nil {
			return r, err
		}
		if mended := lost - len(found.Problems); mended > 0 {
			r.Repairs = append(r.Repairs, "took "+words.Count(mended, "lost object")+" from the working files")
		}
	}
	r.Commits = found.Commits
	r.Objects = found.Objects
	r.Problems = append(r.Problems, found.Problems...)
	_ = l.Packs.MarkLost(ctx, len(found.Problems) > 0) // It only tells writers what to store again, and there may be none.
	return r, nil
}

// checkRootFiles checks the logs and the journals of mounts, which say what the roots are.
func (k Keeper) checkRootFiles(ctx context.Context) ([]Problem, error) {
	var problems []Problem
	err := k.eachLog(func(log *reflog.Log, valid func([]byte) error) error {
		err := log.Check(valid)
		if fault.Is[*reflog.DamagedError](err) {
			problems = append(problems, repairable(err.Error()))
		} else if err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	if err := k.lostRecords(); err != nil {
		problems = append(problems, repairable(err.Error()))
	}
	workspaces, err := k.Ledger.Folder.Workspaces()
	for _, w := range workspaces {
		if _, err := stage.Roots(w.Stage()); err != nil {
			problems = append(problems, Problem{Text: err.Error(), Next: nextstep.Say("copy out what you need, and move that folder away")})
		}
	}
	return problems, err
}

// lostRecords reports a ref's log that was cut, and has been written to since.
func (k Keeper) lostRecords() error {
	folder := k.Ledger.Folder
	for _, f := range folder.Files() {
		if reflog.IsLoss(f.Path) && home.IsInside(f.Path, folder.Refs()) {
			return &reflog.DamagedError{Path: f.Path, Reason: "it is what was left of records that were cut off"}
		}
	}
	return nil
}

// eachLog visits every log in the store's folder, with the check for its records.
func (k Keeper) eachLog(visit func(log *reflog.Log, valid func(record []byte) error) error) error {
	l := k.Ledger
	if err := refs.NewFolder(l.Folder.Disk, l.Folder.Refs(), nil).EachLog(visit); err != nil {
		return err
	}
	if err := visit(l.Spans.Log, decodes(l.Spans.Log, ledger.DecodeSpanRecord)); err != nil {
		return err
	}
	workspaces, err := l.Folder.Workspaces()
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		log := dirstate.LogOf(w, l.Report.Warn).Records
		if err := visit(log, decodes(log, dirstate.Decode)); err != nil {
			return err
		}
	}
	return nil
}

// decodes returns the check that takes a record which does not decode for damage to its log.
func decodes[T any](log *reflog.Log, decode func([]byte) (T, error)) func([]byte) error {
	return func(record []byte) error {
		if _, err := decode(record); err != nil {
			return &reflog.DamagedError{Path: log.Path(), Reason: err.Error()}
		}
		return nil
	}
}
