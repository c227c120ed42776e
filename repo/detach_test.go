package repo_test

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
)

func TestPublishingAfterADetachedPublish(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1"})
	ws := must(w.Store().Workspace(ctx, "main"))
	defer ws.Close()
	detach := func(path string) repo.Revision {
		check(t, ws.WriteFile(path, strings.NewReader("1")))
		return must(ws.Publish(ctx, repo.PublishOptions{Detach: true})).To
	}

	detached := detach("b")
	equal(t, "with no more edits", must(ws.Publish(ctx, repo.PublishOptions{})).To, detached)
	equal(t, "the head", w.head("main"), detached)
	refused(t, errOf(ws.Publish(ctx, repo.PublishOptions{})), repo.ErrUnchanged)

	detach("c")
	detach("d")
	equal(t, "the head while detached", w.head("main"), detached)
	check(t, ws.WriteFile("e", strings.NewReader("1")))
	must(ws.Publish(ctx, repo.PublishOptions{}))
	w.expectStored(w.head("main"), tree{"a": "1", "b": "1", "c": "1", "d": "1", "e": "1"})

	detached = detach("f")
	must(w.Store().WriteFile(ctx, "main", "other", strings.NewReader("1"), repo.PublishOptions{}))
	rejected := as[*repo.RejectedError](t, errOf(ws.Publish(ctx, repo.PublishOptions{})))
	equal(t, "what is kept once the label has really moved", rejected.Kept, detached)
}
