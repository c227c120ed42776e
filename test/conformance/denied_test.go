package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// policyOf allows every read, and the moves that meet a Rego condition.
func policyOf(t *testing.T, condition string) string {
	rego := filepath.Join(t.TempDir(), "p.rego")
	testenv.WriteFile(t, rego, "package mcp.fs_snapshot\nallow if input.op == \"pull\"\nallow if {"+condition+"}\n")
	return fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":"file://%s"}]}}`, rego)
}

func (f fixture) countPacks() int { return len(assert.Must(peerOf(f.openAt(f.backing)).Packs(ctx))(f)) }

func TestADeniedMoveLeavesNothing(t *testing.T) {
	policy := policyOf(t, `not input.label in {"main", "v1"}`)
	source := newFixture(t, t.TempDir()).open()
	secret := write(t, source, "main", "f", "secret")
	assert.Must(source.CreateTag(ctx, "v1", "main", repo.TagOptions{}))(t)
	var bundle bytes.Buffer
	assert.Must(source.CreateBundle(ctx, &bundle))(t)

	git := t.TempDir()
	testenv.Git(t, git, "init", "-q", "-b", "main")
	testenv.Git(t, git, "commit", "-q", "--allow-empty", "-m", "Shared")
	testenv.Git(t, git, "branch", "open")
	testenv.GitCommit(t, git, "Secret", map[string]string{"f": "git's secret"})

	for _, kind := range []string{"folder", "server", "bucket", "served bucket"} {
		t.Run(kind, func(t *testing.T) {
			location := t.TempDir()
			if strings.HasSuffix(kind, "bucket") {
				location = newBucket(t)
			}
			f := newFixture(t, location)
			s := f.openUnder(policy)
			denied := func(what string, err error) {
				t.Helper()
				assert.Equal(t, fmt.Sprintf("%s is denied (%v)", what, err), errors.Is(err, repo.ErrDenied), true)
				assert.Equal(t, "packs after "+what, f.countPacks(), 0)
				assert.Equal(t, "the snapshot is absent", errors.Is(assert.ErrOf(f.open().Snapshot(ctx, secret.CA.String())), repo.ErrNotFound), true)
			}
			if strings.HasPrefix(kind, "serve") {
				f = f.servedUnder(policy)
				s = f.open()
				denied("a push", assert.ErrOf(source.PushTo(ctx, f.location, "main", repo.PushOptions{})))
				denied("a push of tags", assert.ErrOf(source.PushTags(ctx, f.location)))
			}
			denied("a write", assert.ErrOf(s.WriteFile(ctx, "main", "f", strings.NewReader("secret"), repo.PublishOptions{})))
			denied("a bundle", assert.ErrOf(s.ImportBundle(ctx, bytes.NewReader(bundle.Bytes()), repo.BundleOptions{})))

			imported, err := s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"main", "open"}})
			assert.Equal(t, "the import is denied", errors.Is(err, repo.ErrDenied), true)
			if len(imported.Refs) != 2 {
				t.Fatalf("the import reports %+v, with %v", imported.Refs, err)
			}
			assert.Equal(t, "the denied branch", imported.Refs[0].Outcome, repo.RefRefused)
			assert.Equal(t, "its snapshot is absent", errors.Is(assert.ErrOf(f.open().Snapshot(ctx, imported.Refs[0].CA.String())), repo.ErrNotFound), true)
			assert.Equal(t, "the allowed branch", assert.Must(f.open().Label(ctx, "open"))(t).Revision, imported.Refs[1].Revision)

			assert.Equal(t, "an allowed write", read(t, f.open(), write(t, s, "side", "f", "open"), "f"), "open")
			f.requireSound()
		})
	}
}

// A remote's first pack is full at 32 MiB, long before the policy can be told the CA id.
func TestADeniedLargeWriteLeavesNothing(t *testing.T) {
	f := newFixture(t, t.TempDir()).servedUnder(policyOf(t, `input.label == "side"`))
	s := f.open()
	large := noise(1, 33<<20)
	err := assert.ErrOf(s.WriteFile(ctx, "main", "f", strings.NewReader(large), repo.PublishOptions{}))
	assert.Equal(t, "a denial", errors.Is(err, repo.ErrDenied), true)
	assert.Equal(t, "packs", f.countPacks(), 0)

	w := assert.Must(s.Workspace(ctx, "side"))(t)
	defer w.Close()
	assert.NoError(t, w.WriteFile("f", strings.NewReader(large)))
	assert.NoError(t, w.WriteFile("again", strings.NewReader(large)))
	sameContent(t, "the staged file", string(assert.Must(io.ReadAll(assert.Must(w.Content("f"))(t)))(t)), large)
	assert.Equal(t, "packs before publishing", f.countPacks(), 0)
	head := assert.Must(w.Publish(ctx, repo.PublishOptions{}))(t).To
	sameContent(t, "the file", read(t, f.open(), head, "again"), large)
	assert.Equal(t, "packs, with the content once", f.countPacks(), 2)
}

func TestAServerTakesNoPackThatThePolicyDenies(t *testing.T) {
	source := newFixture(t, t.TempDir()).open()
	write(t, source, "main", "f", "secret")
	name := assert.Must(peerOf(source).Packs(ctx))(t)[0].Name
	f := newFixture(t, t.TempDir()).servedUnder(policyOf(t, `input.label == "side"`))
	upload := func(query string) int {
		url := f.location + "/api/store/packs/" + name + query
		body := assert.Must(peerOf(source).Pack(ctx, name))(t)
		request := assert.Must(http.NewRequestWithContext(ctx, http.MethodPut, url, body))(t)
		reply := assert.Must(http.DefaultClient.Do(request))(t)
		assert.NoError(t, reply.Body.Close())
		return reply.StatusCode
	}
	assert.Equal(t, "for no move", upload(""), http.StatusForbidden)
	assert.Equal(t, "for a denied move", upload("?op=push&label=main"), http.StatusForbidden)
	assert.Equal(t, "for a read", upload("?op=pull"), http.StatusBadRequest)
	assert.Equal(t, "packs", f.countPacks(), 0)
	assert.Equal(t, "for an allowed move", upload("?op=push&label=side"), http.StatusOK)
}
