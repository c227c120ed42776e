package gitfork_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/gitfork"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestTheLenderKeepsWhatAForkNeedsAndGetsWhatItMade(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		origin := testenv.RealTempDir(t)
		root := testenv.RealTempDir(t)
		testenv.Git(t, origin, "init", "-q", "-b", "main")
		testenv.GitCommit(t, origin, "First", map[string]string{"a": "1"})
		testenv.GitCommit(t, origin, "Second", map[string]string{"a": "2"})
		testenv.Git(t, origin, "config", "core.worktree", origin)
		checkout, _ := gitcli.Find(origin)
		source := gitfork.Source{Checkout: checkout, Lender: checkout.CommonDir}
		assert.NoError(t, source.Make(t.Context(), gitfork.Options{Root: root, Branch: "idea", KeepAs: "id"}))
		prune := func() {
			testenv.Git(t, origin, "reflog", "expire", "--expire=now", "--all")
			testenv.Git(t, origin, "gc", "-q", "--prune=now")
		}

		testenv.Git(t, origin, "reset", "-q", "--hard", "HEAD~")
		prune()
		testenv.Git(t, root, "reset", "-q", "--hard")
		assert.Equal(t, "the two files", testenv.ReadFile(t, origin+"/a")+testenv.ReadFile(t, root+"/a"), "12")
		testenv.Git(t, root, "switch", "-q", "--detach")
		testenv.GitCommit(t, root, "Third", map[string]string{"a": "3"})

		for _, want := range []string{"[idea-head]", "[]"} {
			assert.Equal(t, "what was saved", fmt.Sprint(assert.Must(gitfork.Save(t.Context(), root, source.Lender, "idea"))(t)), want)
		}
		assert.NoError(t, gitfork.Release(t.Context(), source.Lender, "id"))
		prune()
		assert.Equal(t, "history", strings.Join(strings.Fields(testenv.Git(t, origin, "log", "--format=%s", "idea-head")), " "), "Third Second First")
		assert.Equal(t, "kept refs", testenv.Git(t, origin, "for-each-ref", "refs/snap"), "")
	})
}
