package objects

// Revision is a resolved version. The zero Revision is nothing, and reads as the empty snapshot.
type Revision struct {
	Commit ID // zero for a bare CA id
	CA     ID
}

// IsZero reports whether r is nothing.
func (r Revision) IsZero() bool { return r == Revision{} }

// String is the full id that resolves to r: the commit's if there is one.
func (r Revision) String() string { return IDOf(r).String() }

// Short abbreviates [Revision.String].
func (r Revision) Short() string { return IDOf(r).Short() }

// IDOf is the id that resolves to a revision: its commit's if it has one.
func IDOf(r Revision) ID {
	if r.Commit.IsZero() {
		return r.CA
	}
	return r.Commit
}

// SnapshotOf reads the snapshot of a revision.
func SnapshotOf(r Reader, at Revision) (Snapshot, error) {
	if at.IsZero() {
		return EmptySnapshot(), nil
	}
	return ReadSnapshot(r, at.CA)
}

// SnapshotsOf is [SnapshotOf] for two revisions.
func SnapshotsOf(r Reader, a, b Revision) (first, second Snapshot, err error) {
	first, err = SnapshotOf(r, a)
	if err != nil {
		return Snapshot{}, Snapshot{}, err
	}
	second, err = SnapshotOf(r, b)
	return first, second, err
}
