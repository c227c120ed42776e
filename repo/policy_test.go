package repo_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func policyAt(url string) string {
	return fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":%q}]}}`, url)
}

// denying is a policy that allows all but what meets a Rego condition.
func denying(t *testing.T, condition string) string {
	dir := tempDir(t)
	tree{"p.rego": "package mcp.fs_snapshot\nallow if not deny\ndeny if {" + condition + "}"}.write(t, dir)
	return policyAt("file://" + dir)
}

// under opens the directory afresh with a policy.
func (w *work) under(policies string) *work {
	other := *w
	other.options.Policies = policies
	return other.at(w.Root())
}

// forked is on main, which ahead descends from and clash conflicts with.
func forked(t *testing.T) *work {
	w := newWork(t)
	w.commit(tree{"a": "1", "b": "1"})
	assert.Must(w.SetKey(ctx, "k", strings.NewReader("v"), repo.PublishOptions{}))(t)
	w.fork("clash")
	w.commit(tree{"a": "3"})
	w.switchTo("main")
	w.commit(tree{"a": "2"})
	w.fork("ahead")
	w.commit(tree{"c": "1"})
	w.switchTo("main")
	return w
}

func TestPolicyHoldsOnEveryMove(t *testing.T) {
	free := forked(t)
	git := tempDir(t)
	assert.Must(free.Store().ExportGit(ctx, git, repo.GitOptions{}))(t)
	assert.Must(free.Store().CreateTag(ctx, "kept", "main", repo.TagOptions{}))(t)
	free.write(tree{"b": "uncommitted"})
	w := free.under(denying(t, `input.op != "pull"; input.label in {"main", "kept", "new", null}`))
	s, none := w.Store(), repo.PublishOptions{}
	text := func() *strings.Reader { return strings.NewReader("x") }
	publish := func(o repo.PublishOptions) error {
		ws := assert.Must(s.Workspace(ctx, "main"))(t)
		defer ws.Close()
		assert.NoError(t, ws.Remove("a"))
		return assert.ErrOf(ws.Publish(ctx, o))
	}
	reset := func(o repo.ResetOptions) error {
		_, _, err := w.Reset(ctx, "main~1", o)
		return err
	}
	logs, files := readTree(t, filepath.Join(s.Path(), "refs")), readTree(t, w.Root())
	for name, route := range map[string]func() error{
		"push":             func() error { return assert.ErrOf(s.Push(ctx, "ahead", repo.PushOptions{})) },
		"rejected push":    func() error { return assert.ErrOf(s.Push(ctx, "clash", repo.PushOptions{})) },
		"forced push":      func() error { return assert.ErrOf(s.Push(ctx, "clash", repo.PushOptions{Force: true})) },
		"detached push":    func() error { return assert.ErrOf(s.Push(ctx, "clash", repo.PushOptions{Detach: true})) },
		"publish":          func() error { return publish(none) },
		"rejected publish": func() error { return publish(repo.PublishOptions{Expected: "clash"}) },
		"detached publish": func() error { return publish(repo.PublishOptions{Detach: true}) },
		"write":            func() error { return assert.ErrOf(s.WriteFile(ctx, "main", "f", text(), none)) },
		"remove":           func() error { return assert.ErrOf(s.Remove(ctx, "main", "a", none)) },
		"rename":           func() error { return assert.ErrOf(s.Rename(ctx, "main", "a", "z", none)) },
		"set key":          func() error { return assert.ErrOf(s.SetKey(ctx, "main", "k", text(), none)) },
		"delete key":       func() error { return assert.ErrOf(s.DeleteKey(ctx, "main", "k", none)) },
		"land":             func() error { return assert.ErrOf(s.Land(ctx, "ahead", "main", repo.Revision{}, repo.MergeOptions{})) },
		"merge":            func() error { return assert.ErrOf(s.Merge(ctx, "main", "ahead", repo.MergeOptions{})) },
		"revert":           func() error { return assert.ErrOf(s.Revert(ctx, "main", repo.RevertOptions{}, none)) },
		"reset":            func() error { return assert.ErrOf(s.Reset(ctx, "main~1", repo.ResetOptions{})) },
		"repoint":          func() error { return assert.ErrOf(s.SetLabel(ctx, "main", "ahead", repo.LabelOptions{Force: true})) },
		"create":           func() error { return assert.ErrOf(s.SetLabel(ctx, "new", "ahead", repo.LabelOptions{})) },
		"tag":              func() error { return assert.ErrOf(s.CreateTag(ctx, "new", "ahead", repo.TagOptions{})) },
		"delete tag":       func() error { return s.DeleteTag(ctx, "kept") },
		"delete": func() error {
			alone := assert.Must(repo.Open(s.Path(), w.options))(t)
			defer alone.Close()
			return assert.ErrOf(alone.DeleteLabel(ctx, "main", repo.LabelOptions{}))
		},
		"import": func() error {
			return assert.ErrOf(s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"ahead:main"}}))
		},
		"diverged import": func() error {
			return assert.ErrOf(s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"clash:main"}}))
		},
		"dir commit":       func() error { return assert.ErrOf(w.Commit(ctx, repo.CommitOptions{})) },
		"dir fast-forward": func() error { return assert.ErrOf(w.Merge(ctx, "ahead", repo.MergeOptions{})) },
		"dir merge":        func() error { return assert.ErrOf(w.Merge(ctx, "ahead", repo.MergeOptions{NoFastForward: true})) },
		"dir conflict":     func() error { return assert.ErrOf(w.Merge(ctx, "clash", repo.MergeOptions{})) },
		"dir revert":       func() error { return assert.ErrOf(w.Revert(ctx, repo.RevertOptions{})) },
		"dir reset":        func() error { return reset(repo.ResetOptions{}) },
		"dir soft reset":   func() error { return reset(repo.ResetOptions{Soft: true}) },
		"dir set key":      func() error { return assert.ErrOf(w.SetKey(ctx, "k", text(), none)) },
		"dir delete key":   func() error { return assert.ErrOf(w.DeleteKey(ctx, "k", none)) },
		"dir fork": func() error {
			return assert.ErrOf(w.Switch(ctx, "new", repo.SwitchOptions{Create: true, Start: "ahead"}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Refused(t, route(), repo.ErrDenied)
			expect(t, w.Root(), files)
			if !maps.Equal(readTree(t, filepath.Join(s.Path(), "refs")), logs) {
				t.Fatal("a log changed")
			}
		})
	}
	// An action goes ahead, and commits nothing.
	recorded := assert.Must(assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "sh"}))(t).End(ctx, 0))(t)
	if recorded.Uncommitted == "" || !maps.Equal(readTree(t, filepath.Join(s.Path(), "refs")), logs) {
		t.Errorf("a log changed, or the action does not say why it is uncommitted: %+v", recorded)
	}

	// Work is saved though no detached result is allowed, and other labels still move.
	w.expectStored(assert.Must(w.Switch(ctx, "ahead", repo.SwitchOptions{Discard: true}))(t).Saved, files)
	w.commit(tree{"d": "1"})
}

func TestPolicyHoldsOnEveryRead(t *testing.T) {
	free := forked(t)
	assert.Must(free.Store().CreateTag(ctx, "kept", "main", repo.TagOptions{}))(t)
	assert.Must(free.Store().SetLabel(ctx, "clash", "clash~1", repo.LabelOptions{Force: true}))(t)
	main := assert.Must(free.Store().WriteFile(ctx, "main", "f", strings.NewReader("x"), repo.PublishOptions{RequestID: "r"}))(t).To
	w := free.under(denying(t, `input.op == "pull"; input.label in {"main", "ahead", "kept", "missing", null}`))
	s := w.Store()
	for _, rev := range []string{"", "HEAD~1", "main", "main~1", "main@{1}", "refs/heads/main", "tags/kept", "missing", main.Short(), main.CA.String()} {
		assert.Refused(t, assert.ErrOf(s.Snapshot(ctx, rev)), repo.ErrDenied)
		assert.Refused(t, assert.ErrOf(s.Workspace(ctx, rev)), repo.ErrDenied)
	}
	for _, err := range []error{
		assert.ErrOf(s.Label(ctx, "main")), assert.ErrOf(s.Reflog(ctx, "main", 0)), assert.ErrOf(s.Results(ctx, 0)), assert.ErrOf(s.Receipt(ctx, "r")),
		assert.ErrOf(s.Explain(ctx, "main", "a", 0)), assert.ErrOf(s.Runs(ctx, 0)), assert.ErrOf(s.Run(ctx, "x")), s.Query(ctx, "select 1", nil, nil),
		assert.ErrOf(s.ExportGit(ctx, tempDir(t), repo.GitOptions{Refs: []string{"main:clash"}})),
		assert.ErrOf(s.Remove(ctx, "main", "a", repo.PublishOptions{Detach: true})),
		assert.ErrOf(w.Status(ctx, repo.StatusOptions{})), assert.ErrOf(w.Tracked(ctx)), assert.ErrOf(w.Pull(ctx, repo.MergeOptions{})),
		assert.ErrOf(w.Switch(ctx, "ahead", repo.SwitchOptions{})), assert.ErrOf(w.Revert(ctx, repo.RevertOptions{DryRun: true})),
	} {
		assert.Refused(t, err, repo.ErrDenied)
	}
	assert.Equal(t, "labels", len(assert.Must(s.Labels(ctx))(t)), 1)
	assert.Equal(t, "tags", len(assert.Must(s.Tags(ctx))(t)), 0)
	assert.Equal(t, "git's refs", len(assert.Must(s.GitRefs(ctx))(t)), 1)
	commits := 0
	for _, err := range s.Log(ctx, repo.LogOptions{All: true}) {
		assert.NoError(t, err)
		commits++
	}
	assert.Equal(t, "commits", commits, 2)

	assert.Must(s.GC(ctx, repo.GCOptions{}))(t)
	assert.Must(s.Check(ctx, repo.CheckOptions{}))(t)
	assert.Must(s.Usage(ctx))(t)
	assert.Equal(t, "main after gc", free.stored(main)["f"], "x")
}

func TestPolicyQuestions(t *testing.T) {
	var mu sync.Mutex
	var asked []string
	opa := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Input map[string]any }
		err := json.NewDecoder(r.Body).Decode(&body)
		mu.Lock()
		defer mu.Unlock()
		in := body.Input
		asked = append(asked, fmt.Sprintf("%v %v %v %v %v", in["op"], in["label"], in["ca_id"], in["force"], in["caller"]))
		fmt.Fprintf(w, `{"result":{"allow":%t}}`, err == nil)
	}))
	defer opa.Close()
	free := forked(t)
	w, ctx, ca := free.under(policyAt(opa.URL)), repo.WithActor(ctx, "ci"), free.head("ahead").CA.String()
	assert.Must(w.Store().Push(ctx, ca, repo.PushOptions{Force: true}))(t)
	_, _, err := w.Reset(ctx, "ahead", repo.ResetOptions{})
	assert.NoError(t, err)
	assert.Must(w.Store().SetLabel(ctx, "new", "ahead", repo.LabelOptions{}))(t)
	want := []string{
		"pull <nil> " + ca + " false ci", "push main " + ca + " true ci",
		"pull ahead <nil> false ci", "reset main " + ca + " false ci",
		"pull ahead <nil> false ci", "label new " + ca + " false ci",
	}
	if !slices.Equal(asked, want) {
		t.Errorf("got %q\nwant %q", asked, want)
	}
	assert.Equal(t, "actor", assert.Must(free.Store().Reflog(ctx, "new", 1))(t)[0].Actor, "ci")
}

func TestBothPoliciesMustAllow(t *testing.T) {
	free := forked(t)
	settings := layout.Store{Path: free.Store().Path()}.Config()
	assert.NoError(t, config.Set(ctx, settings, "policy.json", denying(t, `input.label == "clash"`)))
	labels := assert.Must(free.under(denying(t, `input.label == "ahead"`)).Store().Labels(ctx))(t)
	if len(labels) != 1 || labels[0].Name != "main" {
		t.Errorf("got %v", labels)
	}
	assert.NoError(t, config.Set(ctx, settings, "policy.json", free.path("missing.json")))
	s := free.under("{}").Store()
	for _, err := range []error{s.CheckPolicies(ctx), assert.ErrOf(s.Labels(ctx)), assert.ErrOf(s.Workspace(ctx, "main"))} {
		assert.Refused(t, err, repo.ErrDenied)
	}
	assert.NoError(t, config.Unset(ctx, settings, "policy.json"))
}

func TestDeniedActionEnds(t *testing.T) {
	w := forked(t).under(denying(t, `input.op == "push"; input.ca_id != null`))
	action := assert.Must(w.Begin(ctx, repo.SpanOptions{Name: "sh"}))(t)
	w.write(tree{"a": "changed"})
	assert.Refused(t, assert.ErrOf(action.End(ctx, 0)), repo.ErrDenied)
	if st := w.status(); st.Running != nil || len(st.Changes) != 1 {
		t.Errorf("got %+v", st)
	}
	assert.Equal(t, "status", assert.Must(w.Store().Runs(ctx, 0))(t)[0].Status, "ok")
}
