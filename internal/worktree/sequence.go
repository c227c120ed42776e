package worktree

import (
	"context"
	"errors"
	"fmt"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/replay"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Replayed is how far a rebase or a cherry-pick got.
type Replayed struct {
	Update
	Made      int
	Dropped   []graph.Commit
	Stopped   *graph.Commit
	Conflicts []merge.Conflict
}

// Picker copies commits as a sequence asks.
func (tx *Tx) Picker(ctx context.Context, s dirstate.Sequence) replay.Picker {
	return replay.Picker{
		Ledger:     tx.Ledger,
		Batch:      tx.Batch,
		Graph:      tx.Ledger.Graph(ctx).Over(tx.Batch),
		Rules:      tx.dir.MergeRules(s.Prefer, s.Strict),
		Mainline:   s.Mainline,
		IsRebase:   s.Verb == dirstate.Rebase,
		NoteOrigin: s.NoteOrigin,
	}
}

// BeginSequence copies the commits of s onto another. All that merges cleanly is done in memory, so the files and the label change once.
// Uncommitted edits are carried along or, if it stops for conflicts, set aside until it ends.
func (tx *Tx) BeginSequence(ctx context.Context, s dirstate.Sequence, onto objects.Revision) (Replayed, error) {
	ctx = tx.Ledger.Gate.AskOnce(ctx)
	s.Label = tx.State.Label
	s.Original = tx.Base
	o, err := tx.Picker(ctx, s).Onto(onto, s.Todo)
	if err != nil {
		return Replayed{}, err
	}
	done := Replayed{Update: Update{Label: tx.Label, From: tx.Base, To: tx.Base}, Made: o.Made, Dropped: o.Dropped}
	if o.Stopped == nil && o.Head == tx.Base {
		return done, nil
	}
	move, err := tx.moveFor(ctx, s, o.Head)
	if err != nil {
		return Replayed{}, err
	}
	if o.Stopped == nil {
		to, err := objects.SnapshotOf(tx.Batch, o.Head)
		if err != nil {
			return Replayed{}, err
		}
		r, err := tx.Carry(ctx, "the "+s.Verb, to)
		if err != nil {
			return Replayed{}, err
		}
		r.Next = tx.At(o.Head)
		r.Move = move
		r.Neighbours = union(r.Neighbours, o.Neighbours)
		done.Update, err = tx.Apply(ctx, r)
		return done, err
	}

	now, err := tx.captureReadable(ctx)
	if err != nil {
		return Replayed{}, err
	}
	s.Before, err = objects.WriteSnapshot(tx.Batch, now)
	if err != nil {
		return Replayed{}, err
	}
	if s.Before != tx.Base.CA {
		tx.Ledger.Report.Notef("your uncommitted changes are set aside until the %s ends", s.Verb)
	}
	return tx.stopSequence(ctx, s, o, now)
}

// PickIntoFiles lays the changes of s's commits on the present files, and commits nothing. Only the last may leave conflicts.
func (tx *Tx) PickIntoFiles(ctx context.Context, s dirstate.Sequence) (Update, []merge.Conflict, error) {
	now, err := tx.captureReadable(ctx)
	if err != nil {
		return Update{}, nil, err
	}
	r := Rewrite{What: "the " + s.Verb, Present: now, Target: now, Next: tx.State.Position}
	picker := tx.Picker(ctx, s)
	for i, id := range s.Todo {
		c, err := picker.Graph.Commit(id)
		if err != nil {
			return Update{}, nil, err
		}
		result, _, err := picker.Merge(r.Target, c)
		if err != nil {
			return Update{}, nil, err
		}
		r.Target = result.Snapshot
		r.Neighbours = union(r.Neighbours, result.Neighbours)
		if len(result.Conflicts) == 0 {
			continue
		}
		if i < len(s.Todo)-1 {
			return Update{}, nil, fault.New(fault.ErrDirty, "%s conflicts in %s", id.Short(), merge.NameConflicts(result.Conflicts)).
				Advise("nothing was changed; pick up to that commit first")
		}
		r.Next.Merge = &dirstate.PendingMerge{Message: rawjson.String(c.Message), BeforeBase: tx.Base}
		u, err := tx.StopForConflicts(ctx, r, result)
		return u, result.Conflicts, err
	}
	u, err := tx.Apply(ctx, r)
	return u, nil, err
}

// captureReadable captures files that are about to be set aside, and so must all be read.
func (tx *Tx) captureReadable(ctx context.Context) (objects.Snapshot, error) {
	now, err := tx.Capture(ctx, workdir.Options{Unlock: true})
	if failed := Failures(now.Skipped); err == nil && failed != "" {
		err = fault.New(fault.ErrUnreadable, "cannot read %s", failed).Advise("put that right, or list it in .snapignore")
	}
	return now.Snapshot, err
}

// moveFor asks the policy about moving the current label to a sequence's result, and returns that move.
func (tx *Tx) moveFor(ctx context.Context, s dirstate.Sequence, to objects.Revision) (func() error, error) {
	return mover(ctx, tx.Draft, "The "+s.Verb+" ended at "+to.Short(), to)
}

// mover returns a forced move only if history is being rewritten.
func mover(ctx context.Context, d *ledger.Draft, message string, to objects.Revision) (func() error, error) {
	isAhead, err := d.Ledger.Graph(ctx).Over(d.Batch).IsAncestor(d.Base, to)
	if err != nil {
		return nil, err
	}
	request := d.RewriteRequest(message)
	request.Force = request.Force && !isAhead
	move := func() error {
		if !isAhead {
			_, err := d.Rewrite(ctx, message, to)
			return err
		}
		_, err := d.Advance(ctx, request, to, objects.ID{})
		if rejected, ok := errors.AsType[*refs.RejectedError](err); ok && rejected.Current == to { // A process died just after this move.
			return nil
		}
		return err
	}
	return move, d.Ledger.Gate.MayMove(ctx, request, to.CA)
}

// stopSequence replaces the present files with those of the pick that has conflicts.
func (tx *Tx) stopSequence(ctx context.Context, s dirstate.Sequence, o replay.Outcome, present objects.Snapshot) (Replayed, error) {
	s.Todo = o.Rest
	r := Rewrite{
		What:       fmt.Sprintf("applying %s (%s)", o.Stopped.ID.Short(), words.Title(o.Stopped.Message)),
		Present:    present,
		Target:     o.Result.Snapshot,
		Next:       dirstate.Position{Base: o.Head, Sequence: &s},
		Neighbours: o.Neighbours,
	}
	r.Next.Merge = &dirstate.PendingMerge{Kind: s.Verb, Picked: o.Stopped.ID, Message: rawjson.String(o.Stopped.Message), BeforeBase: o.Head}
	if err := tx.reach(ctx, s, &r); err != nil {
		return Replayed{}, err
	}
	u, err := tx.StopForConflicts(ctx, r, o.Result)
	return Replayed{Update: u, Made: o.Made, Dropped: o.Dropped, Stopped: o.Stopped, Conflicts: o.Result.Conflicts}, err
}

// reach has r log the commits that a sequence has made so far. A cherry-pick puts them on its label, and a rebase on none.
func (tx *Tx) reach(ctx context.Context, s dirstate.Sequence, r *Rewrite) (err error) {
	head := r.Next.Base
	if s.Verb == dirstate.CherryPick {
		r.Next.Label = tx.State.Label
	}
	switch {
	case head == tx.Base:
	case s.Verb == dirstate.CherryPick:
		r.Move, err = tx.moveFor(ctx, s, head)
	default:
		r.Prepare = func() error { return tx.Ledger.Keep(ctx, tx.Batch, "A rebase reached "+head.Short(), head) }
	}
	return err
}

func (tx *Tx) requireSequence(verb string) (dirstate.Sequence, error) {
	if s := tx.State.Sequence; s != nil && s.Verb == verb {
		return *s, nil
	}
	if err := tx.RequireNoMerge(); err != nil {
		return dirstate.Sequence{}, err
	}
	return dirstate.Sequence{}, fault.New(fault.ErrNotFound, "there is no %s in progress", verb).Try(nextstep.SeeMoves)
}

// ContinueSequence commits the pick that stopped or, with skip, drops it, and then goes on.
func (tx *Tx) ContinueSequence(ctx context.Context, verb string, skip bool) (Replayed, error) {
	ctx = tx.Ledger.Gate.AskOnce(ctx)
	s, err := tx.requireSequence(verb)
	if err != nil {
		return Replayed{}, err
	}
	if err := tx.RequireUpToDate(ctx); err != nil {
		return Replayed{}, err
	}
	now, err := tx.captureReadable(ctx)
	if err != nil {
		return Replayed{}, err
	}
	head := tx.Base
	if !skip {
		head, err = tx.commitPick(now)
		if err != nil {
			return Replayed{}, err
		}
	}
	o, err := tx.Picker(ctx, s).Onto(head, s.Todo)
	if err != nil {
		return Replayed{}, err
	}
	if head != tx.Base {
		o.Made++
	}
	if o.Stopped != nil {
		return tx.stopSequence(ctx, s, o, now)
	}

	// The files go first, with the sequence still on record, so that it can be continued or aborted after a crash at any point.
	s.Todo = nil
	r := Rewrite{What: "the " + verb, Present: now, Next: dirstate.Position{Base: o.Head, Sequence: &s}, Neighbours: o.Neighbours, Committed: !skip}
	r.Target, err = objects.SnapshotOf(tx.Batch, o.Head)
	if err != nil {
		return Replayed{}, err
	}
	if err := tx.reach(ctx, s, &r); err != nil {
		return Replayed{}, err
	}
	u, err := tx.Apply(ctx, r)
	if err == nil {
		err = tx.EndSequence(ctx)
	}
	u.Label = tx.Label
	u.From = s.Original
	return Replayed{Update: u, Made: o.Made, Dropped: o.Dropped}, err
}

// commitPick writes the commit for conflicts that have been settled, unless that would change nothing.
func (tx *Tx) commitPick(now objects.Snapshot) (objects.Revision, error) {
	pending := tx.State.Merge
	switch {
	case pending == nil && now.ID() != tx.Base.CA:
		return objects.Revision{}, fault.New(fault.ErrDirty, "there are uncommitted changes").Try(nextstep.CommitOrRestore)
	case pending == nil:
		return tx.Base, nil
	}
	if err := pending.CheckSettled(tx.Batch, now, false); err != nil || now.ID() == tx.Base.CA {
		return tx.Base, err
	}
	picked, err := objects.ReadCommit(tx.Batch, pending.Picked)
	if err != nil {
		return objects.Revision{}, err
	}
	picked.Message = string(pending.Message)
	return tx.Ledger.NewCopy(tx.Batch, now, picked, tx.Base)
}

// EndSequence puts a rebase's label on its result, and brings back the edits that were set aside. If they clash, they become a stash.
func (tx *Tx) EndSequence(ctx context.Context) error {
	s := *tx.State.Sequence
	if s.Verb == dirstate.Rebase && s.Label != "" {
		move, err := mover(ctx, &ledger.Draft{Ledger: tx.Ledger, Batch: tx.Batch, Label: string(s.Label), Base: s.Original}, "The rebase ended at "+tx.Base.Short(), tx.Base)
		if err == nil {
			err = move()
		}
		if rejected, ok := errors.AsType[*refs.RejectedError](err); ok {
			return refs.Reword(rejected, "", nextstep.Do(nextstep.AbortMovedRebase, tx.Base.Short()))
		}
		if err != nil {
			return err
		}
	}
	next := dirstate.At(string(s.Label), tx.Base)
	if s.Before == s.Original.CA {
		return tx.SetPosition(ctx, next)
	}
	original, edited, err := objects.SnapshotsOf(tx.Batch, s.Original, objects.Revision{CA: s.Before})
	if err != nil {
		return err
	}
	r, result, err := tx.Lay(ctx, "bringing back your changes", original, edited, tx.dir.MergeRules(merge.None, s.Strict))
	if err != nil {
		return err
	}
	if len(result.Conflicts) == 0 {
		r.Next = next
		_, err = tx.Apply(ctx, r)
		return err
	}
	if _, err := tx.addStash(ctx, edited, s.Original, "Set aside for a "+s.Verb); err != nil {
		return err
	}
	tx.Ledger.Report.Suggest(nextstep.Do(nextstep.PopStash), "your uncommitted changes clash with the result, so they are in a stash")
	return tx.SetPosition(ctx, next)
}

// AbortSequence puts the files and the label back as they were when a sequence began.
func (tx *Tx) AbortSequence(ctx context.Context, verb string) (Update, error) {
	s, err := tx.requireSequence(verb)
	if err != nil {
		return Update{}, err
	}
	before, err := objects.ReadSnapshot(tx.Batch, s.Before)
	if err != nil {
		return Update{}, err
	}
	r, err := tx.Replace(ctx, "aborting the "+verb, before)
	if err != nil {
		return Update{}, err
	}
	r.Next = dirstate.At(string(s.Label), s.Original)
	if s.Label == "" || tx.Base == s.Original {
		return tx.Apply(ctx, r)
	}
	// The label goes back only if it is where this directory left it.
	head, err := tx.Ledger.LabelHead(ctx, string(s.Label))
	if err != nil {
		return Update{}, err
	}
	if head == tx.Base {
		r.Move = func() error { return tx.moveBack(ctx, s) }
	}
	return tx.Apply(ctx, r)
}

func (tx *Tx) moveBack(ctx context.Context, s dirstate.Sequence) error {
	request := ledger.Request{Ref: refs.Label(string(s.Label)), Message: "Aborted the " + s.Verb, Access: ledger.Reset}
	if tx.Label != "" {
		request.Follower = tx.Follower
	}
	_, err := tx.Ledger.Move(ctx, tx.Batch, request, func(head refs.Target) (refs.Target, refs.Op, error) {
		return refs.TargetOf(s.Original), refs.Reset, ledger.CheckExpected(string(s.Label), head.Revision(), tx.Base.Commit)
	})
	return err
}
