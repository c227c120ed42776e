package objects

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snap/snap/test/assert"
)

func sorted(model map[string]Entry) []Entry {
	entries := slices.Collect(maps.Values(model))
	SortEntries(entries)
	return entries
}

func TestUpdateTreeAgreesWithWriteTree(t *testing.T) {
	// Names with no rank leave only the forced cuts, which every edit shifts.
	var unranked []Entry
	for _, e := range numbered(5000) {
		if rank(e.Name) == 0 {
			unranked = append(unranked, e)
		}
	}
	sizes := []int{1, 511, 512, 513, 512, 514, 511, 600, 2048, 2049, 4500, 4499, 4501, 2047, 513, 512, 0}
	for seed, pool := range [][]Entry{numbered(5000), numbered(40_000), unranked} {
		s, rng, tree, model := NewMemory(), seeded(seed), EmptyTree(), map[string]Entry{}
		for step, size := range sizes {
			edits, before := map[string]Entry{"absent": {Name: "absent"}}, tree
			was := maps.Clone(model)
			for first := true; first || len(model) != size; first = false {
				name := pool[rng.IntN(len(pool))].Name
				edits[name] = file(name, fmt.Sprint(step))
				if len(model) > size {
					edits[name] = Entry{Name: name}
					delete(model, name)
				} else {
					model[name] = edits[name]
				}
			}
			tree = assert.Must(UpdateTree(s, tree, sorted(edits)))(t)
			if want := assert.Must(WriteTree(NewMemory(), sorted(model)))(t); tree != want {
				t.Fatalf("pool %d, %d entries: updating gives %s and writing %s", seed, size, tree.Short(), want.Short())
			}
			if !slices.Equal(assert.Must(ReadTree(s, tree))(t), sorted(model)) {
				t.Fatalf("pool %d, %d entries do not come back", seed, size)
			}
			for range 10 {
				if name := pool[rng.IntN(len(pool))].Name; assert.Must(Find(s, tree, name))(t) != model[name] {
					t.Fatalf("pool %d, %d entries: Find is wrong about %s", seed, size, name)
				}
			}
			assert.NoError(t, DiffDir(s, before, tree, func(name string, from, to Entry) error {
				if from != was[name] || from == to {
					t.Errorf("DiffDir is wrong about %s", name)
				}
				was[name] = to
				if !to.Exists() {
					delete(was, name)
				}
				return nil
			}))
			if !maps.Equal(was, model) {
				t.Fatalf("pool %d, %d entries: DiffDir missed a change", seed, size)
			}
		}
	}
}

func TestOneChangeInAHugeDirectoryCostsKilobytes(t *testing.T) {
	s, entries := &meter{Memory: NewMemory()}, numbered(50_000)
	tree := assert.Must(WriteTree(s, entries))(t)
	if root := assert.Must(loadNode(s, rootPlace(tree)))(t); root.level < 2 {
		t.Fatalf("the root has level %d, so no branch of branches is tested", root.level)
	}
	boundary := entries[slices.IndexFunc(entries, func(e Entry) bool { return rank(e.Name) >= 2 })].Name
	for _, edit := range []Entry{file("f25000", "new"), file("a", ""), file("z", ""), {Name: "f31000"}, {Name: boundary}} {
		s.read.Store(0)
		s.written.Store(0)
		got := assert.Must(UpdateTree(s, tree, []Entry{edit}))(t)
		read, written := s.read.Load(), s.written.Load()
		if read > 64<<10 || written > 48<<10 {
			t.Errorf("editing %s read %d bytes and wrote %d", edit.Name, read, written)
		}
		if got != assert.Must(WriteTree(NewMemory(), applyEdits(entries, []Entry{edit})))(t) {
			t.Errorf("editing %s gives another id than writing afresh", edit.Name)
		}
	}
}

// randomTree draws from few names, so that two trees often disagree on what a path is.
func randomTree(t *testing.T, w Writer, rng *rand.Rand, depth int) ID {
	var entries []Entry
	for _, name := range []string{"a", "a.b", "b", "n\x80"} {
		content, mode := file("", fmt.Sprint(rng.IntN(2))).Blob(), []Mode{0o755, 0o700}[rng.IntN(2)]
		switch n := rng.IntN(7); {
		case n == 0:
			entries = append(entries, named(name, SymlinkEntry(content)))
		case n <= 2:
			entries = append(entries, named(name, FileEntry(content, mode)))
		case n <= 4 && depth > 0:
			entries = append(entries, named(name, DirEntry(randomTree(t, w, rng, depth-1), mode)))
		}
	}
	return assert.Must(WriteTree(w, entries))(t)
}

func flatten(t *testing.T, r Reader, tree ID) map[string]Entry {
	all := map[string]Entry{}
	assert.NoError(t, Walk(r, tree, func(path string, e Entry) error {
		all[path] = e
		return nil
	}))
	return all
}

// setShallow makes path what e says, but keeps what a directory already holds.
func setShallow(t *testing.T, ed *Editor, path string, e Entry) error {
	if e.Type == Dir {
		e.ID = assert.Must(ed.Get(path))(t).Subtree()
	}
	return ed.Set(path, e)
}

func TestAnyOrderOfEditsReachesTheSameID(t *testing.T) {
	for seed := range 200 {
		s, rng := NewMemory(), seeded(seed)
		want := randomTree(t, s, rng, 3)
		entries := flatten(t, s, want)
		ed := NewEditor(s, randomTree(t, s, rng, 3))
		assert.NoError(t, ed.Set("detour/x/y", file("", "gone")))
		if rng.IntN(2) == 0 {
			assert.Must(ed.Tree())(t)
		}
		for _, name := range []string{"a", "a.b", "b", "n\x80", "detour"} {
			assert.NoError(t, ed.Set(name, Entry{}))
		}
		paths := slices.Sorted(maps.Keys(entries))
		rng.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		for _, path := range paths {
			assert.NoError(t, setShallow(t, ed, path, entries[path]))
			if rng.IntN(4) == 0 {
				assert.Must(ed.Tree())(t)
			}
		}
		if got := assert.Must(ed.Tree())(t); got != want {
			t.Fatalf("seed %d: %s, want %s", seed, got.Short(), want.Short())
		}
	}
}

func TestADiffAppliedGivesItsTarget(t *testing.T) {
	isDir := func(_ string, e Entry) bool { return e.Type == Dir }
	for seed := range 300 {
		s, rng := NewMemory(), seeded(seed)
		from, to := randomTree(t, s, rng, 3), randomTree(t, s, rng, 3)
		ed := NewEditor(s, from)
		assert.NoError(t, Compare(s, from, to, func(c Change) error { return setShallow(t, ed, c.Path, c.To) }))
		if assert.Must(ed.Tree())(t) != to {
			t.Fatalf("seed %d: Compare does not lead to its target", seed)
		}

		// Diff leaves most directories implied, so it is held to everything else.
		got, want, changes := flatten(t, s, from), flatten(t, s, to), assert.Must(Diff(s, from, to))(t)
		for _, c := range changes {
			if c.From.Exists() && c.To.Exists() && (c.From.Type == Dir) != (c.To.Type == Dir) {
				t.Fatalf("seed %d: %q pairs a directory with something else", seed, c.Path)
			}
			got[c.Path] = c.To
			if !c.To.Exists() {
				delete(got, c.Path)
			}
		}
		maps.DeleteFunc(got, isDir)
		maps.DeleteFunc(want, isDir)
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: Diff does not lead to its target", seed)
		}
		within := slices.DeleteFunc(changes, func(c Change) bool { return c.Path != "a/a" && !strings.HasPrefix(c.Path, "a/a/") })
		if !slices.Equal(assert.Must(Diff(s, from, to, "a/a"))(t), within) {
			t.Fatalf("seed %d: Diff of one path is not part of the whole", seed)
		}
	}
}

func TestEditorRefusals(t *testing.T) {
	ed := NewEditor(NewMemory(), EmptyTree())
	assert.NoError(t, ed.Set("f", file("", "x")))
	before := assert.Must(ed.Tree())(t)
	for path, want := range map[string]error{
		"f/g": syscall.ENOTDIR, "": ErrName, "new/../x": ErrName, "/abs": ErrName, "new//x": ErrName, "new/.git/config": ErrName,
		strings.Repeat("d/", MaxDepth+1) + "f": ErrName,
	} {
		if err := ed.Set(path, file("", "x")); !errors.Is(err, want) {
			t.Errorf("%.30q: %v, want %v", path, err, want)
		}
	}
	if assert.Must(ed.Tree())(t) != before {
		t.Error("a refused edit changed the tree")
	}
}

func TestWriteLinksKeepsOnlyMembersThatAgree(t *testing.T) {
	s := NewMemory()
	files := assert.Must(WriteTree(s, []Entry{file("a", "1"), file("b", "2"), file("c", "1"), file("d", "2"), file("e", "3")}))(t)
	id := assert.Must(WriteLinks(s, files, Links{{"e", "d", "gone", "c", "b", "a"}}))(t)
	if got := assert.Must(ReadLinks(s, Snapshot{Files: files, Links: id}))(t); fmt.Sprint(got) != "[[a c] [b d]]" {
		t.Errorf("groups %v", got)
	}
	if id := assert.Must(WriteLinks(s, files, Links{{"a", "b"}}))(t); !id.IsZero() {
		t.Error("a group with no two alike was kept")
	}
}

func TestKeyNamesRoundTrip(t *testing.T) {
	for _, key := range []string{"a", "a/b", "%2F", ".", "..", ".git", "\u200c.git", "\x00", "a+b c", strings.Repeat("/", MaxKey)} {
		name := assert.Must(KeyName(key))(t)
		if err := CheckName(name); err != nil || KeyOf(name) != key {
			t.Errorf("%.20q is named %.20q: %v", key, name, err)
		}
	}
	for _, key := range []string{"", strings.Repeat("k", MaxKey+1)} {
		if _, err := KeyName(key); !errors.Is(err, ErrName) {
			t.Errorf("a key of %d bytes: %v", len(key), err)
		}
	}
}
