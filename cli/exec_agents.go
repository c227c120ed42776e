package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/exec"
	"github.com/snap/snap/internal/home"
)

// adviseAgent says what a coding agent needs to work in the sandbox, if the program is one and lacks it.
// Its own folder is never allowed unasked, since a hook that is written there runs outside the sandbox later.
func (c *execCommand) adviseAgent(args []string, sandbox *exec.Sandbox) {
	isAllowed := func(folder string) bool {
		return slices.ContainsFunc(sandbox.AllowWrite, func(allowed string) bool { return folder != "" && home.IsInside(folder, allowed) })
	}
	switch filepath.Base(args[0]) {
	case "claude":
		folder := c.env.getenv("CLAUDE_CONFIG_DIR")
		switch {
		case folder == "":
			c.ui.warn("Claude Code cannot save its settings or conversations in the sandbox. Copy ~/.claude.json into ~/.claude once, and then run " +
				"`CLAUDE_CONFIG_DIR=~/.claude snap exec --allow-write ~/.claude -- claude`")
		case !isAllowed(folder):
			c.ui.warn("Claude Code cannot save its settings or conversations in the sandbox. Run `snap exec --allow-write " + term.ShellWord(folder) + " -- claude`")
		}
	case "codex":
		folder := cmp.Or(c.env.getenv("CODEX_HOME"), c.env.inHome(".codex"))
		if !isAllowed(folder) || usesCodexSandbox(args, folder) {
			c.ui.warn("Codex must write its own folder, and its own sandbox cannot start inside this one. " +
				"Run `snap exec --allow-write " + term.ShellWord(folder) + " -- codex --sandbox danger-full-access`")
		}
	}
}

func usesCodexSandbox(args []string, folder string) bool {
	settings, _ := os.ReadFile(filepath.Join(folder, "config.toml")) // Without one, its sandbox is on.
	chosen := strings.Join(args, " ") + string(settings)
	return !slices.ContainsFunc([]string{"danger-full-access", "--dangerously-bypass-approvals-and-sandbox", "--yolo"}, func(off string) bool {
		return strings.Contains(chosen, off)
	})
}
