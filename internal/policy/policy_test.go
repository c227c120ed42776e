package policy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

const header = "package mcp.fs_snapshot\n"

// folder writes files and returns where.
func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		assert.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	return dir
}

func program(t *testing.T, text string) string {
	return "file://" + folder(t, map[string]string{"p.rego": text}) + "/p.rego"
}

func server(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func replying(t *testing.T, status int, body string) string {
	return server(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func chainOf(mode string, urls ...string) string {
	sources := make([]string, len(urls))
	for i, url := range urls {
		sources[i] = fmt.Sprintf(`{"url": %q}`, url)
	}
	return fmt.Sprintf("{\"fs_snapshot\": {\"mode\": %q,\n\"policies\": [%s]}}\n", mode, strings.Join(sources, ","))
}

// verdict is "true", "false" or an error's text.
func verdict(ctx context.Context, text string, in Input) string {
	c, err := Load(text)
	if err != nil {
		return err.Error()
	}
	allowed, err := c.Allows(ctx, in)
	if err != nil && !allowed {
		return err.Error()
	}
	return fmt.Sprint(allowed)
}

func TestVerdicts(t *testing.T) {
	yes := replying(t, 200, `{"result": {"allow": true }}`)
	no := replying(t, 200, `{"result":{"allow":false}}`)
	failing := replying(t, 500, `{"result":{"allow":true}}`)
	rego := func(rules string) string { return chainOf("", program(t, header+rules)) }
	opa := func(status int, body string) string { return chainOf("", replying(t, status, body)) }
	several := folder(t, map[string]string{
		"a.rego": header + "allow if data.names.open[input.label]", "sub/b.rego": "package names\nopen[\"main\"] { true }",
		"notes.txt": "not Rego", ".old/a.rego": "not Rego",
	})
	for _, c := range []struct{ name, text, want string }{
		{"no policy", `{}`, "true"},
		{"none of any", chainOf("any"), "true"},
		{"v1", rego(`allow if { input.op == "push"; input.ca_id == null }`), "true"},
		{"v0", rego(`allow { input.label == "main" }`), "true"},
		{"undefined", rego(`allow if input.force`), "false"},
		{"truthy", rego(`allow := "true"`), "false"},
		{"failing built-in", rego("deny if to_number(input.label) > 0\nallow if not deny"), "to_number"},
		{"syntax", rego(`allow if {`), "p.rego:2"},
		{"misspelt rule", rego(`alow := true`), "defines the rule"},
		{"empty Rego", chainOf("", program(t, "")), "empty module"},
		{"other rule", fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":%q,"rule":"data.x.ok"}]}}`, program(t, "package x\nok := true")), "true"},
		{"folder", chainOf("", "file://"+several), "true"},
		{"empty folder", chainOf("", "file://"+t.TempDir()), "defines the rule"},
		{"missing Rego", chainOf("", "file://"+several+"/gone"), "no such file"},
		{"server has no result", opa(200, `{}`), "false"},
		{"server is truthy", opa(200, `{"result":{"allow":"true","Allow":true}}`), "false"},
		{"server gives a bare true", opa(200, `{"result":true}`), "not of the form"},
		{"server gives a page", opa(200, `<html>`), "not of the form"},
		{"server redirects", opa(302, ``), "302"},
		{"all allow", chainOf("all", yes, yes), "true"},
		{"all but one", chainOf("", yes, no), "false"},
		{"all, one failing", chainOf("all", yes, failing), "500"},
		{"any allows", chainOf("any", no, yes), "true"},
		{"any of none", chainOf("any", no, no), "false"},
		{"any, one failing", chainOf("any", failing, yes), "500"},
		{"bad mode", chainOf("most", yes), "all or any"},
		{"relative url", chainOf("", "file://p.rego"), "ABSOLUTE"},
		{"no url", chainOf("", ""), "the url cannot be"},
		{"unknown section", `{"fs_snapshots":{}}`, "unknown field"},
		{"unknown key", `{"fs_snapshot":{"policy":[]}}`, "unknown field"},
		{"two objects", `{} {}`, "exactly one"},
		{"empty file", folder(t, map[string]string{"p": ""}) + "/p", "exactly one"},
		{"null", folder(t, map[string]string{"p": "null"}) + "/p", "exactly one"},
	} {
		got := verdict(t.Context(), c.text, Input{Op: Push, Label: "main"})
		if isAnswer := c.want == "true" || c.want == "false"; isAnswer && got != c.want || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWhatAServerIsAsked(t *testing.T) {
	asked := make(chan string, 1)
	url := server(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked <- fmt.Sprintf("%s %s %s", r.Method, r.URL, body)
	})
	const body = `?strict-builtin-errors=true {"input":{"ca_id":null,"caller":"ci","force":true,"label":"a/b","op":"reset"}}`
	for text, path := range map[string]string{
		chainOf("", url+"/"): "/v1/data/mcp/fs_snapshot",
		fmt.Sprintf(`{"fs_snapshot":{"policies":[{"url":"%s/opa","policy_path":"x/y"}]}}`, url): "/opa/v1/data/x/y",
	} {
		verdict(t.Context(), text, Input{Op: Reset, Label: "a/b", Caller: "ci", Force: true})
		if got := <-asked; got != "POST "+path+body {
			t.Errorf("got %s, want POST %s", got, path+body)
		}
	}
}

func TestASlowPolicyRefuses(t *testing.T) {
	silent := server(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	endless := program(t, header+"n := numbers.range(1, 2000)\nallow if { n[a]; n[b]; n[c]; a + b + c < 0 }")
	for _, url := range []string{silent, endless} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if got := verdict(ctx, chainOf("", url), Input{Op: Pull}); !strings.Contains(got, "did not answer in time") {
			t.Errorf("%s: got %s", url, got)
		}
		cancel()
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text+"\n\n", "\n", "\r\n") }
	text := saved(chainOf("", program(t, saved(header+"# A comment.\nallow if {\n\tinput.label == `main`\n}"))))
	for _, source := range []string{text, folder(t, map[string]string{"p.json": text}) + "/p.json"} {
		for label, want := range map[string]string{"main": "true", "other": "false"} {
			if got := verdict(t.Context(), source, Input{Op: Pull, Label: label}); got != want {
				t.Errorf("%q on %s: got %s", source, label, got)
			}
		}
	}
}
