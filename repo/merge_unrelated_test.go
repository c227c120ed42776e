package repo_test

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestLandRefusesAnUnrelatedHistory(t *testing.T) {
	w := newWork(t)
	head := w.commit(tree{"ours": "1"})
	s := w.Store()
	other := assert.Must(s.WriteFile(ctx, "other", "theirs", strings.NewReader("2"), repo.PublishOptions{}))(t).To

	_, err := s.Land(ctx, other.String(), "main", repo.Revision{}, repo.MergeOptions{})
	assert.Refused(t, err, repo.ErrInvalid)
	assert.Equal(t, "the head", w.head("main"), head)

	landed, err := s.Land(ctx, other.String(), "main", repo.Revision{}, repo.MergeOptions{AllowUnrelatedHistories: true})
	assert.NoError(t, err)
	w.expectStored(landed.To, tree{"ours": "1", "theirs": "2"})
}
