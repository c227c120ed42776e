package attrtree

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func file(t *testing.T, s objects.ReadWriter, name, content string) Node {
	blob := assert.Must(objects.WriteBytes(s, []byte(content)))(t)
	return Node{Name: name, Class: Private, Type: objects.File, Size: blob.Size, ID: blob.ID, Attrs: Attrs{Mode: 0o644}, MTime: 1}
}

func dir(t *testing.T, s objects.ReadWriter, name string, nodes ...Node) Node {
	return Node{Name: name, Class: Private, Type: objects.Dir, ID: assert.Must(Write(s, nodes))(t), Attrs: Attrs{Mode: 0o755}}
}

func TestAnyNameAndAttributeIsReadAsWritten(t *testing.T) {
	s := objects.NewMemory()
	exact := file(t, s, "\xff", "x")
	exact.Attrs = Attrs{Mode: 0o7777, Xattrs: EncodeXattrs(map[string][]byte{"user.a": {0, 1}, "user.empty": {}})}
	exact.MTime = -5
	exact.Inode = 1 << 63
	nodes := []Node{
		file(t, s, "%", "a"), file(t, s, "%.git", "b"), dir(t, s, ".git", file(t, s, "HEAD", "c")),
		{Name: "big", Class: Unsaved, Type: objects.File, Size: 1 << 40, MTime: 7, Reason: "it is too large"},
		{Name: "tracked", Class: Tracked, Type: objects.File, Attrs: Attrs{Mode: 0o664}},
		exact,
	}
	got := assert.Must(Read(s, assert.Must(Write(s, nodes))(t)))(t)
	if !slices.Equal(got, nodes) {
		t.Errorf("got %+v, want %+v", got, nodes)
	}
	assert.Equal(t, "attributes", fmt.Sprint(DecodeXattrs(exact.Xattrs)), "map[user.a:[0 1] user.empty:[]]")
}

func TestANameThatLeavesItsDirectoryIsDamage(t *testing.T) {
	s := objects.NewMemory()
	for _, name := range []string{"", ".", "..", "a/b"} {
		tree := assert.Must(Write(s, []Node{{Name: name, Class: Unsaved}}))(t)
		_ = assert.As[*objects.CorruptError](t, assert.ErrOf(Read(s, tree)))
	}
}

func TestAViewJoinsATreeToItsSnapshot(t *testing.T) {
	s := objects.NewMemory()
	tracked := file(t, s, "a", "tracked")
	plain := file(t, s, "b", "plain")
	files := assert.Must(objects.WriteTree(s, []objects.Entry{tracked.Entry(), plain.Entry()}))(t)
	row := Node{Name: "a", Class: Tracked, Type: objects.File, Attrs: Attrs{Mode: 0o664}}
	v := NewView(s, dir(t, s, "", row, Node{Name: "locked", Class: Unsaved, Type: objects.Dir}), files)

	a := assert.Must(v.Lookup("a"))(t)
	assert.Equal(t, "the content of a", a.ID, tracked.ID)
	assert.Equal(t, "the mode of a", a.Mode, 0o664)
	for path, want := range map[string]Class{"b": Tracked, "locked/any/thing": Unsaved, "a/x": 0, "missing": 0} {
		assert.Equal(t, "the class of "+path, assert.Must(v.Lookup(path))(t).Class, want)
	}
}

func TestCompareVisitsWhatDiffersAndIsKnown(t *testing.T) {
	s := objects.NewMemory()
	view := func(tracked string, nodes ...Node) *View {
		files := assert.Must(objects.WriteTree(s, []objects.Entry{file(t, s, "tracked", tracked).Entry()}))(t)
		return NewView(s, dir(t, s, "", nodes...), files)
	}
	differing := func(a, b *View, withSnapshots bool) string {
		var paths []string
		assert.NoError(t, Compare(a, b, withSnapshots, func(c Change) error {
			paths = append(paths, c.Path)
			return nil
		}))
		return strings.Join(paths, " ")
	}
	x := file(t, s, "x", "x")
	touched := x
	touched.MTime++
	locked := Node{Name: "locked", Class: Unsaved, Type: objects.Dir}
	a := view("1", dir(t, s, "gone", x), dir(t, s, "locked", x), dir(t, s, "same", x), x)
	b := view("1", locked, dir(t, s, "same", x), touched)
	assert.Equal(t, "private changes", differing(a, b, false), "gone gone/x locked x")
	assert.Equal(t, "without the snapshots", differing(view("1", x), view("2", x), false), "")
	assert.Equal(t, "with them", differing(view("1", x), view("2", x), true), "tracked")
}
