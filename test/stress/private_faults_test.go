package stress

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// observed is a session in the committed project, whose warnings are kept and whose clock can be moved.
type observed struct {
	*session
	daysAhead  int
	onProgress func(repo.Progress) // may be nil

	mu       sync.Mutex
	warnings []string
}

func (at site) observe(t *testing.T) *observed {
	s := &observed{session: at.open(t, acknowledged{})}
	t.Cleanup(func() { assert.NoError(t, s.dir.Close()) })
	s.reopen()
	s.write(project)
	assert.Must(s.dir.Commit(ctx, repo.CommitOptions{}))(t)
	return s
}

// reopen starts afresh, as the next command would.
func (s *observed) reopen() {
	o := s.optionsWith(s.faults)
	o.Now = func() time.Time { return time.Now().AddDate(0, 0, s.daysAhead) }
	o.Progress = s.onProgress
	o.Warn = func(message string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnings = append(s.warnings, message)
	}
	assert.NoError(s.t, s.dir.Close())
	s.dir = assert.Must(repo.OpenDir(ctx, s.path("work"), o))(s.t)
	s.store = s.dir.Store()
}

func (s *observed) set(key, value string) {
	assert.NoError(s.t, config.Set(ctx, layout.Store{Path: s.store.Path()}.Config(), key, value))
	s.reopen()
}

// heard returns the warnings since it was last called.
func (s *observed) heard() string {
	defer func() { s.warnings = nil }()
	return strings.Join(s.warnings, "\n")
}

func (s *session) privateStore() layout.Store {
	return home.Folder{Path: s.path("home")}.PrivateStore(layout.Store{Path: s.store.Path()})
}

// run records a span that writes files.
func (s *session) run(name string, changes files) repo.Recorded {
	s.t.Helper()
	assert.NoError(s.t, s.beginSpan(name))
	assert.NoError(s.t, changes.write(s.dir.Root()))
	return assert.Must(s.dir.EndSpan(ctx, 0))(s.t)
}

// requireFiles requires the directory to hold just these.
func (s *session) requireFiles(want files) {
	s.t.Helper()
	if wrong := s.files().differences(want); len(wrong) > 0 {
		s.t.Errorf("these are wrong: %q", wrong)
	}
}

// requireWorkingUndo wrecks the directory in a run, and requires an undo to bring all of it back.
func (s *session) requireWorkingUndo() {
	s.t.Helper()
	before := s.write(project)
	s.record("proof", s.wreckAll)
	assert.NoError(s.t, s.revert(repo.RevertOptions{}))
	s.requireFiles(before)
	assert.NoError(s.t, s.fsck())
}

// careless is a run's change to a tracked file and to a private one.
var careless = files{"source": []byte("wrecked\n"), ".env": []byte("KEY=wrecked\n")}

func TestAFileThatCannotBeSavedIsNamedAndStopsNoRun(t *testing.T) {
	const odd = "modules/odd"
	for name, c := range map[string]struct {
		plant  func(s *observed, path string)
		reason string
	}{
		"unreadable": {reason: "permission denied", plant: func(s *observed, path string) {
			assert.NoError(s.t, os.Rename(os.Getenv(foreignFile), path))
		}},
		"a pipe": {reason: "a pipe", plant: func(s *observed, path string) {
			assert.NoError(s.t, syscall.Mkfifo(path, 0o666))
		}},
		"over the budget": {reason: "private.max-size", plant: func(s *observed, _ string) {
			s.write(files{odd: testenv.Noise("odd", 2<<20)})
			s.set("private.max-size", "1MiB")
		}},
		"changing fast": {reason: "would not hold still", plant: rewriteWhileRead},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "unreadable" && !asUserWithForeignFile(t) {
				return
			}
			s := newSite(t).observe(t)
			path := s.path("work/" + odd)
			c.plant(s, path)
			for _, run := range []string{"the first run", "a later run"} {
				assert.NoError(t, s.beginSpan(run))
				if heard := s.heard(); !strings.Contains(heard, odd) || !strings.Contains(heard, c.reason) {
					t.Errorf("before %s, the warnings are %q", run, heard)
				}
				assert.NoError(t, s.endSpan())
			}

			assert.NoError(t, s.beginSpan("wreck"))
			s.remove(odd)
			s.write(careless)
			r := assert.Must(s.dir.EndSpan(ctx, 0))(t)
			isNamed := func(change repo.PrivateChange) bool {
				return change.Path == odd && strings.Contains(change.Unsaved, c.reason)
			}
			if !r.Changed || !slices.ContainsFunc(r.Private.Files, isNamed) {
				t.Errorf("the run is recorded with %+v", r.Private)
			}

			left := assert.Must(s.dir.Revert(ctx, theRun))(t).Private.Left
			if len(left) != 1 || left[0].Path != odd {
				t.Errorf("the undo left %+v", left)
			}
			s.requireFiles(project)
		})
	}
}

// foreignFile is the variable that names a file which the user may move, but can neither read nor unlock.
const foreignFile = "SNAP_TEST_FOREIGN_FILE"

// asUserWithForeignFile is [testenv.AsUser] for a test that needs such a file.
func asUserWithForeignFile(t *testing.T) bool {
	if os.Getenv(foreignFile) != "" {
		return true
	}
	if os.Geteuid() != 0 {
		t.Skip("only root can make a file of another user's")
	}
	folder := assert.Must(os.MkdirTemp("", "snap-foreign-"))(t) // Only root may enter the parent of t.TempDir.
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	assert.NoError(t, os.Chmod(folder, 0o777))
	path := filepath.Join(folder, "file")
	assert.NoError(t, os.WriteFile(path, []byte("root's"), 0o600))
	t.Setenv(foreignFile, path)
	return testenv.AsUser(t)
}

// rewriteWhileRead makes a file that gets new bytes and a new size whenever a checkpoint reads anything.
func rewriteWhileRead(s *observed, path string) {
	assert.NoError(s.t, os.WriteFile(path, nil, 0o666))
	var mu sync.Mutex
	size := 100
	rewrite := func() {
		mu.Lock()
		defer mu.Unlock()
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return // The run has deleted it.
		}
		size++
		_, err = f.Write(testenv.Noise(fmt.Sprint(size), size))
		if err := errors.Join(err, f.Close()); err != nil {
			s.t.Errorf("rewriting: %v", err)
		}
	}
	rewrite()
	s.onProgress = func(p repo.Progress) {
		if p.Bytes > 0 {
			rewrite()
		}
	}
	s.reopen()
}

func TestAFailingPrivateStoreStopsNoCommit(t *testing.T) {
	// A full disk stays full. The I/O error strikes once.
	for cause, lasting := range map[syscall.Errno]bool{syscall.ENOSPC: true, syscall.EIO: false} {
		t.Run(cause.Error(), func(t *testing.T) {
			t.Parallel()
			lost := 0
			for n, struck := 1, true; struck; n += scale(3, 1) {
				s := newSite(t).observe(t)
				var count atomic.Int64
				private := s.path("home/private")
				s.faults.Set(func(op disk.Op, path string) error {
					if op == disk.OpPoint || op == disk.OpRemove || !strings.HasPrefix(path, private) {
						return nil
					}
					if at := int(count.Add(1)); at == n || lasting && at > n {
						return cause
					}
					return nil
				})
				r := s.run("wreck", careless)
				struck = int(count.Load()) >= n
				heard := s.heard()
				if !r.Changed || !r.Checkpointed && !strings.Contains(heard, cause.Error()) {
					t.Errorf("failing step %d, the run committed: %t; the warnings are %q", n, r.Changed, heard)
				}
				if !r.Checkpointed {
					lost++
				}

				if err := s.undoWhatCanBe(r.Checkpointed); err != nil {
					t.Errorf("failing step %d: %v", n, err)
				}
				s.faults.Clear()
				s.requireWorkingUndo()
			}
			if lost < 3 {
				t.Errorf("only %d failures cost a checkpoint", lost)
			}
		})
	}
}

// undoWhatCanBe undoes a careless run. Its tracked change must go. If it is known to have had checkpoints,
// its private change must go too, or else the undo must say that it stays.
func (s *observed) undoWhatCanBe(isKnown bool) error {
	undone, err := s.dir.Revert(ctx, theRun)
	if err != nil && !errors.Is(err, repo.ErrIncomplete) {
		return fmt.Errorf("the undo: %w", err)
	}
	heard := s.heard()
	wasTold := err != nil || heard != "" || len(undone.Private.Expired)+len(undone.Private.Left) > 0
	now := s.files()
	wrong := now.differences(project)
	onlyPrivateStays := slices.Equal(wrong, []string{".env"}) && bytes.Equal(now[".env"], careless[".env"])
	if len(wrong) == 0 || onlyPrivateStays && (wasTold || !isKnown) {
		return nil
	}
	return fmt.Errorf("after an undo that gave %+v, these are wrong: %q", undone.Private, wrong)
}

// damages returns ways to spoil the private store at folder: each file corrupted or lost, and each folder lost.
func damages(t *testing.T, folder string) map[string]func() error {
	all := map[string]func() error{}
	random := rand.New(rand.NewPCG(15, 1))
	image := assert.Must(readFiles(os.DirFS(folder)))(t)
	for _, name := range slices.Sorted(maps.Keys(image)) {
		data := image[name]
		if len(data) == 0 || name == "reserve" {
			continue
		}
		path := filepath.Join(folder, name)
		all[name+" is lost"] = func() error { return os.Remove(path) }
		for i, c := range corruptions(random, data, bytes.HasPrefix(data, []byte("snap log"))) {
			if i%scale(3, 1) != 0 {
				continue
			}
			all[fmt.Sprintf("%s (%d bytes) has %+v", name, len(data), c)] = func() error {
				return errors.Join(os.Remove(path), os.WriteFile(path, c.apply(data), 0o666))
			}
		}
	}
	for _, e := range assert.Must(os.ReadDir(folder))(t) {
		if e.IsDir() {
			all[e.Name()+" is lost"] = func() error { return os.RemoveAll(filepath.Join(folder, e.Name())) }
		}
	}
	return all
}

func TestADamagedPrivateStoreHarmsNoCommitAndIsRepaired(t *testing.T) {
	t.Parallel()
	at := newPrivateSite(t)
	assert.NoError(t, os.Mkdir(at.path("disk/home"), 0o700))
	s := at.observe(t)
	s.run("wreck", careless)
	sound := privateCut{disk: assert.Must(readFiles(os.DirFS(s.path("disk"))))(t), work: s.files()}
	for name, damage := range damages(t, s.privateStore().Path) {
		t.Run(name, func(t *testing.T) {
			s.t = t
			sound.restore(t, s.site)
			assert.NoError(t, damage())
			s.reopen()
			s.heard()
			isKnown := name != "actions is lost" // With no log, the run looks like one from before there were checkpoints.
			if err := s.undoWhatCanBe(isKnown); err != nil {
				t.Error(err)
			}

			assert.Equal(t, "a run commits", s.run("later", files{"source": []byte("later\n")}).Changed, true)
			assert.Must(s.store.Usage(ctx))(t)
			assert.Must(s.store.GC(ctx, repo.GCOptions{}))(t)
			if report := assert.Must(s.store.Check(ctx, repo.CheckOptions{Repair: true}))(t); !report.OK() {
				t.Errorf("after a repair: %+v", report)
			}
			s.requireWorkingUndo()
		})
	}
	s.t = t
}

func TestARunThatSpoilsItsOwnCheckpointIsToldSo(t *testing.T) {
	for name, spoil := range map[string]func(layout.Store) error{
		"the store is deleted": func(private layout.Store) error { return os.RemoveAll(private.Path) },
		"its packs are":        func(private layout.Store) error { return os.RemoveAll(private.Packs()) },
		"its log is garbled": func(private layout.Store) error {
			return os.WriteFile(private.Actions(), testenv.Noise("log", 999), 0o666)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).observe(t)
			assert.NoError(t, s.beginSpan("wreck"))
			s.write(careless)
			assert.NoError(t, spoil(s.privateStore()))
			s.reopen()
			r := assert.Must(s.dir.EndSpan(ctx, 0))(t)
			if heard := s.heard(); !r.Changed || r.Checkpointed || !strings.Contains(heard, "private files") {
				t.Errorf("the run committed: %t; it has checkpoints: %t; the warnings are %q", r.Changed, r.Checkpointed, heard)
			}
			assert.NoError(t, s.undoWhatCanBe(r.Checkpointed))
		})
	}
}
