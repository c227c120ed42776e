package cli

import "testing"

// recorded gives $G the files a and b, which have nine lines, and starts recording it. run NAME SCRIPT is a step of a run.
const recorded = inCheckout + `seq 9 > a; seq 9 > b; echo .env > .gitignore; all first; snap init -q
	` + stepOfRun

const stepOfRun = `cd $G; run() { snap exec -q --run "$1" -- sh -c "$2" 2>/dev/null; }
	`

// changedLines follows a command that prints a patch, and leaves only the lines that it adds and removes.
const changedLines = ` | grep '^[-+]' | grep -v '^[-+][-+]' | xargs`

func TestShipMakesOneCleanCommit(t *testing.T) {
	gitCases(t, map[string]func(*shell){
		"without other work": func(sh *shell) {
			sh.must(recorded + `git clone -q . ../mate; git -C ../mate commit -q --allow-empty -m empty; echo theirs > ../mate/c; (cd ../mate; all theirs)
				sed -i s/1/mine/ a; run r 'sed -i s/5/five/ a; echo key > .env; git pull -q ../mate main'
				sed -i s/9/later/ a; echo note > notes; git add notes; run other 'echo x >> b'; run r 'sed -i s/five/FIVE/ a; mkdir d; echo new > d/n; chmod +x d/n; ln -s a link'`)
			const state = `cd $G; git ls-files -s; git status -s; git rev-parse HEAD; cat a`
			before := sh.must(state)
			sh.prints(`cd $G; snap diff --run r`+changedLines, "-5 +FIVE +new +a\n")
			sh.prints(`cd $G; snap git ship fix --run r -n 2>/dev/null`+changedLines+`; git branch --list fix`, "-5 +FIVE +new +a\n")
			sh.exits(0, `cd $G; snap git ship fix --run r -m 'Fix it'`, "Shipped 3 files", "other edits to a, b, notes", "private .env", "git push -u origin fix")
			sh.prints(`cd $G; git diff HEAD fix`+changedLines+`; git log --format='%an %s %(trailers:key=Snap-Run)' HEAD..fix; git ls-tree fix d/n | cut -c-6; git fsck --strict --no-dangling`,
				"-5 +FIVE +new +a\nTest Fix it Snap-Run: r\n\n100755\n")
			sh.prints(state, before)

			sh.exits(3, `cd $G; snap git ship fix --run other`, "--onto fix")
			sh.prints(`cd $G; snap git ship -q fix --run other --onto fix; git rev-list --count HEAD..fix`, "2\n")
			sh.prints(`cd $G; snap git ship -q both --run r --run other b d; git diff --name-only HEAD both | xargs`, "b d/n\n")
			sh.exits(1, `cd $G; snap git ship main --run r`, "checked out")
			sh.exits(1, `cd $G; snap git ship x --run typo`, "no run")
		},
		"when git has the work already": func(sh *shell) {
			sh.must(recorded + `run r 'sed -i s/5/one/ a; git commit -qam one'; run r 'sed -i s/one/two/ a; git mv b c; git commit -qam two'; snap git ship -q fix --run r`)
			sh.prints(`cd $G; git diff main fix; git log --format=%s fix | xargs`, "Apply r first\n")
		},
		"without a step that was undone": func(sh *shell) {
			sh.must(recorded + `run r 'sed -i s/1/good/ a'; run r 'rm b'; snap undo -q; run r 'sed -i s/9/more/ a'; snap git ship -q fix --run r`)
			sh.prints(`cd $G; git diff HEAD fix`+changedLines, "-1 +good -9 +more\n")
			sh.exits(1, `cd $G; snap revert -q --run r; snap git ship again --run r`, "nothing to ship")
		},
		"without a step that was undone under another message": func(sh *shell) {
			sh.must(recorded + `run r 'sed -i s/1/bad/ a'; run r 'sed -i s/9/good/ a'; snap revert -q HEAD~1 -m Oops; snap git ship -q fix --run r`)
			sh.prints(`cd $G; git diff HEAD fix`+changedLines, "-9 +good\n")
			sh.prints(`cd $G; snap revert -q HEAD -m 'It was right'; snap diff --run r`+changedLines, "-1 +bad -9 +good\n")
		},
		"without a step whose undo met a conflict": func(sh *shell) {
			sh.exits(4, recorded+`run r 'sed -i s/1/bad/ a; echo bad > b'; run r 'sed -i s/bad/good/ a'; snap revert -q HEAD~1`)
			sh.prints(`cd $G; snap resolve -q --ours a 2>/dev/null; snap commit -qm Settled; snap diff --run r`+changedLines, "-1 +good\n")
		},
		"without what a revert to an earlier commit took back": func(sh *shell) {
			sh.must(recorded + `run r 'sed -i s/1/good/ a'; snap tag -q fine; echo mine > b; run r 'sed -i s/9/bad/ a; echo bad > n'; snap revert -q --to fine`)
			sh.prints(`cd $G; snap diff --run r`+changedLines, "-1 +good\n")
			sh.prints(`cd $G; run() { snap exec -q --run r -- sh -c "$1"; }; run 'echo bad > n'; snap revert -q --to fine -m Again; snap diff --run r`+changedLines, "-1 +good\n")
		},
		"by the start of a run's name": func(sh *shell) {
			sh.exits(0, recorded+`run night 'sed -i s/1/good/ a; echo key > .env'; snap git ship fix --run ni --run night`, "private .env")
			sh.prints(`cd $G; git log -1 --format='%s, %(trailers:key=Snap-Run)' fix; git diff HEAD fix`+changedLines, "Apply night, Snap-Run: night\n\n-1 +good\n")
		},
		"or not at all": func(sh *shell) {
			sh.exits(4, recorded+`sed -i s/5/mine/ a; run r 'sed -i s/mine/run/ a'; snap git ship fix --run r`, "does not apply", "--onto")
			sh.exits(4, stepOfRun+`run s 'echo 1 > n'; echo mine > n; run s 'echo run >> n; sed -i s/mine/run/ n'; snap git ship fix --run s`, "somebody else")
			sh.prints(`git -C $G branch --list fix`, "")
		},
		"through a filter, from a subfolder": func(sh *shell) {
			sh.must(inCheckout + hidingFilter + `mkdir d; echo .env > .gitignore; printf 'a\nb\nc\n' > d/secret; echo '!.env' > d/.snapignore; all first; cd d; snap init -q
				snap exec -q --run r -- sh -c 'echo d >> secret; echo key > .env'`)
			sh.exits(0, `cd $G/d; snap git ship fix --run r`, "git ignores: .env")
			sh.prints(`cd $G; git diff HEAD fix`+changedLines, "+q\n")
			sh.prints(`cd $G/d; snap git ship -q env --run r .env; git diff --name-only HEAD env`, "d/.env\n")
		},
	})
}

func TestImportJoinsWhatWasRecorded(t *testing.T) {
	gitCases(t, map[string]func(*shell){
		"with runs": func(sh *shell) {
			sh.must(recorded + `run r 'sed -i s/5/run/ a'; sed -i s/9/mine/ a; all second; git switch -qc feat; run s 'echo s >> b'; all third; git switch -q main; echo dirty >> a`)
			sh.exits(0, `cd $G; snap git import`, "joined", "kept")
			sh.prints(`cd $G; snap status -s; snap cat $(git rev-parse --short HEAD~1):a | wc -l; snap log --oneline | grep -c ' second$'`, "M  a\n9\n1\n")
			sh.prints(`cd $G; snap blame a | grep -c git@ || :; snap blame --json a | grep -c '"run": *"r"'`, "0\n1\n")
			sh.prints(`cd $G; snap revert -q --run r 2>/dev/null; xargs < a`, "1 2 3 4 5 6 7 8 mine dirty\n")
			sh.exits(0, inCheckout+`all fourth; snap git import; snap git export . main:out; git merge-base --is-ancestor main out; git diff --exit-code main out`, "joined")
		},
		"with only git's changes": func(sh *shell) {
			sh.must(recorded + `snap git import -q; git clone -q . ../mate; (cd ../mate; echo c > c; all theirs); git pull -q ../mate main; snap status; snap git import -q`)
			sh.prints(`cd $G; snap id --commit; snap status -s`, sh.must(`cd $G; snap id --commit $(git rev-parse HEAD)`))
		},
	})
}

func TestAWorktreeIsAWorkspace(t *testing.T) {
	all := map[string]func(*shell){}
	for _, place := range []string{"$G/../beside", "$G/trees/ignored", "$G/plain"} {
		all[place] = func(sh *shell) {
			sh.must(recorded + `echo trees >> .gitignore; all second; run outer 'echo outer >> a'; git worktree add -q -b feat ` + place)
			sh.prints(`cd `+place+`; snap exec -q --run inner -- sh -c 'echo inner >> b; echo key > .env' 2>/dev/null; snap label --show-current; snap status -s; snap blame a | wc -l`, "feat\n9\n")
			sh.exits(0, `cd $G; snap runs`, "inner", "outer")
			sh.prints(`cd $G; snap status -s; snap label --show-current`, "main\n")
			sh.prints(`cd `+place+`; snap undo -q; tail -1 b; test ! -e .env; tail -1 $G/a`, "9\nouter\n")

			// What is done there during a run of the outer directory is not that run's.
			sh.prints(`cd $G; snap span begin edit -q --run o; echo late >> `+place+`/b; echo o >> a; snap span end -q; snap undo -q; tail -qn1 a `+place+`/b`, "outer\nlate\n")
		}
	}
	all["that outlives .git"] = func(sh *shell) {
		sh.prints(recorded+`git worktree add -q --detach inside; run r 'rm -rf .git'; snap undo -q; ls inside | xargs; cd inside; snap label --show-current`, "a b\nworktree-inside\n")
	}
	all["and so is a nested working directory"] = func(sh *shell) {
		sh.prints(`snap init -q inner; echo x > inner/x; snap status -s; snap -C inner status -s`, "A  x\n")
	}
	gitCases(t, all)
}

func TestASpanStartsNoGitWhenGitsFilesAreUnchanged(t *testing.T) {
	sh := newGitShell(t)
	sh.must(recorded + `mkdir ../spy; printf '#!/bin/sh\necho "$@" >> %s/../calls; exec %s "$@"\n' $G $(command -v git) > ../spy/git; chmod +x ../spy/git
		PATH=$G/../spy:$PATH; for i in 1 2 3; do run r 'echo 1 >> a'; done; test -s ../calls; : > ../calls
		run r 'echo 2 >> a; echo key > .env; touch new'; snap span begin edit -q; echo 3 >> b; snap span end -q`)
	sh.prints(`cat ../calls`, "")
}
