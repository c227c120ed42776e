package stress

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// holding lists the files beneath a folder that have some bytes in them.
func holding(t *testing.T, folder string, part []byte) (paths []string) {
	for path, data := range assert.Must(readFiles(os.DirFS(folder)))(t) {
		if bytes.Contains(data, part) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func TestUndoingAnExpiredRunDoesTheTrackedPartAndSaysSo(t *testing.T) {
	for name, expire := range map[string]func(s *observed){
		"by itself": func(s *observed) { s.run("later", nil) },
		"by gc":     func(s *observed) { assert.Must(s.store.GC(ctx, repo.GCOptions{}))(s.t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).observe(t)
			s.run("wreck", careless)
			s.run("private", files{"modules/b": nil})
			s.daysAhead = 15
			expire(s)

			for _, dryRun := range []bool{true, false} {
				expired := assert.Must(s.dir.Revert(ctx, repo.RevertOptions{Run: "wreck", DryRun: dryRun}))(t).Private.Expired
				if len(expired) != 1 || expired[0].Names != `".env"` {
					t.Errorf("what could not be undone is %+v", expired)
				}
			}
			r, err := s.dir.Revert(ctx, repo.RevertOptions{Run: "private"})
			assert.Refused(t, err, repo.ErrUnchanged)
			assert.Equal(t, "expired actions of a run that made no commit", len(r.Private.Expired), 1)
			s.requireFiles(project.with(files{".env": careless[".env"], "modules/b": nil}))
		})
	}
}

func TestUsageAndGCCoverThePrivateStore(t *testing.T) {
	t.Parallel()
	const size = 200 << 10
	s := newSite(t).observe(t)
	usage := func() repo.Usage { return assert.Must(s.store.Usage(ctx))(t) }
	assert.Equal(t, "the private bytes before any run", usage().Private, 0)
	s.run("idle", nil)
	before := usage()

	s.run("old", files{"new": testenv.Noise("old", size)})
	s.remove("new")
	s.daysAhead = 3
	s.run("wreck", careless)
	full := usage()
	if full.Private-before.Private < size || full.Total-before.Total >= size {
		t.Errorf("the usage went from %+v to %+v", before, full)
	}

	assert.Equal(t, "expired by default", assert.Must(s.store.GC(ctx, repo.GCOptions{}))(t).PrivateExpired, 0)
	for _, dryRun := range []bool{true, false} {
		c := assert.Must(s.store.GC(ctx, repo.GCOptions{Retention: new(24 * time.Hour), DryRun: dryRun}))(t)
		if c.PrivateExpired != 2 || c.PrivateBefore-c.PrivateAfter < size {
			t.Errorf("gc gave %+v", c)
		}
		assert.Equal(t, "room was freed", usage().Private < full.Private-size/2, !dryRun)
	}
	assert.NoError(t, s.revert(theRun))
	s.requireFiles(project)
}

func TestGCOfAllLeavesNoTraceOfAPrivateFile(t *testing.T) {
	t.Parallel()
	s := newSite(t).observe(t)
	content := testenv.Noise("secret", 2000)
	assert.Must(s.dir.BeginSpan(ctx, repo.SpanOptions{Name: "tool", Args: []string{"tool", "--token=markedvalue"}}))(t)
	s.write(files{"modules/markedname": content})
	assert.NoError(t, s.endSpan())
	s.record("tidy", func() { s.remove("modules/markedname") })

	marks := map[string][]byte{"content": content, "name": []byte("markedname"), "argument": []byte("markedvalue")}
	for what, mark := range marks {
		assert.Equal(t, "the "+what+" is kept at first", len(holding(t, string(s.site), mark)) > 0, true)
	}
	assert.Must(s.store.GC(ctx, repo.GCOptions{Retention: new(time.Duration), All: true}))(t)
	for what, mark := range marks {
		if paths := holding(t, string(s.site), mark); len(paths) > 0 {
			t.Errorf("the %s is still in %q", what, paths)
		}
	}
	s.requireWorkingUndo()
}

// A revert beside uncommitted edits has checkpoints whose snapshots are in no commit.
func TestGCKeepsTheSnapshotOfACheckpointForAsLongAsThat(t *testing.T) {
	t.Parallel()
	s := newSite(t).observe(t)
	s.run("wreck", files{".env": careless[".env"]})
	draft := testenv.Noise("draft", 2000)
	s.write(files{"draft": draft})
	revert := assert.Must(s.dir.Revert(ctx, theRun))(t).Private.Action
	s.remove("draft")

	assert.Must(s.store.GC(ctx, repo.GCOptions{All: true}))(t)
	assert.Equal(t, "files of the main store with the draft", len(holding(t, s.store.Path(), draft)), 1)
	assert.NoError(t, s.revert(repo.RevertOptions{Span: revert}))
	s.requireFiles(project.with(files{".env": careless[".env"]}))

	s.daysAhead = 15
	assert.Must(s.store.GC(ctx, repo.GCOptions{All: true}))(t)
	assert.Equal(t, "the same once it has expired", len(holding(t, s.store.Path(), draft)), 0)
}

func TestGCSparesAnOpenSpan(t *testing.T) {
	t.Parallel()
	s := newSite(t).observe(t)
	s.record("wreck", func() {
		s.wreckAll()
		assert.Must(s.store.GC(ctx, repo.GCOptions{Retention: new(time.Duration), All: true}))(t)
	})
	assert.NoError(t, s.revert(theRun))
	s.requireFiles(project)
}

func TestACheckFindsDamageToCheckpoints(t *testing.T) {
	flip := func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return errors.Join(os.Remove(path), os.WriteFile(path, corruption{at: len(data) / 4, flip: 1}.apply(data), 0o666))
	}
	firstPack := func(s *observed) string {
		return filepath.Join(s.privateStore().Path, holding(t, s.privateStore().Path, project["modules/b"])[0])
	}
	for name, damage := range map[string]func(s *observed) error{
		"a pack is garbled":  func(s *observed) error { return flip(firstPack(s)) },
		"a pack is lost":     func(s *observed) error { return os.Remove(firstPack(s)) },
		"the log is garbled": func(s *observed) error { return flip(s.privateStore().Actions()) },
		"the format is lost": func(s *observed) error { return os.Remove(s.privateStore().Format()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).observe(t)
			s.run("wreck", careless)
			assert.NoError(t, damage(s))
			found := assert.Must(s.store.Check(ctx, repo.CheckOptions{Full: true}))(t)
			if found.OK() || slices.ContainsFunc(found.Faults, func(f repo.Fault) bool { return f.Hint == "" }) {
				t.Errorf("the check gave %+v", found)
			}
			repaired := assert.Must(s.store.Check(ctx, repo.CheckOptions{Repair: true}))(t)
			if !repaired.OK() || len(repaired.Repairs) == 0 {
				t.Errorf("the repair gave %+v", repaired)
			}
			s.requireWorkingUndo()
		})
	}
}

func TestNoPrivateStoreIsMadeUnlessARunNeedsOne(t *testing.T) {
	t.Parallel()
	s := newSite(t).observe(t)
	assert.Must(s.dir.Status(ctx, repo.StatusOptions{}))(t)
	s.set("private.enabled", "false")
	assert.Equal(t, "checkpointed", s.run("wreck", careless).Checkpointed, false)
	assert.NoError(t, s.revert(theRun))
	s.requireFiles(project.with(files{".env": careless[".env"]}))
	assert.Must(s.store.GC(ctx, keepNothing))(t)
	assert.Must(s.store.Check(ctx, repo.CheckOptions{Repair: true}))(t)
	assert.Equal(t, "there is no private store", isMissing(s.path("home/private")), true)
	assert.Equal(t, "warnings", s.heard(), "")

	s.set("private.enabled", "true")
	s.requireWorkingUndo()
}

func TestOnlyItsOwnerCanReadThePrivateStore(t *testing.T) {
	t.Parallel()
	at := newSite(t)
	assert.NoError(t, assert.Must(repo.InitShared(at.store(), at.options()))(t).Close())
	testenv.WriteFile(t, at.path("home/other"), "") // A home folder that has other uses keeps its mode.
	s := at.observe(t)
	folders := []string{at.path("home/private"), s.privateStore().Path}
	for _, when := range []string{"at first", "after it was opened to all"} {
		s.run("run", nil)
		for _, folder := range folders {
			assert.Equal(t, "the mode of "+folder+" "+when, assert.Must(os.Stat(folder))(t).Mode().Perm(), disk.PrivateDir)
			assert.NoError(t, os.Chmod(folder, 0o755))
		}
	}
	for _, path := range holding(t, string(at), project["modules/b"]) {
		if !strings.HasPrefix(path, "home/private/") && path != "work/modules/b" {
			t.Errorf("a private file's bytes are in %s", path)
		}
	}
}

// newNeighbour is a session in another directory of the site. Its store is the one at a path or, for "", a new one in the home folder.
func (at site) newNeighbour(t *testing.T, name, store string) *session {
	d, _, err := repo.InitDir(ctx, at.path(name), store, at.options())
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return &session{site: at, t: t, dir: d, store: d.Store()}
}

func TestCheckpointsGoWithTheirStore(t *testing.T) {
	t.Parallel()
	s := newSite(t).observe(t)
	s.run("run", nil)
	abandon := func(name string) (store, private string) {
		other := s.newNeighbour(t, name, "")
		other.run("run", project)
		assert.NoError(t, os.RemoveAll(other.dir.Root()))
		return other.store.Path(), other.privateStore().Path
	}

	store, private := abandon("removed")
	agree := func(repo.StoreInfo) error { return nil }
	assert.NoError(t, repo.RemoveStore(filepath.Base(store), agree, s.options()))
	assert.Equal(t, "those of a removed store are gone", isMissing(private), true)

	store, private = abandon("deleted")
	assert.NoError(t, os.RemoveAll(store))
	for _, days := range []int{29, 31 + 14} {
		s.daysAhead = days
		s.run(fmt.Sprint("day", days), nil)
		assert.Equal(t, fmt.Sprintf("those of a deleted store are gone after %d days", days), isMissing(private), days > 30)
	}
	s.requireWorkingUndo()
}

func TestDirectoriesOfOneStoreTakeCheckpointsAtOnce(t *testing.T) {
	t.Parallel()
	at := newSite(t)
	store := assert.Must(repo.Init(at.store(), at.options()))(t)
	defer store.Close()
	var sessions []*session
	for _, name := range []string{"one", "two", "three"} {
		s := at.newNeighbour(t, name, at.store())
		assert.Must(s.dir.Switch(ctx, name, repo.SwitchOptions{Create: true}))(t)
		sessions = append(sessions, s)
	}

	stop := make(chan struct{})
	var collector, workers sync.WaitGroup
	collector.Go(func() {
		for {
			if _, err := store.GC(ctx, repo.GCOptions{All: true}); err != nil {
				t.Errorf("gc: %v", err)
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	for _, s := range sessions {
		workers.Go(func() {
			t.Run(filepath.Base(s.dir.Root()), func(t *testing.T) {
				s.t = t
				for round := range scale(3, 100) {
					own := testenv.Noise(fmt.Sprint(s.dir.Root(), round), 2000)
					before := s.write(project.with(files{"modules/own": own}))
					s.record(fmt.Sprint("round", round), s.wreckAll)
					assert.NoError(t, s.revert(repo.RevertOptions{}))
					s.requireFiles(before)
				}
			})
		})
	}
	workers.Wait()
	close(stop)
	collector.Wait()
	if report := assert.Must(store.Check(ctx, repo.CheckOptions{Full: true}))(t); !report.OK() {
		t.Errorf("fsck: %+v", report)
	}
}
