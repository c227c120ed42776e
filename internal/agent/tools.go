package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/objects"
)

const (
	maxInput = 4 << 10 // The start that is kept.
	maxPaths = 256     // A call that names more may write anything.
)

// The tools that snap knows, in lower case. Any other may write anything.
var (
	// A tool that starts a subagent is among these, since the subagent's own calls do the writing.
	readingTools = []string{
		"read", "read_file", "read_many_files", "notebookread", "view", "view_image",
		"grep", "grep_search", "search_file_content", "rg", "glob", "ls", "list", "list_directory",
		"webfetch", "web_fetch", "websearch", "web_search", "google_web_search", "toolsearch", "tool_search",
		"todowrite", "todoread", "write_todos", "update_plan", "taskcreate", "taskupdate", "tasklist", "taskget",
		"askuserquestion", "ask_user", "question", "request_user_input", "enterplanmode", "report_intent", "update_topic",
		"task", "agent", "invoke_agent", "spawn_agent", "wait_agent", "close_agent", "send_input", "sendmessage", "taskoutput",
	}
	editingTools = []string{"write", "edit", "multiedit", "notebookedit", "write_file", "replace", "create", "delete"}
	shellTools   = []string{"bash", "shell", "run_shell_command"}
)

// arguments has what snap reads of any tool's input.
type arguments struct {
	FilePath      string `json:"file_path"`
	CamelFilePath string `json:"filePath"`
	NotebookPath  string `json:"notebook_path"`
	Path          string `json:"path"`
	Command       string `json:"command"`
	Patch         string `json:"patchText"`

	RunInBackground bool `json:"run_in_background"`
	IsBackground    bool `json:"is_background"`
}

func (p payload) call(client, folder string) Call {
	input := p.input()
	var args arguments
	_ = json.Unmarshal(input, &args) // A field of another type stays empty.
	c := Call{ID: p.CallID, Tool: cmp.Or(p.Tool, p.CopilotTool, "tool"), Input: clip(string(input), maxInput), ExitCode: p.exitCode()}
	if c.ID == "" {
		c.ID = digest(input)
	}

	path := cmp.Or(args.FilePath, args.CamelFilePath, args.NotebookPath, args.Path)
	switch tool := strings.ToLower(c.Tool); {
	case slices.Contains(readingTools, tool):
		c.ReadOnly = true
		c.Paths = absolute(folder, []string{path})
	case slices.Contains(editingTools, tool):
		c.Paths = absolute(folder, []string{path})
	case tool == "apply_patch":
		c.Paths = absolute(cmp.Or(p.Folder, folder), patchedPaths(cmp.Or(args.Patch, args.Command)))
	case slices.Contains(shellTools, tool):
		c.Command = clip(args.Command, maxInput)
		c.Background = args.RunInBackground || args.IsBackground || leavesJob(args.Command)
		c.takeResponse(client, p.Response)
	}
	return c
}

// takeResponse notes how a shell command ended. Only some clients say.
func (c *Call) takeResponse(client string, response json.RawMessage) {
	var fields struct {
		Task string          `json:"backgroundTaskId"`
		Text json.RawMessage `json:"llmContent"`
	}
	_ = json.Unmarshal(response, &fields) // It may be only the output.
	c.Detached = fields.Task != "" && !c.Background
	switch {
	case c.ExitCode != 0 || c.Background:
	case client == Gemini:
		c.ExitCode = exitCodeIn(fields.Text, 0)
	case client == Codex || c.Detached:
		c.ExitCode = ledger.NoResult
	}
}

// input is the tool's, which Copilot may send as JSON inside a string.
func (p payload) input() json.RawMessage {
	if p.CopilotInput == nil {
		return p.Input
	}
	var text string
	if json.Unmarshal(p.CopilotInput, &text) == nil {
		return json.RawMessage(text)
	}
	return p.CopilotInput
}

// digest pairs the events of a call that has no id. It does not depend on the order of the fields.
func digest(input json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) == nil {
		input, _ = json.Marshal(fields) // It has just been read.
	}
	return objects.Sum(objects.KindChunk, input).Short()
}

var patchHeader = lazy.Regexp(`(?m)^\s*\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$`)

func patchedPaths(patch string) (paths []string) {
	for _, match := range patchHeader().FindAllStringSubmatch(patch, maxPaths+1) {
		paths = append(paths, strings.TrimSpace(match[1]))
	}
	return paths
}

// absolute returns no paths if it cannot be sure of each.
func absolute(folder string, paths []string) (all []string) {
	if len(paths) > maxPaths {
		return nil
	}
	for _, path := range paths {
		if path == "" || len(path) > 4096 || strings.HasPrefix(path, "~") {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		all = append(all, path)
	}
	return all
}

var exitCodeText = lazy.Regexp(`(?i)(?:^"|\\n)exit code:? (\d{1,3})\b`)

// exitCode is what the client says of the call, which is often nothing.
func (p payload) exitCode() int {
	if p.Error == nil && !strings.EqualFold(p.Event, "PostToolUseFailure") {
		return 0
	}
	return exitCodeIn(p.Error, 1)
}

func exitCodeIn(text json.RawMessage, otherwise int) int {
	match := exitCodeText().FindSubmatch(text)
	if match == nil {
		return otherwise
	}
	code, _ := strconv.Atoi(string(match[1])) // It is digits.
	return code
}
