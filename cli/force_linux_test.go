package cli

import (
	"fmt"
	"testing"

	"github.com/snap/snap/test/testenv"
)

func TestOnlyForceReplacesAFileThatIsOpenForWriting(t *testing.T) {
	for _, command := range []string{"revert HEAD", "restore --from HEAD~1 log", "checkout HEAD~1 -- log", "reset HEAD~1", "switch old", "merge ahead"} {
		t.Run(command, func(t *testing.T) {
			sh := newShell(t)
			sh.must(`echo 1 > log; snap commit -q; snap label -q old HEAD; echo 2 > log; snap commit -q
				snap switch -qc ahead; echo 1 > log; snap commit -q; snap switch -q main`)
			appender := testenv.StartAppender(t, sh.root+"/w/log")
			sh.exits(1, "snap "+command, fmt.Sprintf(`"log" ("sh", process %d)`, appender.PID), "--force")
			sh.exits(1, "snap switch --discard-changes old", "open for writing")
			sh.must(`test "$(cat log)" = 2`)
			sh.exits(0, "set -- "+command+`; verb=$1; shift; snap $verb --force "$@"; test "$(cat log)" = 1`, "is lost")
		})
	}
}

func TestACommandDoesNotLoseItsOwnOutput(t *testing.T) {
	sh := newShell(t)
	sh.exits(0, `echo edit >> f; snap reset --hard > out 2>&1; cat out; test "$(wc -l < f)" = 8`, "skipped out: this command's output goes there", "to go back")
	sh.must(`snap commit -q; echo more >> out`)
	sh.exits(0, `snap restore out >> out 2>&1 && exit 9; cat out`, "more\n", `"out" (this command's own output)`, "send the output elsewhere")
}

func TestADiffThatCannotReadAFileDoesNotSayThatNothingDiffers(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	s := newSession(t)
	s.write("a", "a\n", 0o644)
	s.must("commit")
	s.write("secret", "x", 0)
	if _, stderr, code := s.run("diff", "--exit-code"); code != 1 {
		t.Errorf("diff exited %d: %s", code, stderr)
	}
}
