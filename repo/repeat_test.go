package repo_test

import (
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// sameOutcome requires a repeat to report the first move.
func sameOutcome(t *testing.T, first, again repo.Move) {
	t.Helper()
	if first.Repeated || !again.Repeated || again.From != first.From || again.To != first.To {
		t.Errorf("%+v, then %+v", first, again)
	}
}

func TestRepeatingTheCommitThatEndedAMerge(t *testing.T) {
	w := forked(t)
	_ = assert.As[*repo.ConflictError](t, assert.ErrOf(w.Merge(ctx, "clash", repo.MergeOptions{})))
	w.write(tree{"a": "settled"})
	once := repo.CommitOptions{RequestID: "once"}
	first := assert.Must(w.Commit(ctx, once))(t)
	assert.Equal(t, "the message", first.Message, "Merge clash into main")
	sameOutcome(t, first.Move, assert.Must(w.Commit(ctx, once))(t).Move)
}

func TestRepeatingACommitLater(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1", "b": "1"})
	w.write(tree{"a": gone})
	once := repo.CommitOptions{Paths: []string{"a"}, RequestID: "once"}
	first := assert.Must(w.Commit(ctx, once))(t)
	sameOutcome(t, first.Move, assert.Must(w.Commit(ctx, once))(t).Move)
	w.commit(tree{"b": "2"})
	sameOutcome(t, first.Move, assert.Must(w.Commit(ctx, once))(t).Move)

	w.write(tree{"a": "not committed"})
	assert.Refused(t, assert.ErrOf(w.Commit(ctx, once)), repo.ErrInvalid)
}

func TestRepeatingAPushOfARelativeRevision(t *testing.T) {
	for name, versions := range map[string][]string{"it names another commit": {"1", "2", "3"}, "it names nothing": {"1", "2"}} {
		t.Run(name, func(t *testing.T) {
			w := newWork(t)
			for _, content := range versions {
				w.commit(tree{"a": content})
			}
			clone := w.clone().Store()
			once := repo.PushOptions{Force: true, RequestID: "once"}
			here := func() repo.Move { return assert.Must(clone.Push(ctx, "main~1", once))(t) }
			sameOutcome(t, here(), here())
			there := func() repo.Move { return assert.Must(clone.PushTo(ctx, "", "origin/main~1", once))(t).Move }
			sameOutcome(t, there(), there())
		})
	}
}

func TestRepeatingATagAndItsDeletion(t *testing.T) {
	w := forked(t)
	s, once := w.Store(), repo.TagOptions{Message: "A note", RequestID: "make"}
	tag := assert.Must(s.CreateTag(ctx, "v1", "ahead", once))(t)
	assert.Must(s.DeleteLabel(ctx, "ahead", repo.LabelOptions{}))(t)
	assert.Equal(t, "the repeat", assert.Must(s.CreateTag(ctx, "v1", "ahead", once))(t), tag)

	deleted := assert.Must(s.DeleteTagOnce(ctx, "v1", "delete"))(t)
	assert.Equal(t, "what it named", deleted.From, tag.Revision)
	assert.Must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{}))(t)
	sameOutcome(t, deleted, assert.Must(s.DeleteTagOnce(ctx, "v1", "delete"))(t))
	assert.Equal(t, "the newer tag", assert.Must(s.Resolve(ctx, "v1"))(t), w.head("main"))
}
