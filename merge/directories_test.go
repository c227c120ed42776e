package merge

import (
	"testing"

	"github.com/snap/snap/objects"
)

func TestFilesAddedToARenamedDirectory(t *testing.T) {
	base := state{"d/a": "a", "d/s/b": "b"}
	moved := state{"e/a": "a", "e/s/b": "b"}
	plus := func(st state, names ...string) state {
		all := state{}
		for name, value := range st {
			all[name] = value
		}
		for _, name := range names {
			all[name] = "new"
		}
		return all
	}
	for name, c := range map[string]struct {
		mover, adder, want state
		conflicts          string
	}{
		"added":           {moved, plus(base, "d/n"), plus(moved, "e/n"), "rename d/n e/n"},
		"added deeper":    {moved, plus(base, "d/s/n"), plus(moved, "e/s/n"), "rename d/s/n e/s/n"},
		"and a directory": {moved, plus(base, "d/n", "d/t/n"), plus(moved, "e/n", "e/t/n"), "rename d/n e/n; rename d/t/n e/t/n"},
		"a directory":     {moved, plus(base, "d/t/n"), plus(moved, "d/t/n"), ""},
		"name taken":      {plus(moved, "e/n"), plus(base, "d/n"), plus(moved, "e/n", "d/n"), "rename d/n d/n"},
		"to the root":     {state{"a": "a", "s/b": "b"}, plus(base, "d/n"), state{"a": "a", "s/b": "b", "n": "new"}, "rename d/n n"},
		"split evenly":    {state{"e/a": "a", "f/s/b": "b"}, plus(base, "d/n"), state{"e/a": "a", "f/s/b": "b", "d/n": "new"}, "rename d/n d/n"},
		"still there":     {state{"e/a": "a", "d/s/b": "b"}, plus(base, "d/n"), state{"e/a": "a", "d/s/b": "b", "d/n": "new"}, ""},
		"deleted":         {state{}, plus(base, "d/n"), state{"d/n": "new"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			for mover, sides := range map[Side][2]state{Ours: {c.mover, c.adder}, Theirs: {c.adder, c.mover}} {
				for prefer, want := range map[Side]string{None: c.conflicts, mover: ""} {
					s := objects.NewMemory()
					r := mergeStates(t, s, base, sides[0], sides[1], Options{Directories: true, Prefer: prefer})
					if got := summary(r.Conflicts); got != want {
						t.Errorf("%s moved, %s preferred: conflicts %q, want %q", mover, prefer, got, want)
					}
					c.want.check(t, s, r.Snapshot)
				}
			}
		})
	}
	s := objects.NewMemory()
	r := mergeStates(t, s, base, moved, plus(base, "d/n"), Options{Directories: true, Prefer: Theirs})
	plus(moved, "d/n").check(t, s, r.Snapshot)
}
