package transfer

import (
	"context"

	"github.com/snap/snap/internal/attributes"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// Screen keeps a file under one of git's clean filters from being sent. snap holds
// the file as it is on disk, and the filter may be what encrypts it.
type Screen struct {
	Allowed trees.PathSet
	// Filters gives the filter that the checkout now has for each of some paths. It is nil outside one.
	Filters func(ctx context.Context, paths []string) (map[string]string, error)
}

// check fails if any of the commits adds such a file, by its own attributes or the checkout's.
func (s Screen) check(ctx context.Context, g graph.Graph, commits []graph.Commit) error {
	written := trees.PathSet{}
	for _, c := range commits {
		if c.Origin.Data != "" { // It holds what git stored.
			continue
		}
		if err := s.checkCommit(g, c, written); err != nil {
			return err
		}
	}
	if s.Filters == nil || len(written) == 0 {
		return nil
	}
	paths := written.Sorted()
	filters, err := s.Filters(ctx, paths)
	for _, path := range paths {
		if attributes.MayHide(filters[path]) {
			return errFiltered(path, filters[path])
		}
	}
	return err
}

// checkCommit adds to written the files that a commit changes, and that are not allowed.
func (s Screen) checkCommit(g graph.Graph, c graph.Commit, written trees.PathSet) error {
	parent, err := g.FirstParent(c.Commit)
	if err != nil {
		return err
	}
	before, after, err := objects.SnapshotsOf(g.Objects(), parent, c.Revision())
	if err != nil {
		return err
	}
	if err := ledger.CheckRepeats(g.Objects(), "commit "+c.ID.Short(), before, after); err != nil {
		return err
	}
	own := attributes.OfTree(g.Objects(), after.Files)
	return objects.EachChange(g.Objects(), before.Files, after.Files, nil, func(change objects.Change) error {
		if change.To.Type != objects.File || change.To.ID == change.From.ID || s.Allowed.Holds(change.Path) {
			return nil
		}
		written.Add(change.Path)
		filter, err := own.Value(change.Path, "filter")
		if attributes.MayHide(filter) {
			return errFiltered(change.Path, filter)
		}
		return err
	})
}

func errFiltered(path, filter string) error {
	return fault.New(fault.ErrDenied, "%q would be sent as it is on disk, without git's filter %q, which may be what encrypts it", path, filter).
		Try(nextstep.AllowSharing, path)
}
