package repo_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snap/snap/internal/bundle"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func (w *work) bundle(names ...string) []byte {
	var file bytes.Buffer
	assert.Must(w.Store().CreateBundle(ctx, &file, names...))(w.t)
	return file.Bytes()
}

func unbundle(s *repo.Store, file []byte, force bool) (outcomes string, err error) {
	about, err := s.ImportBundle(ctx, bytes.NewReader(file), repo.BundleOptions{Force: force})
	for _, r := range about.Refs {
		outcomes += fmt.Sprintf("%s %s;", r.Name, r.Outcome)
	}
	return outcomes, err
}

// logsOf spells all that a store's logs say, less what is its own.
func logsOf(t *testing.T, s *repo.Store) string {
	moves := assert.Must(s.Results(ctx, 0))(t)
	for _, l := range assert.Must(s.Labels(ctx))(t) {
		moves = append(moves, assert.Must(s.Reflog(ctx, l.Name, 0))(t)...)
	}
	for i := range moves {
		moves[i].RequestID = ""
	}
	return fmt.Sprintf("%+v\n%+v\n%+v", moves, assert.Must(s.Tags(ctx))(t), assert.Must(s.Runs(ctx, 0))(t))
}

// storied has a reflog with every kind of move, a result, a tag, and spans with and without a commit.
func storied(t *testing.T) *work {
	w := newWork(t)
	first := w.commit(tree{"a": "1"})
	w.commit(tree{"a": "2"})
	w.reset(first)
	w.during("night", 0, tree{"a": "3"})
	w.during("idle", 1, tree{})
	s, ci := w.Store(), repo.WithActor(ctx, "ci")
	assert.Must(s.SetLabel(ci, "side", first.String(), repo.LabelOptions{}))(t)
	assert.Must(s.DeleteLabel(ci, "side", repo.LabelOptions{}))(t)
	assert.Must(s.SetLabel(ci, "side", "main", repo.LabelOptions{}))(t)
	assert.Must(s.WriteFile(ctx, "main", "detached", strings.NewReader("d"), repo.PublishOptions{Detach: true}))(t)
	assert.Must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "annotated"}))(t)
	return w
}

func TestBundleRoundTrip(t *testing.T) {
	from, to := storied(t), newWork(t)
	large := make([]byte, 2<<20)
	assert.Must(rand.NewChaCha8([32]byte{}).Read(large))(t)
	from.commit(tree{"large": string(large), "twin": "=> large", "link": "-> a", "empty": "/"})
	assert.Must(from.Store().SetKey(ctx, "main", "k", strings.NewReader("v"), repo.PublishOptions{}))(t)
	wide := assert.Must(from.Store().Workspace(ctx, "side"))(t)
	for i := range 5000 {
		assert.NoError(t, wide.WriteFile(fmt.Sprint("wide/", i), strings.NewReader("x")))
	}
	assert.Must(wide.Publish(ctx, repo.PublishOptions{}))(t)
	assert.NoError(t, wide.Close())

	file := from.bundle()
	assert.Equal(t, "outcomes", assert.Must(unbundle(to.Store(), file, false))(t), "main created;side created;v1 created;")
	assert.Equal(t, "logs", logsOf(t, to.Store()), logsOf(t, from.Store()))
	to.expectStored(from.head("main"), from.stored(from.head("main")))
	assert.Equal(t, "run", assert.Must(to.Store().Explain(ctx, "main", "a", 1))(t)[0].Span.Run, "night")
	assert.Equal(t, "spans of the idle run", len(assert.Must(to.Store().Run(ctx, "idle"))(t).Spans), 1)

	to.faults.Set(func(op disk.Op, path string) error {
		if op == disk.OpWrite {
			t.Errorf("the second import wrote %s", path)
		}
		return nil
	})
	assert.Equal(t, "again", assert.Must(unbundle(to.Store(), file, false))(t), "main unchanged;side unchanged;v1 unchanged;")
	to.faults.Clear()

	part := newWork(t).Store()
	assert.Equal(t, "one name", assert.Must(unbundle(part, from.bundle("side"), false))(t), "side created;")
	assert.Equal(t, "its results", len(assert.Must(part.Results(ctx, 0))(t)), 0)
	assert.Equal(t, "its runs", len(assert.Must(part.Runs(ctx, 0))(t)), 1)
}

func TestBundleMovesOnlyForwards(t *testing.T) {
	from, to := newWork(t), newWork(t).Store()
	first := from.commit(tree{"a": "1"})
	assert.Must(unbundle(to, from.bundle(), false))(t)
	second := from.commit(tree{"a": "2"})
	assert.Equal(t, "forwards", assert.Must(unbundle(to, from.bundle("main"), false))(t), "main advanced;")
	from.reset(first)
	assert.Equal(t, "backwards", assert.Must(unbundle(to, from.bundle("main"), false))(t), "main ahead;")
	other := from.commit(tree{"a": "3"})
	for range 2 {
		rejected := assert.As[*repo.RejectedError](t, assert.ErrOf(unbundle(to, from.bundle("main"), false)))
		assert.Equal(t, "the two sides", [2]repo.Revision{rejected.Current, rejected.Kept}, [2]repo.Revision{second, other})
		assert.Equal(t, "results", len(assert.Must(to.Results(ctx, 0))(t)), 1)
	}
	assert.Equal(t, "forced", assert.Must(unbundle(to, from.bundle("main"), true))(t), "main forced;")
	assert.Equal(t, "head", assert.Must(to.Resolve(ctx, "main"))(t), other)
}

func TestInterruptedBundleImportFinishes(t *testing.T) {
	from := storied(t)
	file, want := from.bundle(), logsOf(t, from.Store())
	for allowed, stopped := int32(0), true; stopped; allowed += 2 {
		to := newWork(t)
		var writes atomic.Int32
		to.faults.Set(func(op disk.Op, path string) error {
			if op == disk.OpWrite && !strings.Contains(path, "/packs/") && writes.Add(1) > allowed {
				return errors.New("stopped")
			}
			return nil
		})
		stopped = assert.ErrOf(unbundle(to.Store(), file, false)) != nil
		to.faults.Clear()
		assert.Must(unbundle(to.Store(), file, false))(t)
		assert.Equal(t, "logs", logsOf(t, to.Store()), want)
		assert.Equal(t, "stopped at once", stopped || allowed > 0, true)
	}
}

// resealed is a bundle with a true checksum, of the records that keep passes and then some entries.
func resealed(t *testing.T, file []byte, keep func(bundle.Type) bool, more ...refs.Entry) []byte {
	var out bytes.Buffer
	assert.NoError(t, bundle.Write(&out, func(add func(bundle.Type, []byte) error) error {
		err := bundle.Read(bytes.NewReader(file), func(t bundle.Type, data []byte) error {
			if !keep(t) {
				return nil
			}
			return add(t, data)
		})
		for _, e := range more {
			err = errors.Join(err, add(bundle.Entry, assert.Must(e.MarshalBinary())(t)))
		}
		return err
	}))
	return out.Bytes()
}

func commitEntry(space refs.Space, name string, to repo.Revision, message string) refs.Entry {
	return refs.Entry{Ref: refs.Ref{Space: space, Name: name}, Seq: 1, Op: refs.Push, Message: message,
		To: refs.Target{Kind: objects.KindCommit, ID: to.Commit, Snapshot: to.CA}}
}

func TestBadBundleChangesNothing(t *testing.T) {
	from := storied(t)
	file, head, to := from.bundle(), from.head("main"), newWork(t).Store()
	empty, random := logsOf(t, to), rand.New(rand.NewPCG(1, 2))
	refuses := func(to *repo.Store, file []byte, kind error) {
		t.Helper()
		assert.Refused(t, assert.ErrOf(unbundle(to, file, false)), kind)
		assert.Equal(t, "logs", logsOf(t, to), empty)
	}
	for range 40 {
		flipped := bytes.Clone(file)
		flipped[12+random.IntN(len(file)-12)] ^= 1 << random.IntN(8)
		refuses(to, flipped, repo.ErrInvalid)
		refuses(to, file[:random.IntN(len(file))], repo.ErrInvalid)
	}
	refuses(to, slices.Concat(file[:8], []byte{2}, file[9:]), repo.ErrFormat)
	for _, lost := range []objects.Kind{objects.KindChunk, objects.KindTree, objects.KindSnapshot, objects.KindCommit, objects.KindTag} {
		refuses(newWork(t).Store(), resealed(t, file, func(t bundle.Type) bool { return t != bundle.Type(lost) }), repo.ErrInvalid)
	}
	for _, e := range []refs.Entry{
		commitEntry(refs.Labels, "x", repo.Revision{Commit: head.Commit, CA: head.Commit}, ""),
		commitEntry(refs.System, "other", head, ""),
		commitEntry(refs.System, "grafts", head, assert.Must(from.Store().Resolve(ctx, "main~1"))(t).String()),
		{Ref: refs.Ref{Space: refs.Labels, Name: "main"}, Seq: 9, Op: refs.Delete},
	} {
		refuses(to, resealed(t, file, func(bundle.Type) bool { return true }, e), repo.ErrInvalid)
	}
}

func TestBundlesObeyThePolicy(t *testing.T) {
	from, to := storied(t), newWork(t)
	guarded := from.under(denying(t, `input.op == "pull"; input.label == "side"`)).Store()
	assert.Refused(t, assert.ErrOf(guarded.CreateBundle(ctx, io.Discard)), repo.ErrDenied)
	assert.Refused(t, assert.ErrOf(guarded.CreateBundle(ctx, io.Discard, "side")), repo.ErrDenied)
	assert.Must(guarded.CreateBundle(ctx, io.Discard, "main"))(t)
	assert.Refused(t, assert.ErrOf(from.under(denying(t, `input.label == null`)).Store().CreateBundle(ctx, io.Discard)), repo.ErrDenied)
	file, empty := from.bundle(), logsOf(t, to.Store())
	for _, label := range []string{`"side"`, `"v1"`, "null"} {
		assert.Refused(t, assert.ErrOf(unbundle(to.under(denying(t, "input.label == "+label)).Store(), file, false)), repo.ErrDenied)
		assert.Equal(t, "logs", logsOf(t, to.Store()), empty)
	}
}

func TestBundleCarriesGrafts(t *testing.T) {
	// grafted has main at a child of a cut commit, whose twin has one more parent.
	grafted := func(loop bool) []byte {
		var out bytes.Buffer
		assert.NoError(t, bundle.Write(&out, func(add func(bundle.Type, []byte) error) error {
			s := recorder{add: add, held: map[objects.ID][]byte{}}
			empty := assert.Must(objects.WriteSnapshot(s, objects.EmptySnapshot()))(t)
			commit := func(message string, generation uint64, parents ...objects.ID) repo.Revision {
				who := objects.Signature{Name: "n", Email: "e", When: time.Unix(1, 0).UTC()}
				return repo.Revision{CA: empty, Commit: assert.Must(objects.WriteCommit(s, objects.Commit{
					Snapshot: empty, Parents: parents, Generation: generation, Shallow: generation == objects.CutGeneration, Author: who, Committer: who, Message: message,
				}))(t)}
			}
			cut := commit("cut", objects.CutGeneration)
			child := commit("child", objects.CutGeneration+1, cut.Commit)
			twin := commit("cut", 2, commit("root", 1).Commit)
			if loop {
				twin = commit("cut", objects.CutGeneration+2, child.Commit)
			}
			return errors.Join(add(bundle.Entry, assert.Must(commitEntry(refs.Labels, "main", child, "").MarshalBinary())(t)),
				add(bundle.Entry, assert.Must(commitEntry(refs.System, "grafts", twin, cut.String()).MarshalBinary())(t)))
		}))
		return out.Bytes()
	}
	from, to := newWork(t), newWork(t).Store()
	assert.Refused(t, assert.ErrOf(unbundle(to, grafted(true), false)), repo.ErrInvalid)
	assert.Must(unbundle(from.Store(), grafted(false), false))(t)
	assert.Must(unbundle(to, from.bundle("main"), false))(t)
	assert.Equal(t, "beneath the cut", assert.Must(to.ReadCommit(ctx, "main~2"))(t).Message, "root")
}

// recorder writes objects straight to a bundle.
type recorder struct {
	objects.ReadWriter
	add  func(bundle.Type, []byte) error
	held map[objects.ID][]byte
}

func (r recorder) Get(_ objects.Kind, id objects.ID) ([]byte, error) { return r.held[id], nil }

func (r recorder) Put(kind objects.Kind, data []byte) (objects.ID, error) {
	r.held[objects.Sum(kind, data)] = bytes.Clone(data)
	return objects.Sum(kind, data), r.add(bundle.Type(kind), data)
}
