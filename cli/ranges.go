package cli

import (
	"cmp"
	"fmt"
	"strings"
)

// diffEnds turns A..B or A...B into the two revisions to compare. Anything else stands for itself.
func (a *app) diffEnds(typed string) ([]string, error) {
	left, right, found := strings.Cut(typed, "...")
	if !found {
		return strings.SplitN(typed, "..", 2), nil
	}
	bases, err := a.opened.MergeBases(a.ctx, left, right)
	switch left, right := cmp.Or(left, "HEAD"), cmp.Or(right, "HEAD"); {
	case err != nil:
		return nil, err
	case len(bases) == 0:
		return nil, fail("%s and %s have no commit in common", left, right).try("`snap diff %s %s` compares one with the other", left, right)
	case len(bases) > 1:
		a.warn(fmt.Sprintf("%s and %s have %d merge bases; using %s", left, right, len(bases), bases[0].Short()))
	}
	return []string{bases[0].String(), right}, nil
}

// logRanges spells each A...B as the two histories, less what they share.
func (a *app) logRanges(typed []string) (revisions []string, err error) {
	for _, rev := range typed {
		left, right, found := strings.Cut(rev, "...")
		if !found {
			revisions = append(revisions, rev)
			continue
		}
		bases, err := a.opened.MergeBases(a.ctx, left, right)
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, left, right)
		for _, base := range bases {
			revisions = append(revisions, base.String()+".."+left)
		}
	}
	return revisions, nil
}
