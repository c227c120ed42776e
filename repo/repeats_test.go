package repo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// plantDoubled makes a snapshot whose folder d has 2^times files: d/a/a/…/f, d/a/b/…/f and so on.
func (w *work) plantDoubled(times int) objects.ID {
	return w.plant(func(s objects.ReadWriter) objects.ID {
		named := func(name string, e objects.Entry) objects.Entry {
			e.Name = name
			return e
		}
		file := objects.FileEntry(must(objects.WriteBytes(s, []byte("x"))), 0o644)
		folder := objects.DirEntry(must(objects.WriteTree(s, []objects.Entry{named("f", file)})), 0o755)
		for range times {
			folder.ID = must(objects.WriteTree(s, []objects.Entry{named("a", folder), named("b", folder)}))
		}
		return must(objects.WriteTree(s, []objects.Entry{named("d", folder), named("plain", file)}))
	})
}

func TestCopiesAreLimitedWithinOneCommit(t *testing.T) {
	w := newWork(t)
	staged := must(w.Store().Workspace(ctx, "side"))
	defer staged.Close()
	for i := range 1000 {
		check(t, staged.WriteFile(fmt.Sprint("template/", i), strings.NewReader("x")))
	}
	// The limit is 100,000 paths, and ten for each of the template's entries.
	for i := range 110 {
		check(t, staged.Copy("template", fmt.Sprint("copy", i)))
	}
	refused(t, staged.Copy("template", "more"), repo.ErrInvalid)
	equal(t, "what the refused copy left", must(staged.Type("more")), 0)
	check(t, staged.Copy("template/0", "one-file"))
	equal(t, "files added", must(staged.Publish(ctx, repo.PublishOptions{})).Tally.Added, 111_001)
	check(t, staged.Copy("template", "more"))
}

func TestAMergeOfEndlessFoldersIsRefused(t *testing.T) {
	w := newWork(t)
	base := w.commit(tree{"f": "1"})
	w.commit(tree{"f": "2"})
	_, err := w.Store().Merge(ctx, "main", w.plantDoubled(70).String(), repo.MergeOptions{Base: base.CA.String()})
	refused(t, err, repo.ErrInvalid)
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
		span := must(s.PrepareSpan(repo.Span{Name: "copy", Run: "double"}))
		who := objects.Signature{Name: "Tester", When: span.Start}
		commit = must(objects.WriteCommit(store, objects.Commit{Snapshot: ca, Author: who, Committer: who, Message: "Double", Span: &span}))
		return objects.EmptyTree()
	})
	must(s.SetLabel(ctx, "doubled", commit.String(), repo.LabelOptions{}))
	deep := "d/" + strings.Repeat("b/", times) + "f"
	must(s.WriteFile(ctx, "doubled", deep, strings.NewReader("y"), repo.PublishOptions{}))

	runs := must(s.Runs(ctx, 0))
	equal(t, "runs", len(runs), 1)
	equal(t, "files", runs[0].FileCount, 1<<times+1)
	for path, want := range map[string]string{deep: "modified added", "d/b": "modified added", "d/a/b": "added", "plain": "added"} {
		var got []string
		for _, write := range must(s.Explain(ctx, "doubled", path, 0)) {
			got = append(got, write.Changes[0].Status)
		}
		equal(t, "explain "+path, strings.Join(got, " "), want)
	}
	refused(t, errOf(s.Explain(ctx, "doubled", "d/b/c", 0)), repo.ErrNotFound)
}
