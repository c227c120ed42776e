package cli

import (
	"testing"

	"github.com/snap/snap/test/testenv"
)

const replaceProject = "cd ..; rm -r w; mkdir w; cd w; "

func TestANewProjectAtAnOldPathHasItsOwnHistory(t *testing.T) {
	testenv.Need(t, "git")
	for name, before := range map[string]string{"empty": "snap status; ", "with files": "echo new > g; snap commit && exit 9; "} {
		t.Run(name, func(t *testing.T) {
			sh := newShell(t)
			old := sh.must("printf %s $SNAP_HOME/stores/*")
			sh.exits(0, replaceProject+before+"snap init", "is still in "+old)
			sh.prints("echo new > g; snap commit -qm second; snap git export -q ../out; git -C ../out log --format=%s main", "second\n")
			sh.exits(0, "snap --store "+old+" log", "first")
			sh.exits(0, "snap stores", "gone")
		})
	}
}

func TestAReplacedDirectoryCanClaimTheOldHistory(t *testing.T) {
	sh := newShell(t)
	old := sh.must("printf %s $SNAP_HOME/stores/*")
	sh.exits(1, replaceProject+"echo new > g; snap commit", "snap init --store "+old)
	sh.exits(0, "snap init --store "+old+"; snap commit -m second; snap log", "first", "second")
}

func TestARunThatDeletesThePointerOrTheDirectoryIsUndone(t *testing.T) {
	for _, script := range []string{"rm -r .snap f", "cd ..; rm -r w; mkdir w; echo junk > w/junk"} {
		sh := newShell(t)
		sh.must("snap exec --no-sandbox -- sh -c '" + script + "'")
		sh.exits(0, "snap init", "Already recording")
		sh.prints("snap undo -q; ls; tail -n1 f", "f\n8\n")
	}
}
