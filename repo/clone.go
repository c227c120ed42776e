package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/refs"
)

// CloneOptions tunes [Clone].
type CloneOptions struct {
	Label string // the label or tag to check out; main, or else the first label, if empty
	Store string // as for [InitDir]
}

// Clone makes path, which must be missing or empty, a working directory with all the
// labels and tags of source, its remote "origin". After a failure, the same call goes on.
func Clone(ctx context.Context, source, path string, c CloneOptions, o Options) (*Dir, Fetched, error) {
	r, err := remoteAt(originName, source)
	if err != nil {
		return nil, Fetched{}, err
	}
	var tokenOwners []string
	if server := address.Server(c.Store); server != "" {
		tokenOwners = append(tokenOwners, server)
	}
	from, err := r.open(ctx, r.withToken(o, tokenOwners), false)
	if err != nil {
		return nil, Fetched{}, err
	}
	defer from.Close()
	start, err := from.cloneStart(ctx, r, c.Label)
	if err != nil {
		return nil, Fetched{}, err
	}
	d, err := cloneDir(ctx, r, path, c.Store, o.withDefaults())
	if err != nil {
		return nil, Fetched{}, err
	}
	f, err := d.store.fetch(ctx, r, from)
	switch {
	case err != nil:
	case start.Space == refs.Labels:
		_, err = d.Switch(ctx, start.Name, SwitchOptions{})
	case start.Space == refs.Tags:
		_, err = d.Switch(ctx, "refs/tags/"+start.Name, SwitchOptions{Detach: true})
	}
	if errors.Is(err, ErrIncomplete) {
		d.store.options.Warn(fmt.Sprintf("the clone in %s has all of the history, but not all of the files", d.root))
		return nil, f, errors.Join(err, d.Close())
	}
	if err != nil {
		d.store.options.Warn(fmt.Sprintf("the clone in %s is unfinished; the same command goes on with it", d.root))
		return nil, f, errors.Join(err, d.Close())
	}
	return d, f, nil
}

// cloneStart chooses what a clone checks out, which is nothing if the store has no labels.
func (s *Store) cloneStart(ctx context.Context, r Remote, name string) (refs.Ref, error) {
	if name != "" {
		head, err := s.refCalled(ctx, name)
		if err = cmp.Or(s.mayPull(ctx, cmp.Or(head.Ref.Name, name)), err); err == nil && head.To.IsZero() {
			err = refuse(ErrNotFound, "%s has no label or tag %q", r.Location, name).try("clone without naming one; `snap label -r` then lists them")
		}
		return head.Ref, err
	}
	labels, err := s.pullable(ctx, refs.Labels)
	if len(labels) == 0 {
		return refs.Ref{}, err
	}
	return labels[max(0, slices.IndexFunc(labels, func(e refs.Entry) bool { return e.Ref.Name == DefaultLabel }))].Ref, nil
}

// cloneDir makes a working directory whose origin is r, or opens the one that an unfinished clone left.
func cloneDir(ctx context.Context, r Remote, path, store string, o Options) (*Dir, error) {
	root, found, p, _, err := locate(path, &o)
	if err != nil {
		return nil, err
	}
	taken := refuse(ErrExists, "%s already exists, and is not empty", root).try("name a new folder; in an earlier clone, `snap pull` brings in what is new")
	entries, err := os.ReadDir(root)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, refuse(ErrExists, "cannot clone into %s: %v", root, err).try("name a new folder")
	case len(entries) > 0 && (found != root || p.replaced), found == root && p.mount != nil:
		return nil, taken
	case len(entries) == 0 && found == root: // A folder that was deleted must not hand its history to the clone.
		if err := disk.Remove(homePointerPath(o.Home, root)); err != nil {
			return nil, err
		}
		o.Warn(fmt.Sprintf("the history of the folder that was at %s is still in %s", root, p.Store))
	}
	d, _, err := InitDir(ctx, root, store, o)
	if err != nil {
		return nil, err
	}
	state, errState := d.load(ctx)
	table, errTable := d.store.readRemotes()
	switch err = cmp.Or(errState, errTable); {
	case err != nil:
	case !state.Base.IsZero() && state.Restoring == nil:
		err = taken
	case table[originName] == rawString(r.address):
	case len(entries) > 1:
		err = taken
	default:
		_, err = d.store.AddRemote(ctx, originName, r.address)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}
