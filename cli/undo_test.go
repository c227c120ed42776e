package cli

import (
	"strings"
	"testing"
)

func TestUndoNeverTakesAPersonsEdits(t *testing.T) {
	sh := newShell(t)
	sh.exits(1, `echo edited >> f; echo new > new; snap exec -q -- cat f; snap undo`, "no run to undo", "snap revert", `"first"`)
	sh.prints(`tail -1 f; cat new`, "edited\nnew\n")

	// It looks past any number of such commits, to the last step that changed something.
	sh.must(`snap exec -q -- touch one; snap exec -q -- touch two`)
	sh.must(`echo later >> f; snap exec -q -- true; echo latest >> new; snap exec -q -- true`)
	sh.exits(0, `snap undo`, " D two")
	sh.prints(`ls; tail -qn1 f new`, "f\nnew\none\nlater\nlatest\n")

	// It does not look past a person's commit.
	sh.exits(1, `snap exec -q -- touch three; echo 1 > mine; snap commit -qm mine; echo 2 > mine; snap exec -q -- true; snap undo`, `"mine"`)
	sh.prints(`cat mine; ls three`, "2\nthree\n")
}

func TestUndoTakesAPersonsCommitWhateverItsMessage(t *testing.T) {
	newShell(t).prints(`snap exec -q -- touch kept; touch mine; snap commit -qm 'Edits made before lunch'; snap undo -q; ls`, "f\nkept\n")
}

func TestCommandsThatOverwriteFilesNameThem(t *testing.T) {
	sh := newShell(t)
	sh.must(`snap label -q first; for n in $(seq 10 32); do echo $n > n$n; done; echo 9 >> f; snap commit -qm second`)
	for _, step := range []struct{ command, letter string }{
		{"switch first", "D"}, {"switch main", "A"}, {"revert", "D"}, {"reset HEAD~1", "A"}, {"restore --from first .", "D"},
	} {
		out := sh.exits(0, "snap "+step.command, " M f\n "+step.letter+" n10\n", " n28\n and 4 more\n 24 files changed")
		if strings.Contains(out, "n29") {
			t.Errorf("snap %s named more than twenty files:\n%s", step.command, out)
		}
	}
	var restored struct {
		Changes []struct{ Path, Status string }
	}
	sh.decode(`snap restore --json . 2> /dev/null`, &restored)
	if n := len(restored.Changes); n != 24 || restored.Changes[n-1].Path != "n32" || restored.Changes[n-1].Status != "added" {
		t.Errorf("--json lists %+v", restored.Changes)
	}
}

func TestAProofOfARestoreLooksInsideGitlinks(t *testing.T) {
	sh := newShell(t)
	sh.must(`git init -q -b main ../g; cd ../g; echo a > a; git add a
		git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,sub
		git -c user.name=T -c user.email=t@example.com commit -qm first; cd ../w
		snap git import -q ../g main:imported; snap checkout -q imported ../out`)
	sh.must(`snap id --dir ../out --against imported`)
	sh.exits(1, `mkdir ../out/sub/deep; echo x > ../out/sub/deep/extra; snap id --dir ../out --against imported`, "sub/deep/extra")
}

func TestASecondUndoSaysThatItTookBackTheFirst(t *testing.T) {
	const twice = `snap undo 2>&1 | grep -c 'your last undo' || :; snap undo 2>&1 | grep -c 'your last undo'`
	sh := newShell(t)
	sh.must(`mkdir d; cd d; echo .env > .gitignore; snap init -q; snap commit -q`)
	sh.prints(`cd d; snap exec -q -- touch a; `+twice, "0\n1\n")
	sh.prints(`cd d; snap exec -q -- touch .env; `+twice, "0\n1\n")
}
