package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/workload"
)

func TestAWorkingDirectoryAndAPinnedCheckout(t *testing.T) {
	everywhere(t, func(h home) {
		o, root := repo.Options{Home: h.TempDir()}, h.TempDir()
		d, _, err := repo.InitDir(ctx, root, h.location, o)
		check(h, errors.Join(err, workload.InDir(root, workload.Steps())))
		first := must(d.Commit(ctx, repo.CommitOptions{})).To
		check(h, d.Close())
		equal(h, "the CA id", first.CA, must(repo.HashDir(ctx, root, repo.HashOptions{}, o)).CA)

		elsewhere, out := h.open(), h.TempDir()
		must(elsewhere.Checkout(ctx, first.CA.String(), out))
		equal(h, "a checkout", must(repo.HashDir(ctx, out, repo.HashOptions{}, o)).CA, first.CA)
		equal(h, "a prefix", must(elsewhere.Resolve(ctx, first.Commit.String()[:8])), first)

		write(elsewhere, "main", "theirs", "1")
		d = must(repo.OpenDir(ctx, root, o))
		defer d.Close()
		must(d.Pull(ctx, repo.MergeOptions{}))
		equal(h, "a pull", string(must(os.ReadFile(filepath.Join(root, "theirs")))), "1")
	})
}

func TestLabelRules(t *testing.T) {
	everywhere(t, func(h home) {
		a, b := h.open(), h.open()
		base := write(a, "main", "f", "1\n2\n3\n4\n")
		must(b.SetLabel(ctx, "fix/one", "main", repo.LabelOptions{}))
		side, head := write(b, "fix/one", "f", "one\n2\n3\n4\n"), write(a, "main", "f", "1\n2\n3\nfour\n")

		rejected, _ := errors.AsType[*repo.RejectedError](errOf(b.Push(ctx, side.String(), repo.PushOptions{Expected: base.CA.String()})))
		equal(h, "the head in the way", rejected.Current, head)
		merged := must(b.Merge(ctx, "fix/one", "main", repo.MergeOptions{})).Revision
		again := repo.PushOptions{Expected: head.String(), RequestID: "once", Message: "merged"}
		equal(h, "a push", must(b.Push(ctx, merged.CA.String(), again)).To, merged)
		equal(h, "its repeat elsewhere", must(a.Push(ctx, merged.CA.String(), again)).Repeated, true)
		equal(h, "its id for another move", errors.Is(errOf(a.Push(ctx, base.String(), again)), repo.ErrInvalid), true)
		equal(h, "its receipt", must(h.open().Receipt(ctx, "once")).To, merged)
		equal(h, "the merge", read(a, merged, "f"), "one\n2\n3\nfour\n")

		must(a.CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "annotated"}))
		equal(h, "a tag twice", errors.Is(errOf(b.CreateTag(ctx, "v1", "main~1", repo.TagOptions{})), repo.ErrExists), true)
		must(a.Reset(ctx, base.CA.String(), repo.ResetOptions{}))
		must(b.Reset(ctx, "main@{1}", repo.ResetOptions{}))
		must(a.DeleteLabel(ctx, "fix/one", repo.LabelOptions{}))
		var ops []refs.Op
		for _, m := range must(h.open().Reflog(ctx, "main", 0)) {
			ops = append(ops, m.Op)
		}
		equal(h, "the reflog", fmt.Sprint(ops), "[reset reset push push create]")
		equal(h, "labels and tags", fmt.Sprint(must(b.Labels(ctx))[0].Revision, len(must(b.Labels(ctx))), must(b.Tags(ctx))[0].Message), fmt.Sprint(merged, 1, "annotated"))
		equal(h, "an id that it lacks", errors.Is(errOf(a.Push(ctx, strings.Repeat("1", 64), repo.PushOptions{Force: true})), repo.ErrNotFound), true)
	})
}

func TestProvenanceAndKeys(t *testing.T) {
	everywhere(t, func(h home) {
		a, b := h.open(), h.open()
		write(a, "main", "f", "good")
		must(a.WriteFile(ctx, "main", "f", strings.NewReader("bad"), repo.PublishOptions{Span: &objects.Span{Run: "night", Name: "agent"}}))
		must(a.SetKey(ctx, "main", "k", strings.NewReader(noise(1, 600<<10)), repo.PublishOptions{}))
		equal(h, "the run", must(b.Explain(ctx, "main", "f", 1))[0].Span.Run, "night")
		undone := must(b.Revert(ctx, "main", repo.RevertOptions{Run: "night"}, repo.PublishOptions{})).To
		equal(h, "the file", read(a, undone, "f"), "good")
		middle := make([]byte, 10)
		must(must(must(b.Snapshot(ctx, "main")).Value("k")).ReadAt(middle, 400<<10))
		equal(h, "a range of a key", string(middle), noise(1, 600<<10)[400<<10:][:10])
	})
}

func TestRacingPushesHaveOneWinner(t *testing.T) {
	everywhere(t, func(h home) {
		stores := []*repo.Store{h.open(), h.open(), h.open()}
		head := write(stores[0], "main", "f", "start")
		for round := range 10 { // Enough packs for a roll-up.
			var racers sync.WaitGroup
			errs := make([]error, len(stores))
			for i, s := range stores {
				racers.Go(func() {
					_, errs[i] = s.WriteFile(ctx, "main", "f", strings.NewReader(fmt.Sprint(round, i)), repo.PublishOptions{Expected: head.String()})
				})
			}
			racers.Wait()
			head = must(stores[round%3].Label(ctx, "main")).Revision
			for i, err := range errs {
				if _, lost := errors.AsType[*repo.RejectedError](err); lost == (read(stores[i], head, "f") == fmt.Sprint(round, i)) || !lost && err != nil {
					h.Fatalf("round %d: %v", round, errs)
				}
			}
		}
		equal(h, "moves", len(must(h.open().Reflog(ctx, "main", 0))), 11)
	})
}

func TestAWriteThatChangesNothingStillCounts(t *testing.T) {
	everywhere(t, func(h home) {
		s := h.open()
		put := func(content string, o repo.PublishOptions) (repo.Published, error) {
			return s.WriteFile(ctx, "main", "lock", strings.NewReader(content), o)
		}
		free := write(s, "main", "lock", "free")
		taken := must(put("taken", repo.PublishOptions{Expected: free.Commit.String()}))
		if _, rejected := errors.AsType[*repo.RejectedError](errOf(put("taken", repo.PublishOptions{Expected: free.Commit.String()}))); !rejected {
			h.Fatal("two writers won one compare-and-swap")
		}
		once := repo.PublishOptions{RequestID: "once"}
		equal(h, "unchanged", errors.Is(errOf(put("taken", once)), repo.ErrUnchanged), true)
		later := write(s, "main", "lock", "later")
		again, err := put("taken", once)
		equal(h, "the repeat", errors.Is(err, repo.ErrUnchanged) && again.Repeated && again.To == taken.To, true)
		equal(h, "the head", must(s.Label(ctx, "main")).Revision, later)

		must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{}))
		equal(h, "a write to a tag", errors.Is(errOf(s.Remove(ctx, "v1", "lock", repo.PublishOptions{})), repo.ErrInvalid), true)
	})
}
