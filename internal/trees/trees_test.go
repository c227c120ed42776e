package trees_test

import (
	"fmt"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
)

type files = ledgertest.Files

func TestSpliceTakesOnlyTheNamedPaths(t *testing.T) {
	s := objects.NewMemory()
	onto := ledgertest.Snapshot(t, s, files{"kept": "ours", "gone": "ours", "dir/old": "ours", "was-file": "ours"})
	from := ledgertest.Snapshot(t, s, files{"kept": "theirs", "dir/new": "theirs", "was-file/a": "theirs", "was-file/b": "theirs"})
	got := assert.Must(trees.Splice(s, onto, from, []string{"gone", "dir", "was-file/a", "never/was"}))(t)
	assert.Equal(t, "the files", ledgertest.Read(t, s, got).String(), "dir/new=theirs kept=ours was-file/a=theirs")
	assert.Equal(t, "with the root", assert.Must(trees.Splice(s, onto, from, []string{""}))(t), from)
}

func TestHardLinksFollowEditsAndSplices(t *testing.T) {
	s := objects.NewMemory()
	plain := ledgertest.Snapshot(t, s, files{"dir/a": "x", "dir/b": "x", "c": "x"})
	links := assert.Must(trees.ReadLinkGroups(s, plain))(t)
	links.Join("dir/a", "dir/b")
	links.Join("dir/b", "c")
	linked := plain
	linked.Links = assert.Must(links.Write(s, plain.Files))(t)

	spliced := assert.Must(trees.Splice(s, plain, linked, []string{"dir"}))(t)
	assert.Equal(t, "the links that a splice brings", fmt.Sprint(assert.Must(objects.ReadLinks(s, spliced))(t)), "[[dir/a dir/b]]")
	links.Rename("dir", "moved")
	assert.Equal(t, "after a move", fmt.Sprint(links.Names("c")), "[c moved/a moved/b]")
	links.Remove("moved")
	assert.Equal(t, "after a removal", fmt.Sprint(links.Names("c")), "[c]")
}

func TestAPathStandsForWhatIsBeneathItAndNotBesideIt(t *testing.T) {
	set := trees.SetOf("a/b", "a/b/c", "")
	assert.Equal(t, "the set", fmt.Sprint(set.Sorted()), "[a/b]")
	for path, want := range map[string]bool{"a/b": true, "a/b/c/d": true, "a/bc": false, "a": false, "": false} {
		assert.Equal(t, path, set.Holds(path), want)
	}
}

func TestPathsThatNoSnapshotHasAreRefused(t *testing.T) {
	for _, path := range []string{"../a", "/a", ".git/config", ".snap"} {
		assert.Refused(t, trees.CheckPaths("fine", path), fault.ErrInvalid)
	}
	s := objects.NewMemory()
	a := ledgertest.Snapshot(t, s, files{"a": "1"})
	b := ledgertest.Snapshot(t, s, files{"b": "1"})
	assert.NoError(t, trees.RequirePaths(s, []string{"a", "b"}, a, b))
	assert.Refused(t, trees.RequirePaths(s, []string{"a", "c"}, a, b), fault.ErrNotFound)
}
