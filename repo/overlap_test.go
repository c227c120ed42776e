package repo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// openSpan is what the model knows of a span.
type openSpan struct {
	id, run  string
	paths    []string
	readOnly bool
}

// runsOf applies the rules: it lists the runs that a write to path may be put down to.
func runsOf(open []openSpan, path string) []string {
	var declared, anything []string
	for _, s := range open {
		switch {
		case slices.Contains(s.paths, path):
			declared = append(declared, s.run)
		case len(s.paths) == 0 && !s.readOnly:
			anything = append(anything, s.run)
		}
	}
	if len(declared) == 0 {
		declared = anything
	}
	return slices.Compact(slices.Sorted(slices.Values(declared)))
}

// overlapAtRandom writes each file once, and returns the runs of each. Half of them are private.
func overlapAtRandom(w *work, random *rand.Rand) map[string][]string {
	writers := map[string][]string{}
	pick := func() string {
		return fmt.Sprintf("d%d/f%d%s", random.IntN(3), random.IntN(4), []string{"", ".o"}[random.IntN(2)])
	}
	var open []openSpan
	end := func(i int) {
		assert.Must(w.EndSpanWith(ctx, repo.SpanEnding{ID: open[i].id}))(w.t)
		open = slices.Delete(open, i, i+1)
	}
	for step := range 40 {
		switch choice := random.IntN(4); {
		case choice == 0 || step < 2:
			s := openSpan{id: fmt.Sprint(step), run: []string{"a", "b"}[step%2], readOnly: step > 1 && random.IntN(5) == 0}
			if !s.readOnly && random.IntN(3) > 0 {
				s.paths = []string{pick(), pick()}
			}
			assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "tool", ID: s.id, Run: s.run, Paths: s.paths, ReadOnly: s.readOnly}))(w.t)
			open = append(open, s)
		case choice == 1 && len(open) > 0:
			end(random.IntN(len(open)))
		default:
			path := pick()
			if len(open) > 0 && len(open[0].paths) > 0 && choice == 2 {
				path = open[0].paths[0]
			}
			if _, isWritten := writers[path]; !isWritten {
				writers[path] = runsOf(open, path)
				w.write(tree{path: "new"})
			}
		}
	}
	for len(open) > 0 {
		end(0)
	}
	return writers
}

func TestUndoingARunTakesJustWhatTheRulesGiveIt(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWork(t)
			w.commit(tree{".gitignore": "*.o\n"})
			writers := overlapAtRandom(w, rand.New(rand.NewPCG(seed, 0)))
			for _, shared := range []bool{false, true} {
				if _, err := w.Revert(ctx, repo.RevertOptions{Run: "a", Shared: shared}); err != nil {
					assert.Refused(t, err, repo.ErrUnchanged)
				}
				now := readTree(t, w.Root())
				for _, path := range slices.Sorted(maps.Keys(writers)) {
					runs := writers[path]
					_, stays := now[path]
					assert.Equal(t, fmt.Sprintf("%s of %v stays, with shared %t", path, runs, shared), stays, !slices.Contains(runs, "a") || len(runs) > 1 && !shared)
				}
			}
		})
	}
}

func TestAnEditAnHourLaterIsNotTheTools(t *testing.T) {
	w := newWork(t)
	now := time.Now()
	w.options.Now = func() time.Time { return now }
	w = w.at(w.Root())
	w.commit(tree{"own": "0", "mine": "0"})
	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "Edit", ID: "1", Run: "agent", Paths: []string{"own"}}))(t)
	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "Bash", ID: "2", Run: "agent"}))(t)
	w.write(tree{"own": "the tool's"})
	now = now.Add(time.Hour)
	w.write(tree{"mine": "a person's"})

	assert.Must(w.Revert(ctx, repo.RevertOptions{Run: "agent"}))(t)
	w.expect(tree{"own": "0", "mine": "a person's"})
	last := assert.Must(w.Store().Explain(ctx, "", "mine", 1))(t)[0]
	assert.Equal(t, "it is in a run", last.Span != nil, false)
	assert.Equal(t, "who may have made it", last.Doubt().Possibly[0].Title, "Bash")
	assert.Equal(t, "open spans", len(w.status().UnderWay), 0)
}

func TestARunIsKnownByAPrefixOrByItsConversation(t *testing.T) {
	w := newWork(t)
	conversation := repo.ConversationRun("claude", "an-id")
	for _, run := range []string{conversation, "night-10", "nap"} {
		assert.Must(w.Store().LogSpan(ctx, repo.Span{Run: run, Name: "Read"}))(t)
	}
	for text, want := range map[string]string{"an-id": conversation, conversation[:9]: conversation, "ni": "night-10"} {
		assert.Equal(t, text, assert.Must(w.Store().RunName(ctx, text))(t), want)
	}
	for _, text := range []string{"n", "night-1", "day", ""} {
		assert.Refused(t, assert.ErrOf(w.Store().RunName(ctx, text)), repo.ErrNotFound)
	}
}
