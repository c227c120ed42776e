// Package merge compares and combines versions: of lines ([Diff], [Text]), of
// whole snapshots ([Snapshots], [Renames]) and of histories ([Bases]).
//
// A three-way merge takes a base and two sides, ours and theirs, and keeps what
// each side changed. A revert is the same merge with the commit to undo as the
// base, the present as ours, and that commit's parent as theirs.
//
// Results depend on the input alone. Every limit counts work, never time, and
// bytes are never transcoded or normalised.
//
// Only the names that package repo repeats are kept compatible. The rest may change in any release.
package merge
