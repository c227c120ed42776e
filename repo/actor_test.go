package repo_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
)

// sentBy writes f on a label as an actor.
func sentBy(s *repo.Store, actor, label string) repo.Revision {
	return must(s.WriteFile(repo.WithActor(ctx, actor), label, "f", strings.NewReader("by "+actor), repo.PublishOptions{})).To
}

// expectActors checks who explain says sent f, newest first, with the index as it is and made anew.
func expectActors(t *testing.T, s *repo.Store, rev, want string) {
	t.Helper()
	for _, index := range []string{"as it was", "made anew"} {
		var got []string
		for _, write := range must(s.Explain(ctx, rev, "f", 0)) {
			got = append(got, write.Actor)
		}
		equal(t, "the actors on "+rev+", with the index "+index, strings.Join(got, ","), want)
		if index == "as it was" {
			check(t, os.Remove(s.Path()+"/cache/history.db"))
		}
	}
}

// storeWithClock's clock moves on by *step each time that it is read.
func storeWithClock(t *testing.T, step *time.Duration) *repo.Store {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := must(repo.Init(tempDir(t), repo.Options{Now: func() time.Time {
		now = now.Add(*step)
		return now
	}}))
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestExplainNamesWhoFirstSentACommit(t *testing.T) {
	step := time.Second
	s := storeWithClock(t, &step)
	sentBy(s, "", "main")
	sentBy(s, "ann", "main")
	expectActors(t, s, "main", "ann,")

	must(s.SetLabel(repo.WithActor(ctx, "forker"), "fork", "main", repo.LabelOptions{}))
	sentBy(s, "bob", "fork")
	must(s.Push(repo.WithActor(ctx, "lander"), "fork", repo.PushOptions{Label: "main"}))
	must(s.CreateTag(repo.WithActor(ctx, "tagger"), "v1", "main", repo.TagOptions{Message: "the first"}))
	expectActors(t, s, "main", "bob,ann,")
}

func TestAClockThatIsBehindTakesNoCredit(t *testing.T) {
	step := -time.Second
	s := storeWithClock(t, &step)
	sentBy(s, "ann", "main")
	sentBy(s, "bob", "main")
	expectActors(t, s, "main", "bob,ann")
	sentBy(s, "cy", "main")
	expectActors(t, s, "main", "cy,bob,ann")
}

func TestALaterMoveIsNotCreditedWithAnExpiredOne(t *testing.T) {
	step := time.Second
	s := storeWithClock(t, &step)
	sentBy(s, "ann", "main")
	must(s.SetLabel(repo.WithActor(ctx, "forker"), "fork", "main", repo.LabelOptions{}))
	sentBy(s, "bob", "main")
	must(s.GC(ctx, repo.GCOptions{Retention: new(time.Duration(0))}))
	sentBy(s, "cy", "main")
	expectActors(t, s, "main", "cy,,")

	step = time.Hour
	sentBy(s, "dee", "main")
	step = time.Second
	must(s.GC(ctx, repo.GCOptions{Retention: new(30 * time.Minute)}))
	expectActors(t, s, "main", "dee,,,")
}
