package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/reflog"
)

// rawString is a string that passes through JSON whatever its bytes.
type rawString string

func (s rawString) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(s))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (s *rawString) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*s = rawString(plain)
	return err
}

// dirState is what a store knows of one working directory. It is the last record of a log.
type dirState struct {
	Path     rawString
	Identity string // tells a moved directory from a copy

	position
	// Seq is how many moves the label had when this was written.
	Seq uint64
	// Announced is what the label's log will call a move that this workspace is about to make.
	// If it is there, the process died before it could record the move here.
	Announced string `json:",omitempty"`

	Restoring *restoring `json:",omitempty"`
	Span      *openSpan  `json:",omitempty"`
	Previous  *position  `json:",omitempty"` // where the last switch came from
}

// position is what the files are staged on.
type position struct {
	Label rawString // "" when detached
	Base  Revision
	Merge *pendingMerge `json:",omitempty"`
}

// pendingMerge is a merge that stopped for conflicts.
type pendingMerge struct {
	Theirs    Revision  // the second parent of the commit that will end it, if any
	Message   rawString // of that commit
	Staged    ID        // the CA id with markers, which supplies the keys
	Conflicts []pendingConflict
	Versions  ID   `json:",omitzero"`  // a snapshot of each conflict's base and sides
	Revert    bool `json:",omitempty"` // a revert began it
	// Before is the CA id of the files when it began, and BeforeBase what they were staged on.
	Before     ID
	BeforeBase Revision
}

// verb is the command that began m, and can abort it.
func (m *pendingMerge) verb() string {
	if m.Revert {
		return "revert"
	}
	return "merge"
}

// restoring is written before files are overwritten, so that the next command can finish the job.
type restoring struct {
	From, To  ID // CA ids
	Next      position
	MovesHead bool // it counts only if the label's move was logged
}

func (d *Dir) file(name string) string { return filepath.Join(d.store.path, "workspaces", d.id, name) }

func (d *Dir) stateLog() *reflog.Log {
	return reflog.New(disk.Disk{}, d.file("state"), d.file("state.lock"), d.store.options.Warn)
}

// read returns the state as it was written, and whether there is any.
func (d *Dir) read() (state dirState, found bool, err error) {
	record, err := d.stateLog().Last()
	if err != nil || record == nil {
		return d.adopted, false, err
	}
	if err := json.Unmarshal(record, &state); err != nil {
		return state, false, fmt.Errorf("reading %s: %w", d.file("state"), err)
	}
	return state, true, nil
}

// load returns the state, with any move of this workspace that it does not yet reflect.
func (d *Dir) load(ctx context.Context) (dirState, error) {
	state, _, err := d.read()
	if err != nil || state.Label == "" {
		return state, err
	}
	own := state.Announced
	if own == "" && state.Restoring != nil && state.Restoring.MovesHead {
		own = d.id // The first release announced no moves, and may have been killed halfway through the files.
	}
	if own == "" {
		return state, nil
	}
	for e, err := range d.store.refs.Log(ctx, labelRef(string(state.Label))) {
		if err != nil || e.Seq <= state.Seq {
			return state, err
		}
		if e.Workspace != own {
			continue
		}
		state.Seq = e.Seq
		if state.Restoring != nil {
			state.Restoring.MovesHead = false
		} else {
			state.Base, state.Merge = revisionOf(e.To), nil
		}
		break
	}
	return state, nil
}

// announceMove records that the label, which has had seq moves, is about to be moved from here. It returns
// the name to log the move under. A workspace's id would not do: mounts at one path share it, and so do the
// copies of a machine. Each would take the other's commit for its own, and its next commit would undo it.
func (d *Dir) announceMove(ctx context.Context, seq uint64) (string, error) {
	state, err := d.load(ctx)
	if err != nil {
		return "", err
	}
	state.Seq, state.Announced = seq, d.id+"/"+newWorkspaceID()
	return state.Announced, d.appendState(ctx, state)
}

// save records the state durably.
func (d *Dir) save(ctx context.Context, state dirState) error {
	state.Seq, state.Announced = 0, ""
	if state.Label != "" {
		head, err := d.store.refs.Head(ctx, labelRef(string(state.Label)))
		if err != nil {
			return err
		}
		state.Seq = head.Seq
	}
	err := d.appendState(ctx, state)
	if err == nil && !d.mounted {
		_ = d.writePointer(state.position) // The home folder's record finds the store without it.
	}
	return err
}

func (d *Dir) appendState(ctx context.Context, state dirState) error {
	record, err := json.Marshal(state)
	if err != nil {
		return err
	}
	const compactAt = 256 << 10
	if info, err := os.Stat(d.file("state")); err == nil && info.Size() > compactAt {
		return d.stateLog().Rewrite(ctx, func([][]byte) ([][]byte, error) { return [][]byte{record}, nil })
	}
	return d.stateLog().Append(ctx, func([]byte) ([]byte, error) { return record, nil })
}
