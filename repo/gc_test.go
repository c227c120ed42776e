package repo_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const day = 24 * time.Hour

// hexNoise is text that does not compress much.
func hexNoise(seed, size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data) // It never fails.
	return fmt.Sprintf("%x", data)
}

// later opens the store as it will be after some time.
func (w *work) later(by time.Duration) *repo.Store {
	o := w.options
	o.Now = func() time.Time { return time.Now().Add(by) }
	s := assert.Must(repo.Open(w.Store().Path(), o))(w.t)
	w.t.Cleanup(func() { assert.NoError(w.t, s.Close()) })
	return s
}

func (w *work) gc(after time.Duration) repo.Collected {
	w.t.Helper()
	c, err := w.later(after).GC(ctx, repo.GCOptions{})
	assert.NoError(w.t, err)
	w.sound()
	return c
}

func (w *work) sound() {
	w.t.Helper()
	if r := assert.Must(w.later(0).Check(ctx, repo.CheckOptions{Full: true}))(w.t); !r.OK() {
		w.t.Fatalf("%+v", r)
	}
}

func (w *work) has(r repo.Revision) bool {
	return assert.ErrOf(w.later(0).Resolve(ctx, r.String())) == nil
}

func TestGCKeepsTheRetentionWindow(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	dropped := w.commit(tree{"big": hexNoise(1, 1<<20)})
	w.reset(first)
	assert.Must(w.Store().SetLabel(ctx, "gone", "main", repo.LabelOptions{RequestID: "asked"}))(t)
	assert.Must(w.Store().DeleteLabel(ctx, "gone", repo.LabelOptions{}))(t)
	tagged := w.commit(tree{"t": "tagged"})
	assert.Must(w.Store().CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "annotated"}))(t)
	w.reset(first)
	assert.Must(w.Store().Explain(ctx, "main", "f", 0))(t)

	c := w.gc(29 * day)
	assert.Equal(t, "within the window", fmt.Sprint(c.Expired, c.Objects, w.has(dropped)), "0 0 true")

	planned, use := assert.Must(w.later(31*day).GC(ctx, repo.GCOptions{DryRun: true}))(t), assert.Must(w.later(31*day).Usage(ctx))(t)
	assert.Equal(t, "a dry run keeps it", w.has(dropped), true)
	assert.Equal(t, "du and the dry run", use.Collectable, planned.Before-planned.After)
	c = w.gc(31 * day)
	assert.Equal(t, "as planned", fmt.Sprint(c.Expired, c.Objects), fmt.Sprint(planned.Expired, planned.Objects))
	if w.has(dropped) || c.After > 10<<10 || planned.After > 20<<10 || c.Before < 500<<10 {
		t.Errorf("planned %+v, did %+v", planned, c)
	}
	w.expectStored(tagged, tree{"f": "1", "t": "tagged"})
	w.clean(first)
	assert.Equal(t, "moves of main", len(assert.Must(w.Store().Reflog(ctx, "main", 0))(t)), 1)
	assert.Equal(t, "moves of a deleted label", len(assert.Must(w.Store().Reflog(ctx, "gone", 0))(t)), 0)
	assert.Equal(t, "writes", len(assert.Must(w.Store().Explain(ctx, "main", "f", 0))(t)), 1)
	if _, err := w.Store().Receipt(ctx, "asked"); !errors.Is(err, repo.ErrNotFound) || !strings.Contains(err.Error(), "expired") {
		t.Errorf("an expired receipt: %v", err)
	}
	before := w.packs()
	w.gc(31 * day)
	assert.Equal(t, "a second gc rewrites nothing", slices.Equal(w.packs(), before), true)

	// The stat cache still knows the id of what was deleted.
	w.expectStored(w.commit(tree{"big": hexNoise(1, 1<<20)}), tree{"f": "1", "big": hexNoise(1, 1<<20)})
}

func TestGCKeepsAMergeInProgress(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "base\n"})
	w.fork("side")
	w.commit(tree{"f": "side\n"})
	w.switchTo("main")
	w.commit(tree{"f": "main\n"})
	w.write(tree{"unsaved": "work"})
	assert.Equal(t, "conflicts", len(assert.As[*repo.ConflictError](t, assert.ErrOf(w.Merge(ctx, "side", repo.MergeOptions{}))).Conflicts), 1)
	assert.Must(w.Store().DeleteLabel(ctx, "side", repo.LabelOptions{}))(t)
	w.gc(99 * day)
	assert.Must(w.AbortMerge(ctx))(t)
	w.expect(tree{"f": "main\n", "unsaved": "work"})
}

func TestAnObjectReusedDuringGCSurvives(t *testing.T) {
	w := newWork(t)
	first, files := w.commit(tree{"f": "1"}), tree{"f": "1", "d/big": hexNoise(2, 600<<10)}
	w.commit(files)
	w.reset(first)
	var reused repo.Revision
	w.faults.Set(func(op disk.Op, name string) error {
		if name == "gc-copied" && reused.IsZero() {
			before := len(w.packs())
			reused = w.commit(files)
			assert.Equal(t, "new packs", len(w.packs()), before+1)
		}
		return nil
	})
	w.gc(99 * day)
	w.expectStored(reused, files)
}

func TestGCWaitsForAnOpenWorkspace(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "1"})
	w.plantFile("dead", "reused")
	open := assert.Must(w.Store().Workspace(ctx, "main"))(t)
	assert.NoError(t, open.WriteFile("g", strings.NewReader("reused")))
	waiting, stop := context.WithCancel(ctx)
	s := assert.Must(repo.Open(w.Store().Path(), repo.Options{Warn: func(string) { stop() }}))(t)
	defer s.Close()
	if _, err := s.GC(waiting, repo.GCOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("gc beside a workspace: %v", err)
	}
	p := assert.Must(open.Publish(ctx, repo.PublishOptions{}))(t)
	assert.NoError(t, open.Close())
	w.gc(0)
	w.expectStored(p.To, tree{"f": "1", "g": "reused"})
}

func TestGCCompressesVersionsTogether(t *testing.T) {
	w := newWork(t)
	var versions []repo.Revision
	content := func(i int) tree {
		return tree{"a": hexNoise(3, 100<<10) + fmt.Sprint(i), "b": hexNoise(4, 100<<10) + fmt.Sprint(i)}
	}
	for i := range 20 {
		versions = append(versions, w.commit(content(i)))
	}
	// Each file is held in full twice: once to be read quickly, and once for all its history.
	if c := w.gc(0); c.After > c.Before/8 {
		t.Errorf("%+v", c)
	}
	for i, v := range versions {
		w.expectStored(v, content(i))
	}
	u := assert.Must(w.Store().Usage(ctx))(t)
	assert.Equal(t, "paths", len(u.Paths), 2)
	if share := 100 * u.Paths[1].Bytes / (u.Current + u.History); share < 40 || u.Unreachable != 0 {
		t.Errorf("%+v", u)
	}
}

func TestImportAfterGCBringsEverythingBack(t *testing.T) {
	w, git := newWork(t), tempDir(t)
	tree{"d/f": hexNoise(5, 4000)}.write(t, git)
	for _, args := range [][]string{{"init", "-q", "-b", "theirs"}, {"add", "."}, {"commit", "-qm", "one"}} {
		testenv.Git(t, git, args...)
	}
	assert.Must(w.Store().ImportGit(ctx, git, repo.GitOptions{}))(t)
	assert.Must(w.Store().DeleteLabel(ctx, "theirs", repo.LabelOptions{}))(t)
	assert.Equal(t, "all is dropped", w.gc(99*day).After, 0)
	assert.Equal(t, "commits", assert.Must(w.Store().ImportGit(ctx, git, repo.GitOptions{}))(t).Commits, 1)
	w.sound()
}

func TestACopyWhoseBaseExpiredStartsAfresh(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	w.commit(tree{"f": "2"})
	copied := tempDir(t)
	assert.NoError(t, os.CopyFS(copied, os.DirFS(w.Root())))
	w.reset(first)
	w.gc(99 * day)
	assert.Equal(t, "changes", len(w.at(copied).status().Changes), 1)
	w.gc(99 * day)
}

func TestGCKeepsNothingForALabelThatWasLeftAndDeleted(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "0"})
	w.fork("aside")
	secret := w.commit(tree{"secret": strings.Repeat("hunter2", 99)})
	w.switchTo("main")
	assert.Must(w.Store().DeleteLabel(ctx, "aside", repo.LabelOptions{Force: true}))(t)
	w.leaveNoTrace("hunter2")
	assert.Refused(t, assert.ErrOf(w.Store().ReadCommit(ctx, secret.String())), repo.ErrNotFound)
}
