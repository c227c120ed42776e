package trees

import (
	"slices"

	"github.com/snap/snap/objects"
)

// Selection is some of a directory's paths, each with all that it holds. The nearest listed path
// at or above another decides on it. The zero Selection is everything.
type Selection struct {
	Only   []string // If there are any, no other is selected.
	Except []string
}

// Holds reports whether path is selected.
func (s Selection) Holds(path string) bool {
	for ; path != ""; path = objects.Parent(path) {
		if slices.Contains(s.Except, path) {
			return false
		}
		if slices.Contains(s.Only, path) {
			return true
		}
	}
	return len(s.Only) == 0
}

// Take returns onto with the selected paths as they are in from.
func (s Selection) Take(store objects.ReadWriter, onto, from objects.Snapshot) (taken objects.Snapshot, err error) {
	taken = from
	if len(s.Only) > 0 {
		taken = onto
	}
	// A path sorts before those beneath it, so the nearest has the last word.
	for _, path := range slices.Sorted(slices.Values(slices.Concat(s.Only, s.Except))) {
		source := onto
		if s.Holds(path) {
			source = from
		}
		taken, err = Splice(store, taken, source, []string{path})
		if err != nil {
			return objects.Snapshot{}, err
		}
	}
	return taken, nil
}
