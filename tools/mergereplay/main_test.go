package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/test/testenv"
)

func TestReplayCountsEachOutcome(t *testing.T) {
	dir := t.TempDir()
	commit := func(apart, neighbours, clash string) {
		for name, letters := range map[string]string{"apart": apart, "neighbours": neighbours, "clash": clash} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(letters, "", "\n")), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		testenv.Git(t, dir, "add", ".")
		testenv.Git(t, dir, "commit", "-m", "edit")
	}
	testenv.Git(t, dir, "init", "-b", "main")
	commit("abc", "ab", "a")
	testenv.Git(t, dir, "branch", "side")
	commit("Abc", "Ab", "L")
	testenv.Git(t, dir, "switch", "side")
	commit("abC", "aB", "R")
	testenv.Git(t, dir, "merge", "--no-commit", "-s", "ours", "main")
	commit("AbC", "AB", "L")

	var out strings.Builder
	if err := run(&out, dir, -1, ""); err != nil {
		t.Fatal(err)
	}
	const want = `merges replayed: 1 (0 more have no single base)
files changed on both sides: 3 (0 more are binary or missing)
git merges cleanly: 1
  snap gives the same bytes: 1 (100.00%)
git conflicts: 2
  snap merges cleanly: 1
  and gives the committed file: 1
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
