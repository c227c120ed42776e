package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

const unlessFrozen = header + "deny if input.label in data.frozen\ndeny if input.label in data.teams.frozen\nallow if not deny"

func TestAFolderGivesItsRulesItsData(t *testing.T) {
	for name, data := range map[string]map[string]string{
		"at the top":       {"data.json": `{"frozen": ["main"]}`},
		"in a subfolder":   {"teams/data.json": `{"frozen": ["main"]}`},
		"a list":           {"frozen/data.json": `["main"]`},
		"YAML":             {"teams/data.yaml": "frozen:\n  - main\n"},
		"by another name":  {"labels.yml": "frozen: [main]"},
		"from an editor":   {"data.json": "\ufeff{\"frozen\": [\"main\"]}\r\n"},
		"merged":           {"data.json": `{"teams": {"size": 2}}`, "teams/data.json": `{"frozen": ["main"]}`},
		"beside a dotfile": {"data.json": `{"frozen": ["main"]}`, ".old.json": `{"frozen": ["other"]}`},
	} {
		data["p.rego"] = unlessFrozen
		chain := chainOf("", "file://"+folder(t, data))
		for label, want := range map[string]string{"main": "false", "other": "true"} {
			if got := verdict(t.Context(), chain, Input{Op: Push, Label: label}); got != want {
				t.Errorf("%s, on %s: got %s, want %s", name, label, got, want)
			}
		}
	}
}

func TestDataBehindASymlinkIsLoaded(t *testing.T) {
	dir := folder(t, map[string]string{"p.rego": unlessFrozen, "..data/teams/data.json": `{"frozen": ["main"]}`})
	assert.NoError(t, os.Symlink("..data/teams", filepath.Join(dir, "teams")))
	if got := verdict(t.Context(), chainOf("", "file://"+dir), Input{Op: Push, Label: "main"}); got != "false" {
		t.Errorf("got %s, want false", got)
	}
}

func TestUnusableDataRefuses(t *testing.T) {
	for want, data := range map[string]map[string]string{
		"is malformed":      {"data.json": `{"frozen": ["main"`},
		"must be an object": {"data.json": `["main"]`},
		`"data.frozen" too`: {"a.json": `{"frozen": []}`, "b.json": `{"frozen": ["main"]}`},
		"conflicting rule":  {"data.json": `{"mcp": {"fs_snapshot": {"allow": true}}}`},
	} {
		data["p.rego"] = unlessFrozen
		got := verdict(t.Context(), chainOf("", "file://"+folder(t, data)), Input{Op: Push, Label: "main"})
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want an error with %s", got, want)
		}
	}
}
