package repo_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// sentBy writes f on a label as an actor.
func sentBy(t *testing.T, s *repo.Store, actor, label string) repo.Revision {
	return assert.Must(s.WriteFile(repo.WithActor(ctx, actor), label, "f", strings.NewReader("by "+actor), repo.PublishOptions{}))(t).To
}

// expectActors checks who explain says sent f, newest first, with the index as it is and made anew.
func expectActors(t *testing.T, s *repo.Store, rev, want string) {
	t.Helper()
	for _, index := range []string{"as it was", "made anew"} {
		var got []string
		for _, write := range assert.Must(s.Explain(ctx, rev, "f", 0))(t) {
			got = append(got, write.Actor)
		}
		assert.Equal(t, "the actors on "+rev+", with the index "+index, strings.Join(got, ","), want)
		if index == "as it was" {
			assert.NoError(t, os.Remove(s.Path()+"/cache/history.db"))
		}
	}
}

// storeWithClock's clock moves on by *step each time that it is read.
func storeWithClock(t *testing.T, step *time.Duration) *repo.Store {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	s := assert.Must(repo.Init(tempDir(t), repo.Options{Now: func() time.Time {
		now = now.Add(*step)
		return now
	}}))(t)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestExplainNamesWhoFirstSentACommit(t *testing.T) {
	step := time.Second
	s := storeWithClock(t, &step)
	sentBy(t, s, "", "main")
	sentBy(t, s, "ann", "main")
	expectActors(t, s, "main", "ann,")

	assert.Must(s.SetLabel(repo.WithActor(ctx, "forker"), "fork", "main", repo.LabelOptions{}))(t)
	sentBy(t, s, "bob", "fork")
	assert.Must(s.Push(repo.WithActor(ctx, "lander"), "fork", repo.PushOptions{Label: "main"}))(t)
	assert.Must(s.CreateTag(repo.WithActor(ctx, "tagger"), "v1", "main", repo.TagOptions{Message: "the first"}))(t)
	expectActors(t, s, "main", "bob,ann,")
}

func TestAClockThatIsBehindTakesNoCredit(t *testing.T) {
	step := -time.Second
	s := storeWithClock(t, &step)
	sentBy(t, s, "ann", "main")
	sentBy(t, s, "bob", "main")
	expectActors(t, s, "main", "bob,ann")
	sentBy(t, s, "cy", "main")
	expectActors(t, s, "main", "cy,bob,ann")
}

func TestALaterMoveIsNotCreditedWithAnExpiredOne(t *testing.T) {
	step := time.Second
	s := storeWithClock(t, &step)
	sentBy(t, s, "ann", "main")
	assert.Must(s.SetLabel(repo.WithActor(ctx, "forker"), "fork", "main", repo.LabelOptions{}))(t)
	sentBy(t, s, "bob", "main")
	assert.Must(s.GC(ctx, repo.GCOptions{Retention: new(time.Duration(0))}))(t)
	sentBy(t, s, "cy", "main")
	expectActors(t, s, "main", "cy,,")

	step = time.Hour
	sentBy(t, s, "dee", "main")
	step = time.Second
	assert.Must(s.GC(ctx, repo.GCOptions{Retention: new(30 * time.Minute)}))(t)
	expectActors(t, s, "main", "dee,,,")
}
