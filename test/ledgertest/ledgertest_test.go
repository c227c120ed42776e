package ledgertest

import (
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestCommitsBuildOnTheLabelAndOutliveTheProcess(t *testing.T) {
	s := New(t)
	s.Commit("main", Files{"a": "1", "dir/b": "2"})
	head := s.Commit("main", Files{"a": Deleted, "c": "3"})
	other := s.Reopen()
	assert.Equal(t, "the head", other.Head("main"), head)
	assert.Equal(t, "the files", other.Files(head).String(), "c=3 dir/b=2")
}
