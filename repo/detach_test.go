package repo_test

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestPublishingAfterADetachedPublish(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1"})
	ws := assert.Must(w.Store().Workspace(ctx, "main"))(t)
	defer ws.Close()
	detach := func(path string) repo.Revision {
		assert.NoError(t, ws.WriteFile(path, strings.NewReader("1")))
		return assert.Must(ws.Publish(ctx, repo.PublishOptions{Detach: true}))(t).To
	}

	detached := detach("b")
	assert.Equal(t, "with no more edits", assert.Must(ws.Publish(ctx, repo.PublishOptions{}))(t).To, detached)
	assert.Equal(t, "the head", w.head("main"), detached)
	assert.Refused(t, assert.ErrOf(ws.Publish(ctx, repo.PublishOptions{})), repo.ErrUnchanged)

	detach("c")
	detach("d")
	assert.Equal(t, "the head while detached", w.head("main"), detached)
	assert.NoError(t, ws.WriteFile("e", strings.NewReader("1")))
	assert.Must(ws.Publish(ctx, repo.PublishOptions{}))(t)
	w.expectStored(w.head("main"), tree{"a": "1", "b": "1", "c": "1", "d": "1", "e": "1"})

	detached = detach("f")
	assert.Must(w.Store().WriteFile(ctx, "main", "other", strings.NewReader("1"), repo.PublishOptions{}))(t)
	rejected := assert.As[*repo.RejectedError](t, assert.ErrOf(ws.Publish(ctx, repo.PublishOptions{})))
	assert.Equal(t, "what is kept once the label has really moved", rejected.Kept, detached)
}
