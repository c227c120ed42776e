package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type bisected struct {
	Suspects []struct {
		Title string
		Run   string
	}
	Steps, Trials int
	Reverted      bool
}

// newBisectShell has the folder $M, in which a sandboxed command can be let write.
func newBisectShell(t *testing.T) *shell {
	sh := newForkShell(t)
	sh.must(`mkdir $M`)
	return sh
}

// steps is a script for a run of count steps, each of which adds a file. The nth also does something else.
func steps(count, n int, also string) string {
	return fmt.Sprintf(`for i in $(seq %d); do snap exec -q --run night -m "step $i" -- sh -c "echo $i > s$i; [ $i != %d ] || { %s; }"; done`, count, n, also)
}

func TestBisectTakesOutTheOneStepInSixty(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(60, 41, `sed -i s/^8$/broken/ f`) + `; echo '! grep broken f' > test.sh; echo mine >> s2`)
	var found bisected
	sh.decode(`snap bisect --revert --json --allow-write $M -- sh -c 'echo >> $M/runs; . ./test.sh'`, &found)
	assert.Equal(t, "the step", strings.Contains(found.Suspects[0].Title, "echo 41 >"), true)
	assert.Equal(t, "steps", found.Steps, 60)
	assert.Equal(t, "at most ten runs", found.Trials <= 10, true)
	sh.prints(`wc -l < $M/runs`, fmt.Sprintln(found.Trials))
	sh.prints(`sh test.sh; ls s* | wc -l; test ! -e s41; tail -n 1 s2; ls $TMPDIR`, "59\nmine\n")
}

func TestBisectFindsAStepThatBrokeOnlyAnIgnoredFile(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(4, 0, ":") + `; snap exec -q --run night -- rm -r node_modules/lib; ` + strings.ReplaceAll(steps(5, 0, ":"), "> s", "> t"))
	before := testenv.ReadImage(t, sh.root+"/w").Without(".snap")
	sh.exits(0, `snap bisect --run night --jobs 3 -- sh -c 'cat node_modules/.bin/lib && rm -r node_modules/lib f'`,
		"The first bad step is rm -r node_modules/lib", "deleted  node_modules/lib/index.js", "No such file", "snap revert --span")
	assert.Equal(t, "the directory", fmt.Sprint(testenv.ReadImage(t, sh.root+"/w").Without(".snap")), fmt.Sprint(before))
	sh.prints(`snap bisect -q --revert -- cat node_modules/.bin/lib > /dev/null; cat node_modules/.bin/lib t5`, "lib\n5\n")
}

func TestBisectDoesNotBlameAStepForWhatAPersonDid(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(3, 0, ":") + `; echo TOKEN=wrong > .env; snap exec -q --run night -- touch next; echo broken >> f; snap exec -q --run night -- touch last`)
	sh.exits(0, `snap bisect -- grep TOKEN=1 .env`, "The first bad step is changes to private files, made between two steps")
	sh.exits(0, `snap bisect -- sh -c '! grep broken f'`, "Edits made before night", "+broken")
}

func TestBisectRevertsOnlyIfThatHelps(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(6, 2, `echo broken > one`) + `; snap exec -q --run night -- sh -c 'echo broken > two'`)
	sh.exits(1, `snap bisect --revert -- sh -c '! grep -s broken one two | grep .'`, "echo 2 >", "nothing was reverted")
	sh.exits(4, `echo more >> one; snap commit -q; snap bisect --revert -- test ! -e one`, "later work overlaps")
	sh.prints(`ls one two s2; snap status -s`, "one\ns2\ntwo\n")
}

func TestBisectKeepsBuildsWarmAndNeverStale(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "make")
	sh := newBisectShell(t)
	sh.must(`printf 'test: out.o slow.o\n\tgrep TOKEN=1 out.o\nout.o: .env\n\tcp .env out.o\nslow.o:\n\techo >> $(M)/built; touch slow.o\n' > Makefile; ` +
		steps(9, 3, `echo TOKEN=wrong > .env`))
	sh.exits(0, `snap bisect --allow-write $M -- make`, "The first bad step is sh -c 'echo 3 >")
	sh.prints(`wc -l < $M/built`, "1\n")
}

func TestBisectFollowsGitsExitCodes(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(8, 0, ":"))
	sh.exits(0, `snap bisect -- sh -c '[ -e s4 ] && [ ! -e s5 ] && exit 125; [ ! -e s7 ] || exit 127'`, "skip", "The first bad step is sh -c 'echo 7 >")
	sh.exits(1, `snap bisect -- sh -c '[ -e s4 ] && [ ! -e s5 ] && exit 125; [ ! -e s5 ]'`, "one of these", "echo 4 >", "echo 5 >")
	sh.exits(1, `snap bisect -- sh -c 'exit 128'`, "exited 128, which stops the search")
	sh.exits(0, `snap bisect main~2.. --timeout 2s -- sh -c '[ ! -e s8 ] || sleep 600'`, "echo 8 >", "stopped after 2s")
	sh.exits(1, `snap bisect -- true`, "passes at both ends")
	sh.exits(1, `snap bisect -- sh -c 'echo the reason; false'`, "fails at both ends", "the reason")
	sh.exits(1, `snap bisect -- test -e s1`, "fails at the good end and passes at the bad one")
	sh.exits(1, `snap bisect -- mistyped`, "command not found")
	sh.exits(1, `snap bisect main..main~2 -- true`, "comes before a good one")
	sh.exits(2, `snap bisect main~2..`, "no command")
	sh.exits(1, `snap bisect -- sh -c "echo x > $PWD/f"`, "fails at both ends", "Permission denied")
	sh.prints(`ls $TMPDIR; snap status -s`, "")
}

func TestBisectSaysWhenCheckpointsHaveExpired(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(3, 2, `rm .env`) + `; snap exec -q -- true; snap config private.retention 0; snap gc -q`)
	sh.exits(1, `snap bisect --run night -- test -e .env`, `the checkpoints of run "night" have expired`)
	sh.exits(0, `snap bisect main~3.. -- test ! -e s3`, "have expired", "step 3")
	sh.prints(`ls $TMPDIR`, "")
}

func TestAnInterruptedBisectLeavesNoForkAndNoProcess(t *testing.T) {
	t.Parallel()
	sh := newBisectShell(t)
	sh.must(steps(2, 0, ":"))
	const search = `exec snap-main bisect --allow-write $M -- sh -c 'sleep 600 & echo $! > $M/pid; wait'`
	cmd := sh.command(search)
	assert.NoError(t, cmd.Start())
	sh.until(`test -s $M/pid`)
	assert.NoError(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // The exit code tells.
	assert.Equal(t, "the exit code", cmd.ProcessState.ExitCode(), 130)
	sh.until(`! grep -qs 'State:.[SR]' /proc/$(cat $M/pid)/status`)
	sh.prints(`ls $TMPDIR`, "")
}

func TestBisectByHandAgreesWithGit(t *testing.T) {
	t.Parallel()
	sh := newGitShell(t)
	sh.must(`cd $G; add() { touch $1; git add -A; git commit -qm $1; }
		add base; git tag base; for n in 1 2 3 4; do add a$n; done; git switch -qc side HEAD~2; for n in 1 2 3 4 5; do add b$n; done
		git switch -q main; git merge -q --no-edit side; add c1; add c2; cd $S; snap git import -q $G; snap switch -q main`)
	for _, culprit := range []string{"a1", "a4", "b1", "b4", "c2"} {
		const search = `cd %s; %s bisect start; %[2]s bisect bad; %[2]s bisect good base > ../said
			until grep -q 'first .*bad.* commit' ../said; do if [ -e %s ]; then %[2]s bisect bad; else %[2]s bisect good; fi > ../said; done
			%[2]s bisect reset; test -e c2; cat ../said`
		sh.exits(0, fmt.Sprintf(search, "$G", "git", culprit), "    "+culprit+"\n")
		sh.exits(0, fmt.Sprintf(search, "$S", "snap", culprit), " "+culprit+"\n")
	}
	sh.exits(0, `cd $S; snap bisect start main base; snap status; snap bisect run test ! -e b3; snap bisect reset; snap label --show-current`,
		"A bisection is under way", " b3\n", "main\n")
	sh.exits(1, `cd $S; snap bisect good`, "snap bisect start")
	sh.exits(1, `cd $S; snap bisect start main main~2; snap bisect skip main~2..main~1`, "only skipped commits are left")
}

func TestBisectTellsOfAnOverlapOnlyIfThereWasOne(t *testing.T) {
	const edit = `snap span begin -q Edit --id e --run $R --path a; echo $R > a; `
	const search = `snap bisect --run $R -- sh -c "! grep -q $R a" 2>&1 | grep -c 'ran at the same time' || :`
	sh := newShell(t)
	sh.must(`mkdir d; cd d; echo .env > .gitignore; echo good > a; snap init -q; snap commit -q`)
	sh.prints(`cd d; R=alone; `+edit+`snap span end -q --id e; `+search, "0\n")
	sh.prints(`cd d; R=beside; snap span begin -q Bash --id b --run $R; `+edit+`echo key > .env; snap span end -q --id e; snap span end -q --id b; `+search, "1\n")
}
