package repo

import (
	"context"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/undo"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// CommitOptions tunes [Dir.Commit].
type CommitOptions struct {
	Message      string   // made up from the changes if empty
	Paths        []string // commit only these
	NoIgnore     bool
	AllowEmpty   bool
	AllowMarkers bool // end a merge though conflict markers remain
	// Amend replaces the last commit, which stays in the reflog. An empty Message keeps its own.
	Amend bool
	// EndsMerge fails with [ErrNotFound] unless a merge or a revert is in progress.
	EndsMerge bool
	RequestID string
}

// Committed is the outcome of [Dir.Commit]. Skipped is set even when it fails.
type Committed struct {
	Published
	Skipped []Skipped
	// WasPrivate lists the private files that the commit began to track.
	WasPrivate []string
}

// Commit publishes the files, as [Workspace.Publish] does, and ends any merge in
// progress. A file that cannot be read, or will not hold still, stops it with [ErrUnreadable].
// A conflict that is not settled stops it with a [*ConflictError]; see [Dir.Resolve].
// Unlike the commit of a span, it takes in a private path that no rule ignores any more.
func (d *Dir) Commit(ctx context.Context, o CommitOptions) (Committed, error) {
	if err := trees.CheckPaths(o.Paths...); err != nil {
		return Committed{}, err
	}
	if err := (ledger.Request{Ref: refs.Results, ID: o.RequestID}).Check(); err != nil {
		return Committed{}, err
	}
	if o.Amend && o.RequestID != "" {
		return Committed{}, fault.New(ErrInvalid, "an amend takes no request id").Advise("leave it out: repeating an amend changes no file")
	}
	tx, err := d.tree.Begin(ctx)
	if err != nil {
		return Committed{}, err
	}
	defer tx.End()
	if o.EndsMerge && (tx.State.Merge == nil || tx.State.Merge.Kind != "") {
		if err := tx.RequireNoMerge(); err != nil {
			return Committed{}, err
		}
		return Committed{}, errNoMerge(nextstep.SeeMoves)
	}
	if trees.IsWhole(o.Paths) {
		o.Paths = nil
	} else if tx.State.Merge != nil {
		return Committed{}, fault.New(ErrBusy, "a merge must be committed whole").Try(nextstep.CommitWhole)
	}
	// What git has just done would have been part of this commit, so a caller that expects one still gets it.
	o.AllowEmpty = tx.HasFollowedGit() || o.AllowEmpty
	now, err := tx.CaptureChosen(ctx, workdir.Options{Paths: o.Paths, NoIgnore: o.NoIgnore})
	if err != nil {
		return Committed{}, err
	}
	published, err := commitCaptured(ctx, tx, now.Captured, o)
	committed := Committed{Published: Published(published), Skipped: skippedOf(now.Skipped)}
	var listErr error
	if tx.Base.CA == now.Snapshot.ID() {
		committed.WasPrivate = now.WasPrivate
		listErr = tx.AcceptChosen(now)
	} else {
		listErr = tx.KeepPrivate(now.Ignored)
	}
	if listErr != nil && err == nil {
		tx.Ledger.Report.Warnf("the commit is made, but the list of private paths could not be updated: %v", listErr)
	}
	if s := tx.State.Sequence; err == nil && s != nil && s.Verb == dirstate.CherryPick && len(s.Todo) == 0 {
		err = tx.EndSequence(ctx)
	}
	return committed, err
}

func commitCaptured(ctx context.Context, tx *worktree.Tx, now workdir.Captured, o CommitOptions) (ledger.Published, error) {
	if failed := worktree.Failures(now.Skipped); failed != "" {
		return ledger.Published{}, fault.New(ErrUnreadable, "cannot read %s", failed).
			Advise("nothing was committed; put that right, list it in .snapignore, or name the other paths to commit")
	}
	p := ledger.Proposal{Snapshot: now.Snapshot, Message: o.Message, AllowEmpty: o.AllowEmpty, RequestID: o.RequestID}
	if m, found, err := earlierCommit(ctx, tx, p); found || err != nil {
		return ledger.PublishedBy(m, err)
	}
	tracked, err := tx.State.Tracked(tx.Batch)
	if err != nil {
		return ledger.Published{}, err
	}
	if err := trees.RequirePaths(tx.Batch, o.Paths, tracked, now.Snapshot); err != nil {
		return ledger.Published{}, err
	}
	if o.Amend {
		return tx.Amend(ctx, now.Snapshot, o.Message)
	}
	if pending := tx.State.Merge; pending != nil {
		if err := pending.CheckSettled(tx.Batch, now.Snapshot, o.AllowMarkers); err != nil {
			return ledger.Published{}, err
		}
		p.Summary = string(pending.Message)
		if pending.Revert && p.Message != "" {
			p.Message, err = undo.Reword(tx.Batch, p.Message, p.Summary)
			if err != nil {
				return ledger.Published{}, err
			}
		}
		p.SecondParent = pending.Theirs
		p.AllowEmpty = true // Settling every conflict the other side's way changes nothing, yet must end the merge.
		if pending.Kind != dirstate.Stash && !pending.Picked.IsZero() {
			picked, err := objects.ReadCommit(tx.Batch, pending.Picked)
			if err != nil {
				return ledger.Published{}, err
			}
			p.Picked = &picked
		}
	}
	return tx.Commit(ctx, p)
}

// earlierCommit returns the outcome of a commit that is being repeated. The files must be as that
// commit had them, or have no uncommitted changes, which the caller would take for committed.
func earlierCommit(ctx context.Context, tx *worktree.Tx, p ledger.Proposal) (Move, bool, error) {
	if p.RequestID == "" {
		return Move{}, false, nil
	}
	first, found, err := tx.Ledger.Refs.Receipt(ctx, p.RequestID)
	if err != nil || !found {
		return Move{}, false, err
	}
	p.Edits = p.Snapshot.ID()
	if p.Edits == tx.Base.CA {
		p.Edits = first.To.Snapshot
	}
	return tx.Ledger.Earlier(ctx, tx.Request(p))
}
