package channel

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestACommandReachesOnlyTheSpansInsideItsOwn(t *testing.T) {
	ctx, root := t.Context(), testenv.RealTempDir(t)
	d, _, err := repo.InitDir(ctx, root+"/work", "", repo.Options{Home: root + "/home"})
	assert.NoError(t, err)
	defer d.Close()
	testenv.WriteFile(t, root+"/work/.gitignore", "secret\n")
	assert.Must(d.BeginSpan(ctx, repo.SpanOptions{Name: "outside", ID: "theirs", Paths: []string{"other"}}))(t)
	action := assert.Must(d.Begin(ctx, repo.SpanOptions{Name: "agent", Run: "own"}))(t)
	server := assert.Must(Serve(ctx, root+"/socket", d, action.Span().ID))(t)
	client := Client(root + "/socket")

	assert.Equal(t, "it ends another's span", assert.ErrOf(client.EndSpanWith(ctx, repo.SpanEnding{ID: "theirs"})) == nil, false)
	takeover := repo.SpanOptions{Name: "step", ID: "theirs", Takeover: true}
	assert.Equal(t, "it takes over another's span", assert.ErrOf(client.BeginSpan(ctx, takeover)) == nil, false)
	begun := assert.Must(client.BeginSpan(ctx, repo.SpanOptions{Name: "step", ID: "mine", Run: "chosen", NoIgnore: true}))(t)
	assert.Equal(t, "the run", begun.Span.Run, "own")
	testenv.WriteFile(t, root+"/work/file", "1")
	testenv.WriteFile(t, root+"/work/secret", "1")
	ended := assert.Must(client.EndSpanWith(ctx, repo.SpanEnding{ID: "mine"}))(t)
	assert.Equal(t, "what its commit holds", ended.Tally, repo.Tally{Added: 1})

	server.Close()
	whole := assert.Must(action.End(ctx, 0))(t)
	assert.Equal(t, "the command's result", whole.Revision, ended.Revision)
	assert.Equal(t, "it changed something, in one step", whole.Changed && whole.Steps == 1, true)
	_, err = client.BeginSpan(ctx, repo.SpanOptions{Name: "late"})
	assert.Equal(t, "a late request is told why", strings.Contains(err.Error(), "cannot reach"), true)
}
