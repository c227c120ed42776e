package repo_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/snap/snap/repo"
)

// scratchStore makes a store whose main label holds docs/hello.txt, and a function that removes it.
func scratchStore() (*repo.Store, func()) {
	dir, err := os.MkdirTemp("", "snap-example-")
	fatal(err)
	store, err := repo.Init(dir, repo.Options{})
	fatal(err)
	_, err = store.WriteFile(context.Background(), "main", "docs/hello.txt", strings.NewReader("hello, world\n"), repo.PublishOptions{})
	fatal(err)
	return store, func() { fatal(errors.Join(store.Close(), os.RemoveAll(dir))) }
}

func fatal(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A snapshot is an fs.FS, and any range of a file can be read without the rest.
func ExampleStore_Snapshot() {
	store, done := scratchStore()
	defer done()

	snapshot, err := store.Snapshot(context.Background(), "main")
	fatal(err)
	names, err := fs.Glob(snapshot, "docs/*.txt")
	fatal(err)
	content, err := snapshot.Content(names[0])
	fatal(err)
	word := make([]byte, 5)
	_, err = content.ReadAt(word, 7)
	fatal(err)
	fmt.Println(names, string(word))
	// Output: [docs/hello.txt] world
}

// Many edits become one commit, which carries the action that made them.
func ExampleWorkspace_Publish() {
	store, done := scratchStore()
	defer done()
	ctx := context.Background()

	w, err := store.Workspace(ctx, "main")
	fatal(err)
	defer w.Close()
	fatal(errors.Join(
		w.WriteFile("bin/run", strings.NewReader("#!/bin/sh\n")),
		w.Chmod("bin/run", 0o755),
		w.Copy("docs", "backup"),
		w.Rename("docs/hello.txt", "docs/index.txt"),
		w.Symlink("docs/index.txt", "README"),
		w.SetKey("step", strings.NewReader("1")),
	))
	published, err := w.Publish(ctx, repo.PublishOptions{
		Message: "Lay out the project", Expected: w.Base().CA.String(),
		Span: &repo.Span{Run: "setup", Name: "scaffold"}, RequestID: "job-17",
	})
	fatal(err)
	receipt, err := store.Receipt(ctx, "job-17")
	fatal(err)
	fmt.Printf("%+v, landed: %v\n", published.Tally, receipt.To == published.To)
	// Output: {Added:4 Modified:0 Deleted:1}, landed: true
}

// A publish is rejected if the label has moved, and its work is kept for a merge.
func ExampleRejectedError() {
	store, done := scratchStore()
	defer done()
	ctx := context.Background()

	w, err := store.Workspace(ctx, "main")
	fatal(err)
	defer w.Close()
	fatal(w.WriteFile("mine", strings.NewReader("1")))
	_, err = store.WriteFile(ctx, "main", "theirs", strings.NewReader("2"), repo.PublishOptions{})
	fatal(err)

	_, err = w.Publish(ctx, repo.PublishOptions{})
	if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
		merged, err := store.Merge(ctx, rejected.Current.String(), rejected.Kept.String(), repo.MergeOptions{})
		fatal(err)
		_, err = store.Push(ctx, merged.String(), repo.PushOptions{Label: "main"})
		fatal(err)
	}
	snapshot, err := store.Snapshot(ctx, "main")
	fatal(err)
	fmt.Println(fs.Glob(snapshot, "*"))
	// Output: [docs mine theirs] <nil>
}

// Which action wrote this file?
func ExampleStore_Explain() {
	store, done := scratchStore()
	defer done()
	ctx := context.Background()

	_, err := store.Rename(ctx, "main", "docs/hello.txt", "README", repo.PublishOptions{Span: &repo.Span{Run: "tidy", Name: "mv"}})
	fatal(err)
	writes, err := store.Explain(ctx, "main", "README", 0)
	fatal(err)
	for _, write := range writes {
		run := "no run"
		if write.Span != nil {
			run = write.Span.Run
		}
		fmt.Printf("%s %s: %s\n", write.Changes[0].Status, write.Changes[0].Path, run)
	}
	// Output:
	// renamed README: tidy
	// added docs/hello.txt: no run
}

// Tag, fork, change the fork in a run, and undo that run.
func ExampleStore_Revert() {
	store, done := scratchStore()
	defer done()
	ctx := context.Background()

	_, err := store.CreateTag(ctx, "start", "main", repo.TagOptions{})
	fatal(err)
	_, err = store.SetLabel(ctx, "trial", "start", repo.LabelOptions{})
	fatal(err)
	_, err = store.Remove(ctx, "trial", "docs", repo.PublishOptions{Span: &repo.Span{Run: "tidy", Name: "rm"}})
	fatal(err)
	_, err = store.SetKey(ctx, "trial", "note", strings.NewReader("later work"), repo.PublishOptions{})
	fatal(err)

	_, err = store.Revert(ctx, "trial", repo.RevertOptions{Run: "tidy"}, repo.PublishOptions{})
	fatal(err)
	snapshot, err := store.Snapshot(ctx, "trial")
	fatal(err)
	hello, err := fs.ReadFile(snapshot, "docs/hello.txt")
	fatal(err)
	value, err := snapshot.Value("note")
	fatal(err)
	note, err := io.ReadAll(value)
	fatal(err)
	fmt.Printf("%s%s\n", hello, note)
	// Output:
	// hello, world
	// later work
}
