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
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// richSession has something of all that a store can hold.
func richSession(t *testing.T) *session {
	s := newSite(t).start(t)
	assert.NoError(t, s.addGarbage(edits("junk", 0)))
	for i, name := range []string{"merge", "tag"} {
		want := operations[name].prepare(s, i+1).digest()
		s.ack(assert.Must(operations[name].act(s, i+1))(t), want)
	}
	assert.Must(s.dir.SetKey(ctx, "key", strings.NewReader("value"), repo.PublishOptions{}))(t)
	for n := range 2 {
		action := assert.Must(s.dir.Begin(ctx, repo.SpanOptions{Run: "build", Name: "make"}))(t)
		want := s.write(edits("built", n))
		s.ack(assert.Must(action.End(ctx, 0))(t).Revision, want.digest())
	}
	s.commit(files{"large": testenv.Noise("large", 300<<10)})
	assert.Must(s.store.Edit(ctx, "main", repo.PublishOptions{Detach: true}, edits("detached", 0).stage))(t)
	s.write(files{"unsaved": []byte("work\n")})
	return s
}

// survey is what can be learnt from a store. A question that met an error has no answer.
type survey struct {
	answers map[string]string
	warned  atomic.Bool
	sound   bool // in the view of a full check
}

func surveyOf(t *testing.T, at site, acked acknowledged) *survey {
	v := &survey{answers: map[string]string{}}
	o := at.options()
	o.Warn = func(string) { v.warned.Store(true) }
	ask := func(question string) func(any, error) {
		return func(answer any, err error) {
			if err == nil {
				v.answers[question] = fmt.Sprintf("%#v", answer)
			}
		}
	}
	s, err := repo.Open(at.store(), o)
	if err != nil {
		return v
	}
	defer s.Close()
	// The check comes first, before a read can repair anything. It opens the store
	// separately, so that its warnings do not count as those of the reads.
	if other, err := repo.Open(at.store(), at.options()); err == nil {
		report, err := other.Check(ctx, repo.CheckOptions{Full: true})
		v.sound = err == nil && report.OK()
		assert.NoError(t, other.Close())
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
	if d, err := repo.OpenDir(ctx, at.path("work"), o); err == nil {
		defer d.Close()
		status, err := d.Status(ctx, repo.StatusOptions{})
		ask("status")(fmt.Sprint(status.Label, status.Base, status.CA, status.Changes), err)
	}
	return v
}

// corruption flips a bit of a file, or cuts the file short.
type corruption struct {
	at   int
	flip byte // 0 for a cut
}

func (c corruption) apply(data []byte) []byte {
	if c.flip == 0 {
		return data[:c.at]
	}
	data = bytes.Clone(data)
	data[c.at] ^= c.flip
	return data
}

// corruptions picks places at a file's start, middle and end, since headers and footers are a small part of it.
func corruptions(random *rand.Rand, data []byte, isLog bool) (all []corruption) {
	size := len(data)
	for range scale(1, 12) {
		// Much of a database is padding, so the middle sample moves on to a byte in use.
		middle := min(size-1, size-len(bytes.TrimLeft(data[random.IntN(size):], "\x00")))
		for _, at := range []int{random.IntN(min(size, 48)), middle, size - 1 - random.IntN(min(size, 48))} {
			all = append(all, corruption{at: at, flip: 1 << random.IntN(8)})
		}
		all = append(all, corruption{at: random.IntN(size)})
	}
	if at := bytes.LastIndexByte(data[:size-1], 0xA5); isLog && at > 0 {
		all = append(all, corruption{at: at + 1}) // This byte ends each record.
	}
	return append(all, corruption{at: 0})
}

func TestDamageGivesTheRightBytesOrAnError(t *testing.T) {
	for _, state := range []string{"before gc", "after gc"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := richSession(t)
			random := rand.New(rand.NewPCG(6, 1))
			if state == "after gc" {
				assert.Must(s.store.GC(ctx, keepNothing))(t)
			}
			assert.NoError(t, s.acked.audit(s.store.Path()))
			right := surveyOf(t, s.site, s.acked)
			if !right.sound || right.warned.Load() || len(right.answers) != len(s.acked)+7 {
				t.Fatalf("with no damage: %+v", right)
			}
			tried := 0
			image := assert.Must(readFiles(os.DirFS(s.store.Path())))(t)
			// A directory whose whole state is cut off becomes a new workspace, and rewrites these.
			home := assert.Must(readFiles(os.DirFS(s.path("home"))))(t)
			local := assert.Must(readFiles(os.DirFS(s.path("work/.snap"))))(t)
			maps.DeleteFunc(image, func(_ string, data []byte) bool { return len(data) == 0 })
			for _, path := range slices.Sorted(maps.Keys(image)) {
				isLog := bytes.HasPrefix(image[path], []byte("snap log"))
				isPack := strings.HasSuffix(path, ".pack")
				for _, c := range corruptions(random, image[path], isLog) {
					assert.NoError(t, os.RemoveAll(s.store.Path()))
					assert.NoError(t, image.with(files{path: c.apply(image[path])}).write(s.store.Path()))
					assert.NoError(t, home.write(s.path("home")))
					assert.NoError(t, local.write(s.path("work/.snap")))
					got := surveyOf(t, s.site, s.acked)
					what := fmt.Sprintf("%s (%d bytes) with %+v", path, len(image[path]), c)
					// A log that is cut short may give an earlier state, if it warns. Commits must still be right.
					steppedBack := isLog && c.flip == 0 && got.warned.Load()
					if strings.HasPrefix(path, "cache/") && c.flip != 0 {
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
			t.Logf("%d corruptions of %d files", tried, len(image))
		})
	}
}
