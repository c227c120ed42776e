package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
)

// StatusOptions tunes [Dir.Status].
type StatusOptions struct {
	Against  string // the revision to compare with; the base if empty
	Paths    []string
	NoIgnore bool
}

// Status is how a working directory stands.
type Status struct {
	Label string   // "" when detached
	Base  Revision // what the files are staged on; zero before the first commit
	Head  Revision // the label's head, which differs from Base once someone else moves it
	CA    ID
	Diff
	Upstream *Upstream // nil unless a remote is known to have the label
	Running  *Span     // the oldest action under way, if any
	UnderWay []Span    // all of them
	// Merging says that a merge stopped for conflicts, and Reverting that it was a revert's.
	Merging, Reverting bool
	// Unfinished is the command that has stopped, if any: merge, revert, rebase, cherry-pick or stash.
	Unfinished string
	Bisecting  bool // A person has begun a search by hand.
	// Conflicts are those of the merge in progress that are not yet settled.
	// They have their names and Kind, but no versions.
	Conflicts []Conflict
	Skipped   []Skipped
	Ignored   []string // with what was untracked; a directory stands for all it holds
}

// Status compares the files with their base. Except in a mount it stores nothing, and needs no write access.
func (d *Dir) Status(ctx context.Context, o StatusOptions) (Status, error) {
	return d.store.status(ctx, o)
}

func (s *Store) status(ctx context.Context, o StatusOptions) (Status, error) {
	ctx = s.ledger.Gate.AskOnce(ctx)
	now, err := s.look(ctx, o)
	if err != nil {
		return Status{}, err
	}
	defer now.release()
	st, err := s.statusOfLabel(ctx, now.state)
	if err != nil {
		return Status{}, err
	}
	against := now.state.Base
	if o.Against != "" {
		against, err = s.Resolve(ctx, o.Against)
		if err != nil {
			return Status{}, err
		}
	}
	from, err := objects.SnapshotOf(now.objects, against)
	if err != nil {
		return Status{}, err
	}

	st.CA = now.Snapshot.ID()
	st.Skipped = skippedOf(now.Skipped)
	st.Ignored = slices.Concat(now.Ignored, now.Withheld)
	slices.Sort(st.Ignored)
	st.Diff, err = diffSnapshots(now.objects, from, now.Snapshot, o.Paths, now.open)
	if err != nil {
		return Status{}, err
	}
	st.warnOfLimits(s.ledger.Report)
	st.Conflicts, err = now.state.Merge.Remaining(now.objects, now.Snapshot, now.open)
	return st, err
}

// present is the working files as the next commit would take them in. None of it is stored.
type present struct {
	workdir.Captured
	state   dirstate.State
	objects objects.ReadWriter // It has their trees.
	open    Opener
	release func()
}

// look hashes the files. The caller must release the result.
func (s *Store) look(ctx context.Context, o StatusOptions) (now present, err error) {
	if err := trees.CheckPaths(o.Paths...); err != nil {
		return present{}, err
	}
	now.state, err = s.tree.LoadForReading(ctx)
	if err != nil {
		return present{}, err
	}
	if err := s.ledger.Gate.MayPullAt(ctx, string(now.state.Label), now.state.Base); err != nil {
		return present{}, err
	}
	now.objects = objects.NewHasher(lastingReader(ctx, s.ledger))
	now.open = worktree.Opener(now.objects, s.tree.Root())
	tracked, err := now.state.Tracked(now.objects)
	if err != nil {
		return present{}, err
	}

	now.release = func() {}
	if s.tree.IsMount() { // Its server stores what it captures, and gc must leave that alone until it has been read.
		b, err := s.ledger.Begin(ctx)
		if err != nil {
			return present{}, err
		}
		now.release = b.Close
	}
	now.Captured, err = s.tree.Preview(ctx, now.state, now.objects, workdir.Options{Base: tracked, Paths: o.Paths, NoIgnore: o.NoIgnore})
	if err != nil {
		now.release()
		return present{}, err
	}
	return now, nil
}

// statusOfLabel is the part of a status that needs no look at the files.
func (s *Store) statusOfLabel(ctx context.Context, state dirstate.State) (st Status, err error) {
	st = Status{Label: string(state.Label), Base: state.Base, Head: state.Base, Merging: state.Merge != nil}
	st.Unfinished = state.Unfinished()
	st.Bisecting = state.Bisect != nil
	st.Reverting = st.Merging && state.Merge.Revert
	for _, open := range state.Spans {
		st.UnderWay = append(st.UnderWay, open.Decode())
	}
	if len(st.UnderWay) > 0 {
		st.Running = &st.UnderWay[0]
	}
	if st.Label == "" {
		return st, nil
	}
	st.Head, err = s.ledger.LabelHead(ctx, st.Label)
	if err != nil {
		return Status{}, err
	}
	st.Upstream, err = s.upstream(ctx, st.Label, st.Head)
	return st, err
}
