package stress

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snap/snap/repo"
)

// richScene has something of all that a store can hold.
func richScene(t *testing.T) *scene {
	s := newPlace(t).start(t)
	check(t, s.litter(edits("junk", 0)))
	for i, name := range []string{"merge", "tag"} {
		want := operations[name].prepare(s, i+1).digest()
		s.ack(must(operations[name].act(s, i+1)), want)
	}
	must(s.dir.SetKey(ctx, "key", strings.NewReader("value"), repo.PublishOptions{}))
	for n := range 2 {
		action := must(s.dir.Begin(ctx, repo.SpanOptions{Run: "build", Name: "make"}))
		want := s.write(edits("built", n))
		s.ack(must(action.End(ctx, 0)).Revision, want.digest())
	}
	s.commit(files{"large": noise("large", 300<<10)})
	must(s.store.Edit(ctx, "main", repo.PublishOptions{Detach: true}, edits("detached", 0).stage))
	s.write(files{"unsaved": []byte("work\n")})
	return s
}

// survey is what can be learnt from a store. A question that met an error has no answer.
type survey struct {
	answers map[string]string
	warned  atomic.Bool
	sound   bool // in the view of a full check
}

func surveyOf(p place, acked ledger) *survey {
	v, o := &survey{answers: map[string]string{}}, p.options()
	o.Warn = func(string) { v.warned.Store(true) }
	ask := func(question string) func(any, error) {
		return func(answer any, err error) {
			if err == nil {
				v.answers[question] = fmt.Sprintf("%#v", answer)
			}
		}
	}
	s, err := repo.Open(p.store(), o)
	if err != nil {
		return v
	}
	defer s.Close()
	// The check has a store of its own, and comes first, so that it gets no help and gives no warning.
	if other, err := repo.Open(p.store(), p.options()); err == nil {
		report, err := other.Check(ctx, repo.CheckOptions{Full: true})
		v.sound = err == nil && report.OK()
		must(0, other.Close())
	}
	for commit := range acked {
		ask("commit " + commit)(storedDigest(s, commit))
	}
	ask("labels")(s.Labels(ctx))
	ask("tags")(s.Tags(ctx))
	ask("reflog")(s.Reflog(ctx, "main", 0))
	ask("results")(s.Results(ctx, 0))
	ask("runs")(s.Runs(ctx, 0))
	if snapshot, err := s.Snapshot(ctx, "main"); err == nil {
		if value, err := snapshot.Value("key"); err == nil {
			ask("key")(io.ReadAll(value))
		}
	}
	if d, err := repo.OpenDir(ctx, p.path("work"), o); err == nil {
		defer d.Close()
		status, err := d.Status(ctx, repo.StatusOptions{})
		ask("status")(fmt.Sprint(status.Label, status.Base, status.CA, status.Changes), err)
	}
	return v
}

// harm is a file with a flipped bit, or cut short.
type harm struct {
	at   int
	flip byte // 0 for a cut
}

func (h harm) to(data []byte) []byte {
	if h.flip == 0 {
		return data[:h.at]
	}
	data = bytes.Clone(data)
	data[h.at] ^= h.flip
	return data
}

// harms samples a file's start, middle and end, since headers and footers are a small part of it.
func harms(random *rand.Rand, data []byte, isLog bool) (all []harm) {
	size := len(data)
	for range scale(1, 12) {
		// Much of a database is padding, so the middle sample moves on to a byte in use.
		middle := min(size-1, size-len(bytes.TrimLeft(data[random.IntN(size):], "\x00")))
		for _, at := range []int{random.IntN(min(size, 48)), middle, size - 1 - random.IntN(min(size, 48))} {
			all = append(all, harm{at, 1 << random.IntN(8)})
		}
		all = append(all, harm{at: random.IntN(size)})
	}
	if at := bytes.LastIndexByte(data[:size-1], 0xA5); isLog && at > 0 {
		all = append(all, harm{at: at + 1}) // This byte ends each record.
	}
	return append(all, harm{at: 0})
}

func TestDamageGivesTheRightBytesOrAnError(t *testing.T) {
	for _, state := range []string{"before gc", "after gc"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s, random := richScene(t), rand.New(rand.NewPCG(6, 1))
			if state == "after gc" {
				must(s.store.GC(ctx, keepNothing))
			}
			check(t, s.acked.audit(s.store.Path()))
			right := surveyOf(s.place, s.acked)
			if !right.sound || right.warned.Load() || len(right.answers) != len(s.acked)+7 {
				t.Fatalf("with no damage: %+v", right)
			}
			image, tried := must(readFiles(os.DirFS(s.store.Path()))), 0
			// A directory whose whole state is cut off becomes a new workspace, and rewrites these.
			home, local := must(readFiles(os.DirFS(s.path("home")))), must(readFiles(os.DirFS(s.path("work/.snap"))))
			maps.DeleteFunc(image, func(_ string, data []byte) bool { return len(data) == 0 })
			for _, path := range slices.Sorted(maps.Keys(image)) {
				isLog, isPack := bytes.HasPrefix(image[path], []byte("snap log")), strings.HasSuffix(path, ".pack")
				for _, h := range harms(random, image[path], isLog) {
					check(t, os.RemoveAll(s.store.Path()), image.with(files{path: h.to(image[path])}).write(s.store.Path()))
					check(t, home.write(s.path("home")), local.write(s.path("work/.snap")))
					got, what := surveyOf(s.place, s.acked), fmt.Sprintf("%s (%d bytes) with %+v", path, len(image[path]), h)
					steppedBack := isLog && h.flip == 0 && got.warned.Load()
					if strings.HasPrefix(path, "cache/") && h.flip != 0 {
						delete(got.answers, "runs") // SQLite keeps no checksums; see docs/provenance.md.
					}
					for question, answer := range got.answers {
						if answer != right.answers[question] && (!steppedBack || strings.HasPrefix(question, "commit")) {
							t.Errorf("%s: %s:\n got %.300s\nwant %.300s", what, question, answer, right.answers[question])
						}
					}
					tried++
					if got.sound && (isLog || isPack) {
						t.Errorf("%s: a full check finds nothing", what)
					}
				}
			}
			t.Logf("%d harms to %d files", tried, len(image))
		})
	}
}
