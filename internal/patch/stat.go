package patch

import (
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Stat counts the lines of a change. A binary change has none.
type Stat struct {
	Added, Deleted int
	Binary         bool
}

// Count returns the lines that Write would add and delete for c.
func Count(c objects.Change, open merge.Opener) (Stat, error) { return ExactSpace.Count(c, open) }

// Hides reports whether a change is only to white space that does not count.
func (space Space) Hides(c objects.Change, open merge.Opener) (bool, error) {
	if space == ExactSpace || !onlyContentDiffers(c) || c.From.Mode != c.To.Mode {
		return false, nil
	}
	stat, err := space.Count(c, open)
	return stat == Stat{}, err
}

func (space Space) edits(a, b []byte) []merge.Hunk {
	if space == ExactSpace {
		return merge.DiffText(a, b) // It needs less memory.
	}
	return compare(a, b, space).edits
}

// Count is [Count] with white space compared in this way.
func (space Space) Count(c objects.Change, open merge.Opener) (Stat, error) {
	var s Stat
	for _, part := range split(c) {
		if part.From.Blob() == part.To.Blob() {
			continue
		}
		from, to, isText, err := load(part, open)
		if !isText {
			return Stat{Binary: err == nil}, err
		}
		for _, h := range space.edits(from.text, to.text) {
			s.Added += h.BLen
			s.Deleted += h.ALen
		}
	}
	return s, nil
}
