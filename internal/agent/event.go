package agent

import "time"

// The clients, as people name them to snap.
const (
	Claude   = "claude"
	Codex    = "codex"
	Gemini   = "gemini"
	Opencode = "opencode"
	Cursor   = "cursor"
	Copilot  = "copilot"
)

// Kind is what has happened. The zero Kind is of no interest.
type Kind string

// The kinds of event.
const (
	Prompted    Kind = "prompted"
	BeforeCall  Kind = "before-call"
	AfterCall   Kind = "after-call"
	CallEnded   Kind = "call-ended" // In the background.
	BatchEnded  Kind = "batch-ended"
	AnswerEnded Kind = "answer-ended"
	// Interrupted ends all that a conversation is doing. With Left, a person has quit at its prompt, perhaps long after it last worked.
	Interrupted Kind = "interrupted"
	Left        Kind = "left"
)

// Event is what one run of a hook was told. It is small, whatever the client sent.
type Event struct {
	Client       string
	Kind         Kind
	Name         string // The client's own name for it.
	Conversation string
	Subagent     string // Empty for the main agent.
	Folder       string // Where the agent is working.
	Prompt       string
	Call         Call
}

// Call is a use of a tool.
type Call struct {
	ID       string
	Tool     string
	ReadOnly bool
	Paths    []string // Absolute. For a tool that writes, they are all that it does, unless there are none.
	Command  string   // For a shell.
	Input    string   // The start of all that it was asked, as JSON.
	// Background says that it goes on after its after hook, and Detached that this was decided only while it ran.
	Background, Detached bool
	ExitCode             int
}

// TimeLimit is how long the hook may take, which is less than the client allows it.
func (e Event) TimeLimit() time.Duration {
	switch e.Kind {
	case Interrupted, Left:
		return 800 * time.Millisecond
	case Prompted:
		return 25 * time.Second
	}
	return LongestHook
}

// LongestHook is the most that any hook takes.
const LongestHook = 50 * time.Second
