package repo_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func (w *work) cloneTo(path string, o repo.Options) *work {
	w.t.Helper()
	d, _, err := repo.Clone(ctx, w.Root(), path, repo.CloneOptions{}, o)
	assert.NoError(w.t, err)
	w.t.Cleanup(func() {
		checkStore(w.t, d.Store().Path())
		assert.NoError(w.t, d.Close())
	})
	return &work{Dir: d, t: w.t, options: o, faults: w.faults}
}

func (w *work) clone() *work { return w.cloneTo(filepath.Join(tempDir(w.t), "clone"), w.options) }

// counting adds up the bytes of the chunks that transfers copy.
func counting(o repo.Options, bytes *atomic.Int64) repo.Options {
	o.Progress = func(p repo.Progress) {
		if p.Task != "reading" && p.Task != "writing" {
			bytes.Add(p.Bytes)
		}
	}
	return o
}

func TestTransferFollowsTheChange(t *testing.T) {
	w, big := newWork(t), noise(1, 24<<20)
	files := tree{"big": big, "a/b/c": "c", "z/deep/moved": noise(2, 300<<10), "z/deep/more": "more"}
	for i := range 3000 {
		files[fmt.Sprint("wide/", i)] = fmt.Sprint(i)
	}
	last := w.commit(files)
	var bytes atomic.Int64
	clone := w.cloneTo(filepath.Join(tempDir(t), "clone"), counting(w.options, &bytes))
	for _, step := range []struct {
		name   string
		change func()
		bytes  int64
	}{
		{"one file", func() { w.write(tree{"a/b/c": "new"}) }, 3},
		{"a split directory", func() { w.write(tree{"wide/1500": "wider"}) }, 5},
		{"an inserted byte", func() { w.write(tree{"big": big[:9<<20] + "x" + big[9<<20:]}) }, 512 << 10},
		{"a move out of a directory that goes", func() {
			assert.NoError(t, os.Rename(w.path("z/deep"), w.path("a/here")))
			assert.NoError(t, os.Remove(w.path("z")))
		}, 0},
	} {
		step.change()
		next := w.commit(nil)
		bytes.Store(0)
		assert.Equal(t, "commits fetched", assert.Must(clone.Store().Fetch(ctx, ""))(t).Commits, 1)
		if bytes.Load() > step.bytes {
			t.Errorf("%s: %d bytes of chunks, want at most %d", step.name, bytes.Load(), step.bytes)
		}
		last = next
	}
	assert.Must(clone.PullTracking(ctx, "origin", "", repo.MergeOptions{}))(t)
	clone.clean(last)
}

func TestClonesConverge(t *testing.T) {
	hub, rng := newWork(t), rand.New(rand.NewPCG(8, 8))
	hub.commit(tree{"first": "1"})
	peers := []*work{hub.clone(), hub.clone()}
	sync := func(w *work) {
		assert.Must(w.Store().Fetch(ctx, ""))(t)
		assert.Must(w.PullTracking(ctx, "origin", "", repo.MergeOptions{}))(t)
		assert.Must(w.Store().PushTo(ctx, "", "", repo.PushOptions{}))(t)
	}
	for round := range 24 {
		who := rng.IntN(2)
		w, own := peers[who], fmt.Sprint("peer", who)
		path := fmt.Sprint(own, "/", rng.IntN(3))
		assert.NoError(t, os.RemoveAll(w.path(path)))
		if rng.IntN(2) == 0 {
			path += "/inside"
		}
		content := noise(byte(rng.IntN(3)), 1+rng.IntN(3)*400<<10)
		w.commit(tree{path: content + fmt.Sprint(round%4)})
		if rng.IntN(2) == 0 {
			sync(w)
		}
	}
	for _, i := range [...]int{0, 1, 0} {
		sync(peers[i])
	}
	for _, w := range peers {
		w.clean(hub.head("main"))
	}
}

func TestPushRulesOnARemote(t *testing.T) {
	hub := newWork(t)
	hub.commit(tree{"f": "1"})
	w := hub.clone()
	theirs, ours := hub.commit(tree{"g": "theirs"}), w.commit(tree{"f": "2"})
	push := func(rev string, o repo.PushOptions) (repo.RemoteMove, error) {
		return w.Store().PushTo(ctx, "", rev, o)
	}
	before := len(hub.packs())
	assert.Equal(t, "the head", assert.As[*repo.RejectedError](t, assert.ErrOf(push("", repo.PushOptions{}))).Current, theirs)
	assert.Equal(t, "the head that was not expected", assert.As[*repo.RejectedError](t, assert.ErrOf(push("", repo.PushOptions{Expected: "origin/main"}))).Current, theirs)
	assert.Equal(t, "packs after rejections", len(hub.packs()), before)

	// A bare CA id lands on top of a head that had not been fetched.
	o := repo.PushOptions{Expected: theirs.CA.String(), RequestID: "once"}
	m := assert.Must(push(ours.CA.String(), o))(t)
	assert.Equal(t, "CA id", hub.head("main").CA, ours.CA)
	assert.Equal(t, "parents", fmt.Sprint(assert.Must(hub.Store().ReadCommit(ctx, "main"))(t).Parents), fmt.Sprint([]objects.ID{theirs.Commit, ours.Commit}))
	assert.Equal(t, "tracking label", assert.Must(w.Store().Resolve(ctx, "origin/main"))(t), m.To)
	assert.Equal(t, "repeated", assert.Must(push(ours.CA.String(), o))(t).Repeated, true)
	assert.Equal(t, "behind", w.status().Upstream.Behind, 2)
}

func TestInterruptedCloneResumes(t *testing.T) {
	const size = 12 << 20
	hub := newWork(t)
	head, path := hub.commit(tree{"big": noise(3, size)}), filepath.Join(tempDir(t), "clone")
	stopping, stop := context.WithCancel(ctx)
	defer stop()
	var first, second atomic.Int64
	o := hub.options
	o.Progress = func(p repo.Progress) {
		if first.Add(p.Bytes) > size/3 {
			stop()
		}
	}
	if _, _, err := repo.Clone(stopping, hub.Root(), path, repo.CloneOptions{}, o); err == nil {
		t.Fatal("the clone was not interrupted")
	}
	assert.Equal(t, "tracking labels", len(assert.Must(hub.at(path).Store().TrackingLabels(ctx))(t)), 0)
	hub.cloneTo(path, counting(hub.options, &second)).clean(head)
	assert.Equal(t, "bytes copied in all", first.Load()+second.Load(), size)
}

func TestDamagedSourceMovesNothing(t *testing.T) {
	hub := newWork(t)
	first := hub.commit(tree{"f": "1"})
	w, content := hub.clone(), noise(4, 100<<10)
	second := hub.commit(tree{"g": content})
	assert.Must(hub.Store().CreateTag(ctx, "v1", "", repo.TagOptions{}))(t)
	flip := func(from, to string) {
		for _, path := range hub.packs() {
			data := string(assert.Must(os.ReadFile(path))(t))
			assert.NoError(t, os.Chmod(path, 0o644))
			assert.NoError(t, os.WriteFile(path, []byte(strings.Replace(data, from, to, 1)), 0o644))
		}
	}
	flip(content[:16], "sixteen bad ones")
	assert.Refused(t, assert.ErrOf(w.Store().Fetch(ctx, "")), repo.ErrDamaged)
	assert.Equal(t, "tracking label", assert.Must(w.Store().Resolve(ctx, "origin/main"))(t), first)
	assert.Equal(t, "tags", len(assert.Must(w.Store().Tags(ctx))(t)), 0)

	// The trees that did arrive must not pass for whole.
	flip("sixteen bad ones", content[:16])
	assert.Must(w.Store().Fetch(ctx, ""))(t)
	w.expectStored(second, tree{"f": "1", "g": content})
}

func TestFetchDoesNotTrustACommitThatIsPresent(t *testing.T) {
	hub := newWork(t)
	hub.commit(tree{"f": "1"})
	w, next := hub.clone(), hub.commit(tree{"d/g": "2"})
	packs := assert.Must(pack.Open(layout.Store{Path: hub.Store().Path()}))(t)
	defer packs.Close()
	w.plant(func(s objects.ReadWriter) objects.ID {
		assert.Must(s.Put(objects.KindCommit, assert.Must(packs.Reader(ctx).Get(objects.KindCommit, next.Commit))(t)))(t)
		assert.Must(s.Put(objects.KindSnapshot, assert.Must(packs.Reader(ctx).Get(objects.KindSnapshot, next.CA))(t)))(t)
		return objects.EmptyTree()
	})
	assert.Must(w.Store().Fetch(ctx, ""))(t)
	w.expectStored(next, tree{"f": "1", "d/g": "2"})
}
