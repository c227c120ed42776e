package repo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// plantDoubled makes a snapshot whose folder d has 2^times files: d/a/a/…/f, d/a/b/…/f and so on.
func (w *work) plantDoubled(times int) objects.ID {
	return w.plant(func(s objects.ReadWriter) objects.ID {
		named := func(name string, e objects.Entry) objects.Entry {
			e.Name = name
			return e
		}
		file := objects.FileEntry(assert.Must(objects.WriteBytes(s, []byte("x")))(w.t), 0o644)
		folder := objects.DirEntry(assert.Must(objects.WriteTree(s, []objects.Entry{named("f", file)}))(w.t), 0o755)
		for range times {
			folder.ID = assert.Must(objects.WriteTree(s, []objects.Entry{named("a", folder), named("b", folder)}))(w.t)
		}
		return assert.Must(objects.WriteTree(s, []objects.Entry{named("d", folder), named("plain", file)}))(w.t)
	})
}

func TestCopiesAreLimitedWithinOneCommit(t *testing.T) {
	w := newWork(t)
	staged := assert.Must(w.Store().Workspace(ctx, "side"))(t)
	defer staged.Close()
	for i := range 1000 {
		assert.NoError(t, staged.WriteFile(fmt.Sprint("template/", i), strings.NewReader("x")))
	}
	// The limit is 100,000 paths, and ten for each of the template's entries.
	for i := range 110 {
		assert.NoError(t, staged.Copy("template", fmt.Sprint("copy", i)))
	}
	assert.Refused(t, staged.Copy("template", "more"), repo.ErrInvalid)
	assert.Equal(t, "what the refused copy left", assert.Must(staged.Type("more"))(t), 0)
	assert.NoError(t, staged.Copy("template/0", "one-file"))
	assert.Equal(t, "files added", assert.Must(staged.Publish(ctx, repo.PublishOptions{}))(t).Tally.Added, 111_001)
	assert.NoError(t, staged.Copy("template", "more"))
}

func TestAMergeOfEndlessFoldersIsRefused(t *testing.T) {
	w := newWork(t)
	base := w.commit(tree{"f": "1"})
	w.commit(tree{"f": "2"})
	_, err := w.Store().Merge(ctx, "main", w.plantDoubled(70).String(), repo.MergeOptions{Base: base.CA.String()})
	assert.Refused(t, err, repo.ErrInvalid)
	if !strings.Contains(err.Error(), "the limit is 1000000 paths") {
		t.Errorf("it states no limit: %v", err)
	}
}

// A store may hold such a commit already, so reading history must not depend on the limits.
func TestHistoryFoldsRepeatedFolders(t *testing.T) {
	const times = 40
	w := newWork(t)
	s := w.Store()
	ca := w.plantDoubled(times)
	var commit objects.ID
	w.plant(func(store objects.ReadWriter) objects.ID {
		span := assert.Must(s.PrepareSpan(repo.Span{Name: "copy", Run: "double"}))(t)
		who := objects.Signature{Name: "Tester", When: span.Start}
		commit = assert.Must(objects.WriteCommit(store, objects.Commit{Snapshot: ca, Author: who, Committer: who, Message: "Double", Span: &span}))(t)
		return objects.EmptyTree()
	})
	assert.Must(s.SetLabel(ctx, "doubled", commit.String(), repo.LabelOptions{}))(t)
	deep := "d/" + strings.Repeat("b/", times) + "f"
	assert.Must(s.WriteFile(ctx, "doubled", deep, strings.NewReader("y"), repo.PublishOptions{}))(t)

	runs := assert.Must(s.Runs(ctx, 0))(t)
	assert.Equal(t, "runs", len(runs), 1)
	assert.Equal(t, "files", runs[0].FileCount, 1<<times+1)
	for path, want := range map[string]string{deep: "modified added", "d/b": "modified added", "d/a/b": "added", "plain": "added"} {
		var got []string
		for _, write := range assert.Must(s.Explain(ctx, "doubled", path, 0))(t) {
			got = append(got, write.Changes[0].Status)
		}
		assert.Equal(t, "explain "+path, strings.Join(got, " "), want)
	}
	assert.Refused(t, assert.ErrOf(s.Explain(ctx, "doubled", "d/b/c", 0)), repo.ErrNotFound)
}
