package repo

import (
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// The values that the SDK shares with packages objects, refs and merge, whose documentation describes their fields.
type (
	// ID is the BLAKE3 hash that names content or a commit. The zero ID names nothing.
	ID = objects.ID
	// Entry is one name in a directory: Name, Type, Mode, Size and ID.
	Entry = objects.Entry
	// EntryType is what an [Entry] is.
	EntryType = objects.Type
	// Mode is the permission bits that a snapshot keeps.
	Mode = objects.Mode
	// Blob is the ID and Size of a file's content.
	Blob = objects.Blob
	// Change is a Path with its entries From and To, and its OldPath if it was renamed.
	Change = objects.Change
	// Signature is the Name and Email of who made a commit, and When.
	Signature = objects.Signature
	// Span is one action: its ID, Run, Name, Args, Dir, Status, ExitCode, Start and End.
	Span = objects.Span
	// SpanStatus is how a [Span] ended.
	SpanStatus = objects.SpanStatus
	// Conflict is a Path that a merge could not settle, with its Kind and its entries Base, Ours and Theirs.
	Conflict = merge.Conflict
	// ConflictKind says why there is a [Conflict].
	ConflictKind = merge.ConflictKind
	// Side is one side of a merge. The zero Side is neither.
	Side = merge.Side
	// Opener reads the old or the new content of a path that changed.
	Opener = merge.Opener
	// Revision is a resolved version: a Commit, which is zero for a bare CA id, and its CA id.
	Revision = objects.Revision
	// Tally counts what was Added, Modified and Deleted between two versions.
	Tally = objects.Tally
	// Move is one entry of a reflog: its Label, At, Op, From, To, Message, RequestID, Actor and Repeated.
	Move = refs.Move
	// Op is the kind of a [Move].
	Op = refs.Op
)

// ParseID reads 64 hex digits.
func ParseID(text string) (ID, error) { return objects.ParseID(text) }

// The types of an [Entry].
const (
	EntryFile    = objects.File
	EntryDir     = objects.Dir
	EntrySymlink = objects.Symlink
	EntryGitlink = objects.Gitlink
)

// The statuses of a [Span].
const (
	SpanRunning     = objects.SpanRunning
	SpanOK          = objects.SpanOK
	SpanFailed      = objects.SpanFailed
	SpanInterrupted = objects.SpanInterrupted
)

// The kinds of [Conflict].
const (
	ConflictText          = merge.ConflictText
	ConflictBinary        = merge.ConflictBinary
	ConflictModifyDelete  = merge.ConflictModifyDelete
	ConflictFileDirectory = merge.ConflictFileDirectory
	ConflictRename        = merge.ConflictRename
)

// The sides of a merge.
const (
	Ours   = merge.Ours
	Theirs = merge.Theirs
)

// The kinds of [Move].
const (
	OpCreate = refs.Create
	OpPush   = refs.Push
	OpReset  = refs.Reset
	OpForce  = refs.Force
	OpDelete = refs.Delete
)
