package dirstate

import (
	"errors"
	"io/fs"
	"os"

	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// State is how a working directory stands.
type State struct {
	Path     rawjson.String
	Identity string // It tells a moved directory from a copy.
	Position
	// Seq is how many moves the label had when this was written.
	Seq uint64
	// Announced is what the label's log will call a move that this workspace is about to make.
	// If it is there, the process died before it could record the move here.
	Announced string `json:",omitempty"`

	Intent *Intent   `json:"Restoring,omitempty"`
	Spans  OpenSpans `json:",omitempty"`
	// Undoing is the id of a revert whose private part has not been finished.
	Undoing  string    `json:",omitempty"`
	Previous *Position `json:",omitempty"` // Where the last switch came from.
	Git      *Git      `json:",omitempty"` // It is nil until a checkout has been looked at.

	Fork   *Fork      `json:",omitempty"`
	Bisect *Bisection `json:",omitempty"`
}

// Fork is how a directory that is a fork came to be.
type Fork struct {
	Origin     string // The workspace that it was made from.
	OriginPath rawjson.String
	Label      rawjson.String `json:",omitempty"` // The one that was made for it.
	Start      objects.Revision
	// Ready is the filesystem's time, in nanoseconds, when the last file was in place. It is zero while the fork is being made or removed.
	Ready int64 `json:",omitempty"`
	// Temporary is set for one that a command will throw away.
	Temporary bool `json:",omitempty"`
	// Lender is the git folder whose objects its own .git is linked to.
	Lender rawjson.String `json:",omitempty"`
	// Private is the tree of the checkpoint that a mount serves its private files from.
	Private objects.ID `json:",omitzero"`
}

// Bisection is a search that a person is making by hand.
type Bisection struct {
	Back          Position     // Where it began.
	Bad           objects.ID   `json:",omitzero"`
	Good, Skipped []objects.ID `json:",omitempty"`
}

// Git is how far a directory has followed its git checkout.
type Git struct {
	gitmoves.Position
	Stamp string
	// Unrecorded lists git's latest commits, whose edits are still uncommitted here if the base is UnrecordedOn.
	Unrecorded   []gitmoves.Move `json:",omitempty"`
	UnrecordedOn objects.ID      `json:",omitzero"`
}

// IsGone reports whether the directory has been deleted, moved or replaced since it was last opened.
func (s State) IsGone() bool {
	if _, err := os.Stat(string(s.Path)); errors.Is(err, fs.ErrPermission) {
		return false // It is another user's.
	}
	return workdir.Identity(string(s.Path)) != s.Identity
}

// Position is what the files are staged on.
type Position struct {
	Label    rawjson.String // "" when detached
	Base     objects.Revision
	Merge    *PendingMerge `json:",omitempty"`
	Sequence *Sequence     `json:",omitempty"`
}

// At is the position on a label, or on none, with no merge in progress.
func At(label string, base objects.Revision) Position {
	return Position{Label: rawjson.String(label), Base: base}
}

// Unfinished names the command that has stopped for conflicts, or is "".
func (p Position) Unfinished() string {
	switch {
	case p.Sequence != nil:
		return p.Sequence.Verb
	case p.Merge != nil:
		return p.Merge.Verb()
	}
	return ""
}

// Tracked is the snapshot that supplies a capture's keys and tracked paths.
func (p Position) Tracked(r objects.Reader) (objects.Snapshot, error) {
	if p.Merge != nil {
		return objects.ReadSnapshot(r, p.Merge.Staged)
	}
	return objects.SnapshotOf(r, p.Base)
}

// Intent is written before files are overwritten, so that the next command can finish the job.
type Intent struct {
	From, To objects.ID // CA ids
	Next     Position
	// AwaitsMove is set until the label has moved. If it never does, the intent is dropped.
	AwaitsMove bool `json:"MovesHead"`
}
