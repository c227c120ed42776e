package gitfork_test

import (
	"fmt"
	"os"
	"path/filepath"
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

// fork copies the files of the checkout at top, and gives the copy a git folder.
func fork(t *testing.T, top, branch string) (root string) {
	t.Helper()
	root = testenv.RealTempDir(t)
	assert.NoError(t, os.CopyFS(root, os.DirFS(top)))
	assert.NoError(t, os.RemoveAll(filepath.Join(root, ".git")))
	checkout, _ := gitcli.Find(top)
	source := gitfork.Source{Checkout: checkout, Lender: checkout.CommonDir}
	assert.NoError(t, source.Make(t.Context(), gitfork.Options{Root: root, Branch: branch}))
	return root
}

func TestAForksSubmodulesAreItsOwn(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		dir := testenv.RealTempDir(t)
		submodule := func(top string, args ...string) {
			testenv.Git(t, top, append([]string{"-c", "protocol.file.allow=always", "submodule", "-q"}, args...)...)
		}
		for _, name := range []string{"inner", "outer", "main"} {
			testenv.Git(t, dir, "init", "-q", name)
		}
		testenv.GitCommit(t, dir+"/inner", "Inner", map[string]string{"a": "1"})
		submodule(dir+"/outer", "add", "../inner")
		testenv.GitCommit(t, dir+"/outer", "Outer", nil)
		submodule(dir+"/main", "add", "../outer", "lib/outer")
		testenv.GitCommit(t, dir+"/main", "Main", nil)
		testenv.Git(t, dir+"/main", "worktree", "add", "-q", "../linked")
		submodule(dir+"/main", "update", "--init", "--recursive")
		submodule(dir+"/linked", "update", "--init", "--recursive")

		for top, path := range map[string]string{"main": "lib/outer/inner", "linked": "lib/outer/inner", "main/lib/outer": "inner"} {
			root := fork(t, filepath.Join(dir, top), "idea")
			inner := filepath.Join(root, path)
			assert.Equal(t, top+": the files", testenv.Git(t, inner, "rev-parse", "--show-toplevel"), inner+"\n")
			gitDir := testenv.Git(t, inner, "rev-parse", "--absolute-git-dir")
			assert.Equal(t, top+": the fork holds "+gitDir, strings.HasPrefix(gitDir, root+"/.git/modules/"), true)
			assert.Equal(t, top+": the status", testenv.Git(t, root, "status", "--porcelain"), "")
		}
	})
}

func TestAForkHasItsOriginalsHeadAndNoWorkUnderWay(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		for _, format := range []string{"files", "reftable"} {
			t.Run(format, func(t *testing.T) {
				main := testenv.RealTempDir(t)
				linked := testenv.RealTempDir(t)
				if format == "files" {
					testenv.Git(t, main, "init", "-q")
				} else if testenv.GitCommand(t, main, "init", "--ref-format=reftable").Run() != nil {
					t.Skip("this git has no reftable")
				}
				testenv.GitCommit(t, main, "First", map[string]string{"a": "1"})
				testenv.Git(t, main, "worktree", "add", "-q", "-b", "side", linked)
				testenv.GitCommit(t, linked, "Second", map[string]string{"a": "2"})
				testenv.Git(t, main, "update-ref", "CHERRY_PICK_HEAD", "side")
				testenv.Git(t, main, "update-ref", "refs/bisect/bad", "side")
				describe := func(root string) string { return testenv.Git(t, root, "log", "-1", "--format=%s: %D") }

				assert.Equal(t, "on a new branch", describe(fork(t, linked, "idea")), "Second: HEAD -> idea, side\n")
				assert.Equal(t, "on the same branch", describe(fork(t, linked, "")), "Second: HEAD -> side\n")
				testenv.Git(t, linked, "switch", "-q", "--detach")
				assert.Equal(t, "detached", describe(fork(t, linked, "")), "Second: HEAD, side\n")
				root := fork(t, main, "idea")
				for _, ref := range []string{"CHERRY_PICK_HEAD", "refs/bisect/bad"} {
					assert.Equal(t, "the fork has "+ref, testenv.GitCommand(t, root, "rev-parse", "--verify", ref).Run() == nil, false)
				}
			})
		}
	})
}
