package checkpoint

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/objects"
)

// Checkpoint is a whole directory at one moment. The zero Checkpoint is none.
type Checkpoint struct {
	// Tree holds the directory as "files", and a git folder that lies outside it as "git".
	Tree objects.ID
	// Snapshot is the CA id of the tracked files, in the main store. If it is zero, Tree holds those too.
	Snapshot objects.ID `json:",omitzero"`
	// Held is the bytes that the checkpoints of Run take, up to and including this one.
	Held int64
	// Run is its action's run or, if that has none, the one before.
	Run  rawjson.String `json:",omitempty"`
	Full bool           `json:",omitempty"` // Some file did not fit.
}

// IsZero reports whether there is no checkpoint.
func (c Checkpoint) IsZero() bool { return c.Tree.IsZero() }

// Kind says what an action was.
type Kind string

// The kinds of action.
const (
	Span    Kind = "span"
	Call    Kind = "call" // A tool changed the label, and the files followed.
	Revert  Kind = "revert"
	Restore Kind = "restore"
	// Displaced only saves files that are about to be overwritten. Its two checkpoints are the same.
	Displaced Kind = "displaced"
	// Unowned is what changed while spans were open, and is in no run.
	Unowned Kind = "unowned"
)

// Action is something that changed a directory. The names of its fields are part of the store's format.
type Action struct {
	ID        string // For a span, the span's own.
	Kind      Kind
	Workspace string
	Run       rawjson.String `json:",omitempty"`
	Name      rawjson.String
	// Args is set only if credentials were masked in the span's own or, if it has none, in its name.
	Args  []rawjson.String `json:",omitempty"`
	At    time.Time
	Key   rawjson.String `json:",omitempty"` // What the span's caller knew it by.
	Input rawjson.String `json:",omitempty"` // What a tool call was asked.

	// A span that others overlap has an action for each stretch in which it changed anything. The last has its id.
	// The others have it as Span, with the time at which it began.
	Span  string    `json:",omitempty"`
	Began time.Time `json:",omitzero"`
	// Only and Except select the paths that are the action's, if it shares its checkpoints with others.
	Only   []rawjson.String `json:",omitempty"`
	Except []rawjson.String `json:",omitempty"`
	Doubt  ledger.Doubt     `json:",omitzero"`
	// Continued says that another action with the same checkpoints is logged straight after it.
	Continued bool `json:",omitempty"`
	// GitFolder is the checkout's common git folder, if that lies outside the directory.
	GitFolder rawjson.String `json:",omitempty"`

	// GitBranch and GitHead are where git stood when a span began. A detached HEAD has no branch.
	GitBranch rawjson.String `json:",omitempty"`
	GitHead   string         `json:",omitempty"`
	// GitWrote is set if git changed tracked files during the action. Its undo leaves those, and so git's position too.
	GitWrote bool `json:",omitempty"`

	Before Checkpoint `json:",omitzero"`
	After  Checkpoint `json:",omitzero"` // It is zero until the action has ended.

	Base   objects.ID `json:",omitzero"` // The commit that the directory was on when it began.
	Commit objects.ID `json:",omitzero"` // The commit that it made. A span's is known by the span instead.
	// Commits is set if it has, or was to have, a commit or a merge in progress.
	Commits bool `json:",omitempty"`
	// Uncommitted is set if no commit holds its changes to tracked files, which are then undone as private ones are.
	Uncommitted bool `json:",omitempty"`

	// Undoes lists the actions that a revert takes back, newest first, and Paths limits that.
	Undoes []string         `json:",omitempty"`
	Paths  []rawjson.String `json:",omitempty"`

	Summary Summary `json:",omitzero"`
	// Expired is set once its checkpoints have been dropped. Its summary stays for a while.
	Expired bool `json:",omitempty"`
	// Oldest is when the oldest action that still has checkpoints began, so that the last record says when to trim.
	Oldest time.Time `json:",omitzero"`
	// TrimAt is set if a trim could not make room. Until the packs reach this size or another run begins, nor could the next.
	TrimAt int64 `json:",omitempty"`
}

// Summary is what an action changed, in brief.
type Summary struct {
	Files  int              `json:",omitempty"` // Outside git folders.
	Git    bool             `json:",omitempty"` // It changed more of a git folder than its index, logs and caches.
	Names  rawjson.String   `json:",omitempty"` // The first few, in words.
	Within []rawjson.String `json:",omitempty"` // A few paths that hold them all.
}

// NoPath selects nothing, if it is all of an action's Only.
const NoPath = "/"

// Matters reports whether the action changed anything that a person would want undone.
func (s Summary) Matters() bool { return s.Files > 0 || s.Git }

// MayHaveChanged reports whether the action may have changed a private path at or beneath path.
func (s Summary) MayHaveChanged(path string) bool { return overlaps(s.Within, path) }

// IsOpen reports whether the action has begun and not ended.
func (a Action) IsOpen() bool { return a.After.IsZero() && !a.Expired }

// Owner is the id of the span that the action is part of, or else its own.
func (a Action) Owner() string { return cmp.Or(a.Span, a.ID) }

// Start is when the action began, or the span that it is part of.
func (a Action) Start() time.Time {
	if a.Began.IsZero() {
		return a.At
	}
	return a.Began
}

// ShortID is as much of the id as a person needs to type.
func (a Action) ShortID() string { return a.Owner()[:min(len(a.Owner()), 12)] }

// Title names the action in a sentence.
func (a Action) Title() string {
	if a.Kind == Revert || a.Kind == Restore {
		return "the " + string(a.Kind) + " " + a.ShortID()
	}
	return strconv.Quote(string(a.Name))
}

// run names the run that the action starts or goes on with. A revert or a restore has none.
func (a Action) run() string {
	switch a.Kind {
	case Span:
		return string(a.Run)
	case Call:
		return a.ID
	}
	return ""
}

// Checkpoints lists those that the action has, oldest first.
func (a Action) Checkpoints() []Checkpoint {
	return slices.DeleteFunc([]Checkpoint{a.Before, a.After}, Checkpoint.IsZero)
}

func decodeAction(record []byte) (Action, error) {
	var a Action
	err := json.Unmarshal(record, &a)
	return a, err
}
