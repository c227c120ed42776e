package merge

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// body is long enough that a file with one more line is still recognised.
const body = " one two three four five six "

// mergeStates merges two-way if base is nil.
func mergeStates(t *testing.T, s objects.ReadWriter, base, ours, theirs state, o Options) Result {
	t.Helper()
	var from *objects.Snapshot
	if base != nil {
		from = new(base.write(t, s))
	}
	r, err := Snapshots(s, from, ours.write(t, s), theirs.write(t, s), o)
	assert.NoError(t, err)
	return r
}

func TestCleanMerges(t *testing.T) {
	// Each case is base, ours, theirs and the result.
	for name, c := range map[string][4]state{
		"mode and content":       {{"f": "a"}, {"f": "0755:a"}, {"f": "b"}, {"f": "0755:b"}},
		"mode and binary":        {{"f": "\x00a"}, {"f": "0755:\x00a"}, {"f": "\x00b"}, {"f": "0755:\x00b"}},
		"two modes":              {{"f": "a"}, {"f": "0755:a"}, {"f": "0600:a"}, {"f": "0700:a"}},
		"directory mode":         {{"d/f": "a"}, {"d/": "0700:", "d/f": "a"}, {"d/f": "b"}, {"d/": "0700:", "d/f": "b"}},
		"empty directories":      {{"old/": ""}, {"new/": ""}, {"old/": "", "f": "a"}, {"new/": "", "f": "a"}},
		"added in a deleted dir": {{"d/f": "a"}, {}, {"d/f": "a", "d/new": "b"}, {"d/new": "b"}},
		"emptied and deleted":    {{"d/f": "a"}, {}, {"d/": ""}, {}},
		"emptied between them":   {{"d/s/a": "a", "d/b": "b"}, {"d/s/a": "a"}, {"d/b": "b"}, {}},
		"emptied by one side":    {{"d/a": "a", "d/b": "b"}, {"d/": ""}, {"d/b": "b"}, {"d/": ""}},
		"emptied by two renames": {{"d/a": body, "d/b": "1 2 3"}, {"a": body, "d/b": "1 2 3 4"}, {"d/a": body + "z", "b": "1 2 3"}, {"a": body + "z", "b": "1 2 3 4"}},
		"same addition":          {{}, {"f": "a", "g": "b"}, {"f": "a"}, {"f": "a", "g": "b"}},
		"file becomes directory": {{"p": "a"}, {"p/q": "b"}, {"g": "c"}, {"p/q": "b", "g": "c"}},
		"keys":                   {{"key:a/b": "a b c"}, {"key:a/b": "A b c"}, {"key:a/b": "a b C", "key:n": "1"}, {"key:a/b": "A b C", "key:n": "1"}},
		"two-way":                {nil, {"d/a": "1", "same": "s"}, {"d/b": "2", "same": "s"}, {"d/a": "1", "d/b": "2", "same": "s"}},
		"rename and edit":        {{"d/f": body}, {"e/g": body}, {"d/f": body + "z"}, {"e/g": body + "z"}},
		"edited rename and edit": {{"f": body}, {"g": "a" + body}, {"f": "0755:" + body + "z"}, {"g": "0755:a" + body + "z"}},
		"same rename":            {{"f": body}, {"g": "a" + body}, {"g": body + "z"}, {"g": "a" + body + "z"}},
		"rename into its name":   {{"f": body}, {"f/f": body}, {"f": body + "z"}, {"f/f": body + "z"}},
		"rename over its parent": {{"d/f": body}, {"d": body}, {"d/f": body + "z"}, {"d": body + "z"}},
		"renamed symlink":        {{"l": "->a"}, {"m": "->a"}, {"l": "->b"}, {"m": "->b"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, sides := range [][2]state{{c[1], c[2]}, {c[2], c[1]}} {
				s := objects.NewMemory()
				r := mergeStates(t, s, c[0], sides[0], sides[1], Options{})
				if len(r.Conflicts)+len(r.Neighbours) > 0 {
					t.Errorf("conflicts %q, neighbours %q", summary(r.Conflicts), r.Neighbours)
				}
				c[3].check(t, s, r.Snapshot)
			}
		})
	}
}

func TestConflicts(t *testing.T) {
	long := strings.Repeat("n", 255)
	for name, c := range map[string]struct {
		base, ours, theirs, want state
		conflicts                string
		// What each preference gives, where that is not simply that side.
		preferOurs, preferTheirs state
	}{
		"text": {
			base: state{"f": "a b c"}, ours: state{"f": "L b c"}, theirs: state{"f": "R b C"},
			want: state{"f": "< L | a = R > b C"}, conflicts: "text f", preferOurs: state{"f": "L b C"},
		},
		"both added": {
			base: state{}, ours: state{"f": "L"}, theirs: state{"f": "R"},
			want: state{"f": "< L | = R >"}, conflicts: "text f",
		},
		"both added, with other modes": {
			base: state{}, ours: state{"f": "0755:a"}, theirs: state{"f": "a"},
			want: state{"f": "0755:a"}, conflicts: "binary f",
		},
		"two-way, one empty": {
			ours: state{"f": ""}, theirs: state{"f": "R"},
			want: state{"f": "< | = R >"}, conflicts: "text f",
		},
		"binary": {
			base: state{"f": "\x00 a b c"}, ours: state{"f": "\x00 A b c"}, theirs: state{"f": "\x00 a b C"},
			want: state{"f": "\x00 A b c"}, conflicts: "binary f",
		},
		"symlink": {
			base: state{"l": "-> a b c"}, ours: state{"l": "-> A b c"}, theirs: state{"l": "-> a b C"},
			want: state{"l": "-> A b c"}, conflicts: "binary l",
		},
		"file and symlink": {
			base: state{"f": "a"}, ours: state{"f": "b"}, theirs: state{"f": "->t"},
			want: state{"f": "b"}, conflicts: "binary f",
		},
		"modify/delete": {
			base: state{"d/f": "a"}, ours: state{}, theirs: state{"d/f": "b"},
			want: state{"d/f": "b"}, conflicts: "modify/delete d/f",
		},
		"file/directory": {
			base: state{}, ours: state{"p": "a"}, theirs: state{"p/q": "b"},
			want: state{"p~ours": "a", "p/q": "b"}, conflicts: "file/directory p p~ours",
		},
		"file/directory, name taken": {
			base: state{"p": "a", "p~theirs": "x"}, ours: state{"p/": "", "p~theirs": "x"}, theirs: state{"p": "b", "p~theirs": "x"},
			want: state{"p/": "", "p~theirs": "x", "p~theirs_2": "b"}, conflicts: "file/directory p p~theirs_2",
		},
		"file/directory, longest name": {
			base: state{}, ours: state{long: "a"}, theirs: state{long + "/": ""},
			want: state{long[:250] + "~ours": "a", long + "/": ""}, conflicts: "file/directory " + long + " " + long[:250] + "~ours",
		},
		"directory replaced and edited": {
			base: state{"p/a": "1", "p/b": "2"}, ours: state{"p": "x"}, theirs: state{"p/a": "3", "p/b": "2"},
			want: state{"p~ours": "x", "p/a": "3"}, conflicts: "file/directory p p~ours; modify/delete p/a",
		},
		"two renames": {
			base: state{"d/f": body}, ours: state{"l/f": "a" + body}, theirs: state{"r/f": body + "z"},
			want: state{"l/f": "a" + body + "z", "r/f": "a" + body + "z"}, conflicts: "rename d/f l/f r/f",
			preferOurs: state{"l/f": "a" + body + "z"}, preferTheirs: state{"r/f": "a" + body + "z"},
		},
		"rename and delete": {
			base: state{"f": body}, ours: state{"d/g": body}, theirs: state{},
			want: state{"d/g": body}, conflicts: "rename f d/g",
		},
		"rename with clashing edits": {
			base: state{"f": body + "a"}, ours: state{"g": body + "L"}, theirs: state{"f": body + "R"},
			want: state{"g": body + "< L | a = R >"}, conflicts: "text g", preferTheirs: state{"g": body + "R"},
		},
		"keys follow no rename": {
			base: state{"key:a/b": body}, ours: state{"key:c": body}, theirs: state{"key:a/b": "z"},
			want: state{"key:c": body, "key:a/b": "z"}, conflicts: "modify/delete key:a/b",
			preferTheirs: state{"key:c": body, "key:a/b": "z"},
		},
	} {
		if c.preferOurs == nil {
			c.preferOurs = c.ours
		}
		if c.preferTheirs == nil {
			c.preferTheirs = c.theirs
		}
		for side, want := range map[Side]state{None: c.want, Ours: c.preferOurs, Theirs: c.preferTheirs} {
			t.Run(name+"/"+side.String(), func(t *testing.T) {
				s := objects.NewMemory()
				conflicts := map[Side]string{None: c.conflicts}[side]
				r := mergeStates(t, s, c.base, c.ours, c.theirs, Options{Prefer: side})
				if got := summary(r.Conflicts); got != conflicts {
					t.Errorf("conflicts %q, want %q", got, conflicts)
				}
				want.check(t, s, r.Snapshot)
			})
		}
	}
}

func TestConflictNamesEachVersion(t *testing.T) {
	s := objects.NewMemory()
	c := mergeStates(t, s, state{}, state{"f": "L"}, state{"f": "R"}, Options{Revert: true}).Conflicts[0]
	if c.Base != nil {
		t.Errorf("the base is %v, want nil", c.Base)
	}
	for want, e := range map[string]*objects.Entry{"L": c.Ours, "R": c.Theirs, "< L | = R >": c.Merged} {
		got, err := objects.ReadBytes(s, e.Blob())
		if err != nil || string(got) != string(revertMarkers.fromWords(want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestNeighboursAreReported(t *testing.T) {
	s := objects.NewMemory()
	base := state{"f": "a b", "g": "a b x c"}
	ours := state{"f": "A b", "g": "A b x L"}
	theirs := state{"f": "a B", "g": "a B x R"}
	if r := mergeStates(t, s, base, ours, theirs, Options{}); !slices.Equal(r.Neighbours, []string{"f"}) || summary(r.Conflicts) != "text g" {
		t.Errorf("neighbours %q, conflicts %q", r.Neighbours, summary(r.Conflicts))
	}
	if r := mergeStates(t, s, base, ours, theirs, Options{Strict: true}); len(r.Neighbours) > 0 || summary(r.Conflicts) != "text f; text g" {
		t.Errorf("strict: neighbours %q, conflicts %q", r.Neighbours, summary(r.Conflicts))
	}
}

func TestHardLinks(t *testing.T) {
	same := state{"a": "x", "b": "x", "c": "x"}
	onlyA := state{"a": "y", "b": "x", "c": "x"}
	ab := objects.Links{{"a", "b"}}
	bc := objects.Links{{"b", "c"}}
	abc := objects.Links{{"a", "b", "c"}}
	for name, c := range map[string]struct {
		files              state // on their side, and in the result
		base, ours, theirs objects.Links
		want               objects.Links
	}{
		"linked here, edited there":  {onlyA, nil, ab, nil, nil},
		"the edited member leaves":   {onlyA, nil, abc, nil, bc},
		"links of both sides join":   {same, nil, ab, bc, abc},
		"each side unlinks a member": {same, abc, ab, bc, nil},
		"one side unlinks":           {onlyA, abc, nil, bc, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := objects.NewMemory()
			r, err := Snapshots(s, new(same.write(t, s, c.base...)), same.write(t, s, c.ours...), c.files.write(t, s, c.theirs...), Options{})
			assert.NoError(t, err)
			c.files.check(t, s, r.Snapshot, c.want...)
		})
	}
}

func TestMergeReadsOnlyWhatChanged(t *testing.T) {
	base := state{}
	for i := range 1000 {
		base[fmt.Sprintf("d%d/f%d", i%100, i)] = fmt.Sprint(body, i)
	}
	ours, theirs := maps.Clone(base), maps.Clone(base)
	delete(ours, "d1/f1")
	ours["d2/moved"], theirs["d1/f101"] = body+"1 edited", "changed"
	s := counting{objects.NewMemory(), map[objects.Kind]int{}}
	b, o, th := base.write(t, s), ours.write(t, s), theirs.write(t, s)
	clear(s.reads)
	r, err := Snapshots(s, &b, o, th, Options{})
	assert.NoError(t, err)
	if s.reads[objects.KindChunk] > 0 || s.reads[objects.KindTree] > 20 {
		t.Errorf("read %v, want no file and only the root and d1", s.reads)
	}
	ours["d1/f101"] = "changed"
	ours.check(t, s, r.Snapshot)
}

// randomState draws from so few names and contents that every kind of clash occurs.
func randomState(r *rand.Rand, from state) state {
	st := state{}
	maps.Copy(st, from)
	for range 1 + r.IntN(4) {
		path := []string{"a", "b", "c", "a/a", "a/b", "b/a", "b/a/a"}[r.IntN(7)]
		maps.DeleteFunc(st, func(name, _ string) bool {
			name = strings.TrimSuffix(name, "/")
			return objects.Within(name, path) || objects.Within(path, name)
		})
		switch values := []string{body, "a" + body, body + "z", "0755:" + body, "\x00", "->t", "other"}; r.IntN(6) {
		case 0:
			st[path+"/"] = ""
		case 1, 2:
		default:
			st[path] = values[r.IntN(len(values))]
		}
	}
	return st
}

func TestRandomMerges(t *testing.T) {
	r, s := rand.New(rand.NewPCG(4, 4)), objects.NewMemory()
	kinds := map[ConflictKind]bool{}
	for range 3000 {
		base := randomState(r, randomState(r, nil))
		ours, theirs := randomState(r, base), randomState(r, base)
		got := mergeStates(t, s, base, ours, theirs, Options{})
		swapped := mergeStates(t, s, base, theirs, ours, Options{})
		assert.NoError(t, objects.CheckSnapshot(s, got.Snapshot, objects.EmptySnapshot()))
		for _, c := range got.Conflicts {
			kinds[c.Kind] = true
		}
		if len(got.Conflicts) != len(swapped.Conflicts) || len(got.Conflicts) == 0 && got.Snapshot != swapped.Snapshot {
			t.Fatalf("swapping the sides changes the merge of %q, %q and %q", base, ours, theirs)
		}
		first := mergeStates(t, s, base, ours, theirs, Options{Prefer: Ours})
		second := mergeStates(t, s, base, theirs, ours, Options{Prefer: Theirs})
		if len(first.Conflicts) > 0 || first.Snapshot != second.Snapshot || len(got.Conflicts) == 0 && first.Snapshot != got.Snapshot {
			t.Fatalf("a preference must settle the conflicts of %q, %q and %q, and nothing else", base, ours, theirs)
		}
	}
	if len(kinds) != 5 {
		t.Errorf("only these kinds occurred: %v", kinds)
	}
}
