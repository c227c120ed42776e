package main

import (
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestOnlyImportsThatPointDownPass(t *testing.T) {
	order := orderOf("**early**\n## The map\n**repo** is above **pack**, and **gone** is not there.\n## Habits\n**late**")
	assert.Equal(t, "the order", strings.Join(order, " "), "repo pack gone")
	problems := check(order, map[string][]string{
		module + "repo":           {module + "internal/pack", "os"},
		module + "internal/pack":  {module + "repo", "example.com/repo"},
		module + "internal/stray": nil,
	})
	for i, want := range []string{"internal/pack imports " + module + "repo,", "internal/stray is not on the map", "has gone"} {
		if len(problems) != 3 || !strings.Contains(problems[i], want) {
			t.Fatalf("problem %d of %q should mention %q", i, problems, want)
		}
	}
}
