package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/ledger"
)

const (
	maxEvent  = 256 << 20
	maxPrompt = 16 << 10 // The start that is kept.
)

// payload has the fields of every client's events.
type payload struct {
	Client     string          `json:"client"` // From snap's own plugin.
	Event      string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Turn       string          `json:"turn_id"`
	Subagent   string          `json:"agent_id"`
	Transcript string          `json:"transcript_path"`
	Timestamp  json.RawMessage `json:"timestamp"`
	Folder     string          `json:"cwd"`
	Prompt     *string         `json:"prompt"`
	Tool       string          `json:"tool_name"`
	CallID     string          `json:"tool_use_id"`
	Input      json.RawMessage `json:"tool_input"`
	Response   json.RawMessage `json:"tool_response"`
	Error      json.RawMessage `json:"error"`
	Reason     string          `json:"reason"`

	// Cursor's.
	Conversation string          `json:"conversation_id"`
	Roots        []string        `json:"workspace_roots"`
	CursorOutput string          `json:"tool_output"`
	CursorError  json.RawMessage `json:"error_message"`

	// Copilot's.
	CopilotSession string          `json:"sessionId"`
	CopilotTool    string          `json:"toolName"`
	CopilotInput   json.RawMessage `json:"toolArgs"`
	CopilotResult  *copilotResult  `json:"toolResult"`
	CopilotAgent   string          `json:"agentId"`
	CopilotParent  string          `json:"parentAgentId"`
	StopReason     string          `json:"stopReason"`

	// Copilot's, when it runs Claude Code's hooks.
	Result *copilotResult `json:"tool_result"`
	Parent string         `json:"parent_agent_id"`
}

// Parse reads one event, and no further than its end.
func Parse(r io.Reader) (Event, error) {
	limited := &io.LimitedReader{R: r, N: maxEvent}
	var p payload
	err := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop))).Decode(&p)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case limited.N == 0:
		return Event{}, fmt.Errorf("an event of over %d MiB was ignored", maxEvent>>20)
	case isWrongType && wrong.Field != "": // The other fields have been read.
	case err != nil:
		return Event{}, fmt.Errorf("an event that is not a JSON object was ignored: %w", err)
	}

	e := Event{
		Client:       p.client(),
		Name:         p.name(),
		Conversation: p.conversation(),
		Subagent:     cmp.Or(p.Subagent, p.CopilotAgent),
		Folder:       p.folder(),
	}
	if e.Conversation == "" || e.Name == "" {
		return Event{}, errors.New("an event from no known agent was ignored")
	}
	e.Kind = kindOf(e.Name, p.Reason)
	switch e.Kind {
	case Prompted:
		e.takePrompt(p.Prompt)
	case BeforeCall, AfterCall:
		e.Call = p.call(e.Client, e.Folder)
	}
	return e, nil
}

// client goes by the shape of the event, since Cursor and Copilot run Claude Code's hooks too.
func (p payload) client() string {
	switch {
	case p.Client == Opencode:
		return Opencode
	case p.Conversation != "":
		return Cursor
	case p.CopilotSession != "":
		return Copilot
	case p.Turn != "" || strings.Contains(p.Transcript, "/rollout-"):
		return Codex
	case strings.HasPrefix(p.Event, "Before") || strings.HasPrefix(p.Event, "After"):
		return Gemini
	case p.Timestamp != nil && p.Event == "SessionEnd" && p.Transcript != "":
		return Gemini
	case p.Timestamp != nil:
		return Copilot
	}
	return Claude
}

// conversation is the one that a person began. Copilot gives a subagent a session of its own, and names the parent's.
func (p payload) conversation() string {
	if p.client() == Copilot {
		return cmp.Or(p.CopilotParent, p.Parent, p.CopilotSession, p.Session)
	}
	return cmp.Or(p.Conversation, p.Session)
}

// name is the event's own, or for Copilot, which sends none, the one that its fields tell.
func (p payload) name() string {
	switch {
	case p.Event != "":
		return p.Event
	case p.CopilotTool != "" && p.Error != nil:
		return "postToolUseFailure"
	case p.CopilotResult != nil:
		return "postToolUse"
	case p.CopilotTool != "":
		return "preToolUse"
	case p.Prompt != nil:
		return "userPromptSubmitted"
	case p.StopReason != "":
		return "agentStop"
	case p.Reason != "":
		return "sessionEnd"
	}
	return ""
}

// folder prefers Cursor's root, since only some of its events have a current folder.
func (p payload) folder() string {
	if len(p.Roots) > 0 {
		return p.Roots[0]
	}
	return p.Folder
}

// interruptions are the reasons for a session's end that a signal can give. Copilot calls it complete even then.
var interruptions = []string{"other", "exit", "complete", "abort"}

func kindOf(name, reason string) Kind {
	switch strings.ToLower(name) {
	case "userpromptsubmit", "userpromptsubmitted", "beforesubmitprompt", "beforeagent":
		return Prompted
	case "pretooluse", "beforetool":
		return BeforeCall
	case "posttooluse", "posttoolusefailure", "aftertool":
		return AfterCall
	case "posttoolbatch":
		return BatchEnded
	case "stop", "stopfailure", "subagentstop", "agentstop", "afteragent":
		return AnswerEnded
	case "interrupt":
		return Interrupted
	case "sessionend":
		if slices.Contains(interruptions, reason) {
			return Interrupted
		}
		return Left
	}
	return ""
}

var notification = lazy.Regexp(`(?s)^\s*<task-notification>(?:.*?<tool-use-id>([^<]{1,200})</tool-use-id>)?`)

// takePrompt drops a prompt that is not a person's. Claude Code and Copilot send one to say that a background command has ended.
func (e *Event) takePrompt(text *string) {
	if text == nil {
		e.Kind = ""
		return
	}
	switch match := notification().FindStringSubmatch(*text); {
	case match != nil:
		e.Kind = CallEnded
		e.Call = Call{ID: match[1], Background: true, ExitCode: ledger.NoResult}
	case e.Subagent != "", strings.HasPrefix(*text, "<system_notification>"):
		e.Kind = ""
	default:
		e.Prompt = clip(*text, maxPrompt)
	}
}

// clip keeps the start of a text, and says so if there was more.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
