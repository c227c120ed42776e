package main

import (
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestReplayCountsEachOutcome(t *testing.T) {
	dir := t.TempDir()
	commit := func(apart, neighbours, clash string) {
		lines := func(letters string) string { return strings.ReplaceAll(letters, "", "\n") }
		testenv.GitCommit(t, dir, "edit", map[string]string{"apart": lines(apart), "neighbours": lines(neighbours), "clash": lines(clash)})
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
	assert.NoError(t, run(&out, dir, -1, ""))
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
