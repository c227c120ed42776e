package server_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestDoublingAFolderStopsAtTheLimit(t *testing.T) {
	s := newServed(t)
	s.expect(200, "PUT /api/fs/content/d/f?run=double", "x")
	double := func(i int) string { return fmt.Sprintf(`{"from":"d","to":"d/%d","run":"double"}`, i) }
	const allowed = 16
	for i := range allowed {
		s.expect(200, "POST /api/fs/copy", double(i))
	}
	s.expect(400, "POST /api/fs/copy", double(allowed), "the limit is 100000 paths", `"hint"`)
	s.expectMoves(1 + allowed)
	s.expect(200, "GET /api/history/timeline", "", fmt.Sprintf(`"file_count":%d`, 1<<allowed))
	s.expect(200, "POST /api/fs/remove", `{"path":"d","recursive":true}`)
}

func TestAPushOfEndlessFoldersIsRefused(t *testing.T) {
	s := newServed(t)
	local := newStore(t, repo.Options{})
	packs := assert.Must(pack.Open(layout.Store{Path: local.Path()}))(t)
	defer packs.Close()
	batch := assert.Must(packs.Begin(t.Context()))(t)
	tree := objects.EmptyTree()
	for range 70 {
		a, b := objects.DirEntry(tree, 0o755), objects.DirEntry(tree, 0o755)
		a.Name, b.Name = "a", "b"
		tree = assert.Must(objects.WriteTree(batch, []objects.Entry{a, b}))(t)
	}
	ca := assert.Must(objects.WriteSnapshot(batch, objects.Snapshot{Files: tree, Keys: objects.EmptyTree()}))(t)
	// The sender looks through its own commits first. One from git reaches the server's check.
	imported := objects.Commit{Snapshot: ca, Origin: objects.Origin{Data: "tree 0\n\n"}}
	commit := assert.Must(objects.WriteCommit(batch, imported))(t)
	assert.NoError(t, batch.Sync())
	batch.Close()
	assert.Must(local.SetLabel(t.Context(), "main", commit.String(), repo.LabelOptions{}))(t)

	_, err := local.PushTo(t.Context(), s.url, "main", repo.PushOptions{Label: "main"})
	if !errors.Is(err, repo.ErrInvalid) || !strings.Contains(err.Error(), "the limit is 1000000 paths") {
		t.Errorf("the push gave %v", err)
	}
	s.expectMoves(0)
}
