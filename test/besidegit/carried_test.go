package besidegit

import (
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/repo"
)

func TestUndoingWorkThatGitCarriedLeavesNoneOfIt(t *testing.T) {
	// The pull splits the run's span into two commits, and the merge brings both to main.
	twoParts := func(t *testing.T, firstEdit string) *checkout {
		c := newCheckout(t, `mate 'put b 1 mate'; git checkout -qb feat`)
		c.run("r", firstEdit+`; git commit -qam early; git pull -q origin main; echo late >>a; git commit -qam late`)
		c.sh(`git checkout -q main`)
		c.run("look", `:`)
		c.sh(`git merge -q feat`)
		c.run("look", `:`)
		return c
	}
	// The run's commit is repeated only in part, because git took away only one of its lines.
	halfAway := func(t *testing.T) *checkout {
		c := newCheckout(t, ``)
		c.run("r", `put a 2 stays; put a 8 leaves`)
		c.sh(`cp a both; put a 8 8; git commit -qam stays; mv both a; git stash -q`)
		c.run("look", `:`)
		c.sh(`git stash pop -q`)
		c.run("look", `:`)
		return c
	}
	cases(t, map[string]func(*testing.T){
		"a first part that deleted a line beside later work": func(t *testing.T) {
			c := twoParts(t, `sed 2d a >new; cat new >a; rm new`)
			c.run("later", `put a 1 mine`)
			c.undo(repo.RevertOptions{Run: "r"})
			same(t, c.lines("a"), "mine 2 3 4 5 6 7 8 9")
		},
		"a first part that later work overlaps": func(t *testing.T) {
			c := twoParts(t, `put a 2 early`)
			c.run("later", `put a 2 early-and-mine`)
			_, err := c.Revert(ctx, repo.RevertOptions{Run: "r", DryRun: true})
			same(t, fault.Is[*repo.ConflictError](err), true)
		},
		"a line that never left, beside later work": func(t *testing.T) {
			c := halfAway(t)
			c.run("later", `put a 1 mine`)
			c.undo(repo.RevertOptions{Run: "r"})
			same(t, c.lines("a"), "mine 2 3 4 5 6 7 8 9")
		},
	})
}
