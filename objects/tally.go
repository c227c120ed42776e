package objects

// Tally counts the files, and the empty directories, that differ between two versions.
type Tally struct{ Added, Modified, Deleted int }

// Total is the sum of the counts.
func (t Tally) Total() int { return t.Added + t.Modified + t.Deleted }

// Count adds changes to a tally.
func Count(t Tally, changes ...Change) Tally {
	for _, c := range changes {
		switch {
		case !c.From.Exists():
			t.Added++
		case !c.To.Exists():
			t.Deleted++
		default:
			t.Modified++
		}
	}
	return t
}
