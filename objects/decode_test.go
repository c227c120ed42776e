package objects

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func leafOf(entries ...Entry) []byte { return treeNode{entries: entries}.encode() }

func TestNamesThatNoTreeMayHold(t *testing.T) {
	for _, name := range []string{
		"", ".", "..", "a/b", "/", "a\x00", ".git", ".GIT", ".gIt", ".snap", ".SNAP", ".g\u200cit", "\ufeff.snap", strings.Repeat("n", MaxName+1),
	} {
		s := NewMemory()
		if _, err := WriteTree(s, []Entry{file(name, "")}); !errors.Is(err, ErrName) {
			t.Errorf("writing %.20q: %v", name, err)
		}
		if _, err := ReadTree(s, assert.Must(s.Put(KindTree, leafOf(file(name, ""))))(t)); !isCorrupt(err) {
			t.Errorf("reading %.20q: %v", name, err)
		}
	}
	for _, name := range []string{"...", ".gitignore", ".snapignore", "git", "-rf", "a\nb", "\x80", `a\b`} {
		if err := CheckName(name); err != nil {
			t.Error(err)
		}
	}
}

func TestTreesHaveOneSpelling(t *testing.T) {
	s, entries := NewMemory(), numbered(1000)
	branch := func(level int, nodes ...treeNode) treeNode {
		n := treeNode{level: level}
		for _, sub := range nodes {
			n.children = append(n.children, sub.describe(assert.Must(s.Put(KindTree, sub.encode()))(t)))
		}
		return n
	}
	split := func(entries []Entry) (nodes []treeNode) {
		for start, i := 0, 0; i < len(entries); i++ {
			if rank(entries[i].Name) > 0 || i == len(entries)-1 {
				nodes, start = append(nodes, treeNode{entries: entries[start : i+1]}), i+1
			}
		}
		return nodes
	}
	right, good := split(entries), leafOf(file("a", ""))
	if Sum(KindTree, branch(1, right...).encode()) != assert.Must(WriteTree(s, entries))(t) {
		t.Fatal("the fixture does not split as the writer does")
	}
	first, miscounted, misnamed := right[0].entries, branch(1, right...), branch(1, right...)
	miscounted.children[1].count++
	misnamed.children[1].last += "x"
	instead := func(n int, nodes ...treeNode) []byte { return branch(1, append(nodes, right[n:]...)...).encode() }
	for name, data := range map[string][]byte{
		"no bytes":              {},
		"padded level":          slices.Concat([]byte{0x80, 0}, good[1:]),
		"padded length":         slices.Concat([]byte{0, 0x81, 0}, good[2:]),
		"cut short":             good[:len(good)-1],
		"trailing byte":         append(slices.Clone(good), 0),
		"out of order":          leafOf(file("b", ""), file("a", "")),
		"one name twice":        leafOf(file("a", "1"), file("a", "2")),
		"no type":               leafOf(Entry{Name: "a"}),
		"unknown type":          leafOf(Entry{Name: "a", Type: 5}),
		"group-write":           leafOf(Entry{Name: "a", Type: File, Mode: 0o664}),
		"setuid":                leafOf(Entry{Name: "a", Type: File, Mode: 0o4755}),
		"sized directory":       leafOf(Entry{Name: "a", Type: Dir, Size: 1}),
		"symlink with a mode":   leafOf(Entry{Name: "a", Type: Symlink, Mode: 0o755, Size: 1}),
		"empty symlink":         leafOf(Entry{Name: "a", Type: Symlink}),
		"padded gitlink":        leafOf(Entry{Name: "a", Type: Gitlink, Size: 20, ID: ID{31: 1}}),
		"large and whole":       leafOf(entries...),
		"small and split":       branch(1, split(entries[:maxWhole])...).encode(),
		"empty branch":          {1},
		"root with one child":   branch(2, branch(1, right...)).encode(),
		"skipped level":         branch(2, right...).encode(),
		"branch cut early":      branch(2, branch(1, right[:2]...), branch(1, right[2:]...)).encode(),
		"leaf cut early":        instead(1, treeNode{entries: first[:1]}, treeNode{entries: first[1:]}),
		"leaf past a boundary":  instead(2, treeNode{entries: slices.Concat(first, right[1].entries)}),
		"leaves that overlap":   instead(2, right[0], treeNode{entries: slices.Concat(first[:1], right[1].entries)}),
		"wrong count of a leaf": miscounted.encode(),
		"wrong last name":       misnamed.encode(),
	} {
		if _, err := ReadTree(s, assert.Must(s.Put(KindTree, data))(t)); !isCorrupt(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestListsHaveOneSpelling(t *testing.T) {
	s, data := NewMemory(), stream(MaxChunk+300)
	var plain, ending Blob
	for i := 0; plain.Size == 0 || ending.Size == 0; i++ {
		if b := assert.Must(WriteBytes(s, data[i:i+MaxChunk]))(t); endsList(b, 2) {
			ending = b
		} else {
			plain = b
		}
	}
	put := func(level int, parts ...Blob) Blob {
		l := list{level, parts}
		return Blob{assert.Must(s.Put(KindList, l.encode()))(t), l.size()}
	}
	closed, open := put(0, plain, ending), put(0, plain, plain)
	assert.Must(ReadBytes(s, put(1, closed, open)))(t)
	for name, b := range map[string]Blob{
		"no parts":           {put(0).ID, 1 << 20},
		"empty part":         put(0, plain, plain, Blob{plain.ID, 0}),
		"oversized chunk":    put(0, plain, Blob{plain.ID, MaxChunk + 1}),
		"wrong chunk size":   put(0, plain, Blob{plain.ID, 5}),
		"wrong total":        {open.ID, open.Size + 1},
		"past a boundary":    put(0, plain, ending, plain),
		"cut early":          put(1, open, closed),
		"root with one part": put(1, open),
		"skipped level":      put(2, closed, open),
	} {
		if _, err := ReadBytes(s, b); !isCorrupt(err) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := OpenBlob(s, b).ReadAt(make([]byte, b.Size), 0); !isCorrupt(err) {
			t.Errorf("%s, by range: %v", name, err)
		}
	}
}

func TestLinkGroupsHaveOneSpelling(t *testing.T) {
	s, executable := NewMemory(), file("x", "")
	executable.Mode = 0o755
	dir, link := DirEntry(EmptyTree(), 0o755), SymlinkEntry(file("", "t").Blob())
	files := assert.Must(WriteTree(s, []Entry{
		file("a", ""), file("b", ""), file("c", ""), file("d", ""), named("d1", dir), named("d2", dir),
		named("l1", link), named("l2", link), file("other", "other"), executable,
	}))(t)
	read := func(groups Links) error {
		var data []byte
		for _, group := range groups {
			data = appendStrings(data, group)
		}
		_, err := ReadLinks(s, Snapshot{Files: files, Links: assert.Must(s.Put(KindLinks, data))(t)})
		return err
	}
	assert.NoError(t, read(Links{{"a", "b"}, {"c", "d"}}))
	for _, groups := range []Links{
		{}, {{}}, {{"a"}}, {{"b", "a"}}, {{"a", "a"}}, {{"c", "d"}, {"a", "b"}}, {{"a", "c"}, {"b", "c"}},
		{{"a", "gone"}}, {{"a", "other"}}, {{"a", "x"}}, {{"d1", "d2"}}, {{"l1", "l2"}}, {{"./a", "b"}}, {{"a/", "b"}},
	} {
		if err := read(groups); !isCorrupt(err) {
			t.Errorf("%q: %v", groups, err)
		}
	}
}

// rewrite decodes an object and stores what that means.
func rewrite(t *testing.T, s *Memory, kind Kind, id ID) (ID, error) {
	var data []byte
	d := newDecoder(assert.Must(s.Get(kind, id))(t))
	switch kind {
	case KindList:
		data = decodeList(d).encode()
	case KindTree:
		data = decodeTreeNode(d).encode()
	case KindLinks:
		for _, group := range decodeLinks(d) {
			data = appendStrings(data, group)
		}
	case KindSnapshot:
		data = decodeSnapshot(d).encode()
	case KindCommit:
		data = decodeCommit(d).encode()
	case KindTag:
		tag, err := ReadTag(s, id)
		if err != nil {
			return ID{}, err
		}
		return WriteTag(s, tag)
	}
	return Sum(kind, data), d.finish(kind, id)
}

func TestSnapshotsCommitsAndTagsHaveOneSpelling(t *testing.T) {
	s, tree := NewMemory(), EmptyTree()
	for name, o := range map[string]held{
		"zero links":            {KindSnapshot, slices.Concat(tree[:], tree[:], make([]byte, 32))},
		"zero keys":             {KindSnapshot, Snapshot{Files: tree}.encode()},
		"generation 0":          {KindCommit, Commit{}.encode()},
		"root of generation 2":  {KindCommit, Commit{Generation: 2}.encode()},
		"child of generation 1": {KindCommit, Commit{Generation: 1, Parents: []ID{tree}}.encode()},
		"unknown status":        {KindCommit, Commit{Generation: 1, Span: &Span{Status: "done"}}.encode()},
	} {
		if _, err := rewrite(t, s, o.kind, assert.Must(s.Put(o.kind, o.data))(t)); !isCorrupt(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, tag := range []Tag{{}, {Kind: KindCommit, Size: 1}, {Kind: KindList, Size: 1}, {Kind: KindChunk, Size: MaxChunk + 1}} {
		if _, err := WriteTag(s, tag); err == nil {
			t.Errorf("a tag on a %s of size %d was stored", tag.Kind, tag.Size)
		}
	}
}

func TestCheckSnapshot(t *testing.T) {
	s := NewMemory()
	assert.Must(WriteBytes(s, []byte("held")))(t)
	tree := func(e Entry) ID { return assert.Must(WriteTree(s, []Entry{e}))(t) }
	lost, empty := tree(named("d", DirEntry(tree(file("f", "lost")), 0o755))), EmptyTree()
	assert.NoError(t, CheckSnapshot(s, Snapshot{Files: tree(file("f", "held")), Keys: tree(file("k", "held"))}, EmptySnapshot()))
	assert.NoError(t, CheckSnapshot(s, Snapshot{Files: lost, Keys: empty}, Snapshot{Files: lost, Keys: empty}))
	for name, snapshot := range map[string]Snapshot{
		"lost file":            {Files: lost, Keys: empty},
		"lost tree":            {Files: tree(named("d", DirEntry(ID{1}, 0o755))), Keys: empty},
		"lost value":           {Files: empty, Keys: tree(file("k", "lost"))},
		"lost links":           {Files: empty, Keys: empty, Links: ID{1}},
		"needless escape":      {Files: empty, Keys: tree(file("%6B", "held"))},
		"broken escape":        {Files: empty, Keys: tree(file("%", "held"))},
		"directory among keys": {Files: empty, Keys: tree(named("k", DirEntry(empty, KeyMode)))},
	} {
		if CheckSnapshot(s, snapshot, EmptySnapshot()) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

// FuzzDecode holds every decoder to one rule: what it accepts encodes to the same bytes.
func FuzzDecode(f *testing.F) {
	s := NewMemory()
	vectors(f, s)
	for _, id := range slices.SortedFunc(maps.Keys(s.objects), ID.Compare) {
		if o := s.objects[id]; o.kind != KindChunk && len(o.data) < 1000 {
			f.Add(uint8(o.kind), o.data)
			f.Add(uint8(o.kind), o.data[:len(o.data)-1])
			f.Add(uint8(o.kind), append(bytes.Clone(o.data), 0))
		}
	}
	f.Fuzz(func(t *testing.T, k uint8, data []byte) {
		s, kind := NewMemory(), Kind(k)
		if !kind.Valid() || kind == KindChunk {
			return
		}
		id := assert.Must(s.Put(kind, data))(t)
		if again, err := rewrite(t, s, kind, id); err == nil && again != id || err != nil && !isCorrupt(err) {
			t.Fatalf("%s %x is a second spelling: %v", kind, data, err)
		}
	})
}
