package worktree

import (
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/gitfollow"
	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// checkoutToFollow returns the git checkout that the directory follows, if git may have moved since state was saved.
func (d *Dir) checkoutToFollow(state dirstate.State) (*gitmoves.Checkout, bool) {
	if d.IsMount() || !d.Settings.FollowGit {
		return nil, false
	}
	checkout, found := gitmoves.Find(d.root)
	if !found || state.Git != nil && state.Git.Stamp == checkout.Stamp(state.Git.Branch) {
		return nil, false
	}
	return checkout, true
}

// catchUpWithGit records what git has done, whatever the caller came for, so that even a reader sees the right label and writers.
func (d *Dir) catchUpWithGit(ctx context.Context) {
	state, found, err := d.read()
	if err != nil || !found || state.Spans.IsWriting() {
		return
	}
	if _, isBehind := d.checkoutToFollow(state); !isBehind {
		return
	}
	if tx, err := d.BeginBesideSpan(ctx); err == nil { // Otherwise the next command that writes reports it.
		tx.End()
	}
}

// writer is who answers for the edits between git's changes. The zero writer is a person.
type writer struct {
	span    *objects.Span // It is nil if they are in no run, or in one of several.
	message string
	inRun   bool
}

// followGit records what git has done since the last look, with the edits that came in between as
// a writer's. The edits that came last stay uncommitted. Only a cancelled ctx or a failure of the store is an error.
func (tx *Tx) followGit(ctx context.Context, by writer) (Followed, error) {
	d := tx.dir
	if !d.Settings.FollowGit {
		tx.State.Git = nil // If it is turned on again, the moves of the meantime are long recorded.
	}
	checkout, isBehind := d.checkoutToFollow(tx.State)
	if !isBehind {
		return Followed{}, nil
	}
	f := &follower{tx: tx, checkout: checkout, writer: by}
	next, err := f.follow(ctx)
	if ctx.Err() != nil {
		return Followed{}, ctx.Err()
	}
	if err != nil {
		tx.Ledger.Report.Warnf("what git did to the files cannot be told from other edits: %v", err)
	}
	d.hasFollowed = d.hasFollowed || f.done.Files > 0
	tx.State.Git = &next
	return f.done, tx.SetPosition(ctx, tx.State.Position)
}

// HasFollowedGit reports whether any change of git's has been recorded since the last call.
func (tx *Tx) HasFollowedGit() bool {
	hasFollowed := tx.dir.hasFollowed
	tx.dir.hasFollowed = false
	return hasFollowed
}

// follower is one look at a checkout.
type follower struct {
	tx       *Tx
	checkout *gitmoves.Checkout
	writer
	done Followed
}

// follow records git's moves, and returns how far the directory has then come, even beside an error.
func (f *follower) follow(ctx context.Context) (dirstate.Git, error) {
	tx := f.tx
	var last dirstate.Git
	var old *gitmoves.Position
	if tx.State.Git != nil {
		last = *tx.State.Git
	}
	if last.Branch != "" || last.Head != "" {
		old = &last.Position
	}
	stamp := f.checkout.Stamp(last.Branch)
	position, moves, err := f.checkout.Since(ctx, old)
	if ctx.Err() == nil && !errors.Is(err, gitcli.ErrNoGit) {
		tx.dir.ReportGitTrouble("moves", err)
	}
	if err != nil {
		last.Stamp = stamp
		return last, nil //nolint:nilerr // Recording goes on without git.
	}
	next := dirstate.Git{Position: position, Stamp: stamp}
	if stamp == f.checkout.Stamp(last.Branch) { // Otherwise git is at work, and the next command looks again.
		next.Stamp = f.checkout.Stamp(position.Branch)
	}

	switch {
	case tx.Base.IsZero():
		f.nameFirstLabel(old, position)
		return next, nil
	case old == nil:
		return next, f.recordFirst(ctx, position.Head)
	}
	if last.UnrecordedOn == tx.Base.Commit {
		moves = slices.Concat(last.Unrecorded, moves)
	}
	moves, next.Unrecorded = splitOffCommits(moves)
	if len(moves) > 0 {
		err = f.plan(ctx, func(r gitfollow.Request) ([]gitfollow.Step, error) { return gitfollow.Plan(ctx, r, moves) })
	}
	if len(next.Unrecorded) > 0 {
		next.UnrecordedOn = tx.Base.Commit
	}
	return next, err
}

// RecordGitCommits records as a person's the edits that git's latest commits hold and the base lacks. It comes before
// a command that moves the base and keeps edits, after which they could no longer be told from later ones.
func (tx *Tx) RecordGitCommits(ctx context.Context) error {
	git := tx.State.Git
	if git == nil || len(git.Unrecorded) == 0 || git.UnrecordedOn != tx.Base.Commit || tx.State.Merge != nil {
		return nil
	}
	checkout, found := gitmoves.Find(tx.dir.root)
	if !found {
		return nil
	}
	f := &follower{tx: tx, checkout: checkout}
	// If it fails they stay uncommitted, and the command reports any trouble with the store.
	_ = f.plan(ctx, func(r gitfollow.Request) ([]gitfollow.Step, error) { return gitfollow.Plan(ctx, r, git.Unrecorded) })
	return ctx.Err()
}

// nameFirstLabel puts a directory that has no commit yet on the label of git's branch.
func (f *follower) nameFirstLabel(old *gitmoves.Position, now gitmoves.Position) {
	hasSwitched := old == nil || old.Branch != now.Branch
	if hasSwitched && ledger.CheckLabel(string(now.Branch)) == nil {
		f.tx.State.Label = now.Branch
	}
}

// splitOffCommits takes the commits off the end of moves, as few as will do. They changed no file,
// and to record their edits would leave nothing for a person's own commit here.
func splitOffCommits(moves []gitmoves.Move) (rest, commits []gitmoves.Move) {
	isPop := func(m gitmoves.Move) bool { return m.Kind == gitmoves.Pop }
	end := len(moves)
	for end > 0 && moves[end-1].Kind == gitmoves.Commit && !slices.ContainsFunc(moves, isPop) {
		end--
	}
	for _, m := range moves[end:] {
		if n := len(commits); n > 0 && commits[n-1].To == m.From {
			m.From = commits[n-1].From
			commits = commits[:n-1]
		}
		commits = append(commits, m)
	}
	return moves[:end], commits
}

// recordFirst records as git's whatever agrees with its commit head.
func (f *follower) recordFirst(ctx context.Context, head string) error {
	if head == "" {
		return nil
	}
	return f.plan(ctx, func(r gitfollow.Request) ([]gitfollow.Step, error) { return gitfollow.PlanFirst(ctx, r, head) })
}

// recordCheckout makes git's files the first commit of a directory that has none, ahead of one that snap makes by itself.
func (tx *Tx) recordCheckout(ctx context.Context) {
	if !tx.Base.IsZero() || tx.State.Git == nil {
		return
	}
	if checkout, found := gitmoves.Find(tx.dir.root); found {
		f := &follower{tx: tx, checkout: checkout}
		_ = f.recordFirst(ctx, tx.State.Git.Head) // The files then all count as edits, whose commit reports any trouble.
	}
}

// plan looks at the files, and records the steps that led to them.
func (f *follower) plan(ctx context.Context, makeSteps func(gitfollow.Request) ([]gitfollow.Step, error)) error {
	request, err := f.look(ctx)
	if err != nil {
		return err
	}
	steps, err := makeSteps(request)
	if err != nil {
		return err
	}
	return f.record(ctx, steps)
}

// look captures the files, and describes the time since the base.
func (f *follower) look(ctx context.Context) (gitfollow.Request, error) {
	tx := f.tx
	if err := tx.RequireNoMerge(); err != nil {
		return gitfollow.Request{}, err
	}
	if err := tx.mayCommit(ctx, objects.ID{}); err != nil {
		return gitfollow.Request{}, err
	}
	start, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return gitfollow.Request{}, err
	}
	isPrivate, err := tx.privateTest(start)
	if err != nil {
		return gitfollow.Request{}, err
	}
	now, err := tx.capture(ctx, workdir.Options{Unlock: true}, !f.inRun)
	if err != nil {
		return gitfollow.Request{}, err
	}
	return gitfollow.Request{
		Checkout:  f.checkout,
		Store:     tx.Batch,
		Start:     start,
		Now:       now.Snapshot,
		InRun:     f.inRun,
		IsPrivate: isPrivate,
	}, nil
}

// privateTest returns a test for a file that only git has, and so cannot be screened on disk. It must be made
// before the next capture, which forgets the private files that have gone. A file of the same size as one may be its copy.
func (tx *Tx) privateTest(base objects.Snapshot) (func(path string, size int64) bool, error) {
	private, err := tx.dir.readPrivate()
	if err != nil {
		return nil, err
	}
	names := trees.SetOf(slices.Concat(private.names, private.untracked)...)
	sizes := map[int64]bool{}
	prints, _ := tx.dir.readFingerprints()
	for _, p := range prints {
		sizes[p.Size] = sizes[p.Size] || !p.IsDir && p.Size > 0
	}
	rules := ignore.OfTree(tx.Batch, base.Files)
	return func(path string, size int64) bool {
		ignored, err := rules.Ignored(path, false)
		return ignored || err != nil || names.Holds(path) || sizes[size]
	}, nil
}

// noteGit takes git's position as it is, after snap itself has changed it. A change of branch is still to be followed.
func (tx *Tx) noteGit(ctx context.Context) {
	checkout, isBehind := tx.dir.checkoutToFollow(tx.State)
	if !isBehind || tx.State.Git == nil {
		return
	}
	position, _, err := checkout.Since(ctx, nil)
	if err == nil {
		position.Branch = tx.State.Git.Branch
		tx.State.Git = &dirstate.Git{Position: position}
	}
}
