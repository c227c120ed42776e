package conformance

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
	"github.com/snap/snap/test/workload"
)

func TestAWorkingDirectoryAndAPinnedCheckout(t *testing.T) {
	everywhere(t, func(f fixture) {
		o := f.options()
		root := f.TempDir()
		d, _, err := repo.InitDir(ctx, root, f.location, o)
		assert.NoError(f, err)
		assert.NoError(f, workload.InDir(root, workload.Steps()))
		first := assert.Must(d.Commit(ctx, repo.CommitOptions{}))(f).To
		assert.NoError(f, d.Close())
		assert.Equal(f, "the CA id", first.CA, assert.Must(repo.HashDir(ctx, root, repo.HashOptions{}, o))(f).CA)

		elsewhere := f.open()
		out := f.TempDir()
		assert.Must(elsewhere.Checkout(ctx, first.CA.String(), out))(f)
		assert.Equal(f, "a checkout", assert.Must(repo.HashDir(ctx, out, repo.HashOptions{}, o))(f).CA, first.CA)
		assert.Equal(f, "a prefix", assert.Must(elsewhere.Resolve(ctx, first.Commit.String()[:8]))(f), first)

		write(f, elsewhere, "main", "theirs", "1")
		d = assert.Must(repo.OpenDir(ctx, root, o))(f)
		defer d.Close()
		assert.Must(d.Pull(ctx, repo.MergeOptions{}))(f)
		assert.Equal(f, "a pull", testenv.ReadFile(f, filepath.Join(root, "theirs")), "1")
	})
}

func TestLabelRules(t *testing.T) {
	everywhere(t, func(f fixture) {
		a, b := f.open(), f.open()
		base := write(f, a, "main", "f", "1\n2\n3\n4\n")
		assert.Must(b.SetLabel(ctx, "fix/one", "main", repo.LabelOptions{}))(f)
		side := write(f, b, "fix/one", "f", "one\n2\n3\n4\n")
		head := write(f, a, "main", "f", "1\n2\n3\nfour\n")

		rejected := assert.As[*repo.RejectedError](f, assert.ErrOf(b.Push(ctx, side.String(), repo.PushOptions{Expected: base.CA.String()})))
		assert.Equal(f, "the head in the way", rejected.Current, head)
		merged := assert.Must(b.Merge(ctx, "fix/one", "main", repo.MergeOptions{}))(f).Revision
		again := repo.PushOptions{Expected: head.String(), RequestID: "once", Message: "merged"}
		assert.Equal(f, "a push", assert.Must(b.Push(ctx, merged.CA.String(), again))(f).To, merged)
		assert.Equal(f, "its repeat elsewhere", assert.Must(a.Push(ctx, merged.CA.String(), again))(f).Repeated, true)
		assert.Equal(f, "its id for another move", errors.Is(assert.ErrOf(a.Push(ctx, base.String(), again)), repo.ErrInvalid), true)
		assert.Equal(f, "its receipt", assert.Must(f.open().Receipt(ctx, "once"))(f).To, merged)
		assert.Equal(f, "the merge", read(f, a, merged, "f"), "one\n2\n3\nfour\n")

		assert.Must(a.CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "annotated"}))(f)
		assert.Equal(f, "a tag twice", errors.Is(assert.ErrOf(b.CreateTag(ctx, "v1", "main~1", repo.TagOptions{})), repo.ErrExists), true)
		assert.Must(a.Reset(ctx, base.CA.String(), repo.ResetOptions{}))(f)
		assert.Must(b.Reset(ctx, "main@{1}", repo.ResetOptions{}))(f)
		assert.Must(a.DeleteLabel(ctx, "fix/one", repo.LabelOptions{}))(f)
		var ops []refs.Op
		for _, m := range assert.Must(f.open().Reflog(ctx, "main", 0))(f) {
			ops = append(ops, m.Op)
		}
		assert.Equal(f, "the reflog", fmt.Sprint(ops), "[reset reset push push create]")
		labels := assert.Must(b.Labels(ctx))(f)
		assert.Equal(f, "the label", only(f, labels).Revision, merged)
		assert.Equal(f, "the tag", only(f, assert.Must(b.Tags(ctx))(f)).Message, "annotated")
		assert.Equal(f, "an id that it lacks", errors.Is(assert.ErrOf(a.Push(ctx, strings.Repeat("1", 64), repo.PushOptions{Force: true})), repo.ErrNotFound), true)
	})
}

func TestProvenanceAndKeys(t *testing.T) {
	everywhere(t, func(f fixture) {
		a, b := f.open(), f.open()
		write(f, a, "main", "f", "good")
		assert.Must(a.WriteFile(ctx, "main", "f", strings.NewReader("bad"), repo.PublishOptions{Span: &objects.Span{Run: "night", Name: "agent"}}))(f)
		assert.Must(a.SetKey(ctx, "main", "k", strings.NewReader(noise(1, 600<<10)), repo.PublishOptions{}))(f)
		assert.Equal(f, "the run", assert.Must(b.Explain(ctx, "main", "f", 1))(f)[0].Span.Run, "night")
		undone := assert.Must(b.Revert(ctx, "main", repo.RevertOptions{Run: "night"}, repo.PublishOptions{}))(f).To
		assert.Equal(f, "the file", read(f, a, undone, "f"), "good")
		middle := make([]byte, 10)
		snapshot := assert.Must(b.Snapshot(ctx, "main"))(f)
		value := assert.Must(snapshot.Value("k"))(f)
		assert.Must(value.ReadAt(middle, 400<<10))(f)
		assert.Equal(f, "a range of a key", string(middle), noise(1, 600<<10)[400<<10:][:10])
	})
}

func TestRacingPushesHaveOneWinner(t *testing.T) {
	everywhere(t, func(f fixture) {
		stores := []*repo.Store{f.open(), f.open(), f.open()}
		head := write(f, stores[0], "main", "f", "start")
		for round := range 10 { // Enough packs for a roll-up.
			var racers sync.WaitGroup
			errs := make([]error, len(stores))
			for i, s := range stores {
				racers.Go(func() {
					_, errs[i] = s.WriteFile(ctx, "main", "f", strings.NewReader(fmt.Sprint(round, i)), repo.PublishOptions{Expected: head.String()})
				})
			}
			racers.Wait()
			head = assert.Must(stores[round%3].Label(ctx, "main"))(f).Revision
			for i, err := range errs {
				_, rejected := errors.AsType[*repo.RejectedError](err)
				won := read(f, stores[i], head, "f") == fmt.Sprint(round, i)
				if (won && err != nil) || (!won && !rejected) {
					f.Fatalf("round %d: %v", round, errs)
				}
			}
		}
		assert.Equal(f, "moves", len(assert.Must(f.open().Reflog(ctx, "main", 0))(f)), 11)
	})
}

func TestAWriteThatChangesNothingStillCounts(t *testing.T) {
	everywhere(t, func(f fixture) {
		s := f.open()
		put := func(content string, o repo.PublishOptions) (repo.Published, error) {
			return s.WriteFile(ctx, "main", "lock", strings.NewReader(content), o)
		}
		free := write(f, s, "main", "lock", "free")
		taken := assert.Must(put("taken", repo.PublishOptions{Expected: free.Commit.String()}))(f)
		if _, rejected := errors.AsType[*repo.RejectedError](assert.ErrOf(put("taken", repo.PublishOptions{Expected: free.Commit.String()}))); !rejected {
			f.Fatal("two writers won one compare-and-swap")
		}
		once := repo.PublishOptions{RequestID: "once"}
		assert.Equal(f, "unchanged", errors.Is(assert.ErrOf(put("taken", once)), repo.ErrUnchanged), true)
		later := write(f, s, "main", "lock", "later")
		again, err := put("taken", once)
		assert.Equal(f, "the repeat", errors.Is(err, repo.ErrUnchanged) && again.Repeated && again.To == taken.To, true)
		assert.Equal(f, "the head", assert.Must(s.Label(ctx, "main"))(f).Revision, later)

		assert.Must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{}))(f)
		assert.Equal(f, "a write to a tag", errors.Is(assert.ErrOf(s.Remove(ctx, "v1", "lock", repo.PublishOptions{})), repo.ErrInvalid), true)
	})
}
