package gitundo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type node struct {
	mode fs.FileMode
	data string
}

// image is a copy of a folder, by path.
type image map[string]node

func capture(t *testing.T, root string) image {
	t.Helper()
	im := image{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && path != root {
			im[path[len(root)+1:]] = readNode(path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		assert.NoError(t, err)
	}
	return im
}

func readNode(path string) node {
	info, err := os.Lstat(path)
	if err != nil {
		return node{}
	}
	if target, err := os.Readlink(path); err == nil {
		return node{mode: info.Mode(), data: target}
	}
	data, _ := os.ReadFile(path)
	return node{mode: info.Mode(), data: string(data)}
}

func (n node) version() Version {
	if n.mode == 0 || n.mode.IsDir() {
		return ""
	}
	return Version(fmt.Sprint(n.mode, n.data))
}

func (n node) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if n.mode&fs.ModeSymlink != 0 {
		return os.Symlink(n.data, path)
	}
	return os.WriteFile(path, []byte(n.data), n.mode)
}

// fakeFolder describes dir as it is now.
func fakeFolder(t *testing.T, dir string, before, after image) Folder {
	t.Helper()
	now := capture(t, dir)
	states := []image{before, after, now}
	all := image{}
	for _, im := range states {
		maps.Copy(all, im)
	}
	f := Folder{GitDir: dir}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		file := File{Path: path, Before: before[path].version(), After: after[path].version(), Now: now[path].version()}
		if file != (File{Path: path}) {
			f.Files = append(f.Files, file)
		}
	}
	f.Extract = func(state State, dest string, want func(string) bool) error {
		for path, n := range states[state] {
			if !n.mode.IsDir() && want(path) {
				assert.NoError(t, n.write(filepath.Join(dest, path)))
			}
		}
		return nil
	}
	f.Restore = func(paths []string) (map[string]string, error) {
		failed := map[string]string{}
		for _, path := range paths {
			full := filepath.Join(dir, path)
			if readNode(full).version() != now[path].version() {
				failed[path] = "it changed during the undo"
				continue
			}
			if now[path].version() != "" {
				assert.NoError(t, os.Remove(full))
			}
			if before[path].version() == "" {
				continue
			}
			if err := before[path].write(full); err != nil {
				failed[path] = err.Error()
			}
		}
		return failed, nil
	}
	f.RestoreFolders = func() error {
		parents := map[string]bool{}
		for path := range before {
			parents[filepath.Dir(path)] = true
		}
		for path, n := range before {
			if n.mode.IsDir() && !parents[path] {
				_ = os.MkdirAll(filepath.Join(dir, path), n.mode.Perm()) // A file may have taken its place.
			}
		}
		return nil
	}
	return f
}

// project is a checkout, with what a run did to its git folder.
type project struct {
	t             *testing.T
	top, gitDir   string
	before, after image
}

const prelude = `
commit() { echo "$1" >"${2:-a}"; git add "${2:-a}"; git commit -qm "$1"; }
stash() { echo "$1" >a; git stash push -qm "$1"; }
`

func newProject(t *testing.T, refFormat, setup string) *project {
	t.Helper()
	top := filepath.Join(testenv.RealTempDir(t), "project")
	assert.NoError(t, os.Mkdir(top, 0o755))
	p := &project{t: t, top: top, gitDir: filepath.Join(top, ".git")}
	flag := ""
	if refFormat == "reftable" {
		flag = "--ref-format=reftable"
	}
	p.sh("git init -q -b main --template= " + flag + "; commit one; commit two\n" + setup)
	return p
}

// fork copies a project, which is quicker than making another, and runs setup there.
func (p *project) fork(t *testing.T, setup string) *project {
	t.Helper()
	top := filepath.Join(testenv.RealTempDir(t), "project")
	assert.NoError(t, os.CopyFS(top, os.DirFS(p.top)))
	forked := &project{t: t, top: top, gitDir: filepath.Join(top, ".git")}
	forked.sh("git update-index --refresh\n" + setup)
	return forked
}

func (p *project) sh(script string) string {
	p.t.Helper()
	if script == "" {
		return ""
	}
	cmd := testenv.GitCommand(p.t, p.top)
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-ec", prelude + script}
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (p *project) run(script string) {
	p.t.Helper()
	p.before = capture(p.t, p.gitDir)
	p.sh(script)
	p.after = capture(p.t, p.gitDir)
}

func (p *project) folder() Folder { return fakeFolder(p.t, p.gitDir, p.before, p.after) }

func (p *project) undo(dryRun bool) Outcome {
	p.t.Helper()
	return assert.Must(Undo(p.t.Context(), p.folder(), dryRun))(p.t)
}

// summary is all that a person would look at.
func (p *project) summary() string {
	p.t.Helper()
	return p.sh(`git for-each-ref; git stash list --format='%H %gs'; git rev-parse --symbolic-full-name HEAD
		git ls-files -s; git config --local -l; git worktree list; LC_ALL=C git status | grep -iE 'rebas|merg|cherry' || :`)
}

func leftNames(o Outcome) string {
	var names []string
	for _, left := range o.Left {
		names = append(names, left.What)
	}
	return strings.Join(names, "; ")
}
