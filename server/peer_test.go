package server_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/server"
	"github.com/snap/snap/test/assert"
)

func TestAServerChecksAllThatItIsSent(t *testing.T) {
	source, s := newServed(t), newServed(t)
	packOf := func(content string) (path, bytes string) {
		before := strings.Join(assert.Must(filepath.Glob(source.store.Path()+"/packs/*"))(t), " ")
		source.expect(200, "PUT /api/fs/content/"+content, content)
		for _, name := range assert.Must(filepath.Glob(source.store.Path() + "/packs/*"))(t) {
			if !strings.Contains(before, name) {
				path = "PUT /api/store/packs/" + strings.TrimSuffix(filepath.Base(name), ".pack")
				bytes = string(assert.Must(os.ReadFile(name))(t))
			}
		}
		return path, bytes
	}
	firstPath, first := packOf("first")
	secondPath, second := packOf("second")
	head := assert.Must(source.store.Label(t.Context(), "main"))(t)
	e := refs.Entry{Ref: refs.Ref{Space: refs.Labels, Name: "main"}, Seq: 1, Op: refs.Create, To: refs.Target{Kind: 6, ID: head.Commit, Snapshot: head.CA}}
	appending := func() string {
		return `{"entries":["` + base64.StdEncoding.EncodeToString(assert.Must(e.MarshalBinary())(t)) + `"]}`
	}

	s.expect(400, firstPath, strings.Replace(first, "first", "First", 1), "do not match")
	s.expect(400, firstPath, first[:len(first)-1], "not sound")
	s.expect(400, "PUT /api/store/packs/..%2Fformat", first, "not a name")
	s.expect(200, secondPath, second)
	s.expect(412, "POST /api/store/log", appending(), "has no commit")
	s.expect(200, secondPath, first) // A name that is taken changes nothing.
	s.expect(412, "POST /api/store/log", appending())
	s.expect(200, firstPath, first)
	e.To.Snapshot[0]++
	s.expect(400, "POST /api/store/log", appending(), "not the one")
	e.To.Snapshot = head.CA
	s.expect(200, "POST /api/store/log", appending())
	s.expect(409, "POST /api/store/log", appending())
	s.expect(400, "POST /api/store/log", `{"entries":["AAAA"]}`)
	s.expect(400, "GET /api/store/heads?space=..", "")
	s.expect(200, "GET /api/fs/content/first", "", "first")
}

func TestAServedStoreObeysTokensAndPolicy(t *testing.T) {
	rego := filepath.Join(t.TempDir(), "p.rego")
	assert.NoError(t, os.WriteFile(rego, []byte("package mcp.fs_snapshot\nallow if input.op == \"pull\"\nallow if input.label != \"main\"\n"), 0o644))
	s := serve(t, newStore(t, repo.Options{Policies: `{"fs_snapshot":{"policies":[{"url":"file://` + rego + `"}]}}`}),
		server.Options{Tokens: []server.Token{{Name: "ci", Secret: "writer"}, {Name: "viewer", Secret: "reader", ReadOnly: true}}})
	write := func(token, label string) error {
		client, err := repo.Open(strings.Replace(s.url, "//", "//:"+token+"@", 1), repo.Options{})
		if err != nil {
			return err
		}
		defer client.Close()
		_, err = client.WriteFile(t.Context(), label, "f", strings.NewReader("1"), repo.PublishOptions{})
		return err
	}
	for _, c := range [][2]string{{"wrong", "side"}, {"reader", "side"}, {"writer", "main"}} {
		if err := write(c[0], c[1]); !errors.Is(err, repo.ErrDenied) || strings.Contains(err.Error(), c[0]) {
			t.Errorf("%q: %v", c, err)
		}
	}
	assert.NoError(t, write("writer", "side"))
	if labels := assert.Must(s.store.Labels(t.Context()))(t); len(labels) != 1 || assert.Must(s.store.Reflog(t.Context(), "side", 0))(t)[0].Actor != "ci" {
		t.Errorf("%v", labels)
	}
}

func TestAClientCannotPassOneMoveOffAsAnother(t *testing.T) {
	rego := filepath.Join(t.TempDir(), "p.rego")
	assert.NoError(t, os.WriteFile(rego, []byte(`package mcp.fs_snapshot
allow if input.op in {"pull", "push"}
allow if { input.op == "reset"; not input.force }
allow if { input.op == "label"; not input.force; input.label != "reserved" }
`), 0o644))
	s := serve(t, newStore(t, repo.Options{Policies: `{"fs_snapshot":{"policies":[{"url":"file://` + rego + `"}]}}`}), server.Options{})
	ctx := t.Context()
	client := assert.Must(repo.Open(s.url, repo.Options{}))(t)
	defer client.Close()
	var last repo.Published
	for i, label := range []string{"main", "main", "side"} {
		last = assert.Must(client.WriteFile(ctx, label, "f", strings.NewReader(fmt.Sprint(i)), repo.PublishOptions{}))(t)
	}
	denied := func(_ repo.Move, err error) {
		t.Helper()
		if !errors.Is(err, repo.ErrDenied) {
			t.Errorf("not denied: %v", err)
		}
	}
	denied(client.SetLabel(ctx, "reserved", "main", repo.LabelOptions{}))
	denied(client.SetLabel(ctx, "main", "side", repo.LabelOptions{Force: true}))
	denied(client.Reset(ctx, "side", repo.ResetOptions{Label: "main", AllowUnlogged: true}))
	assert.Must(client.SetLabel(ctx, "free", "main", repo.LabelOptions{}))(t)
	head := assert.Must(client.Reset(ctx, "main~1", repo.ResetOptions{Label: "main"}))(t).To

	target := func(r repo.Revision) refs.Target { return refs.Target{Kind: 6, ID: r.Commit, Snapshot: r.CA} }
	e := refs.Entry{Ref: refs.Ref{Space: refs.Labels, Name: "main"}, Seq: 4, Op: refs.Reset, From: target(head), To: target(last.To)}
	for _, op := range []string{"", "push", "reset", "label", "pull"} {
		s.expect(403, "POST /api/store/log", `{"claim":{"op":"`+op+`"},"entries":["`+base64.StdEncoding.EncodeToString(assert.Must(e.MarshalBinary())(t))+`"]}`)
	}
}
