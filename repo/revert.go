package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// RevertOptions says what to undo: at most one of Commit, Run and To. With none, it is the last commit,
// or the newest run's last step if snap made the last commit by itself.
type RevertOptions struct {
	Commit string // a revision; for a merge, what it brought to its first parent
	Run    string // every commit of this run
	To     string // all that has happened since this revision
	// Paths limits the undo to these, by their present names, and leaves keys alone.
	// A rename to or from one of them is undone whole.
	Paths   []string
	Prefer  Side // Ours keeps the later work, and Theirs the undo
	Strict  bool
	DryRun  bool // only work out the Diff
	Message string
}

// Reverted is the outcome of a revert.
type Reverted struct {
	MergeUpdate
	Commits  []Commit // what was undone, newest first; none for To
	Diff     Diff     // set by a dry run
	Repeated bool     // it was done by an earlier call with the same request id
}

// Revert undoes a commit or a run with a new commit, keeping all later work, and
// carries uncommitted changes along. Overlapping edits end as in [Dir.Merge]. If
// nothing is left to undo it fails with [ErrUnchanged].
func (d *Dir) Revert(ctx context.Context, o RevertOptions) (Reverted, error) {
	if o.DryRun {
		label, head, err := d.store.Head(ctx)
		if err == nil {
			err = d.store.mayPullAt(ctx, label, head)
		}
		if err != nil {
			return Reverted{}, err
		}
		return d.store.previewRevert(ctx, head, o)
	}
	t, err := d.takeTurn(ctx)
	if err != nil {
		return Reverted{}, err
	}
	defer t.end()
	if err := cmp.Or(d.store.mayPullAt(ctx, t.label, t.base), t.idle(), t.current(ctx)); err != nil {
		return Reverted{}, err
	}
	u, err := d.store.planRevert(ctx, t.batch, t.base, o)
	if err != nil {
		return Reverted{}, err
	}
	t.reverting = true
	m, err := t.conclude(ctx, u.what, u.Result, u.message, Revision{})
	return Reverted{MergeUpdate: m, Commits: u.commits}, err
}

// Revert is [Dir.Revert] for a label, and touches no file. A conflict changes nothing.
func (s *Store) Revert(ctx context.Context, label string, o RevertOptions, publish PublishOptions) (r Reverted, err error) {
	head, err := s.Label(ctx, label)
	if err != nil {
		return r, err
	}
	if o.DryRun {
		return s.previewRevert(ctx, head.Revision, o)
	}
	publish.Message = cmp.Or(publish.Message, o.Message)
	var needless error
	p, err := s.Edit(ctx, head.Name, publish, func(w *Workspace) error {
		w.note("revert", o.Commit, o.Run, o.To, fmt.Sprintf("%q", o.Paths))
		if _, repeated, err := s.earlier(ctx, w.request(publish)); repeated || err != nil {
			return err
		}
		u, err := s.planRevert(ctx, w.batch, w.base, o)
		if errors.Is(err, ErrUnchanged) && !publish.AllowEmpty { // Publishing still checks Expected, and logs the request id.
			needless = err
			return nil
		} else if err != nil {
			return err
		}
		if len(u.Conflicts) > 0 {
			return u.conflictError()
		}
		r.Commits, r.Neighbours, w.summary = u.commits, u.Neighbours, u.message
		w.stage(u.Snapshot)
		return nil
	})
	r.Label, r.From, r.To, r.Tally, r.Repeated = head.Name, p.From, p.To, p.Tally, p.Repeated
	if errors.Is(err, ErrUnchanged) {
		return r, cmp.Or(needless, err)
	} else if err != nil {
		return Reverted{}, err
	}
	r.Outcome = MergeCommitted
	from, to, err := snapshots(s.packs, r.From, r.To)
	if err != nil {
		return r, err
	}
	r.Changes, err = objects.Diff(s.packs, from.Files, to.Files)
	return r, err
}

func (u undo) conflictError() error {
	return &ConflictError{
		Conflicts: u.Conflicts, message: fmt.Sprintf("%s conflicts with later changes to %s", u.what, some(conflictPaths(u.Conflicts))),
		hint: "nothing has changed; --prefer ours keeps the later changes, and --prefer theirs undoes them too",
	}
}

func (s *Store) previewRevert(ctx context.Context, head Revision, o RevertOptions) (Reverted, error) {
	scratch := objects.NewOverlay(s.packs)
	u, err := s.planRevert(ctx, scratch, head, o)
	if err != nil {
		return Reverted{}, err
	}
	now, err := head.snapshot(scratch)
	if err != nil {
		return Reverted{}, err
	}
	r := Reverted{Commits: u.commits}
	r.Outcome, r.From, r.To, r.Neighbours = MergeCommitted, head, Revision{CA: u.Snapshot.ID()}, u.Neighbours
	if r.Diff, err = diffSnapshots(scratch, now, u.Snapshot, nil, merge.StoreOpener(scratch)); err == nil && len(u.Conflicts) > 0 {
		r.Outcome, err = MergeConflicted, u.conflictError()
	}
	return r, err
}

func (s *Store) planRevert(ctx context.Context, b objects.ReadWriter, head Revision, o RevertOptions) (u undo, err error) {
	if len(slices.DeleteFunc([]string{o.Commit, o.Run, o.To}, func(s string) bool { return s == "" })) > 1 {
		return u, refuse(ErrInvalid, "a revert undoes a commit, a run or all since a revision, but only one of them")
	}
	if err := checkPaths(o.Paths); err != nil {
		return u, err
	}
	if head.IsZero() {
		return u, refuse(ErrNotFound, "there are no commits to undo")
	}
	now, err := head.snapshot(b)
	if err != nil {
		return u, err
	}
	if u, err = s.chooseUndo(ctx, b, head, o); err != nil {
		return u, err
	}
	if o.To != "" {
		u.steps = []undoStep{{now, u.Snapshot}}
	} else {
		rules := s.mergeRules(MergeOptions{Prefer: o.Prefer, Strict: o.Strict})
		rules.Revert = true
		if u.steps, err = s.undoSteps(b, u.commits); err == nil {
			u.Result, err = invert(b, now, u.steps, rules)
		}
		if err != nil {
			return u, err
		}
	}
	if !wholeTree(o.Paths) {
		if err := u.limit(b, now, o.Paths); err != nil {
			return u, err
		}
	}
	if u.Snapshot == now && len(u.Conflicts) == 0 {
		return u, refuse(ErrUnchanged, "%s would change nothing", u.what).try("it may be undone already; `snap log --stat` shows what each commit did")
	}
	u.message = cmp.Or(o.Message, u.message)
	return u, nil
}

// chooseUndo finds the commits to undo or, for o.To, the snapshot to return to.
func (s *Store) chooseUndo(ctx context.Context, b objects.Reader, head Revision, o RevertOptions) (u undo, err error) {
	switch {
	case o.To != "":
		to, err := s.resolveWhole(ctx, o.To, head)
		if err == nil {
			u.Snapshot, err = to.snapshot(b)
		}
		u.what, u.message = "reverting to "+abbreviate(o.To), "Revert to "+to.Short()
		return u, err
	case o.Run != "":
		u.commits, err = s.runCommits(ctx, o.Run, head)
		if err == nil && len(u.commits) == 0 {
			err = refuse(ErrUnchanged, "run %q made no commit in this history", o.Run).try("`snap show --run %s` shows what it did", o.Run)
		}
		u.what, u.message = fmt.Sprintf("reverting run %q", o.Run), "Revert run "+o.Run
	default:
		var c Commit
		if o.Commit == "" {
			c, err = s.lastUndoable(head)
		} else {
			c, err = s.ReadCommit(ctx, o.Commit)
		}
		u.commits = []Commit{c}
		u.what, u.message = "reverting "+c.ID.Short(), `Revert "`+subject(c.Message)+`"`
	}
	var body strings.Builder
	for _, c := range u.commits {
		fmt.Fprintf(&body, "\nThis reverts commit %s.", c.ID)
	}
	u.message += "\n" + body.String()
	return u, err
}
