package repo

import (
	"context"
	"io"

	"github.com/snap/snap/internal/transfer"
)

// Bundle describes what a bundle holds.
type Bundle struct {
	Refs                    []BundleRef
	Commits, Results, Spans int
}

// BundleRef is one label or tag of a bundle. Its Revision is zero if it names only a file or directory.
type BundleRef struct {
	Name string
	Tag  bool
	Revision
	Outcome RefOutcome // only after an import
}

func bundleOf(b transfer.Bundle) Bundle {
	names := convertAll(b.Refs, func(r transfer.BundleRef) BundleRef {
		return BundleRef{Name: r.Name, Tag: r.Tag, Revision: r.Revision, Outcome: RefOutcome(r.Outcome)}
	})
	return Bundle{Refs: names, Commits: b.Commits, Results: b.Results, Spans: b.Spans}
}

// CreateBundle streams to w the labels and tags with these names, their reflogs, all
// that those lead to, and the spans that made it. With no names it takes every label,
// tag, unlabelled result and span. After an error, what was written will not import.
func (s *Store) CreateBundle(ctx context.Context, w io.Writer, names ...string) (Bundle, error) {
	b, err := transfer.WriteBundle(ctx, s.ledger, w, names, s.screen())
	return bundleOf(b), err
}

// BundleOptions tunes [Store.ImportBundle].
type BundleOptions struct {
	Force bool // also move the labels and tags that have diverged or are ahead
}

// ImportBundle adds what [Store.CreateBundle] wrote. It changes no working file, stores nothing
// unless the policy allows every move, and changes no log unless the whole bundle is sound.
//
// A name that is new here gets its whole reflog. Any other moves only forwards unless
// forced; if one has diverged, the bundle's side is logged as a result, and once all the
// rest is done the error is a [*RejectedError]. Repeating an import finishes it, or changes nothing.
func (s *Store) ImportBundle(ctx context.Context, r io.Reader, o BundleOptions) (Bundle, error) {
	b, err := transfer.ReadBundle(ctx, s.ledger, r, o.Force)
	return bundleOf(b), err
}
