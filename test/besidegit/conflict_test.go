package besidegit

import "testing"

// keepBoth defines a function that resolves a file's conflicts, and keeps one copy of each line.
const keepBoth = `both() { grep -v '^[<=>]' "$1" | awk '!seen[$0]++' >new; cat new >"$1"; rm new; git add "$1"; }; `

func TestLinesKeepTheirWritersThroughConflicts(t *testing.T) {
	cases(t, map[string]func(*testing.T){
		"a file that both sides added": func(t *testing.T) {
			c := newCheckout(t, `mate '(echo mate; seq 11 19) >c'; seq 11 19 >c; git add c; git commit -qm mine`)
			c.run("r", `echo run >>c; git commit -qam run`)
			c.run("resolver", keepBoth+`git pull -q || :; both c; git commit -qm resolved`)
			same(t, c.blame("c"), "run:r")
		},
		"a resolution's own line, which leaves and comes back": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 5 a-long-line-of-the-mate'; put a 5 mine; git commit -qam mine; git branch before`)
			c.run("first", `git pull -q || :`)
			c.run("r", `grep -v '^[<=>]\|mate' a >new; echo run >>new; mv new a; git commit -qam resolved`)
			c.sh(`git checkout -q before; put a 1 another-long-line; git commit -qam other`)
			c.run("look", `:`)
			c.sh(`git checkout -qb again main`)
			same(t, c.blame("a"), "run:r")
		},
		"a rebase of commits that have one title and one date": func(t *testing.T) {
			c := newCheckout(t, `mate 'put b 5 upstream'; mate 'put a 5 mate'`)
			c.run("first", `:`)
			c.sh(`export GIT_AUTHOR_DATE='@1700000000 +0000'
				put b 5 upstream; git commit -qam wip; put b 1 one; git commit -qam wip
				put a 5 two; git commit -qam wip; put b 9 three; git commit -qam wip`)
			c.run("r", keepBoth+`git pull -q --rebase || :; both a; git rebase --continue`)
			same(t, c.blame("a"), "two:person")
		},
		"a rebase that is tried again": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 5 mate'; put a 5 mine; put b 5 mine; git commit -qam mine`)
			c.run("first", `put a 4 last; git commit -qam last`)
			c.sh(keepBoth + `git pull -q --rebase || :; both a; git checkout -q HEAD -- b; git rebase --continue || :; git rebase --abort`)
			c.run("look", `:`)
			c.run("r", keepBoth+`git pull -q --rebase || :; both a; git rebase --continue || :; both a; git rebase --continue`)
			same(t, c.blame("b"), "")
		},
	})
}
