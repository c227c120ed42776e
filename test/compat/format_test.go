package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

const frozen = "../../testdata/format-1/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, not %v", what, got, want)
	}
}

func rows(name string) (all [][]string) {
	for line := range strings.Lines(string(must(os.ReadFile(frozen + name)))) {
		all = append(all, strings.Fields(line))
	}
	return all
}

func options(t *testing.T) repo.Options {
	return repo.Options{Home: t.TempDir(), Warn: func(message string) { t.Error(message) }}
}

func frozenStore(t *testing.T) *repo.Store {
	path := t.TempDir()
	check(t, os.CopyFS(path, os.DirFS(frozen+"store")))
	s := must(repo.Open(path, options(t)))
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestAFormat1StoreOpensWhole(t *testing.T) {
	s := frozenStore(t)
	packs := must(pack.Open(layout.Store{Path: s.Path()}))
	defer packs.Close()
	for kind := objects.KindChunk; kind <= objects.KindTag; kind++ {
		if !slices.ContainsFunc(strings.Split("0123456789abcdef", ""), func(digit string) bool { return len(must(packs.Matches(digit, kind))) > 0 }) {
			t.Errorf("the store has no %s", kind)
		}
	}
	readsAsWritten(t, s)
	same(t, "the tracking label", must(s.Resolve(t.Context(), "origin/main")), must(s.Resolve(t.Context(), "main")))
	same(t, "the deleted label", must(s.Resolve(t.Context(), "gone@{1}")), must(s.Resolve(t.Context(), "main")))
	same(t, "the receipt", must(s.Receipt(t.Context(), "example-1")).To, must(s.Resolve(t.Context(), "idea")))
	same(t, "the remote", must(s.Remote(t.Context(), "origin")).Location, "/srv/example/other")
	same(t, "the count of spans", len(must(s.Run(t.Context(), "night")).Spans), 2)
}

func TestAFormat1BundleImportsWhole(t *testing.T) {
	s := must(repo.Init(t.TempDir(), options(t)))
	defer s.Close()
	bundle := must(os.Open(frozen + "history.bundle"))
	defer bundle.Close()
	must(s.ImportBundle(t.Context(), bundle, repo.BundleOptions{}))
	readsAsWritten(t, s)
}

func TestAFormat1WorkingDirectoryGoesOn(t *testing.T) {
	ctx, s, dir := t.Context(), frozenStore(t), t.TempDir()
	before := must(s.Checkout(ctx, "main", dir)).To
	pointer := strings.Replace(string(must(os.ReadFile(frozen+"pointer"))), `"/srv/example/store"`, string(must(json.Marshal(s.Path()))), 1)
	check(t, os.Mkdir(dir+"/.snap", 0o777))
	check(t, os.WriteFile(dir+"/.snap/pointer", []byte(pointer), 0o666))
	d := must(repo.OpenDir(ctx, dir, options(t)))
	defer d.Close()
	if st := must(d.Status(ctx, repo.StatusOptions{})); st.Label != "main" || st.Base != before || !st.Empty() {
		t.Errorf("the status is %+v", st)
	}
	check(t, os.WriteFile(dir+"/new", nil, 0o666))
	must(d.Commit(ctx, repo.CommitOptions{}))
	must(s.GC(ctx, repo.GCOptions{All: true}))
	same(t, "the parent", must(s.Resolve(ctx, "main~1")), before)
	same(t, "soundness", must(s.Check(ctx, repo.CheckOptions{Full: true})).OK(), true)
}

func readsAsWritten(t *testing.T, s *repo.Store) {
	ctx := t.Context()
	same(t, "soundness", must(s.Check(ctx, repo.CheckOptions{Full: true})).OK(), true)
	for _, row := range rows("ids") {
		rev, dir := row[0], t.TempDir()
		at := must(s.Checkout(ctx, rev, dir)).To
		same(t, rev+"'s commit", at.Commit.String(), row[1])
		same(t, rev+"'s CA id", at.CA.String(), row[2])
		same(t, rev+"'s CA id, hashed afresh", must(s.Verify(ctx, dir, rev, repo.HashOptions{})).CA.String(), row[2])
	}

	dir := t.TempDir()
	must(s.Checkout(ctx, "main", dir))
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
	stat := func(name string) fs.FileInfo { return must(os.Lstat(filepath.Join(dir, name))) }
	for _, row := range rows("sha256sums") {
		same(t, row[1], fmt.Sprintf("%x", sha256.Sum256(read(row[1]))), row[0])
	}
	same(t, "the Latin-1 file", string(read("caf\xe9")), "caf\xe9\r\n")
	same(t, "the symlink", must(os.Readlink(dir+"/link")), "notes")
	same(t, "private's mode", stat("private").Mode(), 0o600)
	same(t, "run's mode", stat("run").Mode()&0o755, 0o755)
	same(t, "the hard link", os.SameFile(stat("one"), stat("two")), true)
	same(t, "the empty directory", len(must(os.ReadDir(dir+"/hollow"))), 0)
	same(t, "the large directory", len(must(os.ReadDir(dir+"/many"))), 1200)
	same(t, "the key", string(must(io.ReadAll(must(must(s.Snapshot(ctx, "main")).Value("step/one"))))), "done")
	same(t, "the gitlink", must(must(s.Snapshot(ctx, "from-git")).Entry("module")).Type, repo.EntryGitlink)
	same(t, "the run that wrote notes", must(s.Explain(ctx, "main~1", "notes", 1))[0].Span.Run, "night")

	exported := t.TempDir() + "/out.git"
	must(s.ExportGit(ctx, exported, repo.GitOptions{}))
	for _, row := range rows("git-refs") {
		same(t, row[1], strings.TrimSpace(testenv.Git(t, exported, "rev-parse", row[1])), row[0])
	}
}
