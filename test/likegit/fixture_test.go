package likegit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/cli"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// pair is a git checkout and a snap directory that are kept alike.
type pair struct {
	t               *testing.T
	home            string
	gitDir, snapDir string
	clock           time.Time
	typed           []string
}

func newPair(t *testing.T) *pair {
	top := testenv.RealTempDir(t)
	p := &pair{t: t, home: top + "/home", gitDir: top + "/git", snapDir: top + "/snap", clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	assert.NoError(t, os.Mkdir(p.gitDir, 0o755))
	assert.NoError(t, os.Mkdir(p.snapDir, 0o755))
	p.mustGit("init", "-q", "--template=", "-b", "main")
	p.mustSnap("init")
	p.mustSnap("config", "merge.strict", "true")
	return p
}

func (p *pair) failf(format string, args ...any) {
	p.t.Helper()
	p.t.Fatalf("after\n%s\nfound: %s", strings.Join(p.typed[max(0, len(p.typed)-12):], "\n"), fmt.Sprintf(format, args...))
}

// outcome is what a command printed, and its exit code.
type outcome struct {
	out, errors string
	code        int
}

func (p *pair) gitWith(stdin string, args ...string) outcome {
	cmd := testenv.GitCommand(p.t, p.gitDir, args...)
	date := p.clock.Format(time.RFC3339)
	cmd.Env = append(cmd.Env, "GIT_EDITOR=:", "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date, "GIT_AUTHOR_NAME="+p.author(), "GIT_AUTHOR_EMAIL=a@example.com", "TZ=UTC")
	var out, errors strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errors
	_ = cmd.Run() // The exit code tells.
	return outcome{out: out.String(), errors: errors.String(), code: cmd.ProcessState.ExitCode()}
}

func (p *pair) snapWith(stdin string, args ...string) outcome {
	var out, errors strings.Builder
	code := cli.Run(p.t.Context(), cli.Env{
		Args: append([]string{"snap"}, args...), Dir: p.snapDir, Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errors,
		Environ: []string{"HOME=" + p.home, "SNAP_AUTHOR_NAME=" + p.author(), "SNAP_AUTHOR_EMAIL=a@example.com"},
		Now:     func() time.Time { return p.clock },
	})
	return outcome{out: out.String(), errors: errors.String(), code: code}
}

func (p *pair) author() string { return []string{"Ann", "Bob", "Cy"}[p.clock.Hour()%3] }

func (p *pair) git(args ...string) outcome  { return p.gitWith("", args...) }
func (p *pair) snap(args ...string) outcome { return p.snapWith("", args...) }

func (p *pair) must(o outcome, args []string) string {
	p.t.Helper()
	if o.code != 0 {
		p.failf("%q: %+v", args, o)
	}
	return o.out
}

func (p *pair) mustGit(args ...string) string  { return p.must(p.git(args...), args) }
func (p *pair) mustSnap(args ...string) string { return p.must(p.snap(args...), args) }

// both types a command into each, an hour after the last.
func (p *pair) both(args ...string) (git, snap outcome) {
	p.clock = p.clock.Add(time.Hour)
	p.typed = append(p.typed, strings.Join(args, " "))
	return p.git(args...), p.snap(args...)
}

// agree is both for a command that must succeed or fail alike.
func (p *pair) agree(args ...string) bool {
	p.t.Helper()
	git, snap := p.both(args...)
	if (git.code == 0) != (snap.code == 0) {
		p.failf("git: %+v\nsnap: %+v", git, snap)
	}
	return git.code == 0
}

// printAlike requires a command to print the same in both. It takes no time.
func (p *pair) printAlike(args ...string) {
	p.t.Helper()
	git, snap := p.git(args...), p.snap(args...)
	if git.out != snap.out || git.code != snap.code {
		p.failf("%q\ngit (%d):\n%s%s\nsnap (%d):\n%s%s", args, git.code, git.out, git.errors, snap.code, snap.out, snap.errors)
	}
}

// write changes a file on both sides, and deletes it for no text.
func (p *pair) write(name, text string) {
	p.typed = append(p.typed, fmt.Sprintf("write %s %q", name, text))
	for _, dir := range []string{p.gitDir, p.snapDir} {
		if text == "" {
			assert.NoError(p.t, os.RemoveAll(filepath.Join(dir, name)))
		} else {
			testenv.WriteFile(p.t, filepath.Join(dir, name), text)
		}
	}
}

func (p *pair) filesIn(dir string) map[string]string {
	files := map[string]string{}
	assert.NoError(p.t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path == ".git" || path == ".snap":
			return fs.SkipDir
		case !e.IsDir():
			files[path] = testenv.ReadFile(p.t, filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// requireSameFiles passes over some paths, whose markers each side labels in its own way.
func (p *pair) requireSameFiles(except ...string) {
	p.t.Helper()
	git, snap := p.filesIn(p.gitDir), p.filesIn(p.snapDir)
	for _, path := range except {
		delete(git, path)
		delete(snap, path)
	}
	if !maps.Equal(git, snap) {
		p.failf("git has\n%q\nand snap\n%q", git, snap)
	}
}

// revertSubject is worded in another way by newer gits.
var revertSubject = regexp.MustCompile(`(?m)^Re(vert|apply) ".*"`)

// shapeOf spells a history by its subjects, authors and parents, with no ids.
func shapeOf(log string) string {
	shapes := map[string]string{}
	var last string
	for _, line := range slices.Backward(strings.Split(strings.TrimSpace(log), "\n")) {
		ids, about, _ := strings.Cut(line, "|")
		about = revertSubject.ReplaceAllString(about, "Revert")
		for _, parent := range strings.Fields(ids)[1:] {
			about += "<" + shapes[parent]
		}
		last = fmt.Sprintf("%x", sha256.Sum256([]byte(about)))
		shapes[strings.Fields(ids)[0]] = last
	}
	return last
}

func (p *pair) requireSameHistory() {
	p.t.Helper()
	const format = "--format=%H %P|%s|%an|%at"
	git, snap := p.mustGit("log", "--topo-order", format), p.mustSnap("log", format)
	if shapeOf(git) != shapeOf(snap) {
		p.failf("git has\n%s\nand snap\n%s", git, snap)
	}
}

// conflicts lists those that are unsettled, which must be the same on both sides.
func (p *pair) conflicts() []string {
	p.t.Helper()
	git := strings.Fields(p.mustGit("diff", "--name-only", "--diff-filter=U"))
	var status struct{ Conflicts []struct{ Path string } }
	assert.NoError(p.t, json.Unmarshal([]byte(p.mustSnap("status", "--json")), &status))
	var snap []string
	for _, c := range status.Conflicts {
		snap = append(snap, c.Path)
	}
	slices.Sort(snap)
	if !slices.Equal(git, snap) {
		p.failf("git has conflicts in %q, and snap in %q", git, snap)
	}
	return git
}
