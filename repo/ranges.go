package repo

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
)

// Range is a set of commits: the history of Tips, without that of Hidden.
type Range struct {
	Tips, Hidden []ID
}

// ResolveRange reads one argument of a log. A revision stands for its history, A..B for the
// history of B without that of A, and A...B for what only one of them has. An end left out is HEAD.
// ^A hides the history of A.
func (s *Store) ResolveRange(ctx context.Context, spec string) (Range, error) {
	if rev, found := strings.CutPrefix(spec, "^"); found && rev != "" {
		hidden, err := s.rangeEnds(ctx, rev)
		return Range{Hidden: hidden}, err
	}
	if left, right, found := strings.Cut(spec, "..."); found {
		bases, err := s.MergeBases(ctx, left, right)
		if err != nil {
			return Range{}, err
		}
		tips, err := s.rangeEnds(ctx, left, right)
		return Range{Tips: tips, Hidden: bases}, err
	}
	if left, right, found := strings.Cut(spec, ".."); found {
		ends, err := s.rangeEnds(ctx, left, right)
		if err != nil {
			return Range{}, err
		}
		return Range{Tips: []ID{ends[1]}, Hidden: []ID{ends[0]}}, nil
	}
	tips, err := s.rangeEnds(ctx, spec)
	return Range{Tips: tips}, err
}

func isRange(spec string) bool { return strings.Contains(spec, "..") || strings.HasPrefix(spec, "^") }

func errEmptyRange(spec string) error {
	return fault.New(ErrNotFound, "the range %.200q has no commits", spec).Advise("A..B is what B has and A lacks, so the older goes first")
}

// rangeEnds returns the commit that each revision names.
func (s *Store) rangeEnds(ctx context.Context, revisions ...string) ([]ID, error) {
	ids := make([]ID, len(revisions))
	for i, rev := range revisions {
		c, err := s.ReadCommit(ctx, rev)
		if err != nil {
			return nil, err
		}
		ids[i] = c.ID
	}
	return ids, nil
}

// DiffEnds is what one argument of a diff stands for.
type DiffEnds struct {
	Revisions []string // The two to compare, or just the argument if it is no range.
	Warning   string   // Set if one of several merge bases was chosen.
}

// ResolveDiff reads one argument of a diff. A..B compares A with B, and A...B compares their merge base with B.
func (s *Store) ResolveDiff(ctx context.Context, spec string) (DiffEnds, error) {
	left, right, found := strings.Cut(spec, "...")
	if !found {
		return DiffEnds{Revisions: strings.SplitN(spec, "..", 2)}, nil
	}
	bases, err := s.MergeBases(ctx, left, right)
	if err != nil {
		return DiffEnds{}, err
	}
	left = cmp.Or(left, "HEAD")
	right = cmp.Or(right, "HEAD")
	if len(bases) == 0 {
		return DiffEnds{}, fault.New(ErrNotFound, "%s and %s have no commit in common", left, right).Try(nextstep.DiffDirectly, left, right)
	}
	ends := DiffEnds{Revisions: []string{bases[0].String(), right}}
	if len(bases) > 1 {
		ends.Warning = fmt.Sprintf("%s and %s have %d merge bases; using %s", left, right, len(bases), bases[0].Short())
	}
	return ends, nil
}
