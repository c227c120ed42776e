package besidegit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

// cases runs each as a parallel subtest, with each git.
func cases(t *testing.T, all map[string]func(*testing.T)) {
	testenv.EachGit(t, func(t *testing.T) {
		for name, test := range all {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
}

func TestAnUndoLeavesWhatGitDid(t *testing.T) {
	cases(t, map[string]func(*testing.T){
		"a pull into a sparse checkout": func(t *testing.T) {
			c := newCheckout(t, `mate 'mkdir out; seq 9 >out/f'; git pull -q; git sparse-checkout set in; mate 'put out/f 1 mate; put b 1 mate'`)
			c.run("first", `:`)
			r := c.run("r", `git pull -q; put a 8 run`)
			same(t, r.Tally, repo.Tally{Modified: 1})
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`git status --porcelain -- a b out`), "")
		},
		"a pull": func(t *testing.T) {
			c := newCheckout(t, `mate 'mkdir d; echo new >d/theirs; put a 2 mate; git rm -q b'`)
			r := c.run("r", `git pull -q; put a 8 run`)
			same(t, r.Git, repo.GitWork{Commands: []string{"pull"}, Files: 3})
			same(t, r.Tally, repo.Tally{Modified: 1})
			same(t, c.blame("a"), "run:r")
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`git status --porcelain -- a b d; cat d/theirs`), "new")
			same(t, c.warnings, nil)
		},
		"a dry run after later work in git": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("r", `put a 1 run; git commit -qam run; git branch idea`)
			c.sh(`put b 1 mine; git commit -qam mine; git checkout -qb later`)
			c.reopen()
			preview := c.undo(repo.RevertOptions{Run: "r", DryRun: true})
			same(t, c.undo(repo.RevertOptions{Run: "r"}).Private.Git, preview.Private.Git)
			same(t, len(preview.Private.Git), 1)
		},
		"a pull between two edits": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 5 mate'`)
			r := c.run("r", `put a 1 early; git commit -qam early; git pull -q --rebase; put a 9 late`)
			same(t, len(assert.Must(c.Store().Run(ctx, "r"))(t).Spans), 2)
			c.undo(repo.RevertOptions{Span: r.Span.ID})
			same(t, c.lines("a"), "1 2 3 4 mate 6 7 8 9")
		},
		"a checkout, with HEAD": func(t *testing.T) {
			c := newCheckout(t, `git checkout -qb feat; put b 1 feat; git commit -qam feat; git checkout -q main`)
			c.run("r", `git checkout -q feat; put a 1 run`)
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`git status --porcelain -- a b; git branch --show-current`), "feat")
			same(t, c.label(), "feat")
		},
		"a merge, but not its resolution": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 5 mate; put b 1 mate'`)
			c.run("one", `put a 5 mine; git commit -qam mine`)
			c.run("two", `git pull -q || :; seq 9 >a; put a 5 'mine\nmate\nboth'; git commit -qam merge`)
			same(t, c.blame("a"), "mine:one both:two")
			c.undo(repo.RevertOptions{})
			contains(t, c.lines("a"), "<<<<<<< ours mine ======= mate >>>>>>>")
			same(t, c.lines("b"), "mate 2 3 4 5 6 7 8 9")
		},
		"a rebase, but not its resolution": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 5 mate'`)
			c.run("one", `put a 5 mine; git commit -qam mine; put b 1 more; git commit -qam more`)
			c.run("two", `git pull -q --rebase || :; seq 9 >a; put a 5 'mate\nmine\nboth'; git add a; git rebase --continue`)
			same(t, c.blame("a")+" "+c.blame("b"), "mine:one both:two more:one")
		},
		"a pop of the person's stash": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("first", `:`)
			c.sh(`put a 1 mine; echo note >notes; git stash -qu -- a notes`)
			c.run("r", `git stash pop -q; put a 9 run`)
			same(t, c.blame("a")+" "+c.blame("notes"), "mine:person run:r note:person")
			c.undo(repo.RevertOptions{})
			same(t, c.lines("a")+" "+c.lines("notes"), "mine 2 3 4 5 6 7 8 9 note")
		},
		"but not lines that a dropped or idle stash happens to have": func(t *testing.T) {
			c := newCheckout(t, `put a 1 same; put b 1 more; git stash -q`)
			for _, script := range []string{`git commit -qam run`, `git stash drop -q`} {
				c.run("r", `put a 1 same; `+script)
				c.undo(repo.RevertOptions{})
				same(t, c.lines("a"), "1 2 3 4 5 6 7 8 9")
			}
		},
		"a pull with converted line ends": func(t *testing.T) {
			c := newCheckout(t, `git config core.autocrlf true; rm a b; git checkout -q .; mate 'put a 2 mate'`)
			c.run("r", `git pull -q; printf 'run\r\n' >>a`)
			same(t, c.blame("a"), "run:r")
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`git diff -- a`), "")
		},
		"a pull under a filter": func(t *testing.T) {
			c := newCheckout(t, `git config filter.shift.clean 'tr b-j 1-9'; git config filter.shift.smudge 'tr 1-9 b-j'
				mate 'echo "b filter=shift" >.gitattributes'; git pull -q; rm b; git checkout -q b; mate 'echo 1 >>b'`)
			r := c.run("r", `git pull -q; put a 1 run`)
			same(t, r.Git.Unsure, []string{"b"})
			c.undo(repo.RevertOptions{})
			same(t, c.lines("b"), "b c d e f g h i j b")
			contains(t, strings.Join(c.warnings, "\n"), `may hold some of the run's: "b"`)
		},
		"a pull beyond a sparse checkout": func(t *testing.T) {
			c := newCheckout(t, `git sparse-checkout set in; mate 'mkdir in out; echo 1 >in/f; echo 1 >out/f'`)
			r := c.run("r", `git pull -q`)
			same(t, r.Changed, false)
			same(t, r.Git.Files, 1)
		},
		"a pull in a subfolder": func(t *testing.T) {
			c := newCheckoutAt(t, "d", `mate 'mkdir d; seq 9 >d/f'; git pull -q; mate 'put d/f 1 mate; put a 1 mate'`)
			c.run("r", `git pull -q; put d/f 9 run`)
			c.undo(repo.RevertOptions{})
			same(t, c.lines("d/f"), "mate 2 3 4 5 6 7 8 9")
		},
	})
}

func TestWhatARunThrowsAwayComesBack(t *testing.T) {
	all := map[string]func(*testing.T){}
	for _, script := range []string{`git reset -q --hard`, `git reset -q --hard HEAD~1`, `git checkout -q -- a`, `git stash -q`, `git clean -qf notes`} {
		all[script] = func(t *testing.T) {
			c := newCheckout(t, `put b 1 committed; git commit -qam second; put a 1 mine; echo note >notes`)
			c.run("r", script)
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`head -qn1 a b notes`), "mine\ncommitted\nnote")
		}
	}
	all["a reset to what a teammate pushed"] = func(t *testing.T) {
		c := newCheckout(t, `put a 1 mine; git commit -qam mine; mate 'put b 1 mate'`)
		c.run("r", `git fetch -q; git reset -q --hard origin/main`)
		c.undo(repo.RevertOptions{})
		same(t, c.sh(`head -qn1 a b`), "mine\nmate")
	}
	cases(t, all)
}

func TestLabelsFollowBranches(t *testing.T) {
	cases(t, map[string]func(*testing.T){
		"a visit to another branch": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("old", `put b 1 old; git commit -qam old`)
			c.sh(`git checkout -qb feat`)
			c.run("r", `put a 1 run`)
			c.sh(`git commit -qam run; git checkout -q main`)
			c.run("look", `:`)
			same(t, c.label(), "main")
			for _, o := range []repo.RevertOptions{{}, {Run: "r"}} {
				contains(t, fmt.Sprint(assert.ErrOf(c.Revert(ctx, o))), `what run "r" did is not here, but on "feat"`)
			}
			c.sh(`git checkout -q feat`)
			same(t, c.blame("a"), "run:r")
			c.undo(repo.RevertOptions{})
			same(t, c.sh(`head -qn1 a b`), "1\nold")
		},
		"edits that git carries along": func(t *testing.T) {
			c := newCheckout(t, `git branch other; put b 1 main; git commit -qam main`)
			c.run("first", `git checkout -q other; git checkout -q main`)
			c.sh(`git checkout -q other`)
			same(t, c.label(), "other")
			c.run("r", `put a 1 run`)
			c.sh(`git checkout -q main`)
			same(t, c.blame("a"), "run:r")
			c.undo(repo.RevertOptions{Run: "r"})
			same(t, c.sh(`git status --porcelain -- a b`), "")
		},
		"a run that works on a branch and leaves it": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("r", `git checkout -qb feat; put a 1 run; git commit -qam run; git checkout -q main`)
			same(t, c.blame("a"), "")
			c.sh(`git merge -q feat`)
			same(t, c.blame("a"), "run:r")
			c.undo(repo.RevertOptions{Run: "r"})
			same(t, c.lines("a"), "1 2 3 4 5 6 7 8 9")
		},
		"a stash, listed once": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("r", `put a 1 run`)
			c.sh(`git stash -q`)
			same(t, c.blame("a"), "")
			c.sh(`git stash pop -q`)
			same(t, c.blame("a"), "run:r")
			writes := assert.Must(c.Store().Explain(ctx, "", "a", 0))(t)
			same(t, len(slices.DeleteFunc(writes, repo.Write.ByGit)), 1)
			same(t, len(assert.Must(c.Store().Run(ctx, "r"))(t).Spans), 1)
		},
		"a detached HEAD and a rebase under way": func(t *testing.T) {
			c := newCheckout(t, `git checkout -qb feat; put a 5 feat; git commit -qam feat; mate 'put a 5 mate'; git fetch -q`)
			c.run("first", `:`)
			c.sh(`git rebase origin/main || :`)
			same(t, c.run("r", `seq 9 >a; put a 5 both`).Label, "feat")
			c.sh(`git add a; git rebase --continue; git checkout -q --detach`)
			same(t, c.run("s", `put b 1 detached`).Label, "feat")
			same(t, c.blame("a")+" "+c.blame("b"), "both:r detached:s")

			private := assert.Must(c.Private())(t)
			defer private.Close()
			steps := private.Steps()
			same(t, []string{steps[0].GitBranch, steps[0].GitCommit, steps[1].GitBranch}, []string{"", c.sh(`git rev-parse HEAD`), "feat"})
		},
		"a person's commit after git's": func(t *testing.T) {
			c := newCheckout(t, `mate 'put a 1 mate'`)
			assert.Must(c.Commit(ctx, repo.CommitOptions{}))(t)
			for _, script := range []string{`put b 1 mine; git commit -qam mine`, `git pull -q`} {
				c.sh(script)
				c.reopen()
				assert.Must(c.Commit(ctx, repo.CommitOptions{}))(t)
				assert.Refused(t, assert.ErrOf(c.Commit(ctx, repo.CommitOptions{})), repo.ErrUnchanged)
			}
		},
		"turned off": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("first", `:`)
			assert.NoError(t, config.Set(ctx, layout.Store{Path: c.Store().Path()}.Config(), "git.follow", "false"))
			c.sh(`git checkout -qb feat`)
			same(t, c.label(), "main")
		},
	})
}

func TestFollowingLeaksNoPrivateFile(t *testing.T) {
	cases(t, map[string]func(*testing.T){
		"committed on a branch that the run left": func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("r", `git checkout -qb feat; cp .env copy; put a 1 run; git add -f .env copy a; git commit -qm leak; git checkout -q main`)
			feat := assert.Must(c.Store().Snapshot(ctx, "feat"))(t)
			assert.Must(feat.Entry("a"))(t)
			for _, name := range []string{".env", "copy"} {
				assert.Refused(t, assert.ErrOf(feat.Entry(name)), repo.ErrNotFound)
			}
		},
	})
}

func TestTroubleWithGitNeverStopsRecording(t *testing.T) {
	all := map[string]func(*testing.T){}
	for _, damage := range []string{`echo junk >.git/HEAD`, `echo '[' >>.git/config`, `rm -rf .git; git init -q`, `rm -r .git/logs; touch .git/index.lock`} {
		all[damage] = func(t *testing.T) {
			c := newCheckout(t, ``)
			c.run("first", `:`)
			c.sh(damage)
			c.run("one", `put a 1 one`)
			c.run("two", `put a 9 two`)
			same(t, c.blame("a"), "one:one two:two")
			if len(c.warnings) > 1 {
				t.Errorf("it was reported more than once: %q", c.warnings)
			}
		}
	}
	cases(t, all)
}
