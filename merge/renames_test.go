package merge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestRenames(t *testing.T) {
	for name, c := range map[string]struct {
		from, to state
		want     string
	}{
		"exact":           {state{"a": body}, state{"b": body}, "a>b:100"},
		"half alike":      {state{"a": "1 2 3 4"}, state{"b": "1 2 5 6"}, "a>b:50"},
		"less alike":      {state{"a": "1 2 3 4 5"}, state{"b": "1 2 6 7 8"}, "a b"},
		"empty":           {state{"a": ""}, state{"b": ""}, "a b"},
		"other type":      {state{"a": "->t"}, state{"b": "t"}, "a b"},
		"same name first": {state{"a/x": body, "a/y": body}, state{"b/y": body, "c/x": body}, "a/y>b/y:100 a/x>c/x:100"},
		"one of two":      {state{"a": body}, state{"b": body, "c": body}, "a>b:100 c"},
		"most alike":      {state{"a": "1 2 3 4"}, state{"b": "1 2 5 6", "c": "1 2 3 6"}, "b a>c:75"},
	} {
		s := objects.NewMemory()
		changes, err := objects.Diff(s, c.from.write(t, s).Files, c.to.write(t, s).Files)
		assert.NoError(t, err)
		changes, err = Renames(changes, StoreOpener(s))
		assert.NoError(t, err)
		var got []string
		for _, change := range changes {
			if change.OldPath != "" {
				score, err := Similarity(change, StoreOpener(s))
				assert.NoError(t, err)
				change.Path = fmt.Sprintf("%s>%s:%d", change.OldPath, change.Path, score)
			}
			got = append(got, change.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestManyEditedRenames(t *testing.T) {
	const n = 3000
	from, to := state{}, state{}
	for i := range n {
		text := fmt.Sprintf("header alpha%d beta%[1]d gamma%[1]d", i)
		from[fmt.Sprint("old", i)], to[fmt.Sprint("new", i)] = text, text+" more"
	}
	s := counting{objects.NewMemory(), map[objects.Kind]int{}}
	changes, err := objects.Diff(s, from.write(t, s).Files, to.write(t, s).Files)
	assert.NoError(t, err)
	changes, err = Renames(changes, StoreOpener(s))
	assert.NoError(t, err)
	for _, c := range changes {
		if c.OldPath != "old"+c.Path[3:] {
			t.Fatalf("%q is paired with %q", c.Path, c.OldPath)
		}
	}
	if len(changes) != n || s.reads[objects.KindChunk] > 2*n {
		t.Errorf("%d changes after %d reads, want %d after reading each file once", len(changes), s.reads[objects.KindChunk], n)
	}
}
