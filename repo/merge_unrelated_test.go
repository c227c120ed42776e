package repo_test

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
)

func TestLandRefusesAnUnrelatedHistory(t *testing.T) {
	w := newWork(t)
	head := w.commit(tree{"ours": "1"})
	s := w.Store()
	other := must(s.WriteFile(ctx, "other", "theirs", strings.NewReader("2"), repo.PublishOptions{})).To

	_, err := s.Land(ctx, other.String(), "main", repo.Revision{}, repo.MergeOptions{})
	refused(t, err, repo.ErrInvalid)
	equal(t, "the head", w.head("main"), head)

	landed, err := s.Land(ctx, other.String(), "main", repo.Revision{}, repo.MergeOptions{AllowUnrelatedHistories: true})
	check(t, err)
	w.expectStored(landed.To, tree{"ours": "1", "theirs": "2"})
}
