package gitmoves

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var kindNames = map[Kind]string{Switch: "switch", Update: "update", Commit: "commit", Merge: "merge", Abort: "abort", Push: "push", Pop: "pop", Apply: "apply"}

// start leaves main and side with rival versions of a, and only side with s.
const start = `git init -q -b main; echo 1 >a; git add a; git commit -qm first; git checkout -qb side; echo side >a; echo s >s; git add -A; git commit -qm side
git checkout -q main; echo main >a; git commit -qam main
`

func TestMovesSinceAPosition(t *testing.T) {
	testenv.EachGit(t, func(t *testing.T) {
		for _, c := range []struct{ before, script, want string }{
			{script: `:`},
			{script: `git checkout -q side`, want: "switch side; update a s"},
			{script: `git checkout -q --detach side`, want: "update a s"},
			{script: `echo 2 >a; git commit -qam two`, want: "commit a"},
			{script: `git reset -q --hard HEAD~1`},
			{script: `git reset -q --soft HEAD~1; echo n >n; git add n; git commit -qm again`, want: "commit n"},
			{script: `git merge -q side || :`, want: "merge a s"},
			{script: `git merge -q side || :; echo both >a; git commit -qam both`, want: "merge a s; commit a s"},
			{before: `git merge -q side || :`, script: `git merge --abort`, want: "abort a s"},
			{script: `echo 2 >a; git stash -q`, want: "push a; apply a"},
			{before: `echo 2 >a; git stash -q`, script: `git stash pop -q`, want: "pop a"},
		} {
			t.Run(c.script, func(t *testing.T) {
				t.Parallel()
				dir := testenv.RealTempDir(t)
				sh(t, dir, start+c.before)
				checkout, _ := Find(dir)
				old, _, err := checkout.Since(t.Context(), nil)
				assert.NoError(t, err)
				stamp := checkout.Stamp(old.Branch)

				sh(t, dir, c.script)
				_, moves, err := checkout.Since(t.Context(), &old)
				assert.NoError(t, err)
				assert.Equal(t, "the moves", describe(t, checkout, moves), c.want)
				assert.Equal(t, "the stamp is the same", checkout.Stamp(old.Branch) == stamp, c.script == ":")
			})
		}
	})
}

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := testenv.GitCommand(t, dir)
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-ec", script}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// describe gives each move's kind, and its branch or the paths that it changed.
func describe(t *testing.T, c *Checkout, moves []Move) string {
	var all []string
	for _, m := range moves {
		if m.Kind == Switch {
			all = append(all, fmt.Sprint(kindNames[m.Kind], " ", m.Branch))
			continue
		}
		words := []string{kindNames[m.Kind]}
		for _, change := range assert.Must(c.Changes(t.Context(), m.Range))(t) {
			words = append(words, change.Path)
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, "; ")
}
