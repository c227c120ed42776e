package stress

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/gitundo"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// This model test works in a git checkout, among ignored files whose rules keep changing. It requires that:
//
//   - Undoing the last run gives back every byte, mode, extended attribute, link and private file's time.
//   - All that the run destroyed in .git is back too, and git finds the repository sound.
//   - Undoing that undo gives the files as the run left them.
func TestRandomRunsAreUndoneExactly(t *testing.T) {
	for seed := range uint64(scale(4, 200)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := newCheckoutModel(t, seed)
			for range 12 {
				m.workAsPerson()
				m.runAndUndo()
			}
			report := assert.Must(m.dir.Store().Check(ctx, repo.CheckOptions{Full: true}))(t)
			assert.Equal(t, "the store is sound", report.OK(), true)
			assert.Equal(t, "most runs had something to undo", m.undone > 6, true)
		})
	}
}

var (
	checkoutPaths = []string{
		"a", "b", "d", "d/a", "d/x.log", "d/e/a", ".env", "x.log", "%", "build", "build/a", "build/sub", "build/sub/b",
		"app.db", "app.db-wal", "data/PG_VERSION", "data/table", ".hg/store",
	}
	ignoreRules = []string{".env", "*.log", "build/", "app.db*", "/data", "%", "d", "a", "!build/a", "*"}
	exactModes  = []uint32{0o664, 0o666, 0o600, 0o777, 0o775, 0o700, 0o4755, 0o2775, 0o1777, 0o555, 0o444, 0}

	// A person's commands make what a run's can destroy.
	personsGit = []string{"git add -A && git commit -qm person", "git branch idea", "git tag v1", "git stash -q", "git pack-refs --all"}
	runsGit    = []string{
		"git add -A", "git add -A && git commit -qm run", "git branch -D idea", "git tag -d v1", "git stash clear",
		"git reset -q --hard", "git clean -qfdx -e .snap", "git gc -q --prune=now", "git config run.was here$SEED",
		"echo : $SEED >.git/hooks/pre-push", "rm -rf .git", "rm -rf .git/objects",
	}
)

// checkoutModel is one random history of a git checkout.
type checkoutModel struct {
	*testing.T
	random *rand.Rand
	dir    *repo.Dir
	runs   int
	undone int
	trail  []string // What has happened since the last undo, for a failure's message.
}

func newCheckoutModel(t *testing.T, seed uint64) *checkoutModel {
	at := newSite(t)
	testenv.UnlockAtEnd(t, string(at))
	root := at.path("work")
	testenv.Git(t, string(at), "init", "-q", "--template=", root)
	assert.NoError(t, os.Mkdir(filepath.Join(root, ".git/hooks"), 0o755))
	testenv.WriteFile(t, filepath.Join(root, ".git/info/exclude"), ".snap\n.hg\n")
	testenv.GitCommit(t, root, "first", map[string]string{
		".gitignore": strings.Join(ignoreRules[:6], "\n"), "a": "a\n", "d/a": "d\n", ".env": "secret\n", "build/a": "built\n",
	})
	dir, _, err := repo.InitDir(ctx, root, at.store(), at.options())
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dir.Close()) })
	m := &checkoutModel{T: t, random: rand.New(rand.NewPCG(seed, 15)), dir: dir}
	if seed%2 == 1 {
		m.dir = at.openWatched(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("after:\n%s", strings.Join(m.trail, "\n"))
		}
	})
	return m
}

func (m *checkoutModel) note(format string, args ...any) {
	m.trail = append(m.trail, fmt.Sprintf(format, args...))
}

// shell runs a script that may well fail, as when it deletes a branch that is not there.
func (m *checkoutModel) shell(script string) string {
	cmd := testenv.GitCommand(m, m.dir.Root())
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-c", script}
	cmd.Env = append(cmd.Env, fmt.Sprint("SEED=", m.runs), "GIT_CEILING_DIRECTORIES="+filepath.Dir(m.dir.Root()))
	out, _ := cmd.Output()
	return string(out)
}

func (m *checkoutModel) git(scripts []string) {
	script := oneOf(m.random, scripts)
	m.note("%s", script)
	m.shell(script)
}

// edit makes a few changes, and passes over any that the files do not allow.
func (m *checkoutModel) edit() {
	root := m.dir.Root()
	editAtRandom(root, checkoutPaths, m.random)
	for range m.random.IntN(4) {
		path := filepath.Join(root, oneOf(m.random, checkoutPaths))
		other := filepath.Join(root, oneOf(m.random, checkoutPaths))
		switch m.random.IntN(9) {
		case 0, 1:
			_ = unix.Chmod(path, exactModes[m.random.IntN(len(exactModes))])
		case 2:
			_ = unix.Lsetxattr(path, oneOf(m.random, []string{"user.a", "user.b"}), fmt.Append(nil, m.random.IntN(9)), 0)
		case 3:
			_ = unix.Lremovexattr(path, "user.a")
		case 4:
			at := unix.NsecToTimespec(1e18 + m.random.Int64N(1e17))
			_ = unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
		case 5:
			replaceWithCopy(path, oneOf(m.random, []string{path, other}))
		case 6:
			if isRegular(other) && path != other {
				_ = os.Remove(path)
				_ = os.Link(other, path)
			}
		default:
			m.changeRules()
		}
	}
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func replaceWithCopy(path, source string) {
	if content, err := os.ReadFile(source); err == nil {
		_ = os.RemoveAll(path)
		_ = os.WriteFile(path, content, 0o644)
	}
}

func (m *checkoutModel) changeRules() {
	var rules []string
	for i, rule := range ignoreRules {
		if m.random.IntN(len(ignoreRules)+2) > i+1 {
			rules = append(rules, rule)
		}
	}
	name := oneOf(m.random, []string{".gitignore", ".gitignore", "d/.gitignore", ".snapignore"})
	m.note("%s gets %q", name, rules)
	_ = os.WriteFile(filepath.Join(m.dir.Root(), name), []byte(strings.Join(rules, "\n")), 0o644)
}

func (m *checkoutModel) workAsPerson() {
	m.trail = nil
	m.edit()
	m.edit()
	if m.random.IntN(2) == 0 {
		m.git(personsGit)
	}
	if m.random.IntN(4) == 0 {
		_, err := m.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true})
		m.note("commit: %v", err)
	}
}

// image is the directory as it is now, less the times of tracked files.
func (m *checkoutModel) image() testenv.Image {
	image := testenv.ReadImage(m, m.dir.Root())
	tracked := assert.Must(m.dir.Tracked(ctx))(m)
	assert.NoError(m, tracked.Walk("", func(path string, _ repo.Entry) error {
		image.ForgetTime(path)
		return nil
	}))
	return image
}

func (m *checkoutModel) gitNames() []string {
	return strings.Fields(m.shell("git for-each-ref --format='%(refname)'; git stash list --format=%H"))
}

// run records a run of a few steps. It returns the directory as the run found it, and how to undo the run.
func (m *checkoutModel) run() (before testenv.Image, undo repo.RevertOptions) {
	m.runs++
	undo.Run = fmt.Sprint("run-", m.runs)
	steps := max(1, m.random.IntN(4))
	for step := range steps {
		m.note("step %d of %s", step, undo.Run)
		action := assert.Must(m.dir.Begin(ctx, repo.SpanOptions{Run: undo.Run, Name: "program"}))(m)
		start := m.image()
		if step == 0 {
			before = start
		}
		m.edit()
		if m.random.IntN(3) == 0 {
			m.git(runsGit)
		}
		recorded := assert.Must(action.End(ctx, 0))(m)
		m.note("  changed:%s", start.Without(".git").Differences(m.image().Without(".git")))
		isNews := recorded.Changed || len(recorded.Private.Files) > 0
		if steps == 1 && isNews {
			return before, repo.RevertOptions{}
		}
	}
	return before, undo
}

func (m *checkoutModel) runAndUndo() {
	names := m.gitNames()
	before, undo := m.run()
	after := m.image()

	preview := undo
	preview.DryRun = true
	m.revert(preview)
	m.require("a dry run", after)

	undone := m.revert(undo)
	m.require("the undo", before)
	m.requireGit(before, names)
	if undone.Private.Action == "" {
		return
	}
	m.undone++

	redone := m.revert(repo.RevertOptions{Span: undone.Private.Action})
	m.require("undoing the undo", after)
	if redone.Private.Action != "" && m.random.IntN(2) == 0 {
		m.revert(repo.RevertOptions{Span: redone.Private.Action})
		m.require("undoing that in turn", before)
	}
}

// revert returns nothing if there was nothing to undo.
func (m *checkoutModel) revert(o repo.RevertOptions) repo.Reverted {
	r, err := m.dir.Revert(ctx, o)
	m.note("revert of run %q or span %q, dry run %t: %v", o.Run, o.Span, o.DryRun, r.Private)
	if errors.Is(err, repo.ErrUnchanged) {
		return repo.Reverted{}
	}
	assert.NoError(m, err)
	if len(r.Private.Left) > 0 {
		m.Fatalf("nothing has changed since, yet these stay: %+v", r.Private.Left)
	}
	return r
}

func (m *checkoutModel) require(what string, want testenv.Image) {
	m.Helper()
	got := testenv.ReadImage(m, m.dir.Root())
	if differences := want.Without(".git").Differences(got.Without(".git")); differences != "" {
		m.Fatalf("after %s:%s", what, differences)
	}
}

// requireGit leaves out what an undo may leave alone: where refs point, the index, logs, and new objects.
func (m *checkoutModel) requireGit(before testenv.Image, names []string) {
	now := testenv.ReadImage(m, m.dir.Root())
	for _, image := range []testenv.Image{before, now} {
		for path := range image {
			name, isGit := strings.CutPrefix(path, ".git/")
			_, existed := before[path]
			class := gitundo.Classify(name)
			mustBeBack := isGit && (class == gitundo.Program || class == gitundo.Object && existed)
			if mustBeBack && (now[path].Content != before[path].Content || now[path].Mode != before[path].Mode) {
				m.Fatalf("%s is %v, not %v", path, now[path], before[path])
			}
		}
	}
	namesNow := m.gitNames()
	for _, name := range names {
		if !slices.Contains(namesNow, name) {
			m.Fatalf("git no longer has %s", name)
		}
	}
	testenv.Git(m, m.dir.Root(), "fsck")
}
