package repo_test

import (
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestASpanWithNoIgnoreLeavesOutWhatWasIgnoredBefore(t *testing.T) {
	w := newWork(t)
	before := tree{".gitignore": ".env\nbuild/\n", ".env": "secret", "build/old": "old"}
	w.commit(before)
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "make", NoIgnore: true}))(t)
	w.write(tree{"build/new": "new"})
	recorded := assert.Must(action.End(ctx, 0))(t)
	w.expectStored(recorded.Revision, tree{".gitignore": before[".gitignore"], "build/new": "new"})

	assert.NoError(t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{})))
	w.expect(before)
}
