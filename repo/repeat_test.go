package repo_test

import (
	"testing"

	"github.com/snap/snap/repo"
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
	as[*repo.ConflictError](t, errOf(w.Merge(ctx, "clash", repo.MergeOptions{})))
	w.write(tree{"a": "settled"})
	once := repo.CommitOptions{RequestID: "once"}
	first := must(w.Commit(ctx, once))
	equal(t, "the message", first.Message, "Merge clash into main")
	sameOutcome(t, first.Move, must(w.Commit(ctx, once)).Move)
}

func TestRepeatingACommitLater(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1", "b": "1"})
	w.write(tree{"a": gone})
	once := repo.CommitOptions{Paths: []string{"a"}, RequestID: "once"}
	first := must(w.Commit(ctx, once))
	sameOutcome(t, first.Move, must(w.Commit(ctx, once)).Move)
	w.commit(tree{"b": "2"})
	sameOutcome(t, first.Move, must(w.Commit(ctx, once)).Move)

	w.write(tree{"a": "not committed"})
	refused(t, errOf(w.Commit(ctx, once)), repo.ErrInvalid)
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
			here := func() repo.Move { return must(clone.Push(ctx, "main~1", once)) }
			sameOutcome(t, here(), here())
			there := func() repo.Move { return must(clone.PushTo(ctx, "", "origin/main~1", once)).Move }
			sameOutcome(t, there(), there())
		})
	}
}

func TestRepeatingATagAndItsDeletion(t *testing.T) {
	w := forked(t)
	s, once := w.Store(), repo.TagOptions{Message: "A note", RequestID: "make"}
	tag := must(s.CreateTag(ctx, "v1", "ahead", once))
	must(s.DeleteLabel(ctx, "ahead", repo.LabelOptions{}))
	equal(t, "the repeat", must(s.CreateTag(ctx, "v1", "ahead", once)), tag)

	deleted := must(s.DeleteTagOnce(ctx, "v1", "delete"))
	equal(t, "what it named", deleted.From, tag.Revision)
	must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{}))
	sameOutcome(t, deleted, must(s.DeleteTagOnce(ctx, "v1", "delete")))
	equal(t, "the newer tag", must(s.Resolve(ctx, "v1")), w.head("main"))
}
