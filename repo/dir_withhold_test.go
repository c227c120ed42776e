package repo_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const (
	envSecret = "TOKEN=hunter2"
	keySecret = "a private key"
)

// newSecretWork has committed the rules that ignore .env and keys.
func newSecretWork(t *testing.T) *work {
	w := newWork(t)
	w.commit(tree{".gitignore": ".env\nkeys/\n", ".env": envSecret, "keys/id": keySecret, "a": "a"})
	return w
}

func (w *work) shell(script string) {
	w.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = w.Root()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// recordShell runs a script as a span.
func (w *work) recordShell(script string) {
	w.t.Helper()
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "sh"}))(w.t)
	w.shell(script)
	assert.Must(action.End(ctx, 0))(w.t)
}

func (w *work) expectTracked(want string) {
	w.t.Helper()
	paths := slices.Sorted(maps.Keys(w.stored(w.status().Base)))
	assert.Equal(w.t, "tracked", strings.Join(paths, " "), want)
}

func (w *work) expectNeverStored(contents ...string) {
	w.t.Helper()
	packs := assert.Must(pack.Open(layout.Store{Path: w.Store().Path()}))(w.t)
	defer packs.Close()
	for _, content := range contents {
		blob := assert.Must(objects.WriteBytes(objects.NewMemory(), []byte(content)))(w.t)
		if objects.CheckBlob(packs.Reader(ctx), blob) == nil {
			w.t.Errorf("the store holds %.40q", content)
		}
	}
}

func (w *work) workspaceFile(name string) string {
	return filepath.Join(assert.Must(filepath.Glob(filepath.Join(w.Store().Path(), "workspaces", "*")))(w.t)[0], name)
}

func TestAPathStaysPrivateWhenItsRuleGoes(t *testing.T) {
	w := newSecretWork(t)
	first := w.status().Base
	w.recordShell(": > .gitignore")
	w.recordShell("echo more > keys/second; echo b > b")
	w.expectTracked(".gitignore a b")
	w.reset(first)
	w.expect(tree{".gitignore": ".env\nkeys/\n", ".env": envSecret, "keys/id": keySecret, "keys/second": "more\n", "a": "a"})
	w.expectNeverStored(envSecret, keySecret)
}

func TestAPathStaysPrivateOnALabelFromBeforeItsRule(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "a"})
	w.fork("ruled")
	w.write(tree{".gitignore": ".env\n"})
	w.commit(nil)
	w.write(tree{".env": envSecret}) // Only the switch sees it ignored.
	w.switchTo("main")
	w.recordShell("echo b > b")
	w.switchTo("ruled")
	w.expect(tree{".gitignore": ".env\n", ".env": envSecret, "a": "a"})
	w.expectNeverStored(envSecret)
}

func TestCopiesAndRenamesOfPrivateFilesAreNotRecorded(t *testing.T) {
	for script, tracked := range map[string]string{
		"cp .env env.bak":                          ".gitignore a",
		"mkdir d; cp .env d/x; echo y > d/y":       ".gitignore a d/y",
		"cp .env env.bak; echo other > .env":       ".gitignore a",
		"mv .env env.old":                          ".gitignore a",
		"ln .env link":                             ".gitignore a",
		"mv keys k":                                ".gitignore a",
		"printf TOKEN=hunter3 > alike":             ".gitignore a alike",
		"ln -s .env link":                          ".gitignore a link",
		": > .env; : > empty":                      ".gitignore a empty",
		"cp a .env; cp a b":                        ".gitignore a b",
		"rm -r keys .env; mkdir d; echo new > d/f": ".gitignore a d/f",
	} {
		t.Run(script, func(t *testing.T) {
			w := newSecretWork(t)
			w.recordShell(script)
			w.recordShell("true")
			w.expectTracked(tracked)
			w.expectNeverStored(envSecret, keySecret)
		})
	}
}

func TestACopyOfALargePrivateFileIsNotRecorded(t *testing.T) {
	w := newSecretWork(t)
	w.write(tree{".env": strings.Repeat(envSecret, 10000)})
	w.recordShell("cp .env env.bak")
	w.expectTracked(".gitignore a")
}

func TestARenameBetweenACommitAndARunIsNotRecorded(t *testing.T) {
	w := newSecretWork(t)
	w.shell("mv .env env.old")
	w.recordShell("true")
	w.expectNeverStored(envSecret)
}

func TestAFileMovedOutOfAnIgnoredFolderIsNotRecorded(t *testing.T) {
	w := newSecretWork(t)
	if identity := workdir.Identity(w.path("a")); strings.HasSuffix(identity, "@0.0") {
		t.Skip("this filesystem keeps no time of birth")
	}
	// The filesystem's clock must tick between the file's birth and the run.
	w.shell(`until touch ../tick && [ -n "$(find ../tick -newer keys/id)" ]; do :; done`)
	w.recordShell("mv keys/id id; mv a renamed; echo old > unpacked; touch -t 200001010000 unpacked")
	w.expectTracked(".gitignore renamed unpacked")
	w.expectNeverStored(keySecret)
}

func TestAPersonsCommitTracksWhatNoRuleIgnores(t *testing.T) {
	w := newSecretWork(t)
	w.recordShell("echo .env > .gitignore")
	assert.Equal(t, "status says that nothing would be committed", w.status().Empty(), false)

	// A commit that fails lifts nothing.
	assert.Refused(t, assert.ErrOf(w.Commit(ctx, repo.CommitOptions{Paths: []string{"keys", "missing"}})), repo.ErrNotFound)
	w.recordShell("true")
	w.expectTracked(".gitignore a")

	committed := assert.Must(w.Commit(ctx, repo.CommitOptions{}))(t)
	assert.Equal(t, "named", fmt.Sprint(committed.WasPrivate), "[keys/id]")
	w.recordShell("echo 2 > keys/second")
	w.expectTracked(".gitignore a keys/id keys/second")
}

func TestOnlyAPersonsGitAddTracksAPrivateFile(t *testing.T) {
	testenv.Need(t, "git")
	w := newSecretWork(t)
	w.shell("git init -q; echo public > keys/id.pub")
	w.recordShell(": > .gitignore; git add .env")
	w.recordShell("echo .env > .gitignore")
	w.shell(": > .gitignore")
	w.recordShell("true")
	w.expectTracked(".gitignore a")

	w.shell("git add keys/id.pub")
	w.recordShell("true")
	w.expectTracked(".gitignore a keys/id.pub")
	w.recordShell("true")
	w.expectNeverStored(envSecret, keySecret)
}

func TestTheListOfPrivatePathsFollowsTheDirectory(t *testing.T) {
	w := newSecretWork(t)
	file := w.workspaceFile("ignored")
	before := assert.Must(os.Stat(file))(t)
	w.recordShell("echo b > b")
	w.write(tree{"c": "c"})
	assert.Must(w.Commit(ctx, repo.CommitOptions{Paths: []string{"c"}}))(t)
	assert.Equal(t, "an unchanged list is left alone", os.SameFile(before, assert.Must(os.Stat(file))(t)), true)

	w.recordShell("rm .env")
	assert.Equal(t, "the list", string(assert.Must(os.ReadFile(file))(t)), "keys")
}

func TestTheFirstReleasesListStillProtects(t *testing.T) {
	w := newSecretWork(t)
	w.write(tree{"notes": "mine"})
	assert.NoError(t, os.WriteFile(w.workspaceFile("kept-ignored"), []byte("notes"), 0o600))
	w.recordShell("true")
	w.recordShell("true")
	w.expectTracked(".gitignore a")
	assert.Equal(t, "the old list is gone", os.IsNotExist(assert.ErrOf(os.Stat(w.workspaceFile("kept-ignored")))), true)
}

func TestAnUntrackedPathStaysOutUntilItIsNamed(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "a", "d/keep": "k", "d/venv/lib": "lib"})
	w.write(tree{"a": "edited"})
	untracked := assert.Must(w.Untrack(ctx, []string{"d/venv"}))(t)
	w.expectStored(untracked.To, tree{"a": "a", "d/keep": "k"})
	assert.Equal(t, "ignored", fmt.Sprint(w.status().Ignored), "[d/venv]")

	w.commit(nil)
	w.recordShell("echo new > d/venv/new")
	assert.Must(w.Commit(ctx, repo.CommitOptions{Paths: []string{"d"}, AllowEmpty: true}))(t)
	w.expectTracked("a d/keep")

	assert.Must(w.Commit(ctx, repo.CommitOptions{Paths: []string{"d/venv/lib"}}))(t)
	w.commit(nil)
	w.expectTracked("a d/keep d/venv/lib")

	assert.Must(w.Commit(ctx, repo.CommitOptions{Paths: []string{"d/venv"}}))(t)
	w.recordShell("echo later > d/venv/later")
	w.expectTracked("a d/keep d/venv/later d/venv/lib d/venv/new")
}

func TestUndoingAnUntrackKeepsTheFiles(t *testing.T) {
	w := newWork(t)
	files := tree{"a": "a", "venv/lib": "lib"}
	w.commit(files)
	assert.Must(w.Untrack(ctx, []string{"venv"}))(t)
	assert.NoError(t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{})))
	w.expect(files)
	w.expectTracked("a venv/lib")
}
