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
)

func (w *work) cloneTo(path string, o repo.Options) *work {
	w.t.Helper()
	d, _, err := repo.Clone(ctx, w.Root(), path, repo.CloneOptions{}, o)
	check(w.t, err)
	w.t.Cleanup(func() {
		checkStore(w.t, d.Store().Path())
		check(w.t, d.Close())
	})
	return &work{Dir: d, t: w.t, options: o}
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
	clone := w.clone()
	for _, step := range []struct {
		name           string
		change         func()
		objects, bytes int
	}{
		{"one file", func() { w.write(tree{"a/b/c": "new"}) }, 5, 3},
		{"a split directory", func() { w.write(tree{"wide/1500": "wider"}) }, 6, 5},
		{"an inserted byte", func() { w.write(tree{"big": big[:9<<20] + "x" + big[9<<20:]}) }, 8, 512 << 10},
		{"a move out of a directory that goes", func() {
			check(t, os.Rename(w.path("z/deep"), w.path("a/here")))
			check(t, os.Remove(w.path("z")))
		}, 4, 0},
	} {
		step.change()
		var bytes atomic.Int64
		next, empty := w.commit(nil), must(repo.Init(tempDir(t), counting(repo.Options{}, &bytes)))
		if n := must(repo.CopyBeyond(w.Store(), empty, next, last)); n > step.objects || bytes.Load() > int64(step.bytes) {
			t.Errorf("%s: %d objects and %d bytes of chunks, want at most %d and %d", step.name, n, bytes.Load(), step.objects, step.bytes)
		}
		check(t, empty.Close())
		equal(t, "commits fetched", must(clone.Store().Fetch(ctx, "")).Commits, 1)
		last = next
	}
	must(clone.PullTracking(ctx, "origin", "", repo.MergeOptions{}))
	clone.clean(last)
}

func TestClonesConverge(t *testing.T) {
	hub, rng := newWork(t), rand.New(rand.NewPCG(8, 8))
	hub.commit(tree{"first": "1"})
	peers := []*work{hub.clone(), hub.clone()}
	sync := func(w *work) {
		must(w.Store().Fetch(ctx, ""))
		must(w.PullTracking(ctx, "origin", "", repo.MergeOptions{}))
		must(w.Store().PushTo(ctx, "", "", repo.PushOptions{}))
	}
	for round := range 24 {
		who := rng.IntN(2)
		w, own := peers[who], fmt.Sprint("peer", who)
		path := fmt.Sprint(own, "/", rng.IntN(3))
		check(t, os.RemoveAll(w.path(path)))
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
	equal(t, "the head", as[*repo.RejectedError](t, errOf(push("", repo.PushOptions{}))).Current, theirs)
	equal(t, "the head that was not expected", as[*repo.RejectedError](t, errOf(push("", repo.PushOptions{Expected: "origin/main"}))).Current, theirs)
	equal(t, "packs after rejections", len(hub.packs()), before)

	// A bare CA id lands on top of a head that had not been fetched.
	o := repo.PushOptions{Expected: theirs.CA.String(), RequestID: "once"}
	m := must(push(ours.CA.String(), o))
	equal(t, "CA id", hub.head("main").CA, ours.CA)
	equal(t, "parents", fmt.Sprint(must(hub.Store().ReadCommit(ctx, "main")).Parents), fmt.Sprint([]objects.ID{theirs.Commit, ours.Commit}))
	equal(t, "tracking label", must(w.Store().Resolve(ctx, "origin/main")), m.To)
	equal(t, "repeated", must(push(ours.CA.String(), o)).Repeated, true)
	equal(t, "behind", w.status().Upstream.Behind, 2)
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
	equal(t, "tracking labels", len(must(hub.at(path).Store().TrackingLabels(ctx))), 0)
	hub.cloneTo(path, counting(hub.options, &second)).clean(head)
	equal(t, "bytes copied in all", first.Load()+second.Load(), size)
}

func TestDamagedSourceMovesNothing(t *testing.T) {
	hub := newWork(t)
	first := hub.commit(tree{"f": "1"})
	w, content := hub.clone(), noise(4, 100<<10)
	second := hub.commit(tree{"g": content})
	must(hub.Store().CreateTag(ctx, "v1", "", repo.TagOptions{}))
	flip := func(from, to string) {
		for _, path := range hub.packs() {
			data := string(must(os.ReadFile(path)))
			check(t, os.Chmod(path, 0o644))
			check(t, os.WriteFile(path, []byte(strings.Replace(data, from, to, 1)), 0o644))
		}
	}
	flip(content[:16], "sixteen bad ones")
	refused(t, errOf(w.Store().Fetch(ctx, "")), repo.ErrDamaged)
	equal(t, "tracking label", must(w.Store().Resolve(ctx, "origin/main")), first)
	equal(t, "tags", len(must(w.Store().Tags(ctx))), 0)

	// The trees that did arrive must not pass for whole.
	flip("sixteen bad ones", content[:16])
	must(w.Store().Fetch(ctx, ""))
	w.expectStored(second, tree{"f": "1", "g": content})
}

func TestFetchDoesNotTrustACommitThatIsPresent(t *testing.T) {
	hub := newWork(t)
	hub.commit(tree{"f": "1"})
	w, next := hub.clone(), hub.commit(tree{"d/g": "2"})
	packs := must(pack.Open(layout.Store{Path: hub.Store().Path()}))
	defer packs.Close()
	w.plant(func(s objects.ReadWriter) objects.ID {
		must(s.Put(objects.KindCommit, must(packs.Get(objects.KindCommit, next.Commit))))
		must(s.Put(objects.KindSnapshot, must(packs.Get(objects.KindSnapshot, next.CA))))
		return objects.EmptyTree()
	})
	must(w.Store().Fetch(ctx, ""))
	w.expectStored(next, tree{"f": "1", "d/g": "2"})
}
