package cli

import (
	"time"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// These shapes are not in package wire, so that no server can send them.

type privateChangesJSON struct {
	Files []privateChangeJSON `json:"files"`
	Git   []gitChangeJSON     `json:"git"`
}

type privateChangeJSON struct {
	Path    wire.Text `json:"path"`
	Status  string    `json:"status"`
	Unsaved wire.Text `json:"unsaved,omitempty"`
}

type gitChangeJSON struct {
	Folder   wire.Text   `json:"folder"`
	Status   string      `json:"status"`
	Programs []wire.Text `json:"programs"`
	Matters  bool        `json:"matters"`
	Unsaved  wire.Text   `json:"unsaved,omitempty"`
}

func privateChangesOf(c repo.PrivateChanges) *privateChangesJSON {
	return &privateChangesJSON{Files: wire.List(c.Files, privateChangeOf), Git: wire.List(c.Git, gitChangeOf)}
}

func privateChangeOf(c repo.PrivateChange) privateChangeJSON {
	return privateChangeJSON{Path: wire.Text(c.Path), Status: c.Status, Unsaved: wire.Text(c.Unsaved)}
}

func gitChangeOf(g repo.GitChange) gitChangeJSON {
	return gitChangeJSON{
		Folder:   wire.Text(g.Folder),
		Status:   g.Status,
		Programs: wire.List(g.Programs, wire.TextOf),
		Matters:  g.Matters,
		Unsaved:  wire.Text(g.Unsaved),
	}
}

type privateUndoJSON struct {
	Span    string              `json:"span_id,omitempty"` // of the undo itself
	Changes []privateChangeJSON `json:"changes"`
	Merged  []wire.Text         `json:"merged"`
	Left    []privateLeftJSON   `json:"left"`
	Git     []gitUndoJSON       `json:"git"`
	Expired []stepJSON          `json:"expired"`
}

type privateLeftJSON struct {
	Path       wire.Text `json:"path"`
	Reason     wire.Text `json:"reason"`
	Checkpoint string    `json:"checkpoint,omitempty"` // It has what the path held before.
	Busy       bool      `json:"busy"`
}

type gitUndoJSON struct {
	Folder wire.Text     `json:"folder"`
	Done   []wire.Text   `json:"done"`
	Left   []gitLeftJSON `json:"left"`
}

type gitLeftJSON struct {
	What    wire.Text `json:"what"`
	Reason  wire.Text `json:"reason"`
	Command wire.Text `json:"command,omitempty"`
}

func privateUndoOf(u repo.PrivateUndo) privateUndoJSON {
	return privateUndoJSON{
		Span:    u.Action,
		Changes: wire.List(u.Changes, privateChangeOf),
		Merged:  wire.List(u.Merged, wire.TextOf),
		Left:    wire.List(u.Left, privateLeftOf),
		Git:     wire.List(u.Git, gitUndoOf),
		Expired: wire.List(u.Expired, stepOf),
	}
}

func privateLeftOf(l repo.PrivateLeft) privateLeftJSON {
	left := privateLeftJSON{Path: wire.Text(l.Path), Reason: wire.Text(l.Reason), Busy: l.Busy}
	if l.Action != "" {
		left.Checkpoint = l.Action + "^"
	}
	return left
}

func gitUndoOf(g repo.GitUndo) gitUndoJSON {
	left := wire.List(g.Left, func(l repo.GitLeft) gitLeftJSON {
		return gitLeftJSON{What: wire.Text(l.What), Reason: wire.Text(l.Why), Command: wire.Text(l.Command)}
	})
	return gitUndoJSON{Folder: wire.Text(g.Folder), Done: wire.List(g.Done, wire.TextOf), Left: left}
}

type stepJSON struct {
	Span string    `json:"span_id"`
	Kind string    `json:"kind"`
	Run  wire.Text `json:"run,omitempty"`
	Name wire.Text `json:"name"`
	At   time.Time `json:"at"`
}

func stepOf(s repo.Step) stepJSON {
	return stepJSON{Span: s.ID, Kind: s.Kind, Run: wire.Text(s.Run), Name: wire.Text(s.Name), At: s.At.UTC()}
}

type promptJSON struct {
	Run    wire.Text `json:"run"`
	Number int       `json:"number"`
	Agent  string    `json:"agent"`
	Text   wire.Text `json:"text"`
	At     time.Time `json:"at"`
}

// promptOf is nil for none.
func promptOf(p repo.Prompt) *promptJSON {
	if p.Number == 0 {
		return nil
	}
	return &promptJSON{Run: wire.Text(p.Run), Number: p.Number, Agent: p.Agent, Text: wire.Text(p.Text), At: p.At.UTC()}
}

// runJSON is a run as this machine knows it.
type runJSON struct {
	wire.RunSummary
	Private      *privateRunJSON `json:"private"` // null if it has no checkpoints here
	Agent        string          `json:"agent,omitempty"`
	Prompt       wire.Text       `json:"first_prompt,omitempty"`
	Branch       wire.Text       `json:"branch,omitempty"`
	Undone       bool            `json:"undone"`
	PartlyUndone bool            `json:"partly_undone"`
}

type privateRunJSON struct {
	Changes int  `json:"change_count"`
	Git     bool `json:"git"`
}

func runOf(r repo.RunSummary, private map[string]repo.PrivateRun) runJSON {
	p := private[r.Name]
	run := runJSON{
		RunSummary:   wire.RunSummaryOf(r),
		Agent:        p.FirstPrompt.Agent,
		Prompt:       wire.Text(p.FirstPrompt.Text),
		Branch:       wire.Text(p.Branch),
		Undone:       p.Undone,
		PartlyUndone: p.PartlyUndone,
	}
	if p.Checkpointed {
		run.Private = &privateRunJSON{Changes: p.Files, Git: p.Git}
	}
	return run
}

type privateWriteJSON struct {
	stepJSON
	*privateChangesJSON
	Prompt   *promptJSON    `json:"prompt,omitempty"`
	OneOf    []wire.Suspect `json:"one_of,omitempty"`
	Possibly []wire.Suspect `json:"possibly,omitempty"`
}

func privateWriteOf(w repo.PrivateWrite) privateWriteJSON {
	return privateWriteJSON{
		stepJSON:           stepOf(w.Step),
		privateChangesJSON: privateChangesOf(w.Changes),
		Prompt:             promptOf(w.Prompt),
		OneOf:              wire.List(w.Doubt.OneOf, wire.SuspectOf),
		Possibly:           wire.List(w.Doubt.Possibly, wire.SuspectOf),
	}
}
