package repo

import (
	"github.com/snap/snap/internal/home"
)

// MountOptions tunes a mount. Package mount makes one.
type MountOptions struct {
	ReadOnly bool
	Detach   bool // pin a label's head, so that commits in the mount do not move it
	// Private is for a mount that no other will follow. When it ends, what a snapshot
	// leaves out is dropped, and its directory is removed.
	Private bool
}

// MountStart is how a mount began.
type MountStart struct {
	Dir   string
	Label string // "" when pinned
	Base  Revision
	// Recovered is set if it goes on from a mount whose server died. If that
	// one was of another revision, its changes are in Saved instead.
	Recovered bool
	Saved     Revision
}

// Unmounted is what became of a mount's contents.
type Unmounted struct {
	Dir   string
	Saved Revision // an unlabelled result, if there were unpublished changes
	// LeftOut lists what no snapshot holds, such as ignored files and .git. Unless
	// it was discarded, the next mount at Dir shows it again.
	LeftOut []string
}

// MountState says whether a mount is being served.
type MountState string

// The states of a mount.
const (
	MountMounted MountState = "mounted"
	MountStopped MountState = "stopped" // its server died, and all that was staged is still there
	MountParked  MountState = "parked"  // it was unmounted, and what no snapshot holds is still staged
)

// MountInfo describes a mount that the home folder knows.
type MountInfo struct {
	Dir, Store string
	Rev        string // the label that it is on, or else its revision
	Detached   bool   // it is on no label
	ReadOnly   bool
	State      MountState
	PID        int // of the server, while it is MountMounted
}

// Mounts lists the mounts that o.Home knows, sorted by directory.
func Mounts(o Options) ([]MountInfo, error) {
	records, err := o.home().Mounts()
	return convertAll(records, func(r *home.MountRecord) MountInfo {
		at := r.Position()
		m := MountInfo{Dir: string(r.Dir), Store: string(r.Store), Rev: r.RevisionAt(at), Detached: at.Label == "", ReadOnly: r.ReadOnly}
		m.State = MountState(r.State())
		if m.State == MountMounted {
			m.PID = r.PID
		}
		return m
	}), err
}
