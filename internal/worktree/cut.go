package worktree

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/overlap"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// A cut records all that has changed since the last one, while spans that may write are open. There is one whenever
// such a span begins or ends. It divides the changes into shares, and gives each a commit and an action of its own.
type cut struct {
	tx     *Tx
	ending *ending // Its spans are none if no span is ending.
	at     time.Time
	open   dirstate.OpenSpans // The writers, as the cut found them.
	shares []*share           // The last is the rest.

	uncommitted string // Why no commit can be made.
	now         workdir.Captured
	template    checkpoint.Action     // Where the directory and git stood, and the checkpoint from the last cut.
	checkpoint  checkpoint.Checkpoint // Zero if none could be taken.
	actions     []checkpoint.Action   // What is to be logged.
	recorded    Recorded              // What the first ending span did.
}

// share is part of a cut, and who answers for it.
type share struct {
	overlap.Share
	span    *objects.Span // For its commit. It is nil for no run.
	message string
	doubt   ledger.Doubt

	snapshot objects.Snapshot // The files with it and the shares before it.
	commits  bool
	commit   objects.Revision // Its latest.
	matters  bool             // It changed private files.
}

func (s *share) isOf(id string) bool { return len(s.Owners) == 1 && s.Owners[0] == id }

// cut makes a cut, at which some spans may end.
func (tx *Tx) cut(ctx context.Context, e *ending) (*cut, error) {
	if e == nil {
		e = &ending{}
	}
	c := &cut{tx: tx, ending: e, at: tx.Ledger.Now(), open: tx.State.Spans.Writers(), uncommitted: tx.State.Spans.Uncommitted()}
	c.template = tx.newSpanAction("", "")
	c.recorded = Recorded{Label: tx.Label, Revision: tx.Base}
	if len(e.spans) > 0 {
		c.recorded.Span = e.finish(e.spans[0], c.at)
		c.recorded.Earlier = e.spans[0].Earlier
	}
	if slices.ContainsFunc(c.open, dirstate.OpenSpan.IsKeyed) {
		defer tx.dir.overlookMountPoints()()
	}
	c.divide()
	if err := c.look(ctx); err != nil {
		return c, err
	}
	c.recordActions(ctx, c.uncommitted != "")
	if c.isPlain() && c.uncommitted == "" {
		return c, c.publish(ctx)
	}
	return c, c.commitShares(ctx)
}

// isPlain reports whether the one open span is ending, and answers for everything.
func (c *cut) isPlain() bool {
	return len(c.open) == 1 && len(c.ending.spans) == 1 && len(c.shares) == 1 && c.rest().isOf(c.recorded.Span.ID) && c.open[0].Committed.IsZero()
}

func (c *cut) rest() *share { return c.shares[len(c.shares)-1] }

func (c *cut) isEnding(id string) bool { return c.ending.spans.Find(id) != nil }

// divide finds the shares, and who answers for each.
func (c *cut) divide() {
	var spans []overlap.Span
	for _, o := range c.open {
		spans = append(spans, overlap.Span{ID: o.ID(), Parent: o.Parent, Paths: rawjson.Plain(o.Paths), Lapsed: c.ending.lapsed && c.isEnding(o.ID())})
	}
	for _, part := range overlap.Shares(spans) {
		s := &share{Share: part, doubt: ledger.Doubt{Possibly: c.suspects(part.Possibly)}}
		switch {
		case len(s.Owners) == 1:
			owner := *c.open.Find(s.Owners[0])
			s.span = new(c.spanSoFar(owner))
			s.message = string(owner.Message)
		case len(s.Owners) > 1:
			s.doubt.OneOf = c.suspects(s.Owners)
			s.span = c.sharedSpan(s)
			s.message = s.doubt.Message()
		case len(s.Possibly) > 0:
			s.message = s.doubt.Message()
		default:
			s.message = ledger.MeanwhilePrefix + words.Title(string(c.open[0].Message))
		}
		c.shares = append(c.shares, s)
	}
}

func (c *cut) suspects(ids []string) []ledger.Suspect {
	var suspects []ledger.Suspect
	for _, id := range ids {
		open := c.open.Find(id)
		suspects = append(suspects, ledger.Suspect{Span: id, Run: open.Decode().Run, Title: words.Title(string(open.Message))})
	}
	return suspects
}

// spanSoFar is a span as its commit is to have it. A commit never changes, so none says that its span is running.
func (c *cut) spanSoFar(open dirstate.OpenSpan) objects.Span {
	if c.isEnding(open.ID()) {
		return c.ending.finish(open, c.at)
	}
	return (&ending{status: objects.SpanOK, exitCode: ledger.NoResult}).finish(open, c.at)
}

// sharedSpan stands for all the owners of a share, or is nil if they are not of one run.
func (c *cut) sharedSpan(s *share) *objects.Span {
	run := s.doubt.OneOf[0].Run
	if s.doubt.Names(func(other ledger.Suspect) bool { return other.Run != run }) {
		return nil
	}
	span := &objects.Span{ID: ledger.SharedPrefix + home.NewID(), Run: run, Name: "one of", Status: objects.SpanOK, ExitCode: ledger.NoResult, End: c.at}
	for _, owner := range s.doubt.OneOf {
		span.Args = append(span.Args, owner.Title)
		span.Start = c.open.Find(owner.Span).Decode().Start // They are in order, so it ends as the latest.
	}
	return span
}

// look records what git has done, and captures the files.
func (c *cut) look(ctx context.Context) (err error) {
	tx := c.tx
	// A plain cut learns of an obstacle from its commit, which it can then keep aside.
	if c.uncommitted == "" && !c.isPlain() {
		if err := tx.requireCommittable(ctx); keepsFromCommitting(err) {
			c.uncommitted = err.Error()
		} else if err != nil {
			return err
		}
	}
	if c.uncommitted == "" {
		if err := c.followGit(ctx); err != nil {
			return err
		}
	}
	c.now, err = tx.Capture(ctx, workdir.Options{NoIgnore: c.open.NoIgnore(), Unlock: true})
	if err != nil {
		return err
	}
	c.recorded.Skipped = c.now.Skipped
	c.recorded.Uncommitted = c.uncommitted
	if err := tx.dir.blameGitPrograms(ctx, c.suspectedRun()); err != nil || c.uncommitted != "" {
		return err
	}
	return c.splice()
}

// suspectedRun is the run to blame for a change to git's hooks. With any span open, that is never taken for a person's.
func (c *cut) suspectedRun() string {
	if owners := c.rest().Owners; len(owners) > 0 {
		return c.open.Find(owners[0]).Decode().Run
	}
	return c.open[0].Decode().Run
}

// followGit records what git did, with the edits that came before that as the rest's.
func (c *cut) followGit(ctx context.Context) error {
	rest := c.rest()
	followed, err := c.tx.followGit(ctx, writer{span: rest.span, message: rest.message, inRun: len(rest.Owners) > 0})
	c.recorded.Label = c.tx.Label
	c.recorded.Revision = c.tx.Base
	c.template.GitWrote = followed.Files > 0
	if slices.Contains(rest.Owners, c.recorded.Span.ID) {
		c.recorded.Git = followed
	}
	if !followed.own.IsZero() {
		rest.commits = true
		c.noteCommit(rest, followed.own, followed.ownTally)
	}
	return err
}

// splice lays each share on the one before. The rest comes last, and so makes the files as they are.
func (c *cut) splice() error {
	files, err := objects.SnapshotOf(c.tx.Batch, c.tx.Base)
	if err != nil {
		return err
	}
	for _, s := range c.shares {
		s.snapshot = c.now.Snapshot
		if s != c.rest() && files != c.now.Snapshot {
			s.snapshot, err = s.Take(c.tx.Batch, files, c.now.Snapshot)
			if err != nil {
				return err
			}
		}
		s.commits = s.commits || s.snapshot != files
		files = s.snapshot
	}
	return nil
}

// noteCommit notes that a share has a new commit.
func (c *cut) noteCommit(s *share, commit objects.Revision, tally objects.Tally) {
	s.commit = commit
	if slices.Contains(s.Owners, c.recorded.Span.ID) && len(s.Owners) > 1 {
		c.recorded.Shared = true
	}
	if len(s.Owners) > 0 {
		if parent := c.tx.State.Spans.Find(c.open.Find(s.Owners[0]).Parent); parent != nil {
			parent.StepsTally = sumOf(parent.StepsTally, tally)
		}
	}
	if len(s.Owners) != 1 {
		return
	}
	if open := c.tx.State.Spans.Find(s.Owners[0]); open != nil {
		open.Committed = commit
	}
	if s.isOf(c.recorded.Span.ID) {
		c.recorded.setCommit(commit, tally)
	}
}

func (r *Recorded) setCommit(commit objects.Revision, tally objects.Tally) {
	r.Revision = commit
	r.Changed = true
	r.Tally = sumOf(r.Tally, tally)
}

func sumOf(a, b objects.Tally) objects.Tally {
	return objects.Tally{Added: a.Added + b.Added, Modified: a.Modified + b.Modified, Deleted: a.Deleted + b.Deleted}
}

// commitShares commits each share that changes a tracked file, and closes the ending spans.
func (c *cut) commitShares(ctx context.Context) error {
	tx := c.tx
	if c.uncommitted == "" {
		for _, s := range c.shares {
			if err := c.commitShare(ctx, s); err != nil {
				return err
			}
		}
	}
	if err := c.logSharedSpans(ctx); err != nil {
		return err
	}
	c.recorded.Added = tx.Batch.Written()
	for i := range tx.State.Spans {
		if open := &tx.State.Spans[i]; !open.ReadOnly {
			open.Uncommitted = c.uncommitted
		}
	}
	for _, ended := range c.ending.spans {
		open := *tx.State.Spans.Find(ended.ID())
		if !c.recorded.Changed && ended.ID() == c.recorded.Span.ID && !open.Committed.IsZero() {
			c.recorded.setCommit(open.Committed, objects.Tally{})
		}
		if err := tx.closeSpan(ctx, c.ending, open); err != nil {
			return err
		}
	}
	return tx.SetPosition(ctx, tx.State.Position)
}

func (c *cut) logSharedSpans(ctx context.Context) error {
	for _, s := range c.shares {
		if s.span == nil || !ledger.IsShared(*s.span) || s.commit.IsZero() && !s.matters {
			continue
		}
		if err := c.tx.Ledger.Spans.Add(ctx, *s.span, s.commit.Commit); err != nil {
			return err
		}
	}
	return nil
}

func (c *cut) commitShare(ctx context.Context, s *share) error {
	tx := c.tx
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil || s.snapshot == base {
		return err
	}
	changes, err := objects.Diff(tx.Batch, base.Files, s.snapshot.Files)
	if err != nil {
		return err
	}
	before := tx.Base
	commit, err := tx.Ledger.NewCommit(tx.Batch, s.snapshot, objects.Commit{Message: s.message, Span: s.span}, before)
	if err != nil {
		return err
	}
	if err := tx.advance(ctx, commit, s.message); err != nil {
		return err
	}
	// Until the state is saved, the next command learns of the commit from the label's log.
	tx.Base = commit
	tx.State.Base = commit
	c.noteCommit(s, commit, objects.Count(objects.Tally{}, changes...))
	tx.suggestUntracking(before, s.snapshot)
	tx.dir.unstage(ctx, commit)
	if s.snapshot == c.now.Snapshot { // It is the last, and the end of the cut saves the state.
		return nil
	}
	return tx.dir.save(context.WithoutCancel(ctx), tx.State)
}

// publish commits a plain cut, and closes its span. If the label has moved meanwhile, the commit is kept for a merge.
func (c *cut) publish(ctx context.Context) error {
	tx, r := c.tx, &c.recorded
	tx.forgetSpan(c.open[0])
	p, outcome := tx.Commit(ctx, ledger.Proposal{Snapshot: c.now.Snapshot, Message: c.rest().message, Span: &r.Span})
	r.Added = tx.Batch.Written()
	shown := r.Private
	if keepsFromCommitting(outcome) {
		c.recordActions(ctx, true)
	}
	next := tx.State.Position
	rejected, isRejected := errors.AsType[*refs.RejectedError](outcome)
	switch {
	case outcome == nil:
		r.setCommit(p.To, p.Tally)
		return nil
	case isRejected:
		// As a parent of the next commit, the action's own stays in history.
		kept := rejected.Kept
		r.Private = shown
		r.setCommit(kept, p.Tally)
		next.Merge = &dirstate.PendingMerge{Theirs: kept, Message: rawjson.String("Merge run " + r.Span.Run), Staged: kept.CA, Before: kept.CA, BeforeBase: tx.Base}
		outcome = refs.Reword(rejected, "", nextstep.Do(nextstep.PullThenCommit))
	case errors.Is(outcome, fault.ErrDenied): // The span ends all the same, and its changes stay uncommitted.
		r.Uncommitted = "a policy refuses them"
		if err := tx.Ledger.Spans.Add(ctx, r.Span, objects.ID{}); err != nil {
			return err
		}
	case errors.Is(outcome, fault.ErrUnchanged):
		outcome = nil
	default:
		return outcome
	}
	if err := tx.SetPosition(ctx, next); err != nil {
		return err
	}
	return outcome
}
