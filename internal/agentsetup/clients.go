package agentsetup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/internal/fault"
)

// Client is a coding agent.
type Client struct {
	Name  string // As it is typed.
	Title string
	// ToDo is what the user must do once the hooks are in place.
	ToDo string

	programs    []string
	projectFile string
	// userFolder is the client's own, in the home folder. userFile is in it.
	userFolder func(Setup) string
	userFile   string

	events []string
	// forkEvents are those by which it asks for a worktree, and for its removal.
	forkEvents []string
	// item is a hook in JSON, with %s for its command. With none, the file is a plugin.
	item       string
	hasVersion bool // The file must say that it is of version 1.
	trust      func(context.Context, Setup) Trust
}

const groupItem = `{"hooks": [{"type": "command", "command": %s}]}`

// Clients lists all that snap can connect.
func Clients() []Client {
	return []Client{
		{
			Name: agent.Claude, Title: "Claude Code", programs: []string{"claude"},
			projectFile: ".claude/settings.local.json", userFolder: folderAt("CLAUDE_CONFIG_DIR", ".claude"), userFile: "settings.json",
			events:     []string{"UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "StopFailure", "SubagentStop", "SessionEnd"},
			forkEvents: []string{"WorktreeCreate", "WorktreeRemove"},
			item:       groupItem, trust: claudeTrust,
		},
		{
			Name: agent.Codex, Title: "Codex", programs: []string{"codex"},
			ToDo:        "start Codex here, trust the folder, and then trust snap's hooks under /hooks; until then it skips them",
			projectFile: ".codex/hooks.json", userFolder: folderAt("CODEX_HOME", ".codex"), userFile: "hooks.json",
			events: []string{"UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SubagentStop", "Interrupt", "SessionEnd"},
			item:   groupItem, trust: codexTrust,
		},
		{
			Name: agent.Gemini, Title: "Gemini CLI", programs: []string{"gemini"},
			ToDo:        "trust this folder when Gemini CLI asks; until then it skips the hooks",
			projectFile: ".gemini/settings.json", userFolder: folderIn("GEMINI_CLI_HOME", "", ".gemini"), userFile: "settings.json",
			events: []string{"BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"},
			item:   groupItem, trust: geminiTrust,
		},
		{
			Name: agent.Opencode, Title: "opencode", programs: []string{"opencode"},
			projectFile: ".opencode/plugins/snap.js", userFolder: folderIn("XDG_CONFIG_HOME", ".config", "opencode"), userFile: "plugins/snap.js",
		},
		{
			Name: agent.Cursor, Title: "Cursor", programs: []string{"cursor", "cursor-agent"},
			projectFile: ".cursor/hooks.json", userFolder: folderIn("", "", ".cursor"), userFile: "hooks.json",
			events: []string{"beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure", "stop"},
			item:   `{"command": %s, "timeout": 60}`, hasVersion: true,
		},
		{
			Name: agent.Copilot, Title: "Copilot CLI", programs: []string{"copilot"},
			ToDo:        "trust this folder when Copilot CLI asks, and have it remember that; until then it skips the hooks",
			projectFile: ".github/hooks/snap.json", userFolder: folderAt("COPILOT_HOME", ".copilot"), userFile: "hooks/snap.json",
			events: []string{"userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure", "agentStop", "sessionEnd"},
			item:   `{"type": "command", "bash": %s, "timeoutSec": 60}`, hasVersion: true, trust: copilotTrust,
		},
	}
}

// folderAt is the folder that a variable names, or else one in the home folder.
func folderAt(variable, usual string) func(Setup) string {
	return func(s Setup) string { return cmp.Or(s.Getenv(variable), filepath.Join(s.Getenv("HOME"), usual)) }
}

// folderIn is a folder within that.
func folderIn(variable, usual, name string) func(Setup) string {
	return func(s Setup) string { return filepath.Join(folderAt(variable, usual)(s), name) }
}

// Names lists what can be typed.
func Names() (names []string) {
	for _, c := range Clients() {
		names = append(names, c.Name)
	}
	return names
}

// Named returns the clients that a person means, each once.
func Named(names []string) ([]Client, error) {
	var wanted []string
	for _, typed := range names {
		name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(typed), "-code"), "-cli")
		if !slices.Contains(Names(), name) {
			return nil, fault.New(fault.ErrInvalid, "snap knows no agent called %.100q", typed).Advise("it knows %s", strings.Join(Names(), ", "))
		}
		wanted = append(wanted, name)
	}
	return slices.DeleteFunc(Clients(), func(c Client) bool { return !slices.Contains(wanted, c.Name) }), nil
}

// Found lists the clients that have a program on PATH, or a folder of their own.
func (s Setup) Found() []Client {
	return slices.DeleteFunc(Clients(), func(c Client) bool {
		_, err := os.Stat(c.userFolder(s))
		return err != nil && !slices.ContainsFunc(c.programs, func(name string) bool { return s.LookPath(name) != "" })
	})
}
