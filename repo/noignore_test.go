package repo_test

import (
	"testing"

	"github.com/snap/snap/repo"
)

func TestASpanWithNoIgnoreLeavesOutWhatWasIgnoredBefore(t *testing.T) {
	w := newWork(t)
	before := tree{".gitignore": ".env\nbuild/\n", ".env": "secret", "build/old": "old"}
	w.commit(before)
	action := must(w.Begin(ctx, repo.SpanOptions{Name: "make", NoIgnore: true}))
	w.write(tree{"build/new": "new"})
	recorded := must(action.End(ctx, 0))
	w.expectStored(recorded.Revision, tree{".gitignore": before[".gitignore"], "build/new": "new"})

	check(t, errOf(w.Revert(ctx, repo.RevertOptions{})))
	w.expect(before)
}
