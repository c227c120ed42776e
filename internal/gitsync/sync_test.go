package gitsync

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestEachRefMovesOrSaysWhyNot(t *testing.T) {
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q", "-b", "main")
	commit := func(text string) string {
		testenv.GitCommit(t, dir, text, map[string]string{"f": text})
		return testenv.Git(t, dir, "rev-parse", "HEAD")[:40]
	}
	old := commit("old")
	testenv.Git(t, dir, "branch", "behind")
	testenv.Git(t, dir, "tag", "v1")
	middle := commit("middle")
	testenv.Git(t, dir, "branch", "ahead")
	git := assert.Must(gitbridge.Open(t.Context(), dir))(t)
	defer git.Close()

	list := []Ref{
		{Name: "new", Git: old},
		{Name: "behind", Git: middle},
		{Name: "ahead", Git: old},
		{Name: "ahead/within", Git: old},
		{Name: "v1", Tag: true, Git: middle},
		{Name: "main", Git: old},
	}
	outcomes := func(force bool) string {
		assert.NoError(t, MoveRefs(git, "", list, force, "a test"))
		var all []Outcome
		for _, r := range list {
			all = append(all, r.Outcome)
		}
		return fmt.Sprint(all)
	}
	assert.Equal(t, "at first", outcomes(false), "[created advanced ahead refused diverged ahead]")
	assert.Equal(t, "with force", outcomes(true), "[unchanged unchanged forced refused forced refused]")
	assert.Equal(t, "the ids", testenv.Git(t, dir, "rev-parse", "ahead", "v1", "main"), old+"\n"+middle+"\n"+middle+"\n")
}
