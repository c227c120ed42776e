package repo_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestPullChoosesItsRemoteAndLabel(t *testing.T) {
	ctx := t.Context()
	ours, theirs := plainDir(t), plainDir(t)
	s := ours.Store()
	assert.Equal(t, "the remote of a store with none", assert.Must(s.DefaultRemote(ctx))(t), "")
	first := commitNewFile(t, theirs, "first")
	assert.Must(s.AddRemote(ctx, "backup", theirs.Store().Path()))(t)
	assert.Must(ours.ApplyPull(ctx, assert.Must(s.PlanPull(ctx, repo.PullOptions{}))(t), repo.MergeOptions{}))(t)
	assert.Must(s.SetLabel(ctx, "mine", "", repo.LabelOptions{}))(t)
	second := commitNewFile(t, theirs, "second")
	assert.Must(theirs.Store().SetLabel(ctx, "idea", "", repo.LabelOptions{}))(t)

	type found struct {
		remote, absent string
		head           repo.ID
		merges         bool
	}
	for _, c := range []struct {
		name    string
		options repo.PullOptions
		want    found
	}{
		{name: "local", options: repo.PullOptions{Local: true}, want: found{head: first, merges: true}},
		{name: "HEAD", options: repo.PullOptions{Label: "HEAD"}, want: found{remote: "backup", head: second, merges: true}},
		{name: "another label", options: repo.PullOptions{Label: "idea"}, want: found{remote: "backup", head: second}},
		{name: "both named", options: repo.PullOptions{Remote: "backup", Label: "idea"}, want: found{remote: "backup", head: second, merges: true}},
		{name: "only here", options: repo.PullOptions{Label: "mine"}, want: found{remote: "backup", absent: "mine", head: first}},
	} {
		plan := assert.Must(s.PlanPull(ctx, c.options))(t)
		assert.Equal(t, c.name, found{remote: plan.Remote, absent: plan.Absent, head: plan.Head.Commit, merges: plan.Merges}, c.want)
	}
	if _, err := s.PlanPull(ctx, repo.PullOptions{Remote: "backup", Label: "mine"}); !errors.Is(err, repo.ErrNotFound) {
		t.Errorf("a label that the named remote lacks: %v", err)
	}

	file := filepath.Join(ours.Root(), "second")
	plan := assert.Must(s.PlanPull(ctx, repo.PullOptions{}))(t)
	if _, err := os.Stat(file); err == nil {
		t.Error("planning wrote a file")
	}
	assert.Must(ours.ApplyPull(ctx, plan, repo.MergeOptions{}))(t)
	assert.Equal(t, "the pulled file", string(assert.Must(os.ReadFile(file))(t)), "second\n")
}
