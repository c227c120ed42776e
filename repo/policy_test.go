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
	"github.com/snap/snap/repo"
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
	must(w.SetKey(ctx, "k", strings.NewReader("v"), repo.PublishOptions{}))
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
	must(free.Store().ExportGit(ctx, git, repo.GitOptions{}))
	must(free.Store().CreateTag(ctx, "kept", "main", repo.TagOptions{}))
	free.write(tree{"b": "uncommitted"})
	w := free.under(denying(t, `input.op != "pull"; input.label in {"main", "kept", "new", null}`))
	s, none := w.Store(), repo.PublishOptions{}
	text := func() *strings.Reader { return strings.NewReader("x") }
	publish := func(o repo.PublishOptions) error {
		ws := must(s.Workspace(ctx, "main"))
		defer ws.Close()
		check(t, ws.Remove("a"))
		return errOf(ws.Publish(ctx, o))
	}
	reset := func(o repo.ResetOptions) error {
		_, _, err := w.Reset(ctx, "main~1", o)
		return err
	}
	logs, files := readTree(t, filepath.Join(s.Path(), "refs")), readTree(t, w.Root())
	for name, route := range map[string]func() error{
		"push":             func() error { return errOf(s.Push(ctx, "ahead", repo.PushOptions{})) },
		"rejected push":    func() error { return errOf(s.Push(ctx, "clash", repo.PushOptions{})) },
		"forced push":      func() error { return errOf(s.Push(ctx, "clash", repo.PushOptions{Force: true})) },
		"detached push":    func() error { return errOf(s.Push(ctx, "clash", repo.PushOptions{Detach: true})) },
		"publish":          func() error { return publish(none) },
		"rejected publish": func() error { return publish(repo.PublishOptions{Expected: "clash"}) },
		"detached publish": func() error { return publish(repo.PublishOptions{Detach: true}) },
		"write":            func() error { return errOf(s.WriteFile(ctx, "main", "f", text(), none)) },
		"remove":           func() error { return errOf(s.Remove(ctx, "main", "a", none)) },
		"rename":           func() error { return errOf(s.Rename(ctx, "main", "a", "z", none)) },
		"set key":          func() error { return errOf(s.SetKey(ctx, "main", "k", text(), none)) },
		"delete key":       func() error { return errOf(s.DeleteKey(ctx, "main", "k", none)) },
		"land":             func() error { return errOf(s.Land(ctx, "ahead", "main", repo.Revision{}, repo.MergeOptions{})) },
		"merge":            func() error { return errOf(s.Merge(ctx, "main", "ahead", repo.MergeOptions{})) },
		"revert":           func() error { return errOf(s.Revert(ctx, "main", repo.RevertOptions{}, none)) },
		"reset":            func() error { return errOf(s.Reset(ctx, "main~1", repo.ResetOptions{})) },
		"repoint":          func() error { return errOf(s.SetLabel(ctx, "main", "ahead", repo.LabelOptions{Force: true})) },
		"create":           func() error { return errOf(s.SetLabel(ctx, "new", "ahead", repo.LabelOptions{})) },
		"tag":              func() error { return errOf(s.CreateTag(ctx, "new", "ahead", repo.TagOptions{})) },
		"delete tag":       func() error { return s.DeleteTag(ctx, "kept") },
		"delete": func() error {
			alone := must(repo.Open(s.Path(), w.options))
			defer alone.Close()
			return errOf(alone.DeleteLabel(ctx, "main", repo.LabelOptions{}))
		},
		"import":           func() error { return errOf(s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"ahead:main"}})) },
		"diverged import":  func() error { return errOf(s.ImportGit(ctx, git, repo.GitOptions{Refs: []string{"clash:main"}})) },
		"dir commit":       func() error { return errOf(w.Commit(ctx, repo.CommitOptions{})) },
		"dir fast-forward": func() error { return errOf(w.Merge(ctx, "ahead", repo.MergeOptions{})) },
		"dir merge":        func() error { return errOf(w.Merge(ctx, "ahead", repo.MergeOptions{NoFastForward: true})) },
		"dir conflict":     func() error { return errOf(w.Merge(ctx, "clash", repo.MergeOptions{})) },
		"dir revert":       func() error { return errOf(w.Revert(ctx, repo.RevertOptions{})) },
		"dir reset":        func() error { return reset(repo.ResetOptions{}) },
		"dir soft reset":   func() error { return reset(repo.ResetOptions{Soft: true}) },
		"dir set key":      func() error { return errOf(w.SetKey(ctx, "k", text(), none)) },
		"dir delete key":   func() error { return errOf(w.DeleteKey(ctx, "k", none)) },
		"dir fork":         func() error { return errOf(w.Switch(ctx, "new", repo.SwitchOptions{Create: true, Start: "ahead"})) },
		"dir action":       func() error { return errOf(w.Begin(ctx, repo.SpanOptions{Name: "sh"})) },
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, route(), repo.ErrDenied)
			expect(t, w.Root(), files)
			if !maps.Equal(readTree(t, filepath.Join(s.Path(), "refs")), logs) {
				t.Fatal("a log changed")
			}
		})
	}
	// Work is saved though no detached result is allowed, and other labels still move.
	w.expectStored(must(w.Switch(ctx, "ahead", repo.SwitchOptions{Discard: true})).Saved, files)
	w.commit(tree{"d": "1"})
}

func TestPolicyHoldsOnEveryRead(t *testing.T) {
	free := forked(t)
	must(free.Store().CreateTag(ctx, "kept", "main", repo.TagOptions{}))
	must(free.Store().SetLabel(ctx, "clash", "clash~1", repo.LabelOptions{Force: true}))
	main := must(free.Store().WriteFile(ctx, "main", "f", strings.NewReader("x"), repo.PublishOptions{RequestID: "r"})).To
	w := free.under(denying(t, `input.op == "pull"; input.label in {"main", "ahead", "kept", "missing", null}`))
	s := w.Store()
	for _, rev := range []string{"", "HEAD~1", "main", "main~1", "main@{1}", "refs/heads/main", "tags/kept", "missing", main.Short(), main.CA.String()} {
		refused(t, errOf(s.Snapshot(ctx, rev)), repo.ErrDenied)
		refused(t, errOf(s.Workspace(ctx, rev)), repo.ErrDenied)
	}
	for _, err := range []error{
		errOf(s.Label(ctx, "main")), errOf(s.Reflog(ctx, "main", 0)), errOf(s.Results(ctx, 0)), errOf(s.Receipt(ctx, "r")),
		errOf(s.Explain(ctx, "main", "a", 0)), errOf(s.Runs(ctx, 0)), errOf(s.Run(ctx, "x")), s.Query(ctx, "select 1", nil, nil),
		errOf(s.ExportGit(ctx, tempDir(t), repo.GitOptions{Refs: []string{"main:clash"}})),
		errOf(s.Remove(ctx, "main", "a", repo.PublishOptions{Detach: true})),
		errOf(w.Status(ctx, repo.StatusOptions{})), errOf(w.Tracked(ctx)), errOf(w.Pull(ctx, repo.MergeOptions{})),
		errOf(w.Switch(ctx, "ahead", repo.SwitchOptions{})), errOf(w.Revert(ctx, repo.RevertOptions{DryRun: true})),
	} {
		refused(t, err, repo.ErrDenied)
	}
	equal(t, "labels", len(must(s.Labels(ctx))), 1)
	equal(t, "tags", len(must(s.Tags(ctx))), 0)
	equal(t, "git's refs", len(must(s.GitRefs(ctx))), 1)
	commits := 0
	for _, err := range s.Log(ctx, repo.LogOptions{All: true}) {
		check(t, err)
		commits++
	}
	equal(t, "commits", commits, 2)

	must(s.GC(ctx, repo.GCOptions{}))
	must(s.Check(ctx, repo.CheckOptions{}))
	must(s.Usage(ctx))
	equal(t, "main after gc", free.stored(main)["f"], "x")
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
	must(w.Store().Push(ctx, ca, repo.PushOptions{Force: true}))
	_, _, err := w.Reset(ctx, "ahead", repo.ResetOptions{})
	check(t, err)
	must(w.Store().SetLabel(ctx, "new", "ahead", repo.LabelOptions{}))
	want := []string{
		"pull <nil> " + ca + " false ci", "push main " + ca + " true ci",
		"pull ahead <nil> false ci", "reset main " + ca + " false ci",
		"pull ahead <nil> false ci", "label new " + ca + " false ci",
	}
	if !slices.Equal(asked, want) {
		t.Errorf("got %q\nwant %q", asked, want)
	}
	equal(t, "actor", must(free.Store().Reflog(ctx, "new", 1))[0].Actor, "ci")
}

func TestBothPoliciesMustAllow(t *testing.T) {
	free := forked(t)
	settings := config.InStore(free.Store().Path())
	check(t, config.Set(ctx, settings, "policy.json", denying(t, `input.label == "clash"`)))
	labels := must(free.under(denying(t, `input.label == "ahead"`)).Store().Labels(ctx))
	if len(labels) != 1 || labels[0].Name != "main" {
		t.Errorf("got %v", labels)
	}
	check(t, config.Set(ctx, settings, "policy.json", free.path("missing.json")))
	s := free.under("{}").Store()
	for _, err := range []error{s.CheckPolicies(ctx), errOf(s.Labels(ctx)), errOf(s.Workspace(ctx, "main"))} {
		refused(t, err, repo.ErrDenied)
	}
	check(t, config.Unset(ctx, settings, "policy.json"))
}

func TestDeniedActionEnds(t *testing.T) {
	w := forked(t).under(denying(t, `input.op == "push"; input.ca_id != null`))
	action := must(w.Begin(ctx, repo.SpanOptions{Name: "sh"}))
	w.write(tree{"a": "changed"})
	refused(t, errOf(action.End(ctx, 0)), repo.ErrDenied)
	if st := w.status(); st.Running != nil || len(st.Changes) != 1 {
		t.Errorf("got %+v", st)
	}
	equal(t, "status", must(w.Store().Runs(ctx, 0))[0].Status, "ok")
}
