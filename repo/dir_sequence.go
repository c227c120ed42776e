package repo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/replay"
	"github.com/snap/snap/internal/tracking"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/refs"
)

// Sequence is a command that copies commits one after another, and so can stop for conflicts and go on.
type Sequence string

// The sequences.
const (
	SequenceRebase     Sequence = dirstate.Rebase
	SequenceCherryPick Sequence = dirstate.CherryPick
)

// Replayed is how far a rebase or a cherry-pick got. A copy keeps its author, its message and its span.
type Replayed struct {
	MergeUpdate
	Made    int      // the commits that were added
	Dropped []Commit // those whose changes were there already
	Stopped *Commit  // the one that has conflicts, if any
}

func replayedOf(r worktree.Replayed, err error) (Replayed, error) {
	outcome := MergeReplayed
	switch {
	case r.From == r.To:
		outcome = MergeUpToDate
	case r.Made+len(r.Dropped) == 0:
		outcome = MergeFastForward
	}
	replayed := Replayed{Made: r.Made, Dropped: commitsOf(r.Dropped), Stopped: (*Commit)(r.Stopped)}
	replayed.MergeUpdate, err = mergeUpdateOf(outcome, r.Conflicts, r.Update, err)
	return replayed, err
}

func commitsOf(commits []graph.Commit) []Commit {
	return convertAll(commits, func(c graph.Commit) Commit { return Commit(c) })
}

// beginAfresh begins a transaction that has no merge in progress, and whose label has not moved.
func (d *Dir) beginAfresh(ctx context.Context) (*worktree.Tx, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return nil, err
	}
	err = tx.RequireNoMerge()
	if err == nil {
		err = tx.RequireUpToDate(ctx)
	}
	if err != nil {
		tx.End()
		return nil, err
	}
	return tx, nil
}

// RebaseOptions tunes [Dir.Rebase].
type RebaseOptions struct {
	Onto   string // where the copies go; the upstream if empty
	Label  string // switch to this first
	Prefer Side   // Ours is what they go onto
	Strict bool
}

// Rebase copies the commits that upstream lacks onto it, and moves the label to the copies. For "" the upstream is the label's
// tracking label. Merges are left out, and uncommitted changes are carried along. A conflict returns the outcome
// so far with a [*ConflictError]; [Dir.Continue], [Dir.Skip] or [Dir.Abort] goes on from there.
func (d *Dir) Rebase(ctx context.Context, upstream string, o RebaseOptions) (Replayed, error) {
	if o.Label != "" {
		if err := d.switchForRebase(ctx, o.Label, &upstream, &o.Onto); err != nil {
			return Replayed{}, err
		}
	}
	tx, err := d.beginAfresh(ctx)
	if err != nil {
		return Replayed{}, err
	}
	defer tx.End()
	if upstream != "" {
		base, err := d.store.names.Commit(ctx, upstream)
		if err != nil {
			return Replayed{}, err
		}
		return d.rebase(ctx, tx, base.Revision(), nil, o)
	}
	var u *Upstream
	if tx.Label != "" {
		u, err = d.store.upstream(ctx, tx.Label, tx.Base)
		if err != nil {
			return Replayed{}, err
		}
	}
	if u == nil {
		return Replayed{}, fault.New(ErrNotFound, "no remote is known to have this label").Advise("name the revision to rebase onto")
	}
	return d.rebaseOnTracking(ctx, tx, refs.Tracking(u.Remote, tx.Label), u.Revision, o)
}

// switchForRebase first turns revisions into ids, since one may be HEAD, or be mistyped.
func (d *Dir) switchForRebase(ctx context.Context, label string, revisions ...*string) error {
	for _, rev := range revisions {
		if *rev == "" {
			continue
		}
		c, err := d.store.ReadCommit(ctx, *rev)
		if err != nil {
			return err
		}
		*rev = c.ID.String()
	}
	_, err := d.Switch(ctx, label, SwitchOptions{})
	return err
}

// rebaseOnTracking leaves behind the commits that the remote has dropped, as well as those that it has.
func (d *Dir) rebaseOnTracking(ctx context.Context, tx *worktree.Tx, ref refs.Ref, at Revision, o RebaseOptions) (Replayed, error) {
	former, err := tracking.FormerHeads(ctx, d.ledger.Refs, ref)
	if err != nil {
		return Replayed{}, err
	}
	dropped, err := tracking.FindDropped(d.ledger.Graph(ctx), tx.Base.Commit, at.Commit, former)
	if err != nil {
		return Replayed{}, err
	}
	r, err := d.rebase(ctx, tx, at, former, o)
	if dropped.Count > 0 && r.Outcome != "" {
		d.ledger.Report.Suggest(nextstep.Do(nextstep.KeepDropped, r.From.Short()), "%s has dropped %s, which the rebase leaves behind", ref.Name, dropped)
	}
	return r, err
}

func (d *Dir) rebase(ctx context.Context, tx *worktree.Tx, upstream Revision, hidden []ID, o RebaseOptions) (Replayed, error) {
	onto, err := d.store.names.Whole(ctx, cmp.Or(o.Onto, upstream.String()), tx.Base)
	if err != nil {
		return Replayed{}, err
	}
	if onto.Commit.IsZero() {
		return Replayed{}, fault.New(ErrInvalid, "%s is a CA id, which has no history to add to", onto.Short()).Advise("name a commit or a label")
	}
	todo, applied, err := replay.ToRebase(d.ledger.Graph(ctx), tx.Base.Commit, upstream.Commit, hidden...)
	if err != nil {
		return Replayed{}, err
	}
	r, err := tx.BeginSequence(ctx, dirstate.Sequence{Verb: dirstate.Rebase, Todo: todo, Prefer: o.Prefer, Strict: o.Strict}, onto)
	r.Dropped = append(applied, r.Dropped...)
	return replayedOf(r, err)
}

// pullRebasing is the part of [Dir.PullTracking] that [MergeOptions].Rebase replaces.
func (d *Dir) pullRebasing(ctx context.Context, theirs Label, ref refs.Ref, o MergeOptions) (MergeUpdate, error) {
	tx, err := d.beginAfresh(ctx)
	if err != nil {
		return MergeUpdate{}, err
	}
	defer tx.End()
	r, err := d.rebaseOnTracking(ctx, tx, ref, theirs.Revision, RebaseOptions{Prefer: o.Prefer, Strict: o.Strict})
	return r.MergeUpdate, err
}

// PickOptions tunes [Dir.CherryPick].
type PickOptions struct {
	Mainline   int  // the parent, from 1, that a merge's changes are taken from
	NoteOrigin bool // name the original in each message
	NoCommit   bool // only change the files
	Prefer     Side
	Strict     bool
}

// CherryPick copies commits onto the current label, in the order given. A range, as in [Store.ResolveRange], goes oldest first.
// Conflicts end as in [Dir.Rebase].
func (d *Dir) CherryPick(ctx context.Context, revisions []string, o PickOptions) (Replayed, error) {
	tx, err := d.beginAfresh(ctx)
	if err != nil {
		return Replayed{}, err
	}
	defer tx.End()
	s := dirstate.Sequence{Verb: dirstate.CherryPick, Prefer: o.Prefer, Strict: o.Strict, Mainline: o.Mainline, NoteOrigin: o.NoteOrigin}
	s.Todo, err = d.store.toPick(ctx, revisions)
	if err != nil {
		return Replayed{}, err
	}
	if err := tx.Picker(ctx, s).Check(s.Todo); err != nil {
		return Replayed{}, err
	}
	if o.NoCommit {
		u, conflicts, err := tx.PickIntoFiles(ctx, s)
		m, err := mergeUpdateOf(MergeApplied, conflicts, u, err)
		return Replayed{MergeUpdate: m}, err
	}
	r, err := replayedOf(tx.BeginSequence(ctx, s, tx.Base))
	if err == nil && r.Made == 0 {
		err = fault.New(ErrUnchanged, "those changes are here already").Try(nextstep.SeeWhatCommitsDid)
	}
	return r, err
}

func (s *Store) toPick(ctx context.Context, revisions []string) (ids []ID, err error) {
	if !slices.ContainsFunc(revisions, isRange) {
		return s.rangeEnds(ctx, revisions...)
	}
	for c, err := range s.Log(ctx, LogOptions{Revisions: revisions}) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, c.ID)
	}
	if len(ids) == 0 {
		return nil, errEmptyRange(strings.Join(revisions, " "))
	}
	slices.Reverse(ids)
	return ids, nil
}

// Continue commits the pick that stopped, once its conflicts are settled, and goes on with the rest.
func (d *Dir) Continue(ctx context.Context, s Sequence) (Replayed, error) {
	return d.goOn(ctx, s, false)
}

// Skip leaves out the pick that stopped, and goes on with the rest. The files are saved first.
func (d *Dir) Skip(ctx context.Context, s Sequence) (Replayed, error) { return d.goOn(ctx, s, true) }

func (d *Dir) goOn(ctx context.Context, s Sequence, skip bool) (Replayed, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Replayed{}, err
	}
	defer tx.End()
	r, err := replayedOf(tx.ContinueSequence(ctx, string(s), skip))
	if r.Outcome == MergeFastForward {
		r.Outcome = MergeReplayed
	}
	return r, err
}

// Abort puts the label and the files back as they were when the sequence began. The files are saved first.
func (d *Dir) Abort(ctx context.Context, s Sequence) (Update, error) {
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Update{}, err
	}
	defer tx.End()
	return updateOf(tx.AbortSequence(ctx, string(s)))
}
