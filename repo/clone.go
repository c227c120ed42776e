package repo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/remotes"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/transfer"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// CloneOptions tunes [Clone].
type CloneOptions struct {
	Label string // the label or tag to check out; main, or else the first label, if empty
	Store string // as for [InitDir]
	// Lazy takes the commits and the head's files, and fetches other content when it is read.
	Lazy bool
	// Only, which implies Lazy, names the folders to write out. What is absent outside them is never taken for deleted.
	Only []string
}

// Clone makes path, which must be missing or empty, a working directory with all the
// labels and tags of source, its remote "origin". After a failure, the same call goes on.
func Clone(ctx context.Context, source, path string, c CloneOptions, o Options) (*Dir, Fetched, error) {
	source, err := remotes.Normalise(source)
	if err != nil {
		return nil, Fetched{}, err
	}
	r := newRemote(remotes.Origin, source)
	from, err := r.open(r.withToken(o.withPassingCache(), remotes.Table{}.SharesToken(c.Store, r.Location)), false)
	if err != nil {
		return nil, Fetched{}, err
	}
	defer from.Close()
	start, err := cloneStart(ctx, r.opened(from), c.Label)
	if err != nil {
		return nil, Fetched{}, err
	}
	if err := checkOnly(ctx, from, start, c.Only); err != nil {
		return nil, Fetched{}, err
	}
	d, err := cloneDir(ctx, r, path, c.Store, o)
	if err == nil && (c.Lazy || len(c.Only) > 0) {
		d, err = d.reopenAsLazy(ctx, c.Only, o)
	}
	if err != nil {
		return nil, Fetched{}, err
	}
	f, err := fetch(ctx, d.store, r, from)
	if err == nil && c.Lazy && len(c.Only) == 0 && !start.To.Snapshot.IsZero() {
		err = transfer.FetchSnapshot(ctx, d.ledger, r.opened(from), start.To.Snapshot)
	}
	switch {
	case err != nil:
	case start.Ref.Space == refs.Labels:
		_, err = d.Switch(ctx, start.Ref.Name, SwitchOptions{})
	case start.Ref.Space == refs.Tags:
		_, err = d.Switch(ctx, "refs/tags/"+start.Ref.Name, SwitchOptions{Detach: true})
	}
	switch {
	case err == nil:
		return d, f, nil
	case errors.Is(err, ErrIncomplete):
		d.ledger.Report.Warnf("the clone in %s has all of the history, but not all of the files", d.Root())
	default:
		d.ledger.Report.Warnf("the clone in %s is unfinished; the same command goes on with it", d.Root())
	}
	return nil, f, errors.Join(err, d.Close())
}

// checkOnly refuses a folder that the start of a clone lacks, which is more likely a slip than a plan.
func checkOnly(ctx context.Context, from *Store, start refs.Entry, only []string) error {
	if len(only) == 0 {
		return nil
	}
	if err := trees.CheckPaths(only...); err != nil {
		return err
	}
	r := from.ledger.Objects(ctx)
	s, err := objects.SnapshotOf(r, start.To.Revision())
	if err != nil {
		return err
	}
	for _, path := range only {
		e, err := objects.Lookup(r, s.Files, path)
		if err != nil {
			return err
		}
		if e.Type != objects.Dir || path == "" {
			return fault.New(ErrNotFound, "%s has no folder %q", from.Location(), path).Advise("name each folder from the root of the project")
		}
	}
	return nil
}

func (d *Dir) reopenAsLazy(ctx context.Context, only []string, o Options) (*Dir, error) {
	if err := errors.Join(d.store.makeLazy(remotes.Origin, only), d.Close()); err != nil {
		return nil, err
	}
	return OpenDir(ctx, d.Root(), o)
}

// cloneStart chooses what a clone checks out, which is nothing if the remote has no labels.
func cloneStart(ctx context.Context, r transfer.Remote, name string) (refs.Entry, error) {
	if name == "" {
		labels, err := r.Ledger.Pullable(ctx, refs.Labels)
		if len(labels) == 0 {
			return refs.Entry{}, err
		}
		main := slices.IndexFunc(labels, func(e refs.Entry) bool { return e.Ref.Name == DefaultLabel })
		return labels[max(0, main)], nil
	}
	head, findErr := revision.FindOwnRef(ctx, r.Ledger.Refs, name)
	// A denied name is denied whether or not it exists.
	if err := r.Ledger.Gate.MayPull(ctx, cmp.Or(head.Ref.Name, name)); err != nil {
		return refs.Entry{}, err
	}
	if findErr == nil && head.To.IsZero() {
		return refs.Entry{}, fault.New(ErrNotFound, "%s has no label or tag %q", r.Location, name).Try(nextstep.CloneUnnamed)
	}
	return head, findErr
}

// cloneDir makes a working directory whose origin is r, or opens the one that an unfinished clone left.
func cloneDir(ctx context.Context, r Remote, path, store string, o Options) (*Dir, error) {
	h, err := o.home().Resolved()
	if err != nil {
		return nil, err
	}
	root, err := home.RealPath(path)
	if err != nil {
		return nil, err
	}
	found := h.At(root)
	taken := fault.New(ErrExists, "%s already exists, and is not empty", root).Try(nextstep.CloneElsewhere)
	entries, err := os.ReadDir(root)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(ErrExists, "cannot clone into %s: %v", root, err).Advise("name a new folder")
	case len(entries) > 0 && (found == nil || found.Replaced), found != nil && found.Mount != nil:
		return nil, taken
	case len(entries) == 0 && found != nil: // A folder that was deleted must not hand its history to the clone.
		if err := h.RemovePointer(root, found.Workspace); err != nil {
			return nil, err
		}
		o.reporter().Warnf("the history of the folder that was at %s is still in %s", root, found.Store)
	}

	d, _, err := InitDir(ctx, root, store, o)
	if err != nil {
		return nil, err
	}
	state, stateErr := d.tree.Load(ctx)
	table, tableErr := remotes.Read(d.ledger.Folder)
	err = errors.Join(stateErr, tableErr)
	switch {
	case err != nil:
	case !state.Base.IsZero() && state.Intent == nil:
		err = taken
	case string(table[remotes.Origin]) == r.address:
	case len(entries) > 1:
		err = taken
	default:
		_, err = d.store.AddRemote(ctx, remotes.Origin, r.address)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}
