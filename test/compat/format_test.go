package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const frozen = "../../testdata/format-1/"

// rows reads a frozen table, whose columns are separated by spaces.
func rows(t *testing.T, name string) (all [][]string) {
	for line := range strings.Lines(testenv.ReadFile(t, frozen+name)) {
		all = append(all, strings.Fields(line))
	}
	return all
}

func options(t *testing.T) repo.Options {
	return repo.Options{Home: t.TempDir(), Warn: func(message string) { t.Error(message) }}
}

func frozenStore(t *testing.T) *repo.Store {
	path := t.TempDir()
	assert.NoError(t, os.CopyFS(path, os.DirFS(frozen+"store")))
	s := assert.Must(repo.Open(path, options(t)))(t)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestAFormat1StoreOpensWhole(t *testing.T) {
	s := frozenStore(t)
	packs := assert.Must(pack.Open(layout.Store{Path: s.Path()}))(t)
	defer packs.Close()
	for kind := objects.KindChunk; kind <= objects.KindTag; kind++ {
		count := 0
		for _, digit := range "0123456789abcdef" {
			count += len(assert.Must(packs.Reader(t.Context()).Matches(string(digit), kind))(t))
		}
		if count == 0 {
			t.Errorf("the store has no %s", kind)
		}
	}
	readsAsWritten(t, s)
	assert.Equal(t, "the tracking label", assert.Must(s.Resolve(t.Context(), "origin/main"))(t), assert.Must(s.Resolve(t.Context(), "main"))(t))
	assert.Equal(t, "the deleted label", assert.Must(s.Resolve(t.Context(), "gone@{1}"))(t), assert.Must(s.Resolve(t.Context(), "main"))(t))
	assert.Equal(t, "the receipt", assert.Must(s.Receipt(t.Context(), "example-1"))(t).To, assert.Must(s.Resolve(t.Context(), "idea"))(t))
	assert.Equal(t, "the remote", assert.Must(s.Remote(t.Context(), "origin"))(t).Location, "/srv/example/other")
	assert.Equal(t, "the count of spans", len(assert.Must(s.Run(t.Context(), "night"))(t).Spans), 2)
}

func TestAFormat1BundleImportsWhole(t *testing.T) {
	s := assert.Must(repo.Init(t.TempDir(), options(t)))(t)
	defer s.Close()
	bundle := assert.Must(os.Open(frozen + "history.bundle"))(t)
	defer bundle.Close()
	assert.Must(s.ImportBundle(t.Context(), bundle, repo.BundleOptions{}))(t)
	readsAsWritten(t, s)
}

// frozenDir is the working directory of a copy of the frozen store, and the commit that it is on.
func frozenDir(t *testing.T) (*repo.Dir, repo.Revision) {
	s := frozenStore(t)
	dir := t.TempDir()
	base := assert.Must(s.Checkout(t.Context(), "main", dir))(t).To
	quotedPath := string(assert.Must(json.Marshal(s.Path()))(t))
	pointer := strings.Replace(testenv.ReadFile(t, frozen+"pointer"), `"/srv/example/store"`, quotedPath, 1)
	testenv.WriteFile(t, dir+"/.snap/pointer", pointer)
	d := assert.Must(repo.OpenDir(t.Context(), dir, options(t)))(t)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d, base
}

func TestAFormat1WorkingDirectoryGoesOn(t *testing.T) {
	ctx := t.Context()
	d, before := frozenDir(t)
	s := d.Store()
	if st := assert.Must(d.Status(ctx, repo.StatusOptions{}))(t); st.Label != "main" || st.Base != before || !st.Empty() {
		t.Errorf("the status is %+v", st)
	}
	testenv.WriteFile(t, d.Root()+"/new", "")
	assert.Must(d.Commit(ctx, repo.CommitOptions{}))(t)
	assert.Must(s.GC(ctx, repo.GCOptions{All: true}))(t)
	assert.Equal(t, "the parent", assert.Must(s.Resolve(ctx, "main~1"))(t), before)
	assert.Equal(t, "soundness", assert.Must(s.Check(ctx, repo.CheckOptions{Full: true}))(t).OK(), true)
}

func TestAFormat1WorkingDirectoryGainsCheckpoints(t *testing.T) {
	ctx := t.Context()
	d, _ := frozenDir(t)
	secret := d.Root() + "/.env"
	testenv.WriteFile(t, d.Root()+"/.gitignore", ".env\n")
	testenv.WriteFile(t, secret, "precious")
	action := assert.Must(d.Begin(ctx, repo.SpanOptions{Name: "rm"}))(t)
	assert.NoError(t, os.Remove(secret))
	assert.Must(action.End(ctx, 0))(t)
	assert.Must(d.Revert(ctx, repo.RevertOptions{}))(t)
	assert.Equal(t, "the private file", testenv.ReadFile(t, secret), "precious")

	undone := assert.Must(d.Revert(ctx, repo.RevertOptions{Run: "night"}))(t)
	assert.Equal(t, "a run from before checkpoints is undone", len(undone.Commits) > 0, true)
	assert.Equal(t, "soundness", assert.Must(d.Store().Check(ctx, repo.CheckOptions{Full: true}))(t).OK(), true)
}

func readsAsWritten(t *testing.T, s *repo.Store) {
	ctx := t.Context()
	assert.Equal(t, "soundness", assert.Must(s.Check(ctx, repo.CheckOptions{Full: true}))(t).OK(), true)
	for _, row := range rows(t, "ids") {
		rev := row[0]
		dir := t.TempDir()
		at := assert.Must(s.Checkout(ctx, rev, dir))(t).To
		assert.Equal(t, rev+"'s commit", at.Commit.String(), row[1])
		assert.Equal(t, rev+"'s CA id", at.CA.String(), row[2])
		assert.Equal(t, rev+"'s CA id, hashed afresh", assert.Must(s.Verify(ctx, dir, rev, repo.HashOptions{}))(t).CA.String(), row[2])
	}

	dir := t.TempDir()
	assert.Must(s.Checkout(ctx, "main", dir))(t)
	read := func(name string) []byte { return assert.Must(os.ReadFile(filepath.Join(dir, name)))(t) }
	stat := func(name string) fs.FileInfo { return assert.Must(os.Lstat(filepath.Join(dir, name)))(t) }
	for _, row := range rows(t, "sha256sums") {
		assert.Equal(t, row[1], fmt.Sprintf("%x", sha256.Sum256(read(row[1]))), row[0])
	}
	assert.Equal(t, "the Latin-1 file", string(read("caf\xe9")), "caf\xe9\r\n")
	assert.Equal(t, "the symlink", assert.Must(os.Readlink(dir+"/link"))(t), "notes")
	assert.Equal(t, "private's mode", stat("private").Mode(), 0o600)
	assert.Equal(t, "run's mode", stat("run").Mode()&0o755, 0o755)
	assert.Equal(t, "the hard link", os.SameFile(stat("one"), stat("two")), true)
	assert.Equal(t, "the empty directory", len(assert.Must(os.ReadDir(dir+"/hollow"))(t)), 0)
	assert.Equal(t, "the large directory", len(assert.Must(os.ReadDir(dir+"/many"))(t)), 1200)
	snapshot := assert.Must(s.Snapshot(ctx, "main"))(t)
	value := assert.Must(snapshot.Value("step/one"))(t)
	assert.Equal(t, "the key", string(assert.Must(io.ReadAll(value))(t)), "done")
	assert.Equal(t, "the gitlink", assert.Must(assert.Must(s.Snapshot(ctx, "from-git"))(t).Entry("module"))(t).Type, repo.EntryGitlink)
	assert.Equal(t, "the run that wrote notes", assert.Must(s.Explain(ctx, "main~1", "notes", 1))(t)[0].Span.Run, "night")

	exported := t.TempDir() + "/out.git"
	assert.Must(s.ExportGit(ctx, exported, repo.GitOptions{}))(t)
	for _, row := range rows(t, "git-refs") {
		assert.Equal(t, row[1], strings.TrimSpace(testenv.Git(t, exported, "rev-parse", row[1])), row[0])
	}
}
