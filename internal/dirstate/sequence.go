package dirstate

import (
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// The commands that can stop for conflicts, and then be continued.
const (
	Rebase     = "rebase"
	CherryPick = "cherry-pick"
	Stash      = "stash"
)

// Sequence is a rebase or a cherry-pick that has stopped. A rebase is on no label until it ends.
type Sequence struct {
	Verb string
	// Label and Original are where it began, and Before is the CA id of the files then. Their edits are set aside meanwhile.
	Label    rawjson.String
	Original objects.Revision
	Before   objects.ID
	Todo     []objects.ID // The commits after the one that it stopped at.

	Prefer     merge.Side `json:",omitempty"`
	Strict     bool       `json:",omitempty"`
	Mainline   int        `json:",omitempty"` // The parent, from 1, that a merge's changes are taken from.
	NoteOrigin bool       `json:",omitempty"` // Each message is to name its original.
}
