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
	"github.com/snap/snap/test/assert"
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
	got := assert.Must(w.Store().ReadCommit(ctx, of.String()))(w.t).Parents
	if !slices.EqualFunc(got, want, func(id objects.ID, r repo.Revision) bool { return id == r.Commit }) {
		w.t.Errorf("parents %v, want %v", got, want)
	}
}

func (w *work) ops(label string) string {
	var ops []string
	for _, m := range slices.Backward(assert.Must(w.Store().Reflog(ctx, label, 0))(w.t)) {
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
		assert.Equal(t, "a new label", assert.Must(h.s.Push(ctx, "main", repo.PushOptions{Label: c.options.Label}))(t).Op, refs.Create)
		m, err := h.s.Push(ctx, c.rev, c.options)
		if c.wantHead.IsZero() {
			assert.Equal(t, c.name, assert.As[*repo.RejectedError](t, err).Current, h.two)
			assert.Equal(t, c.name, h.ops(c.options.Label), "create")
			continue
		}
		assert.NoError(t, err)
		assert.Equal(t, c.name, [3]repo.Revision{m.From, m.To, h.head(c.options.Label)}, [3]repo.Revision{h.two, c.wantHead, c.wantHead})
		assert.Equal(t, c.name, h.ops(c.options.Label), "create "+string(c.wantOp))
	}
	err := assert.ErrOf(h.s.Push(ctx, "side", repo.PushOptions{Label: "missing", Expected: h.two.String()}))
	assert.Equal(t, "the head of a missing label", assert.As[*repo.RejectedError](t, err).Current, repo.Revision{})

	assert.Must(h.s.Push(ctx, "side", repo.PushOptions{Detach: true}))(t)
	assert.Equal(t, "after a detached push", h.head("main"), h.two)
	assert.Equal(t, "result", assert.Must(h.s.Results(ctx, 1))(t)[0].To, h.side)
}

func TestPushingABareCAIDDropsNoHistory(t *testing.T) {
	h := newHistory(t)
	push := func(ca objects.ID) repo.Revision {
		assert.Must(h.s.Push(ctx, ca.String(), repo.PushOptions{Expected: h.head("main").CA.String()}))(t)
		assert.Equal(t, "CA id", h.head("main").CA, ca)
		return h.head("main")
	}
	merged := assert.Must(h.s.Merge(ctx, "main", "side", repo.MergeOptions{}))(t).Revision
	assert.Equal(t, "after a merge of two names", h.head("main"), h.two)
	assert.Equal(t, "the merge's own commit", push(merged.CA), merged)
	joined := push(h.three.CA)
	h.expectParents(joined, merged, h.three)
	planted := push(h.plantFile("f", "from elsewhere"))
	h.expectParents(planted, joined)
	assert.Equal(t, "the head's own CA id", push(planted.CA), planted)
}

func TestNoLabelPointsAtWhatIsNotHeldWhole(t *testing.T) {
	h := newHistory(t)
	var commit objects.ID
	ca := h.plant(func(s objects.ReadWriter) objects.ID {
		files := assert.Must(objects.WriteTree(s, []objects.Entry{{Name: "f", Type: objects.File, Mode: 0o644, Size: 1, ID: objects.ID{1}}}))(t)
		holed := assert.Must(objects.WriteSnapshot(s, objects.Snapshot{Files: files, Keys: objects.EmptyTree()}))(t)
		parent := assert.Must(objects.WriteCommit(s, objects.Commit{Snapshot: holed, Parents: []objects.ID{h.two.Commit}}))(t)
		commit = assert.Must(objects.WriteCommit(s, objects.Commit{Snapshot: h.two.CA, Parents: []objects.ID{parent}}))(t)
		return files
	})
	for _, rev := range []string{ca.String(), commit.String(), commit.String() + "~1", strings.Repeat("1", 64)} {
		for _, err := range []error{
			assert.ErrOf(h.s.Push(ctx, rev, repo.PushOptions{Force: true})),
			assert.ErrOf(h.s.Push(ctx, rev, repo.PushOptions{Detach: true})),
			assert.ErrOf(h.s.Reset(ctx, rev, repo.ResetOptions{AllowUnlogged: true})),
			assert.ErrOf(h.s.SetLabel(ctx, "new", rev, repo.LabelOptions{})),
			assert.ErrOf(h.s.CreateTag(ctx, "new", rev, repo.TagOptions{})),
			assert.ErrOf(h.Merge(ctx, rev, repo.MergeOptions{})),
			assert.ErrOf(h.s.Workspace(ctx, rev)),
		} {
			assert.Refused(t, err, repo.ErrNotFound)
		}
	}
	assert.Equal(t, "moves", h.ops("main"), "create push")
}

func TestResetRules(t *testing.T) {
	h := newHistory(t)
	reset := func(label, rev string, unlogged bool) error {
		return assert.ErrOf(h.s.Reset(ctx, rev, repo.ResetOptions{Label: label, AllowUnlogged: unlogged}))
	}
	assert.Refused(t, reset("ahead", "side", false), repo.ErrInvalid)
	assert.Refused(t, reset("ahead", h.one.CA.String(), false), repo.ErrInvalid) // Only a commit can be an ancestor.
	assert.Refused(t, reset("missing", "main", false), repo.ErrNotFound)
	for _, step := range []struct {
		rev  string
		want repo.Revision
	}{{h.one.String(), h.one}, {h.three.CA.String(), h.three}, {"ahead@{1}", h.one}, {h.three.String(), h.three}} {
		assert.NoError(t, reset("ahead", step.rev, false))
		assert.Equal(t, step.rev, h.head("ahead"), step.want)
	}
	assert.NoError(t, reset("ahead", "side", true))
	assert.Must(h.s.DeleteLabel(ctx, "ahead", repo.LabelOptions{}))(t)
	assert.Refused(t, assert.ErrOf(h.s.Resolve(ctx, "ahead")), repo.ErrNotFound)
	assert.NoError(t, reset("ahead", "ahead@{1}", false))
	assert.Equal(t, "brought back", h.head("ahead"), h.side)
	assert.Equal(t, "moves", h.ops("ahead"), "create push reset reset reset reset reset delete create")
	h.clean(h.two)

	_, _, err := h.Reset(ctx, "HEAD~1", repo.ResetOptions{Soft: true})
	assert.NoError(t, err)
	h.expect(tree{"f": "two"})
	h.expectParents(h.commit(nil), h.one)
}

func TestACommitOnAMovedLabelKeepsTheWork(t *testing.T) {
	h := newHistory(t)
	staged := assert.Must(h.s.Workspace(ctx, "main"))(t)
	defer staged.Close()
	assert.Must(h.s.Push(ctx, "ahead", repo.PushOptions{}))(t)
	err := assert.ErrOf(staged.Publish(ctx, repo.PublishOptions{AllowEmpty: true, Expected: h.three.String()}))
	assert.Equal(t, "head", assert.As[*repo.RejectedError](t, err).Current, h.three)

	h.write(tree{"mine": "work"})
	rejected := assert.As[*repo.RejectedError](t, assert.ErrOf(h.Commit(ctx, repo.CommitOptions{})))
	assert.Equal(t, "head", rejected.Current, h.three)
	assert.Equal(t, "result", assert.Must(h.s.Results(ctx, 1))(t)[0].To, rejected.Kept)
	h.expectStored(rejected.Kept, tree{"f": "two", "mine": "work"})
	h.expect(tree{"f": "two", "mine": "work"})
	assert.Must(h.Pull(ctx, repo.MergeOptions{}))(t)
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
		assert.Refused(t, assert.ErrOf(h.s.Receipt(ctx, id)), repo.ErrNotFound)
		first, again, receipt := assert.Must(move(id))(t), assert.Must(move(id))(t), assert.Must(h.s.Receipt(ctx, id))(t)
		if first.Repeated || !again.Repeated || again.To != first.To || again.From != first.From || receipt.To != first.To {
			t.Errorf("%s: %+v, then %+v, with the receipt %+v", id, first, again, receipt)
		}
		assert.Refused(t, assert.ErrOf(h.s.Push(ctx, "ahead", repo.PushOptions{Force: true, RequestID: id})), repo.ErrInvalid)
	}
	assert.Equal(t, "moves", h.ops("main"), "create push push reset push")
	fresh := assert.Must(h.s.Push(ctx, "ahead", repo.PushOptions{Force: true}))(t)
	assert.Equal(t, "the receipt of a fresh id", assert.Must(h.s.Receipt(ctx, fresh.RequestID))(t).To, h.three)
}

func TestAReceiptSettlesAnAmbiguousMove(t *testing.T) {
	h := newHistory(t)
	h.faults.Set(func(op disk.Op, path string) error {
		if strings.HasSuffix(path, ".log") && op != disk.OpWrite {
			return syscall.EIO
		}
		return nil
	})
	id := assert.As[*repo.AmbiguousError](t, assert.ErrOf(h.s.Push(ctx, "ahead", repo.PushOptions{}))).RequestID
	h.faults.Clear()
	assert.Equal(t, "landed", assert.ErrOf(h.s.Receipt(ctx, id)) == nil, h.head("main") == h.three)
	assert.Must(h.s.Push(ctx, "ahead", repo.PushOptions{RequestID: id}))(t)
	assert.Equal(t, "moves", h.ops("main"), "create push push")
}

func TestBadNamesAndMessagesChangeNothing(t *testing.T) {
	h := newHistory(t)
	packs := h.packs()
	for _, name := range []string{"a..b", "a b", "-x", "x.lock", "../x", h.one.String()} {
		assert.Refused(t, assert.ErrOf(h.s.SetLabel(ctx, name, "main", repo.LabelOptions{})), repo.ErrInvalid)
		assert.Refused(t, assert.ErrOf(h.s.Push(ctx, "main", repo.PushOptions{Label: name})), repo.ErrInvalid)
		assert.Refused(t, assert.ErrOf(h.s.CreateTag(ctx, name, "main", repo.TagOptions{})), repo.ErrInvalid)
		assert.Refused(t, assert.ErrOf(h.Switch(ctx, name, repo.SwitchOptions{Create: true})), repo.ErrInvalid)
	}
	long := strings.Repeat("m", 4097)
	assert.Refused(t, assert.ErrOf(h.s.Push(ctx, "ahead", repo.PushOptions{Message: long})), repo.ErrInvalid)
	_, _, err := h.Reset(ctx, "HEAD~1", repo.ResetOptions{Message: long})
	assert.Refused(t, err, repo.ErrInvalid)
	assert.Refused(t, assert.ErrOf(h.s.SetLabel(ctx, "side", "main", repo.LabelOptions{})), repo.ErrExists)
	assert.Refused(t, assert.ErrOf(h.s.DeleteLabel(ctx, "main", repo.LabelOptions{})), repo.ErrBusy)
	h.clean(h.two)
	assert.Equal(t, "packs", fmt.Sprint(h.packs()), fmt.Sprint(packs))
	assert.Equal(t, "labels", len(assert.Must(h.s.Labels(ctx))(t)), 3)

	assert.Must(h.Commit(ctx, repo.CommitOptions{Message: long, AllowEmpty: true}))(t)
	assert.Equal(t, "a commit's message", assert.Must(h.s.ReadCommit(ctx, "main"))(t).Message, long)
	assert.Must(h.s.Reset(ctx, "main~1", repo.ResetOptions{Message: long[1:]}))(t)
	assert.Equal(t, "a reflog message", assert.Must(h.s.Reflog(ctx, "main", 1))(t)[0].Message, long[1:])
}

func TestATagNeverMoves(t *testing.T) {
	h := newHistory(t)
	plain := assert.Must(h.s.CreateTag(ctx, "v1", h.one.CA.String(), repo.TagOptions{}))(t)
	noted := assert.Must(h.s.CreateTag(ctx, "v2", "main", repo.TagOptions{Message: "note"}))(t)
	assert.Refused(t, assert.ErrOf(h.s.CreateTag(ctx, "v1", "main", repo.TagOptions{})), repo.ErrExists)
	want := []repo.Tag{{Name: "v1", Revision: h.one}, {Name: "v2", Revision: h.two, Message: "note"}}
	if got := assert.Must(h.s.Tags(ctx))(t); !slices.Equal(got, want) || plain != want[0] || noted != want[1] {
		t.Errorf("tags %+v", got)
	}
	assert.NoError(t, h.s.DeleteTag(ctx, "v1"))
	assert.Refused(t, assert.ErrOf(h.s.Resolve(ctx, "v1")), repo.ErrNotFound)
}

func TestRevisions(t *testing.T) {
	w, now := newWork(t), time.Date(2026, 1, 30, 12, 0, 0, 0, time.UTC)
	w.options.Now = func() time.Time { return now }
	w = w.at(w.Root())
	s := w.Store()
	assert.Refused(t, assert.ErrOf(s.Resolve(ctx, "HEAD")), repo.ErrNotFound)
	one := w.commit(tree{"f": "1"})
	w.fork("side")
	side := w.commit(tree{"g": "1"})
	w.switchTo("main")
	now = now.Add(24 * time.Hour)
	two := w.commit(tree{"f": "2"})
	now = now.Add(3 * time.Hour)
	merged := assert.Must(w.Merge(ctx, "side", repo.MergeOptions{}))(t).To
	assert.Must(s.CreateTag(ctx, "v1", "main~1", repo.TagOptions{Message: "note"}))(t)
	assert.Must(s.CreateTag(ctx, "side", "main~2", repo.TagOptions{}))(t)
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
		assert.Refused(t, assert.ErrOf(s.Resolve(ctx, rev)), repo.ErrNotFound)
	}
	for _, rev := range []string{"main~x", "main@{", "main@{soon}", two.CA.String() + "~1"} {
		assert.Refused(t, assert.ErrOf(s.Resolve(ctx, rev)), repo.ErrInvalid)
	}
	var listed []repo.Revision
	for c, err := range s.Log(ctx, repo.LogOptions{}) {
		assert.NoError(t, err)
		listed = append(listed, c.Revision())
	}
	assert.Equal(t, "log", fmt.Sprint(listed), fmt.Sprint([]repo.Revision{merged, two, side, one}))
}

func TestAnAmbiguousPrefixNamesItsCandidates(t *testing.T) {
	w := newWork(t)
	var a, b objects.ID
	w.plant(func(s objects.ReadWriter) objects.ID {
		seen := map[[2]byte]objects.ID{}
		for i := 0; a.IsZero(); i++ {
			b = assert.Must(objects.WriteCommit(s, objects.Commit{Snapshot: objects.EmptySnapshot().ID(), Message: fmt.Sprint(i)}))(t)
			a, seen[[2]byte(b[:])] = seen[[2]byte(b[:])], b
		}
		return objects.EmptyTree()
	})
	_, err := w.Store().Resolve(ctx, a.String()[:4])
	if !errors.Is(err, repo.ErrInvalid) || !strings.Contains(err.Error(), a.Short()) || !strings.Contains(err.Error(), b.Short()) {
		t.Errorf("got %v", err)
	}
}
