package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// newForkShell starts in a git checkout with ignored files, a stash and an uncommitted edit.
func newForkShell(t *testing.T) *shell {
	sh := newGitShell(t)
	sh.must(`printf '.env\nnode_modules\n.venv\n' >> .gitignore; git init -q; git add -A; git commit -qm one; snap commit -qm rules
		echo TOKEN=1 > .env; mkdir -p node_modules/lib node_modules/.bin ../shared; echo lib > node_modules/lib/index.js; echo far > ../shared/x
		ln -s ../lib/index.js node_modules/.bin/lib; ln -s $PWD/f node_modules/back; ln -s ../../shared node_modules/out
		echo stashed >> f; git stash -q; sed -i s/^3$/three/ f`)
	return sh
}

func eachKindOfFork(t *testing.T, test func(sh *shell, fork string)) {
	for name, flags := range map[string]string{"plain": "", "mount": "--mount "} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newForkShell(t)
			if flags != "" {
				testenv.Need(t, "fusermount3")
				t.Cleanup(func() {
					for _, dir := range sh.kernelMounts() {
						t.Errorf("%s is still mounted", dir)
						_ = exec.Command("fusermount3", "-uz", dir).Run() // The test has failed already.
					}
				})
			}
			test(sh, "snap fork -q "+flags)
		})
	}
}

func TestAForkHasAllThatTheDirectoryHas(t *testing.T) {
	eachKindOfFork(t, func(sh *shell, fork string) {
		sh.must(fork + `../deep/idea`)
		sh.prints(`cd ../deep/idea; cat .env node_modules/.bin/lib node_modules/out/x; sed -n 3p f; git status -sb; git stash list`, "TOKEN=1\nlib\nfar\nthree\n## idea\n M f\n")
		sh.prints(`stat -c %y ../deep/idea/.env`, sh.must(`stat -c %y .env`))
		sh.prints(`find ../deep/idea/.git/objects -type f -printf '%f\n'`, "alternates\n")
		sh.prints(`snap status -s; git branch --show-current; git stash list | wc -l`, "M  f\nmain\n1\n")
		sh.exits(0, `snap fork`, "idea", "no changes")
		sh.must(`snap fork rm idea; test ! -e ../deep/idea`)
		sh.prints(`snap label; snap fork -q; git for-each-ref refs/snap`, "* main\n")
	})
}

func TestNoWriteInAForkReachesTheOriginal(t *testing.T) {
	eachKindOfFork(t, func(sh *shell, fork string) {
		sh.must(`ln .env node_modules/hard; ` + fork + `../idea`)
		before := testenv.ReadImage(sh, sh.root+"/w").Without(".snap")
		sh.must(`cd ../idea; git config user.name Other; git stash -q; git branch -q -D main; echo x >> node_modules/back; chmod -R u+w .
			find . -type f ! -path './.snap/*' -exec sh -c 'for f; do echo spoilt >> "$f"; done' sh {} +`)
		assert.Equal(sh, "the original", fmt.Sprint(testenv.ReadImage(sh, sh.root+"/w").Without(".snap")), fmt.Sprint(before))
		sh.exits(0, `snap fork rm idea`, "its .git is saved as private files")
	})
}

func TestRemovingAForkSavesAllThatOnlyItHolds(t *testing.T) {
	eachKindOfFork(t, func(sh *shell, fork string) {
		sh.must(fork + `../idea; cd ../idea; echo new > new; git add new; git commit -qm new; git tag -am note v2; echo wip >> new; git stash -q
			git branch side; echo set aside > aside; snap stash -q; echo edit > edit; echo TOKEN=2 > .env; echo added > node_modules/lib/added`)
		sh.must(`git branch side; rm node_modules/lib/index.js`)
		var removed struct {
			Saved     []struct{ Commit string }
			GitRefs   []string `json:"git_refs"`
			Private   []string
			PrivateIn string `json:"private_in"`
		}
		sh.decode(`snap fork rm ../idea --json`, &removed)
		assert.Equal(sh, "git's refs", fmt.Sprint(removed.GitRefs), "[idea idea-side idea-stash-0 v2]")
		assert.Equal(sh, "private files", fmt.Sprint(removed.Private), "[.env node_modules/lib/added node_modules/lib/index.js]")
		sh.must(`git gc -q --prune=now; git fsck; snap gc -q; snap fsck`)
		sh.prints(`git show idea:new idea-stash-0:new; snap cat idea:edit; snap cat `+removed.Saved[0].Commit+`:aside`, "new\nnew\nwip\nedit\nset aside\n")
		sh.prints(`snap restore -q --private --from `+removed.PrivateIn+` .env node_modules/lib/index.js; cat .env node_modules/lib/index.js`, "TOKEN=2\nlib\n")
	})
}

func TestAForkWhosePrivateFilesCannotBeSavedStays(t *testing.T) {
	sh := newForkShell(t)
	sh.must(`snap fork -q ../idea; echo TOKEN=2 > ../idea/.env; echo edit > ../idea/edit; snap config private.exclude .env`)
	sh.exits(1, `snap fork rm idea`, `".env"`, "snap fork rm --discard")
	sh.exits(1, `snap config private.enabled false; snap fork rm idea`, "checkpoints are turned off")
	sh.prints(`cat ../idea/.env; snap fork rm -q --discard idea 2> /dev/null; snap cat idea:edit`, "TOKEN=2\nedit\n")
}

func TestFourForksWorkAtOnceAndMergeBack(t *testing.T) {
	testenv.Need(t, "npm")
	sh := newForkShell(t)
	sh.must(`echo '{"scripts": {"test": "runner"}}' > package.json; printf '#!/bin/sh\ngrep -q TOKEN .env\n' > node_modules/.bin/runner; chmod +x node_modules/.bin/runner
		for n in 1 3 5 7; do
			(snap fork -q ../f$n; cd ../f$n; snap exec -q --run agent$n -- sh -c "sed -i '${n}s/$/ by $n/' f; npm test --offline --no-update-notifier" && touch ../ok$n) &
		done; wait; ls ../ok1 ../ok3 ../ok5 ../ok7
		for n in 1 3 5 7; do snap merge -q f$n; snap fork rm -q f$n; done`)
	sh.prints(`cat f; snap label`, "1 by 1\n2\nthree by 3\n4\n5 by 5\n6\n7 by 7\n8\n* main\n")
	sh.exits(0, `snap blame f | grep 'by 5'`, "agent5")
	sh.prints(`snap revert -q --run agent3; sed -n 3p f`, "three\n")
}

func TestTheEditsThatAForkBeganWithAreNotItsWork(t *testing.T) {
	for name, c := range map[string]struct{ since, inFork, want string }{
		"they are dropped":   {since: `snap restore -q f`, inFork: `sed -i s/^8$/eight/ f`, want: "1 2 3 4 5 6 7 eight "},
		"they go on":         {since: `sed -i s/^three$/THREE/ f`, inFork: `sed -i s/^8$/eight/ f`, want: "1 2 THREE 4 5 6 7 eight "},
		"they are committed": {since: `snap commit -q`, inFork: `sed -i s/^three$/drei/ f`, want: "1 2 drei 4 5 6 7 8 "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newForkShell(t)
			sh.must(`snap fork -q ../idea; ` + c.since + `; cd ../idea; ` + c.inFork + `; cd ../w; snap merge -q idea`)
			sh.prints(`tr '\n' ' ' < f`, c.want)
		})
	}
}

func TestAForkFromAStepHasThatStepsPrivateFiles(t *testing.T) {
	eachKindOfFork(t, func(sh *shell, fork string) {
		sh.must(`snap exec -q --run first -- sh -c 'echo TOKEN=2 > .env; echo 1 > n'; snap exec -q -- sh -c 'echo TOKEN=3 > .env; echo 2 > n; rm -r node_modules'`)
		sh.prints(fork+`../step --from first; cd ../step; cat .env n node_modules/lib/index.js; snap status -s`, "TOKEN=2\n1\nlib\n")
		sh.prints(fork+`../commit --from main~1; cd ../commit; cat .env n; snap status -s`, "TOKEN=3\n1\n")
		sh.must(`snap fork rm step; snap fork rm commit`)
	})
}

func TestAMountedForkOutlastsGcAndItsServer(t *testing.T) {
	testenv.Need(t, "fusermount3")
	sh := newForkShell(t)
	sh.must(`head -c 3000000 /dev/urandom > node_modules/big; cp node_modules/big ../big; snap fork -q --mount $M; rm -r node_modules
		echo more >> $M/node_modules/big; echo more >> ../big; snap unmount -q $M; snap gc -q --retention 0`)
	sh.exits(0, `snap fork`, "unmounted")
	sh.must(`snap mount -q m $M; cd $M; cmp node_modules/big ../big; mv node_modules/big node_modules/lib .; snap commit -qm public`)
	sh.prints(`snap fork rm -q --discard m 2> /dev/null; snap gc -q --retention 0; snap fsck -q; snap cat m:big | cmp - ../big; snap cat m:lib/index.js`, "lib\n")
}

func TestAForkOfAWorktreeOrOfAForkStandsAlone(t *testing.T) {
	sh := newForkShell(t)
	sh.must(`git worktree add -q ../linked; cd ../linked; snap fork -q ../one; cd ../one; git commit -q --allow-empty -m one-more; snap fork -q ../two`)
	sh.must(`snap fork rm one; git worktree remove --force ../linked; git branch -D linked one; git reflog expire --expire=now --all; git gc -q --prune=now`)
	sh.prints(`cd ../two; git fsck --no-dangling; git log -1 --format=%s; git status -sb`, "one-more\n## two\n")
}

func TestAForkInsideTheDirectoryIsNoPartOfIt(t *testing.T) {
	sh := newForkShell(t)
	sh.must(`mkdir forks; snap fork -q forks/a; snap fork -q forks/b; test ! -e forks/b/forks/a`)
	sh.prints(`snap commit -q; snap ls -r main | grep -c forks/a || :`, "0\n")
}

func TestAForkNamesItsTies(t *testing.T) {
	sh := newForkShell(t)
	sh.must(`mkdir -p .venv/bin; echo "VIRTUAL_ENV=$PWD/.venv" > .venv/bin/activate; echo "DB=$PWD/db" >> .env; echo "$PWD-other" > x.o`)
	out := sh.exits(0, `snap fork ../idea`, ".venv ties the fork to the original", ".env ties the fork")
	assert.Equal(t, "ties", strings.Count(out, " ties "), 2)
}

func TestAForkThatCannotBeMadeLeavesNothing(t *testing.T) {
	sh := newForkShell(t)
	sh.exits(1, `snap fork ../shared`, "is not empty")
	sh.exits(1, `snap fork ../main`, `already a label "main"`, "--label")
	sh.exits(1, `git branch taken; snap fork ../taken`, `git already has a branch "taken"`)
	sh.exits(1, `snap fork '../no good'`, "--label")
	sh.exits(1, `snap fork ../x --from mistyped`, "mistyped")
	sh.exits(1, `snap fork .git/x`, "cannot be at")
	sh.exits(1, `snap fork rm mistyped`, "there is no fork")
	if os.Geteuid() == 0 {
		sh.must(`mkdir ../small; head -c 2000000 /dev/urandom > node_modules/big`)
		const small = `unshare -m sh -c 'mount -t tmpfs -o size=1m none ../small; %s; code=$?; ls ../small; exit $code'`
		out := sh.exits(1, fmt.Sprintf(small, `snap fork ../small/idea`), "there is no room for a fork")
		assert.Equal(t, "lines", strings.Count(out, "\n"), 2)
		out = sh.exits(1, fmt.Sprintf(small, `TMPDIR=$PWD/../small snap bisect HEAD~1.. -- true`), "there is no room for a fork", "TMPDIR")
		assert.Equal(t, "lines", strings.Count(out, "\n"), 2)
	}
	sh.prints(`snap fork -q; snap label; git for-each-ref refs/snap; test ! -e ../x; test ! -e ../taken`, "* main\n")
}

func TestExecInAFork(t *testing.T) {
	sh := newForkShell(t)
	sh.exits(0, `snap exec --fork -- sh -c 'cat .env; git status -s; rm .env; echo made > made'`, "TOKEN=1", " M f", "no label has moved")
	sh.exits(3, `snap exec --fork --push -- sh -c 'echo made > made; exit 3'`, "is not pushed")
	sh.prints(`cat .env; test ! -e made; ls $TMPDIR; snap fork -q`, "TOKEN=1\n")
	sh.must(`for n in 1 2 3; do snap exec -q --fork --push -- sh -c "cat node_modules/lib/index.js > made$n" & done; wait; snap pull -q`)
	sh.prints(`cat made1 made2 made3; snap status -s; ls $SNAP_HOME/stores/w-*/workspaces | wc -l`, "lib\nlib\nlib\n1\n")
	sh.exits(0, `snap exec --fork --restrict-reads --allow-read $HOME --allow-read $(dirname $(command -v git))/.. -- git log --format=%s`, "one")
}
