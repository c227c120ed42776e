package stress

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// The model test types random commands into a working directory, kills some of them, and requires two things:
//
//   - Any bytes that were in a tracked file when a command began can still be had.
//   - Undoing the last run gives exactly the tree from before it.
func TestRandomWorkLosesNothing(t *testing.T) {
	for _, kind := range []string{"directory", "watched", "mount"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			done := map[string]int{}
			for seed := range uint64(scale(2, 40)) {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					m := newModel(t, seed, kind, done)
					for range scale(120, 300) {
						m.step()
					}
					m.checkKept()
				})
			}
			for _, name := range append(slices.Sorted(maps.Keys(commands)), "undo of a run", "kill") {
				if done[name] == 0 {
					t.Errorf("no %s was ever carried out", name)
				}
			}
			t.Log(done)
		})
	}
}

// model is one random history, and what must hold of it.
type model struct {
	*testing.T
	site   site
	random *rand.Rand
	dir    *repo.Dir
	server *exec.Cmd // nil unless dir is a mount

	stored *recoverable
	kept   map[string]bool // content that has left the files, and that the store must therefore hold
	done   map[string]int  // how often each command was carried out, rather than refused
	trail  []string        // what has been typed, for a failure's message
}

func newModel(t *testing.T, seed uint64, kind string, done map[string]int) *model {
	m := &model{T: t, site: newSite(t), random: rand.New(rand.NewPCG(seed, 13)), kept: map[string]bool{}, done: done}
	m.dir = m.site.start(t).dir
	m.stored = newRecoverable(m.dir.Store())
	switch kind {
	case "mount":
		m.mount("main")
	case "watched":
		m.dir = m.site.openWatched(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("after:\n%s", strings.Join(m.trail, "\n"))
		}
	})
	return m
}

func (m *model) mount(label string) {
	server, stop := spawnMount(m.T, m.site, label)
	dir, err := repo.OpenDir(ctx, m.site.path("mnt"), m.site.options())
	assert.NoError(m, err)
	m.server = server
	m.dir = dir
	m.Cleanup(func() {
		if m.server == server { // Otherwise it was killed.
			assert.NoError(m, errors.Join(dir.Close(), stop.Close(), server.Wait()))
		}
	})
}

func (m *model) note(format string, args ...any) {
	m.trail = append(m.trail, fmt.Sprintf(format, args...))
}

func (m *model) tree() exactTree {
	return assert.Must(readExact(m.dir.Root()))(m)
}

func (m *model) step() {
	switch n := m.random.IntN(20); {
	case n < 5:
		seed := m.random.Uint64()
		m.note("edit %d", seed)
		editAtRandom(m.dir.Root(), modelPaths, rand.New(rand.NewPCG(seed, 0)))
	case n < 8:
		m.runAndUndo()
	case n < 9 && m.server != nil:
		m.killServer()
	case n < 12:
		m.command(m.pick(), 1+m.random.IntN(24))
	default:
		m.command(m.pick(), 0)
	}
}

func (m *model) pick() string {
	return oneOf(m.random, slices.Sorted(maps.Keys(commands)))
}

// command carries one out. If killAt is positive, that is in a process which dies at that disk operation.
func (m *model) command(name string, killAt int) (refused bool) {
	before := m.tree()
	seed := m.random.Uint64()
	m.note("%s %d, killed at %d", name, seed, killAt)
	if killAt > 0 {
		m.killed(name, seed, killAt)
	} else {
		err := commands[name](m.dir, rand.New(rand.NewPCG(seed, 0)))
		m.note("  %v", err)
		refused = err != nil
		if !refused {
			m.done[name]++
		} else if !isRefusal(err) {
			m.Fatal(err)
		}
	}
	m.checkSaved(before)
	if name == "gc" {
		m.checkKept()
	}
	return refused
}

func (m *model) killed(name string, seed uint64, killAt int) {
	worker, _, lines := spawn(m.T, "command", string(m.site), m.dir.Root(), name, fmt.Sprint(seed), strconv.Itoa(killAt))
	for lines.Scan() {
		m.note("  %s", lines.Text())
	}
	err := worker.Wait()
	if !wasKilled(worker) {
		assert.NoError(m, err)
		return
	}
	m.done["kill"]++
	// The next command finishes what the dead one began.
	next, err := repo.OpenDir(ctx, m.dir.Root(), m.site.options())
	assert.NoError(m, err)
	_, err = next.Status(ctx, repo.StatusOptions{})
	assert.NoError(m, err)
	assert.NoError(m, next.Close())
}

func (m *model) killServer() {
	m.note("kill the server")
	before := m.tree()
	label, _, err := m.dir.Store().Head(ctx)
	assert.NoError(m, err)
	assert.NoError(m, m.dir.Close())
	assert.NoError(m, m.server.Process.Kill())
	_ = m.server.Wait() // It reports the kill.
	m.mount(label)
	m.requireTree("mounting again", before)
}

func (m *model) runAndUndo() {
	before := m.tree()
	refused := m.command("run", 0)
	if refused || maps.Equal(before, m.tree()) {
		return
	}
	if m.random.IntN(3) == 0 {
		m.command("gc", 0)
	}
	after := m.tree()
	m.note("undo")
	_, err := m.dir.Revert(ctx, repo.RevertOptions{})
	assert.NoError(m, err)
	m.checkSaved(after)
	m.requireTree("undoing the last run", before)
	m.done["undo of a run"]++
}

func (m *model) requireTree(what string, want exactTree) {
	m.Helper()
	if got := m.tree(); !maps.Equal(got, want) {
		m.Fatalf("%s gave\n%q\nnot\n%q", what, got, want)
	}
}

// checkSaved requires the store to hold all the content of before that the files no longer do.
func (m *model) checkSaved(before exactTree) {
	present := m.tree().contents()
	assert.NoError(m, m.stored.catchUp(m.dir))
	for path, e := range before {
		if e.Kind != "file" || present[e.Content] {
			continue
		}
		if !m.stored.contents[e.Content] {
			m.Fatalf("%q held %q, which is now nowhere", path, e.Content)
		}
		m.kept[e.Content] = true
	}
}

// checkKept reads the store afresh, which must be sound and still hold all that it was seen to save.
func (m *model) checkKept() {
	s, err := repo.Open(m.site.store(), m.site.options())
	assert.NoError(m, err)
	defer s.Close()
	fresh := newRecoverable(s)
	assert.NoError(m, fresh.catchUp(m.dir))
	for content := range m.kept {
		if !fresh.contents[content] {
			m.Fatalf("%q was saved, and is now nowhere", content)
		}
	}
	report, err := s.Check(ctx, repo.CheckOptions{Full: true})
	if err != nil || !report.OK() {
		m.Fatalf("fsck: %v %+v", err, report)
	}
}

func isRefusal(err error) bool {
	_, conflicted := errors.AsType[*repo.ConflictError](err)
	kinds := []error{repo.ErrUnchanged, repo.ErrDirty, repo.ErrBusy, repo.ErrNotFound, repo.ErrExists, repo.ErrInvalid}
	return conflicted || repo.Hint(err) != "" && slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// recoverable is the content that a user can get from a store, by way of its reflogs, and from the checkpoints
// of actions that could make no commit, as during a merge.
type recoverable struct {
	store    *repo.Store
	read     map[repo.ID]bool // commits and files
	steps    map[string]bool  // those whose checkpoints have been read
	contents map[string]bool
}

func newRecoverable(s *repo.Store) *recoverable {
	return &recoverable{store: s, read: map[repo.ID]bool{}, steps: map[string]bool{}, contents: map[string]bool{}}
}

func (r *recoverable) catchUp(d *repo.Dir) error {
	moves, err := r.store.Results(ctx, 0)
	if err != nil {
		return err
	}
	for _, label := range modelLabels {
		more, err := r.store.Reflog(ctx, label, 0)
		if err != nil {
			return err
		}
		moves = append(moves, more...)
	}
	for _, move := range moves {
		if err := r.add(move.To.Commit); err != nil {
			return err
		}
	}
	return r.addUncommitted(d)
}

func (r *recoverable) addUncommitted(d *repo.Dir) error {
	private, err := d.Private()
	if err != nil {
		return err
	}
	defer private.Close()
	for _, step := range private.Steps() {
		if !step.Uncommitted || r.steps[step.ID] {
			continue
		}
		r.steps[step.ID] = !step.Open
		for _, name := range []string{step.ID + "^", step.ID} {
			if err := r.addCheckpoint(private, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recoverable) addCheckpoint(private *repo.Private, name string) error {
	checkpoint, err := private.Checkpoint(ctx, name)
	if err != nil {
		return err
	}
	return checkpoint.Walk("", func(path string, e repo.Entry) error {
		if e.Type != repo.EntryFile {
			return nil
		}
		file, err := checkpoint.Content(path)
		if err != nil {
			return err
		}
		content, err := io.ReadAll(file)
		r.contents[string(content)] = true
		return err
	})
}

func (r *recoverable) add(commit repo.ID) error {
	if commit.IsZero() || r.read[commit] {
		return nil
	}
	r.read[commit] = true
	snapshot, err := r.store.Snapshot(ctx, commit.String())
	if err != nil {
		return err
	}
	return snapshot.Walk("", func(path string, e repo.Entry) error {
		if e.Type != repo.EntryFile || r.read[e.ID] {
			return nil
		}
		content, err := fs.ReadFile(snapshot, path)
		r.read[e.ID] = true
		r.contents[string(content)] = true
		return err
	})
}

// exactTree is all that a snapshot records of a directory, read without snap's help.
type exactTree map[string]exactEntry

type exactEntry struct {
	Kind, Mode string
	Content    string // or a symlink's target
	LinkedTo   string // the first name of the same file
}

func readExact(root string) (exactTree, error) {
	tree := exactTree{}
	firstName := map[uint64]string{} // by inode
	return tree, fs.WalkDir(os.DirFS(root), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if name == ".snap" {
			return fs.SkipDir
		}
		path := filepath.Join(root, name)
		info, err := found.Info()
		if err != nil {
			return err
		}
		e := exactEntry{Kind: "folder", Mode: (info.Mode() & 0o755).String()}
		switch {
		case info.Mode().IsRegular():
			var content []byte
			content, err = os.ReadFile(path)
			inode := info.Sys().(*syscall.Stat_t).Ino
			e.Kind = "file"
			e.Content = string(content)
			e.LinkedTo = firstName[inode]
			if e.LinkedTo == "" {
				firstName[inode] = name
			}
		case !info.IsDir():
			e.Kind = "symlink"
			e.Content, err = os.Readlink(path)
		}
		tree[name] = e
		return err
	})
}

func (t exactTree) contents() map[string]bool {
	all := map[string]bool{}
	for _, e := range t {
		all[e.Content] = true
	}
	return all
}
