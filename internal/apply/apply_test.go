package apply_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/apply"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

func patched(t *testing.T, start files, text string, reverse bool) (files, error) {
	return patchedWith(t, start, text, apply.Options{Strip: 1, Reverse: reverse})
}

func patchedWith(t *testing.T, start files, text string, o apply.Options) (files, error) {
	s := objects.NewOverlay(nil)
	p, err := apply.Parse(strings.NewReader(text), o)
	if err != nil {
		return nil, err
	}
	result, err := p.To(s, ledgertest.Snapshot(t, s, start))
	if err != nil {
		return nil, err
	}
	return ledgertest.Read(t, s, result), nil
}

func TestGitsPatchAppliesBothWays(t *testing.T) {
	long := strings.Repeat("a line\n", 20)
	before := files{"text": "1\n2\n3", "dos": "1\r\n2\r\n", "bin": "\x00old", "old name": long, "dir/gone": "x\n", "becomes": "file\n"}
	after := files{"text": "1\ntwo\n3\n", "dos": "1\r\ntwo\r\n", "bin": "\x00new", "new é": long + "more\n", "becomes/folder": "y\n"}
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	testenv.GitCommit(t, dir, "before", before)
	testenv.Git(t, dir, "rm", "-rq", ".")
	testenv.GitCommit(t, dir, "after", after)
	for _, command := range [][]string{{"diff", "--binary", "HEAD~1", "HEAD"}, {"format-patch", "--stdout", "-1"}} {
		text := testenv.Git(t, dir, command...) + "\n\n"
		assert.Equal(t, "forwards", fmt.Sprint(assert.Must(patched(t, before, text, false))(t)), fmt.Sprint(after))
		assert.Equal(t, "backwards", fmt.Sprint(assert.Must(patched(t, after, text, true))(t)), fmt.Sprint(before))
		assert.Refused(t, assert.ErrOf(patched(t, after, text, false)), fault.ErrDirty)
	}
}

func TestGitsPatchWithNoPrefixKeepsItsFolders(t *testing.T) {
	long := strings.Repeat("a line\n", 20)
	before := files{"f": "-- x\n", "d/f": "-- x\n", "d/old name": long, "d/gone": "x\n"}
	after := files{"f": "-- x\n", "d/f": "++ y\n", "e/new é": long + "more\n", "d/é": "new\n", "d/is empty": "", "d/bin": "\x00"}
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	testenv.GitCommit(t, dir, "before", before)
	testenv.Git(t, dir, "rm", "-rq", ".")
	testenv.GitCommit(t, dir, "after", after)
	text := testenv.Git(t, dir, "diff", "--binary", "--no-prefix", "HEAD~1", "HEAD")
	assert.Equal(t, "the files", fmt.Sprint(assert.Must(patchedWith(t, before, text, apply.Options{Strip: 0}))(t)), fmt.Sprint(after))
}

func TestAPatchAppliesHoweverItWasSavedAndWhereverItsLinesHaveMoved(t *testing.T) {
	const text = "--- a/f\n+++ b/f\n@@ -2,3 +2,3 @@\n a\n-b\n+B\n c\n"
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "\n" + text + "\n\n"} {
		assert.Equal(t, "the file", assert.Must(patched(t, files{"f": "x\ny\nz\na\nb\nc\nd\n"}, saved, false))(t)["f"], "x\ny\nz\na\nB\nc\nd\n")
	}
}

func TestNoNameLeadsOutside(t *testing.T) {
	for _, name := range []string{"b/../x", "/etc/x", "b/.git/config", "b/sub/.GiT/x", "b/.snap/pointer", "b/a/../../x"} {
		assert.Refused(t, assert.ErrOf(patched(t, files{}, "--- /dev/null\n+++ "+name+"\n@@ -0,0 +1 @@\n+x\n", false)), fault.ErrInvalid)
	}
	const rename = "diff --git a/f b/.git/f\nsimilarity index 100%\nrename from f\nrename to .git/f\n"
	assert.Refused(t, assert.ErrOf(patched(t, files{"f": "x"}, rename, false)), fault.ErrInvalid)
}
