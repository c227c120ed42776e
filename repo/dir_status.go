package repo

import (
	"context"
	"io"

	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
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
	Running  *Span     // the action under way, if any
	// Merging says that a merge stopped for conflicts, and Reverting that it was a revert's.
	Merging, Reverting bool
	// Conflicts are those of the merge in progress that are not yet settled.
	// They have their names and Kind, but no versions.
	Conflicts []Conflict
	Skipped   []Skipped
	Ignored   []string // a directory stands for all it holds
}

// Status compares the files with their base. Except in a mount it stores nothing, and needs no write access.
func (d *Dir) Status(ctx context.Context, o StatusOptions) (Status, error) {
	if err := checkPaths(o.Paths); err != nil {
		return Status{}, err
	}
	state, err := d.settled(ctx)
	if err != nil {
		return Status{}, err
	}
	ctx = d.store.askOnce(ctx)
	if err := d.store.mayPullAt(ctx, string(state.Label), state.Base); err != nil {
		return Status{}, err
	}
	st := Status{Label: string(state.Label), Base: state.Base, Head: state.Base, Merging: state.Merge != nil}
	st.Reverting = st.Merging && state.Merge.Revert
	if state.Span != nil {
		st.Running = new(state.Span.span())
	}
	if st.Label != "" {
		if st.Head, err = d.store.labelHead(ctx, st.Label); err != nil {
			return Status{}, err
		}
		if st.Upstream, err = d.store.upstream(ctx, st.Label, st.Head); err != nil {
			return Status{}, err
		}
	}
	against := state.Base
	if o.Against != "" {
		if against, err = d.store.Resolve(ctx, o.Against); err != nil {
			return Status{}, err
		}
	}
	if d.mounted { // Its server stores what it captures, and gc must leave that alone until it has been read.
		b, err := d.store.beginWrite(ctx)
		if err != nil {
			return Status{}, err
		}
		defer b.Close()
	}
	store, files := objects.NewHasher(d.store.packs), d.files("reading")
	from, err := against.snapshot(store)
	if err != nil {
		return Status{}, err
	}
	tracked, err := state.tracked(store)
	if err != nil {
		return Status{}, err
	}
	now, err := files.Capture(ctx, store, workdir.Options{Base: tracked, Paths: o.Paths, Rules: d.store.settings.Ignore, NoIgnore: o.NoIgnore, HashOnly: true})
	if err != nil {
		return Status{}, err
	}
	st.CA, st.Skipped, st.Ignored = now.Snapshot.ID(), skippedOf(now.Skipped), now.Ignored
	open := workingOpener(store, d.root)
	if st.Diff, err = diffSnapshots(store, from, now.Snapshot, o.Paths, open); err != nil {
		return Status{}, err
	}
	d.store.warnOfLimits(st.Diff)
	st.Conflicts, err = state.Merge.remaining(store, now.Snapshot, open)
	return st, err
}

// settled is the state for a reader, who takes a turn only if something was left undone.
func (d *Dir) settled(ctx context.Context) (dirState, error) {
	state, err := d.load(ctx)
	if err != nil || state.Restoring == nil {
		return state, err
	}
	t, err := d.joinTurn(ctx)
	if err != nil {
		return state, err
	}
	defer t.end()
	return t.state, nil
}

// workingOpener reads from the store what it holds, and the rest from the files.
func workingOpener(r objects.Reader, root string) Opener {
	stored := merge.StoreOpener(r)
	return func(path string, e Entry, old bool) (io.ReadCloser, error) {
		if old || objects.CheckBlob(r, e.Blob()) == nil {
			return stored(path, e, old)
		}
		return (&workdir.Dir{Root: root}).Open(path)
	}
}
