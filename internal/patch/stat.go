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
func Count(c objects.Change, open merge.Opener) (Stat, error) {
	var s Stat
	for _, part := range split(c) {
		if part.From.Blob() == part.To.Blob() {
			continue
		}
		from, to, isText, err := load(part, open)
		if !isText {
			return Stat{Binary: err == nil}, err
		}
		for _, h := range merge.DiffText(from.text, to.text) {
			s.Added += h.BLen
			s.Deleted += h.ALen
		}
	}
	return s, nil
}
