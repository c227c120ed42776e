package refs

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/snap/snap/reflog"
)

// Space is a set of names. The same name in two spaces is two refs.
type Space string

// The spaces.
const (
	Labels Space = "labels"
	Tags   Space = "tags"
	System Space = "system" // The kernel's own logs, such as unlabelled results.
	// Remotes holds the tracking labels, each named REMOTE/LABEL.
	Remotes Space = "remotes"
)

// spaces is in the order of the encoding.
var spaces = [...]Space{Labels, Tags, System, Remotes}

// Ref names one log.
type Ref struct {
	Space Space
	Name  string
}

const stashesPrefix = "stash-"

// Stashes is the log whose head is the list of a workspace's stashes.
func Stashes(workspace string) Ref { return Ref{Space: System, Name: stashesPrefix + workspace} }

var (
	// ErrRaced reports that a ref's head is not the one an entry was to follow.
	ErrRaced = errors.New("another move came first")

	// ErrCollected reports that gc has swept since an entry's Epoch, so its objects must be looked for again.
	ErrCollected = errors.New("gc has run since the objects were found")

	// ErrUncertain marks an append that may or may not have landed.
	// [Store.Receipt] tells which.
	ErrUncertain = reflog.ErrUncertain
)

// Store holds refs. Its methods are safe for concurrent use, by any number of
// processes, and a read sees every append that returned before it began. Damage
// is an error, never an earlier head.
type Store interface {
	// Head returns the newest entry of ref, or the zero Entry if it has none.
	// The head of a deleted ref is its [Delete] entry.
	Head(ctx context.Context, ref Ref) (Entry, error)

	// Log streams the entries of ref, newest first. An error ends the sequence.
	Log(ctx context.Context, ref Ref) iter.Seq2[Entry, error]

	// List returns the head of every ref in space, deleted ones included, in
	// the byte order of their names. The heads need not be of one instant.
	List(ctx context.Context, space Space) ([]Entry, error)

	// Append durably makes e the head of e.Ref, provided that e.Seq is the
	// head's Seq plus one and, for a label or tag, e.From is the head's To.
	// Otherwise it fails with [ErrRaced]; of appends that race, one wins. It
	// refuses what [Entry.Check] refuses. A store that several machines share also fails with
	// ErrRaced if a recent entry has the request id, and may fail with [ErrCollected]. After any error but [ErrUncertain], nothing has changed.
	Append(ctx context.Context, e Entry) error

	// Receipt searches every log for the entry with requestID, and returns the
	// earliest if there are several. The empty id is never found.
	Receipt(ctx context.Context, requestID string) (Entry, bool, error)

	// Expire durably drops what x forgets, and counts the entries that went.
	Expire(ctx context.Context, x Expiry) (int, error)

	// Horizon is the time up to which entries may have expired, or zero.
	Horizon(ctx context.Context) (time.Time, error)
}
