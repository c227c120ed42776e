package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/testenv"
)

// policyOf allows every read, and the moves that meet a Rego condition.
func policyOf(t *testing.T, condition string) string {
	rego := filepath.Join(t.TempDir(), "p.rego")
	check(t, os.WriteFile(rego, []byte("package mcp.fs_snapshot\nallow if input.op == \"pull\"\nallow if {"+condition+"}\n"), 0o644))
	return fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":"file://%s"}]}}`, rego)
}

func (h home) openUnder(policy string) *repo.Store {
	s := must(repo.Open(h.location, repo.Options{Home: h.TempDir(), Policies: policy}))
	h.Cleanup(func() { check(h, s.Close()) })
	return s
}

func (h home) servedUnder(policy string) home {
	srv := server.New(h.openUnder(policy), server.Options{})
	listening := httptest.NewServer(srv)
	h.Cleanup(func() {
		listening.Close()
		srv.Close()
	})
	return home{T: h.T, location: listening.URL, keeper: h.keeper}
}

func (h home) countPacks() int { return len(must(h.openAt(h.keeper).Peer().Packs(ctx))) }

func TestADeniedMoveLeavesNothing(t *testing.T) {
	policy := policyOf(t, `not input.label in {"main", "v1"}`)
	source := newHome(t, t.TempDir()).open()
	secret := write(source, "main", "f", "secret")
	must(source.CreateTag(ctx, "v1", "main", repo.TagOptions{}))
	var bundle bytes.Buffer
	must(source.CreateBundle(ctx, &bundle))

	git := t.TempDir()
	testenv.Git(t, git, "init", "-q", "-b", "main")
	testenv.Git(t, git, "commit", "-q", "--allow-empty", "-m", "Shared")
	testenv.Git(t, git, "branch", "open")
	check(t, os.WriteFile(filepath.Join(git, "f"), []byte("git's secret"), 0o644))
	testenv.Git(t, git, "add", "f")
	testenv.Git(t, git, "commit", "-qm", "Secret")

	for _, kind := range []string{"folder", "server", "bucket", "served bucket"} {
		t.Run(kind, func(t *testing.T) {
			location := t.TempDir()
			if strings.HasSuffix(kind, "bucket") {
				location = newBucket(t)
			}
			h := newHome(t, location)
			s := h.openUnder(policy)
			denied := func(what string, err error) {
				t.Helper()
				equal(t, fmt.Sprintf("%s is denied (%v)", what, err), errors.Is(err, repo.ErrDenied), true)
				equal(t, "packs after "+what, h.countPacks(), 0)
				equal(t, "the snapshot is absent", errors.Is(errOf(h.open().Snapshot(ctx, secret.CA.String())), repo.ErrNotFound), true)
			}
			if strings.HasPrefix(kind, "serve") {
				h = h.servedUnder(policy)
				s = h.open()
				denied("a push", errOf(source.PushTo(ctx, h.location, "main", repo.PushOptions{})))
				denied("a push of tags", errOf(source.PushTags(ctx, h.location)))
			}
			denied("a write", errOf(s.WriteFile(ctx, "main", "f", strings.NewReader("secret"), repo.PublishOptions{})))
			denied("a bundle", errOf(s.ImportBundle(ctx, bytes.NewReader(bundle.Bytes()), repo.BundleOptions{})))

			imported, err := s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"main", "open"}})
			equal(t, "the import is denied", errors.Is(err, repo.ErrDenied), true)
			equal(t, "the denied branch", imported.Refs[0].Outcome, repo.RefRefused)
			equal(t, "its snapshot is absent", errors.Is(errOf(h.open().Snapshot(ctx, imported.Refs[0].CA.String())), repo.ErrNotFound), true)
			equal(t, "the allowed branch", must(h.open().Label(ctx, "open")).Revision, imported.Refs[1].Revision)

			equal(t, "an allowed write", read(h.open(), write(s, "side", "f", "open"), "f"), "open")
			h.sound()
		})
	}
}

// A remote's first pack is full at 32 MiB, long before the policy can be told the CA id.
func TestADeniedLargeWriteLeavesNothing(t *testing.T) {
	h := newHome(t, t.TempDir()).servedUnder(policyOf(t, `input.label == "side"`))
	s, large := h.open(), noise(1, 33<<20)
	err := errOf(s.WriteFile(ctx, "main", "f", strings.NewReader(large), repo.PublishOptions{}))
	equal(t, "a denial", errors.Is(err, repo.ErrDenied), true)
	equal(t, "packs", h.countPacks(), 0)

	w := must(s.Workspace(ctx, "side"))
	defer w.Close()
	check(t, w.WriteFile("f", strings.NewReader(large)))
	check(t, w.WriteFile("again", strings.NewReader(large)))
	equal(t, "the staged file", string(must(io.ReadAll(must(w.Content("f"))))), large)
	equal(t, "packs before publishing", h.countPacks(), 0)
	head := must(w.Publish(ctx, repo.PublishOptions{})).To
	equal(t, "the file", read(h.open(), head, "again"), large)
	equal(t, "packs, with the content once", h.countPacks(), 2)
}

func TestAServerTakesNoPackThatThePolicyDenies(t *testing.T) {
	source := newHome(t, t.TempDir()).open()
	write(source, "main", "f", "secret")
	name := must(source.Peer().Packs(ctx))[0].Name
	h := newHome(t, t.TempDir()).servedUnder(policyOf(t, `input.label == "side"`))
	upload := func(query string) int {
		url := h.location + "/api/store/packs/" + name + query
		reply := must(http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPut, url, must(source.Peer().Pack(ctx, name))))))
		check(t, reply.Body.Close())
		return reply.StatusCode
	}
	equal(t, "for no move", upload(""), http.StatusForbidden)
	equal(t, "for a denied move", upload("?op=push&label=main"), http.StatusForbidden)
	equal(t, "for a read", upload("?op=pull"), http.StatusBadRequest)
	equal(t, "packs", h.countPacks(), 0)
	equal(t, "for an allowed move", upload("?op=push&label=side"), http.StatusOK)
}
