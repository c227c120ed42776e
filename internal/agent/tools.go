package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/lazy"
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
		"read_agent", "write_agent", "list_agents", "list_bash", "update_todo",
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

	RunInBackground bool   `json:"run_in_background"`
	IsBackground    bool   `json:"is_background"`
	Mode            string `json:"mode"`
}

// asksForBackground reports whether a shell is told not to wait for its command.
func (a arguments) asksForBackground() bool {
	return a.RunInBackground || a.IsBackground || a.Mode == "async"
}

func (p payload) call(client, folder string) Call {
	input := p.input()
	var args arguments
	_ = json.Unmarshal(input, &args) // A field of another type stays empty.
	if !json.Valid(input) {          // Copilot's apply_patch takes the bare patch.
		args.Patch = string(input)
	}
	c := Call{
		ID:       p.CallID,
		Tool:     cmp.Or(p.Tool, p.CopilotTool, "tool"),
		Input:    clip(string(input), maxInput),
		ExitCode: p.failureCode(),
	}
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
		c.Background = args.asksForBackground() || leavesJob(args.Command)
		if c.ExitCode == 0 && !c.Background {
			c.ExitCode, c.Detached = p.shellOutcome(client)
		}
	}
	return c
}

// input is the tool's. Copilot may send it inside a string.
func (p payload) input() json.RawMessage {
	input := p.Input
	if p.CopilotInput != nil {
		input = p.CopilotInput
	}
	var text string
	if json.Unmarshal(input, &text) == nil {
		return json.RawMessage(text)
	}
	return input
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
