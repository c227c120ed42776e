package repo_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
)

// history has main at one then two, ahead at three above two, and side forked from one.
type history struct {
	*work
	s                     *repo.Store
	one, two, three, side repo.Revision
}

func newHistory(t *testing.T) history {
	h := history{work: newWork(t)}
	h.s, h.one = h.Store(), h.commit(tree{"f": "one"})
	h.fork("side")
	h.side = h.commit(tree{"g": "side"})
	h.switchTo("main")
	h.two = h.commit(tree{"f": "two"})
	h.fork("ahead")
	h.three = h.commit(tree{"f": "three"})
	h.switchTo("main")
	return h
}

func (w *work) expectParents(of repo.Revision, want ...repo.Revision) {
	w.t.Helper()
	got := must(w.Store().ReadCommit(ctx, of.String())).Parents
	if !slices.EqualFunc(got, want, func(id objects.ID, r repo.Revision) bool { return id == r.Commit }) {
		w.t.Errorf("parents %v, want %v", got, want)
	}
}

func (w *work) ops(label string) string {
	var ops []string
	for _, m := range slices.Backward(must(w.Store().Reflog(ctx, label, 0))) {
		ops = append(ops, string(m.Op))
	}
	return strings.Join(ops, " ")
}

func TestPushRules(t *testing.T) {
	h := newHistory(t)
	for i, c := range []struct {
		name     string
		rev      string
		options  repo.PushOptions
		wantHead repo.Revision // zero for a rejection
		wantOp   refs.Op
	}{
		{"a descendant", "ahead", repo.PushOptions{}, h.three, refs.Push},
		{"an ancestor", h.one.String(), repo.PushOptions{}, repo.Revision{}, ""},
		{"a sibling", "side", repo.PushOptions{}, repo.Revision{}, ""},
		{"a bare CA id, even of a descendant", h.three.CA.String(), repo.PushOptions{}, repo.Revision{}, ""},
		{"expecting the commit", "side", repo.PushOptions{Expected: h.two.String()}, h.side, refs.Push},
		{"expecting the CA id", "side", repo.PushOptions{Expected: h.two.CA.String()}, h.side, refs.Push},
		{"expecting a prefix", "side", repo.PushOptions{Expected: h.two.CA.Short()}, h.side, refs.Push},
		{"expecting an old head", "ahead", repo.PushOptions{Expected: h.one.CA.String()}, repo.Revision{}, ""},
		{"expecting an unknown id", "ahead", repo.PushOptions{Expected: strings.Repeat("1", 64)}, repo.Revision{}, ""},
		{"by force", "side", repo.PushOptions{Force: true, Expected: h.one.String()}, h.side, refs.Force},
		{"the CA id of a logged descendant", h.three.CA.String(), repo.PushOptions{Expected: h.two.String()}, h.three, refs.Push},
	} {
		c.options.Label = fmt.Sprint("l", i)
		equal(t, "a new label", must(h.s.Push(ctx, "main", repo.PushOptions{Label: c.options.Label})).Op, refs.Create)
		m, err := h.s.Push(ctx, c.rev, c.options)
		if c.wantHead.IsZero() {
			equal(t, c.name, as[*repo.RejectedError](t, err).Current, h.two)
			equal(t, c.name, h.ops(c.options.Label), "create")
			continue
		}
		check(t, err)
		equal(t, c.name, [3]repo.Revision{m.From, m.To, h.head(c.options.Label)}, [3]repo.Revision{h.two, c.wantHead, c.wantHead})
		equal(t, c.name, h.ops(c.options.Label), "create "+string(c.wantOp))
	}
	err := errOf(h.s.Push(ctx, "side", repo.PushOptions{Label: "missing", Expected: h.two.String()}))
	equal(t, "the head of a missing label", as[*repo.RejectedError](t, err).Current, repo.Revision{})

	must(h.s.Push(ctx, "side", repo.PushOptions{Detach: true}))
	equal(t, "after a detached push", h.head("main"), h.two)
	equal(t, "result", must(h.s.Results(ctx, 1))[0].To, h.side)
}

func TestPushingABareCAIDDropsNoHistory(t *testing.T) {
	h := newHistory(t)
	push := func(ca objects.ID) repo.Revision {
		must(h.s.Push(ctx, ca.String(), repo.PushOptions{Expected: h.head("main").CA.String()}))
		equal(t, "CA id", h.head("main").CA, ca)
		return h.head("main")
	}
	merged := must(h.s.Merge(ctx, "main", "side", repo.MergeOptions{})).Revision
	equal(t, "after a merge of two names", h.head("main"), h.two)
	equal(t, "the merge's own commit", push(merged.CA), merged)
	joined := push(h.three.CA)
	h.expectParents(joined, merged, h.three)
	planted := push(h.plantFile("f", "from elsewhere"))
	h.expectParents(planted, joined)
	equal(t, "the head's own CA id", push(planted.CA), planted)
}

func TestNoLabelPointsAtWhatIsNotHeldWhole(t *testing.T) {
	h := newHistory(t)
	var commit objects.ID
	ca := h.plant(func(s objects.ReadWriter) objects.ID {
		files := must(objects.WriteTree(s, []objects.Entry{{Name: "f", Type: objects.File, Mode: 0o644, Size: 1, ID: objects.ID{1}}}))
		holed := must(objects.WriteSnapshot(s, objects.Snapshot{Files: files, Keys: objects.EmptyTree()}))
		parent := must(objects.WriteCommit(s, objects.Commit{Snapshot: holed, Parents: []objects.ID{h.two.Commit}}))
		commit = must(objects.WriteCommit(s, objects.Commit{Snapshot: h.two.CA, Parents: []objects.ID{parent}}))
		return files
	})
	for _, rev := range []string{ca.String(), commit.String(), commit.String() + "~1", strings.Repeat("1", 64)} {
		for _, err := range []error{
			errOf(h.s.Push(ctx, rev, repo.PushOptions{Force: true})),
			errOf(h.s.Push(ctx, rev, repo.PushOptions{Detach: true})),
			errOf(h.s.Reset(ctx, rev, repo.ResetOptions{AllowUnlogged: true})),
			errOf(h.s.SetLabel(ctx, "new", rev, repo.LabelOptions{})),
			errOf(h.s.CreateTag(ctx, "new", rev, repo.TagOptions{})),
			errOf(h.Merge(ctx, rev, repo.MergeOptions{})),
			errOf(h.s.Workspace(ctx, rev)),
		} {
			refused(t, err, repo.ErrNotFound)
		}
	}
	equal(t, "moves", h.ops("main"), "create push")
}

func TestResetRules(t *testing.T) {
	h := newHistory(t)
	reset := func(label, rev string, unlogged bool) error {
		return errOf(h.s.Reset(ctx, rev, repo.ResetOptions{Label: label, AllowUnlogged: unlogged}))
	}
	refused(t, reset("ahead", "side", false), repo.ErrInvalid)
	refused(t, reset("ahead", h.one.CA.String(), false), repo.ErrInvalid) // Only a commit can be an ancestor.
	refused(t, reset("missing", "main", false), repo.ErrNotFound)
	for _, step := range []struct {
		rev  string
		want repo.Revision
	}{{h.one.String(), h.one}, {h.three.CA.String(), h.three}, {"ahead@{1}", h.one}, {h.three.String(), h.three}} {
		check(t, reset("ahead", step.rev, false))
		equal(t, step.rev, h.head("ahead"), step.want)
	}
	check(t, reset("ahead", "side", true))
	must(h.s.DeleteLabel(ctx, "ahead", repo.LabelOptions{}))
	refused(t, errOf(h.s.Resolve(ctx, "ahead")), repo.ErrNotFound)
	check(t, reset("ahead", "ahead@{1}", false))
	equal(t, "brought back", h.head("ahead"), h.side)
	equal(t, "moves", h.ops("ahead"), "create push reset reset reset reset reset delete create")
	h.clean(h.two)

	_, _, err := h.Reset(ctx, "HEAD~1", repo.ResetOptions{Soft: true})
	check(t, err)
	h.expect(tree{"f": "two"})
	h.expectParents(h.commit(nil), h.one)
}

func TestACommitOnAMovedLabelKeepsTheWork(t *testing.T) {
	h := newHistory(t)
	staged := must(h.s.Workspace(ctx, "main"))
	defer staged.Close()
	must(h.s.Push(ctx, "ahead", repo.PushOptions{}))
	err := errOf(staged.Publish(ctx, repo.PublishOptions{AllowEmpty: true, Expected: h.three.String()}))
	equal(t, "head", as[*repo.RejectedError](t, err).Current, h.three)

	h.write(tree{"mine": "work"})
	rejected := as[*repo.RejectedError](t, errOf(h.Commit(ctx, repo.CommitOptions{})))
	equal(t, "head", rejected.Current, h.three)
	equal(t, "result", must(h.s.Results(ctx, 1))[0].To, rejected.Kept)
	h.expectStored(rejected.Kept, tree{"f": "two", "mine": "work"})
	h.expect(tree{"f": "two", "mine": "work"})
	must(h.Pull(ctx, repo.MergeOptions{}))
	next := h.commit(nil)
	h.expectStored(next, tree{"f": "three", "mine": "work"})
	h.expectParents(next, h.three)
}

func TestRequestIDs(t *testing.T) {
	h := newHistory(t)
	moves := []func(id string) (repo.Move, error){
		func(id string) (repo.Move, error) {
			h.write(tree{"new": "1"})
			c, err := h.Commit(ctx, repo.CommitOptions{RequestID: id})
			return c.Move, err
		},
		func(id string) (repo.Move, error) {
			m, _, err := h.Reset(ctx, "main~2", repo.ResetOptions{RequestID: id})
			return m, err
		},
		func(id string) (repo.Move, error) {
			return h.s.Push(ctx, "side", repo.PushOptions{Expected: h.one.String(), RequestID: id})
		},
		func(id string) (repo.Move, error) {
			return h.s.SetLabel(ctx, "new", "side", repo.LabelOptions{RequestID: id})
		},
		func(id string) (repo.Move, error) {
			return h.s.DeleteLabel(ctx, "new", repo.LabelOptions{RequestID: id})
		},
	}
	for i, move := range moves {
		id := fmt.Sprint("request ", i)
		refused(t, errOf(h.s.Receipt(ctx, id)), repo.ErrNotFound)
		first, again, receipt := must(move(id)), must(move(id)), must(h.s.Receipt(ctx, id))
		if first.Repeated || !again.Repeated || again.To != first.To || again.From != first.From || receipt.To != first.To {
			t.Errorf("%s: %+v, then %+v, with the receipt %+v", id, first, again, receipt)
		}
		refused(t, errOf(h.s.Push(ctx, "ahead", repo.PushOptions{Force: true, RequestID: id})), repo.ErrInvalid)
	}
	equal(t, "moves", h.ops("main"), "create push push reset push")
	fresh := must(h.s.Push(ctx, "ahead", repo.PushOptions{Force: true}))
	equal(t, "the receipt of a fresh id", must(h.s.Receipt(ctx, fresh.RequestID)).To, h.three)
}

func TestAReceiptSettlesAnAmbiguousMove(t *testing.T) {
	h := newHistory(t)
	hook(t, func(op disk.Op, path string) error {
		if strings.HasSuffix(path, ".log") && op != disk.OpWrite {
			return syscall.EIO
		}
		return nil
	})
	id := as[*repo.AmbiguousError](t, errOf(h.s.Push(ctx, "ahead", repo.PushOptions{}))).RequestID
	disk.Hook = nil
	equal(t, "landed", errOf(h.s.Receipt(ctx, id)) == nil, h.head("main") == h.three)
	must(h.s.Push(ctx, "ahead", repo.PushOptions{RequestID: id}))
	equal(t, "moves", h.ops("main"), "create push push")
}

func TestBadNamesAndMessagesChangeNothing(t *testing.T) {
	h := newHistory(t)
	packs := h.packs()
	for _, name := range []string{"a..b", "a b", "-x", "x.lock", "../x", h.one.String()} {
		refused(t, errOf(h.s.SetLabel(ctx, name, "main", repo.LabelOptions{})), repo.ErrInvalid)
		refused(t, errOf(h.s.Push(ctx, "main", repo.PushOptions{Label: name})), repo.ErrInvalid)
		refused(t, errOf(h.s.CreateTag(ctx, name, "main", repo.TagOptions{})), repo.ErrInvalid)
		refused(t, errOf(h.Switch(ctx, name, repo.SwitchOptions{Create: true})), repo.ErrInvalid)
	}
	long := strings.Repeat("m", 4097)
	refused(t, errOf(h.s.Push(ctx, "ahead", repo.PushOptions{Message: long})), repo.ErrInvalid)
	_, _, err := h.Reset(ctx, "HEAD~1", repo.ResetOptions{Message: long})
	refused(t, err, repo.ErrInvalid)
	refused(t, errOf(h.s.SetLabel(ctx, "side", "main", repo.LabelOptions{})), repo.ErrExists)
	refused(t, errOf(h.s.DeleteLabel(ctx, "main", repo.LabelOptions{})), repo.ErrBusy)
	h.clean(h.two)
	equal(t, "packs", fmt.Sprint(h.packs()), fmt.Sprint(packs))
	equal(t, "labels", len(must(h.s.Labels(ctx))), 3)

	must(h.Commit(ctx, repo.CommitOptions{Message: long, AllowEmpty: true}))
	equal(t, "a commit's message", must(h.s.ReadCommit(ctx, "main")).Message, long)
	must(h.s.Reset(ctx, "main~1", repo.ResetOptions{Message: long[1:]}))
	equal(t, "a reflog message", must(h.s.Reflog(ctx, "main", 1))[0].Message, long[1:])
}

func TestATagNeverMoves(t *testing.T) {
	h := newHistory(t)
	plain := must(h.s.CreateTag(ctx, "v1", h.one.CA.String(), repo.TagOptions{}))
	noted := must(h.s.CreateTag(ctx, "v2", "main", repo.TagOptions{Message: "note"}))
	refused(t, errOf(h.s.CreateTag(ctx, "v1", "main", repo.TagOptions{})), repo.ErrExists)
	want := []repo.Tag{{Name: "v1", Revision: h.one}, {Name: "v2", Revision: h.two, Message: "note"}}
	if got := must(h.s.Tags(ctx)); !slices.Equal(got, want) || plain != want[0] || noted != want[1] {
		t.Errorf("tags %+v", got)
	}
	check(t, h.s.DeleteTag(ctx, "v1"))
	refused(t, errOf(h.s.Resolve(ctx, "v1")), repo.ErrNotFound)
}

func TestRevisions(t *testing.T) {
	w, now := newWork(t), time.Date(2026, 1, 30, 12, 0, 0, 0, time.UTC)
	w.options.Now = func() time.Time { return now }
	w = w.at(w.Root())
	s := w.Store()
	refused(t, errOf(s.Resolve(ctx, "HEAD")), repo.ErrNotFound)
	one := w.commit(tree{"f": "1"})
	w.fork("side")
	side := w.commit(tree{"g": "1"})
	w.switchTo("main")
	now = now.Add(24 * time.Hour)
	two := w.commit(tree{"f": "2"})
	now = now.Add(3 * time.Hour)
	merged := must(w.Merge(ctx, "side", repo.MergeOptions{})).To
	must(s.CreateTag(ctx, "v1", "main~1", repo.TagOptions{Message: "note"}))
	must(s.CreateTag(ctx, "side", "main~2", repo.TagOptions{}))
	for rev, want := range map[string]repo.Revision{
		"": merged, "HEAD": merged, "main": merged, "main^0": merged, "main~": two, "HEAD^": two, "main^2": side, "main^2~1": one, "main~2": one,
		"v1": two, "v1~1": one, "side": side, "tags/side": one,
		"@{0}": merged, "main@{1}": two, "main@{1}~1": one, "@{2h}": two, "main@{4h}": one, "main@{2026-01-31}": one,
		two.String(): two, two.Short(): two, strings.ToUpper(two.String()): two, two.CA.String(): {CA: two.CA}, two.CA.Short(): {CA: two.CA},
	} {
		if got, err := s.Resolve(ctx, rev); got != want {
			t.Errorf("%q is %s, want %s: %v", rev, got.Short(), want.Short(), err)
		}
	}
	for _, rev := range []string{"nowhere", "main~3", "main^3", "main@{3}", "main@{2020-01-01}", "nowhere@{1}", two.String()[:3], strings.Repeat("1", 64)} {
		refused(t, errOf(s.Resolve(ctx, rev)), repo.ErrNotFound)
	}
	for _, rev := range []string{"main~x", "main@{", "main@{soon}", two.CA.String() + "~1"} {
		refused(t, errOf(s.Resolve(ctx, rev)), repo.ErrInvalid)
	}
	var listed []repo.Revision
	for c, err := range s.Log(ctx, repo.LogOptions{}) {
		check(t, err)
		listed = append(listed, c.Revision())
	}
	equal(t, "log", fmt.Sprint(listed), fmt.Sprint([]repo.Revision{merged, two, side, one}))
}

func TestAnAmbiguousPrefixNamesItsCandidates(t *testing.T) {
	w := newWork(t)
	var a, b objects.ID
	w.plant(func(s objects.ReadWriter) objects.ID {
		seen := map[[2]byte]objects.ID{}
		for i := 0; a.IsZero(); i++ {
			b = must(objects.WriteCommit(s, objects.Commit{Snapshot: objects.EmptySnapshot().ID(), Message: fmt.Sprint(i)}))
			a, seen[[2]byte(b[:])] = seen[[2]byte(b[:])], b
		}
		return objects.EmptyTree()
	})
	_, err := w.Store().Resolve(ctx, a.String()[:4])
	if !errors.Is(err, repo.ErrInvalid) || !strings.Contains(err.Error(), a.Short()) || !strings.Contains(err.Error(), b.Short()) {
		t.Errorf("got %v", err)
	}
}
