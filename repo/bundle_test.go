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
)

func (w *work) bundle(names ...string) []byte {
	var file bytes.Buffer
	must(w.Store().CreateBundle(ctx, &file, names...))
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
func logsOf(s *repo.Store) string {
	moves := must(s.Results(ctx, 0))
	for _, l := range must(s.Labels(ctx)) {
		moves = append(moves, must(s.Reflog(ctx, l.Name, 0))...)
	}
	for i := range moves {
		moves[i].RequestID = ""
	}
	return fmt.Sprintf("%+v\n%+v\n%+v", moves, must(s.Tags(ctx)), must(s.Runs(ctx, 0)))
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
	must(s.SetLabel(ci, "side", first.String(), repo.LabelOptions{}))
	must(s.DeleteLabel(ci, "side", repo.LabelOptions{}))
	must(s.SetLabel(ci, "side", "main", repo.LabelOptions{}))
	must(s.WriteFile(ctx, "main", "detached", strings.NewReader("d"), repo.PublishOptions{Detach: true}))
	must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "annotated"}))
	return w
}

func TestBundleRoundTrip(t *testing.T) {
	from, to := storied(t), newWork(t)
	large := make([]byte, 2<<20)
	must(rand.NewChaCha8([32]byte{}).Read(large))
	from.commit(tree{"large": string(large), "twin": "=> large", "link": "-> a", "empty": "/"})
	must(from.Store().SetKey(ctx, "main", "k", strings.NewReader("v"), repo.PublishOptions{}))
	wide := must(from.Store().Workspace(ctx, "side"))
	for i := range 5000 {
		check(t, wide.WriteFile(fmt.Sprint("wide/", i), strings.NewReader("x")))
	}
	must(wide.Publish(ctx, repo.PublishOptions{}))
	check(t, wide.Close())

	file := from.bundle()
	equal(t, "outcomes", must(unbundle(to.Store(), file, false)), "main created;side created;v1 created;")
	equal(t, "logs", logsOf(to.Store()), logsOf(from.Store()))
	to.expectStored(from.head("main"), from.stored(from.head("main")))
	equal(t, "run", must(to.Store().Explain(ctx, "main", "a", 1))[0].Span.Run, "night")
	equal(t, "spans of the idle run", len(must(to.Store().Run(ctx, "idle")).Spans), 1)

	hook(t, func(op disk.Op, path string) error {
		if op == disk.OpWrite {
			t.Errorf("the second import wrote %s", path)
		}
		return nil
	})
	equal(t, "again", must(unbundle(to.Store(), file, false)), "main unchanged;side unchanged;v1 unchanged;")
	disk.Hook = nil

	part := newWork(t).Store()
	equal(t, "one name", must(unbundle(part, from.bundle("side"), false)), "side created;")
	equal(t, "its results", len(must(part.Results(ctx, 0))), 0)
	equal(t, "its runs", len(must(part.Runs(ctx, 0))), 1)
}

func TestBundleMovesOnlyForwards(t *testing.T) {
	from, to := newWork(t), newWork(t).Store()
	first := from.commit(tree{"a": "1"})
	must(unbundle(to, from.bundle(), false))
	second := from.commit(tree{"a": "2"})
	equal(t, "forwards", must(unbundle(to, from.bundle("main"), false)), "main advanced;")
	from.reset(first)
	equal(t, "backwards", must(unbundle(to, from.bundle("main"), false)), "main ahead;")
	other := from.commit(tree{"a": "3"})
	for range 2 {
		rejected := as[*repo.RejectedError](t, errOf(unbundle(to, from.bundle("main"), false)))
		equal(t, "the two sides", [2]repo.Revision{rejected.Current, rejected.Kept}, [2]repo.Revision{second, other})
		equal(t, "results", len(must(to.Results(ctx, 0))), 1)
	}
	equal(t, "forced", must(unbundle(to, from.bundle("main"), true)), "main forced;")
	equal(t, "head", must(to.Resolve(ctx, "main")), other)
}

func TestInterruptedBundleImportFinishes(t *testing.T) {
	from := storied(t)
	file, want := from.bundle(), logsOf(from.Store())
	for allowed, stopped := int32(0), true; stopped; allowed += 2 {
		to := newWork(t).Store()
		var writes atomic.Int32
		hook(t, func(op disk.Op, path string) error {
			if op == disk.OpWrite && !strings.Contains(path, "/packs/") && writes.Add(1) > allowed {
				return errors.New("stopped")
			}
			return nil
		})
		stopped, disk.Hook = errOf(unbundle(to, file, false)) != nil, nil
		must(unbundle(to, file, false))
		equal(t, "logs", logsOf(to), want)
		equal(t, "stopped at once", stopped || allowed > 0, true)
	}
}

// resealed is a bundle with a true checksum, of the records that keep passes and then some entries.
func resealed(t *testing.T, file []byte, keep func(bundle.Type) bool, more ...refs.Entry) []byte {
	var out bytes.Buffer
	check(t, bundle.Write(&out, func(add func(bundle.Type, []byte) error) error {
		err := bundle.Read(bytes.NewReader(file), func(t bundle.Type, data []byte) error {
			if !keep(t) {
				return nil
			}
			return add(t, data)
		})
		for _, e := range more {
			err = errors.Join(err, add(bundle.Entry, must(e.MarshalBinary())))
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
	empty, random := logsOf(to), rand.New(rand.NewPCG(1, 2))
	refuses := func(to *repo.Store, file []byte, kind error) {
		t.Helper()
		refused(t, errOf(unbundle(to, file, false)), kind)
		equal(t, "logs", logsOf(to), empty)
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
		commitEntry(refs.System, "grafts", head, must(from.Store().Resolve(ctx, "main~1")).String()),
		{Ref: refs.Ref{Space: refs.Labels, Name: "main"}, Seq: 9, Op: refs.Delete},
	} {
		refuses(to, resealed(t, file, func(bundle.Type) bool { return true }, e), repo.ErrInvalid)
	}
}

func TestBundlesObeyThePolicy(t *testing.T) {
	from, to := storied(t), newWork(t)
	guarded := from.under(denying(t, `input.op == "pull"; input.label == "side"`)).Store()
	refused(t, errOf(guarded.CreateBundle(ctx, io.Discard)), repo.ErrDenied)
	refused(t, errOf(guarded.CreateBundle(ctx, io.Discard, "side")), repo.ErrDenied)
	must(guarded.CreateBundle(ctx, io.Discard, "main"))
	refused(t, errOf(from.under(denying(t, `input.label == null`)).Store().CreateBundle(ctx, io.Discard)), repo.ErrDenied)
	file, empty := from.bundle(), logsOf(to.Store())
	for _, label := range []string{`"side"`, `"v1"`, "null"} {
		refused(t, errOf(unbundle(to.under(denying(t, "input.label == "+label)).Store(), file, false)), repo.ErrDenied)
		equal(t, "logs", logsOf(to.Store()), empty)
	}
}

func TestBundleCarriesGrafts(t *testing.T) {
	// grafted has main at a child of a cut commit, whose twin has one more parent.
	grafted := func(loop bool) []byte {
		var out bytes.Buffer
		check(t, bundle.Write(&out, func(add func(bundle.Type, []byte) error) error {
			s := recorder{add: add, held: map[objects.ID][]byte{}}
			empty := must(objects.WriteSnapshot(s, objects.EmptySnapshot()))
			commit := func(message string, generation uint64, parents ...objects.ID) repo.Revision {
				who := objects.Signature{Name: "n", Email: "e", When: time.Unix(1, 0).UTC()}
				return repo.Revision{CA: empty, Commit: must(objects.WriteCommit(s, objects.Commit{
					Snapshot: empty, Parents: parents, Generation: generation, Shallow: generation == objects.CutGeneration, Author: who, Committer: who, Message: message,
				}))}
			}
			cut := commit("cut", objects.CutGeneration)
			child := commit("child", objects.CutGeneration+1, cut.Commit)
			twin := commit("cut", 2, commit("root", 1).Commit)
			if loop {
				twin = commit("cut", objects.CutGeneration+2, child.Commit)
			}
			return errors.Join(add(bundle.Entry, must(commitEntry(refs.Labels, "main", child, "").MarshalBinary())),
				add(bundle.Entry, must(commitEntry(refs.System, "grafts", twin, cut.String()).MarshalBinary())))
		}))
		return out.Bytes()
	}
	from, to := newWork(t), newWork(t).Store()
	refused(t, errOf(unbundle(to, grafted(true), false)), repo.ErrInvalid)
	must(unbundle(from.Store(), grafted(false), false))
	must(unbundle(to, from.bundle("main"), false))
	equal(t, "beneath the cut", must(to.ReadCommit(ctx, "main~2")).Message, "root")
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
