package repo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// plainDir makes a working directory with a store of its own, through the SDK alone.
func plainDir(t *testing.T) *repo.Dir {
	t.Helper()
	o := repo.Options{Home: t.TempDir(), Author: func() (string, string) { return "Tester", "tester@example.com" }}
	d, _, err := repo.InitDir(t.Context(), t.TempDir(), "", o)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// commitNewFile commits one new file, with its name as the message.
func commitNewFile(t *testing.T, d *repo.Dir, name string) repo.ID {
	t.Helper()
	assert.NoError(t, os.WriteFile(filepath.Join(d.Root(), name), []byte(name+"\n"), 0o644))
	return assert.Must(d.Commit(t.Context(), repo.CommitOptions{Message: name}))(t).To.Commit
}

func TestRangesOfTwoLabelsThatParted(t *testing.T) {
	ctx := t.Context()
	d := plainDir(t)
	s := d.Store()
	base := commitNewFile(t, d, "base")
	assert.Must(s.SetLabel(ctx, "idea", "", repo.LabelOptions{}))(t)
	main := commitNewFile(t, d, "main")
	assert.Must(d.Switch(ctx, "idea", repo.SwitchOptions{}))(t)
	idea := commitNewFile(t, d, "idea")

	for spec, want := range map[string]repo.Range{
		"main":        {Tips: []repo.ID{main}},
		"main..idea":  {Tips: []repo.ID{idea}, Hidden: []repo.ID{main}},
		"..main":      {Tips: []repo.ID{main}, Hidden: []repo.ID{idea}},
		"main...idea": {Tips: []repo.ID{main, idea}, Hidden: []repo.ID{base}},
		"main...":     {Tips: []repo.ID{main, idea}, Hidden: []repo.ID{base}},
	} {
		assert.Equal(t, spec, fmt.Sprint(assert.Must(s.ResolveRange(ctx, spec))(t)), fmt.Sprint(want))
	}
	for spec, want := range map[string]string{"main": "main", "main..idea": "main idea", "main...": base.String() + " HEAD"} {
		assert.Equal(t, spec, strings.Join(assert.Must(s.ResolveDiff(ctx, spec))(t).Revisions, " "), want)
	}
	for _, spec := range []string{"nowhere", "nowhere..main", "main..nowhere", "main...nowhere"} {
		if _, err := s.ResolveRange(ctx, spec); err == nil {
			t.Errorf("%s was resolved", spec)
		}
	}

	logged := map[repo.ID]bool{}
	for c, err := range s.Log(ctx, repo.LogOptions{Revisions: []string{"main...idea"}}) {
		assert.NoError(t, err)
		logged[c.ID] = true
	}
	assert.Equal(t, "the log has each side's commit and no other", len(logged) == 2 && logged[main] && logged[idea], true)
}

func TestDiffFromTheBaseOfUnrelatedHistoriesIsRefused(t *testing.T) {
	ours, theirs := plainDir(t), plainDir(t)
	commitNewFile(t, ours, "ours")
	commitNewFile(t, theirs, "theirs")
	s := ours.Store()
	assert.Must(s.AddRemote(t.Context(), "origin", theirs.Store().Path()))(t)
	assert.Must(s.Fetch(t.Context(), ""))(t)
	assert.Refused(t, assert.ErrOf(s.ResolveDiff(t.Context(), "...origin/main")), repo.ErrNotFound)
}
