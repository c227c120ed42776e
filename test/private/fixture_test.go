package private

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var ctx = context.Background()

func TestAllAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testenv.RepeatAllAsUser(t)
}

// project is a working directory that starts with a tracked file, a secret, and rules that ignore it.
type project struct {
	*repo.Dir
	t        *testing.T
	top      string // It holds the directory, and the home folder.
	options  repo.Options
	warnings []string
}

const (
	baseFiles = `printf '%s\n' .env '*.log' '*.db*' build node_modules >.gitignore; echo one >a; echo secret >.env;`
	gitInit   = `git init -q --template=; mkdir .git/hooks .git/info; echo .snap >.git/info/exclude; git add -A; git commit -qm first;`
)

// newProject runs setup, and commits the result.
func newProject(t *testing.T, setup string) *project {
	t.Helper()
	p := &project{t: t, top: testenv.RealTempDir(t)}
	testenv.UnlockAtEnd(t, p.top)
	p.options = repo.Options{Home: filepath.Join(p.top, "home"), Warn: func(message string) { p.warnings = append(p.warnings, message) }}
	assert.NoError(t, os.Mkdir(p.path(""), 0o755))
	p.sh(baseFiles + setup)
	var err error
	p.Dir, _, err = repo.InitDir(ctx, p.path(""), "", p.options)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	p.commit()
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.top, "work", name) }

// reopen takes up changed options or settings.
func (p *project) reopen() {
	p.t.Helper()
	assert.NoError(p.t, p.Close())
	p.Dir = assert.Must(repo.OpenDir(ctx, p.path(""), p.options))(p.t)
}

func (p *project) set(key, value string) {
	p.t.Helper()
	assert.NoError(p.t, config.Set(ctx, layout.Store{Path: p.Store().Path()}.Config(), key, value))
	p.reopen()
}

// deny puts the directory under a policy that refuses what meets a Rego condition.
func (p *project) deny(condition string) {
	p.t.Helper()
	folder := filepath.Join(p.top, "policy")
	testenv.WriteFile(p.t, filepath.Join(folder, "p.rego"), "package mcp.fs_snapshot\nallow if not deny\ndeny if {"+condition+"}")
	p.options.Policies = fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":%q}]}}`, "file://"+folder)
	p.reopen()
}

// sh runs a script in the directory, and returns its output, trimmed.
func (p *project) sh(script string) string {
	p.t.Helper()
	cmd := testenv.GitCommand(p.t, p.path(""))
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-ec", "umask 022;" + script}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) commit() repo.Revision {
	p.t.Helper()
	return assert.Must(p.Commit(ctx, repo.CommitOptions{AllowEmpty: true}))(p.t).To
}

// run records a script as a run of its own.
func (p *project) run(script string) repo.Recorded {
	p.t.Helper()
	return p.step("", script)
}

func (p *project) step(run, script string) repo.Recorded {
	p.t.Helper()
	action := assert.Must(p.Begin(ctx, repo.SpanOptions{Run: run, Name: "sh"}))(p.t)
	p.sh(script)
	return assert.Must(action.End(ctx, 0))(p.t)
}

func (p *project) revert(o repo.RevertOptions) repo.PrivateUndo {
	p.t.Helper()
	return assert.Must(p.Revert(ctx, o))(p.t).Private
}

func (p *project) undo() repo.PrivateUndo {
	p.t.Helper()
	return p.revert(repo.RevertOptions{})
}

// moveLabel commits to the label as another directory would.
func (p *project) moveLabel() {
	p.t.Helper()
	assert.Must(p.Store().WriteFile(ctx, "main", "theirs", strings.NewReader("theirs"), repo.PublishOptions{}))(p.t)
}

// image is the directory, less .git and the times of tracked files.
func (p *project) image() testenv.Image {
	p.t.Helper()
	image := testenv.ReadImage(p.t, p.Root()).Without(".git")
	tracked := assert.Must(p.Tracked(ctx))(p.t)
	assert.NoError(p.t, tracked.Walk("", func(path string, _ repo.Entry) error {
		image.ForgetTime(path)
		return nil
	}))
	return image
}

func (p *project) expectImage(want testenv.Image) {
	p.t.Helper()
	if differences := want.Differences(testenv.ReadImage(p.t, p.Root()).Without(".git")); differences != "" {
		p.t.Errorf("the files differ:%s", differences)
	}
}

// expect requires a script to print some words.
func (p *project) expect(script, want string) {
	p.t.Helper()
	assert.Equal(p.t, script, strings.Join(strings.Fields(p.sh(script)), " "), want)
}

func (p *project) expectWarning(part string) {
	p.t.Helper()
	if !slices.ContainsFunc(p.warnings, func(w string) bool { return strings.Contains(w, part) }) {
		p.t.Errorf("no warning has %q: %q", part, p.warnings)
	}
}

func (p *project) isIn(rev, path string) bool {
	p.t.Helper()
	_, err := fs.Stat(assert.Must(p.Store().Snapshot(ctx, rev))(p.t), path)
	if !errors.Is(err, fs.ErrNotExist) {
		assert.NoError(p.t, err)
	}
	return err == nil
}

func (p *project) expectInNoCommit(path string) {
	p.t.Helper()
	for c, err := range p.Store().Log(ctx, repo.LogOptions{All: true}) {
		assert.NoError(p.t, err)
		assert.Equal(p.t, fmt.Sprintf("%q has %s", c.Message, path), p.isIn(c.ID.String(), path), false)
	}
}

// saved returns what a private file holds in the checkpoint with a name.
func (p *project) saved(name, path string) string {
	p.t.Helper()
	private := assert.Must(p.Private())(p.t)
	defer private.Close()
	checkpoint := assert.Must(private.Checkpoint(ctx, name))(p.t)
	return string(assert.Must(io.ReadAll(assert.Must(checkpoint.Content(path))(p.t)))(p.t))
}

func changed(changes []repo.PrivateChange) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, c.Status+" "+c.Path)
	}
	return strings.Join(parts, ", ")
}

func left(u repo.PrivateUndo) string {
	var paths []string
	for _, l := range u.Left {
		paths = append(paths, l.Path)
	}
	return strings.Join(paths, ", ")
}
