package agentsetup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/jsonedit"
)

// Trust says whether a client will run the hooks that are in its settings. Granting it is the user's step, never snap's.
type Trust string

// The answers.
const (
	Trusted   Trust = "trusted"
	Untrusted Trust = "not trusted"
	TurnedOff Trust = "turned off"
	// Unknown is for a client that cannot be asked, or that has no such step.
	Unknown Trust = "unknown"
)

// Trust asks about the hooks that would run in the project, or with no Root, in the home folder.
func (s Setup) Trust(ctx context.Context, c Client) Trust {
	if c.trust == nil {
		return Unknown
	}
	return c.trust(ctx, s)
}

// setting reads one value, which stays as it is if the file does not give it.
func setting[T any](file string, into *T, path ...string) {
	text, _, _ := readSettings(file)
	if f, err := jsonedit.Parse(text); err == nil {
		_ = jsonedit.Decode(f, into, path...)
	}
}

// nearest returns what is set for a folder or else for the nearest above it.
func nearest(byFolder map[string]string, folder string) string {
	for ; ; folder = filepath.Dir(folder) {
		if value, ok := byFolder[folder]; ok {
			return value
		}
		if folder == filepath.Dir(folder) {
			return ""
		}
	}
}

func claudeTrust(_ context.Context, s Setup) Trust {
	var isOff bool
	setting(filepath.Join(folderAt("CLAUDE_CONFIG_DIR", ".claude")(s), "settings.json"), &isOff, "disableAllHooks")
	if s.Root != "" {
		setting(filepath.Join(s.Root, ".claude/settings.json"), &isOff, "disableAllHooks")
		setting(filepath.Join(s.Root, ".claude/settings.local.json"), &isOff, "disableAllHooks")
	}
	if isOff {
		return TurnedOff
	}
	return Trusted // It does not start in a folder that is not trusted.
}

func geminiTrust(_ context.Context, s Setup) Trust {
	folder := folderIn("GEMINI_CLI_HOME", "", ".gemini")(s)
	isOn, asks := true, true
	setting(filepath.Join(folder, "settings.json"), &isOn, "hooksConfig", "enabled")
	setting(filepath.Join(folder, "settings.json"), &asks, "security", "folderTrust", "enabled")
	if !isOn {
		return TurnedOff
	}
	if s.Root == "" || !asks {
		return Trusted
	}
	var rules map[string]string
	setting(filepath.Join(folder, "trustedFolders.json"), &rules)
	for path, rule := range maps.Clone(rules) {
		if rule == "TRUST_PARENT" {
			parent := filepath.Dir(path)
			rules[parent] = cmp.Or(rules[parent], rule)
		}
	}
	if rule := nearest(rules, s.Root); rule == "" || rule == "DO_NOT_TRUST" {
		return Untrusted
	}
	return Trusted
}

func copilotTrust(_ context.Context, s Setup) Trust {
	if s.Root == "" {
		return Trusted
	}
	var isOff bool
	setting(filepath.Join(s.Root, ".github/copilot/settings.json"), &isOff, "disableAllHooks")
	if isOff {
		return TurnedOff
	}
	var trusted []string
	setting(filepath.Join(folderAt("COPILOT_HOME", ".copilot")(s), "config.json"), &trusted, "trustedFolders")
	if slices.ContainsFunc(trusted, func(folder string) bool { return home.IsInside(s.Root, folder) }) {
		return Trusted
	}
	return Untrusted
}

// CodexHook is one of snap's hooks, as Codex lists it.
type CodexHook struct {
	Key         string `json:"key"`
	Command     string `json:"command"`
	Enabled     bool   `json:"enabled"`
	CurrentHash string `json:"currentHash"`
	TrustStatus string `json:"trustStatus"`
}

func codexTrust(ctx context.Context, s Setup) Trust {
	hooks, err := s.CodexHooks(ctx)
	switch {
	case err != nil:
		return Unknown
	case len(hooks) == 0: // It does not read the settings of a folder that is not trusted.
		return Untrusted
	}
	for _, h := range hooks {
		if h.TrustStatus != "trusted" && h.TrustStatus != "managed" {
			return Untrusted
		}
		if !h.Enabled {
			return TurnedOff
		}
	}
	return Trusted
}

// CodexHooks asks Codex itself, since only it knows how it hashes a hook.
func (s Setup) CodexHooks(ctx context.Context) ([]CodexHook, error) {
	const timeLimit = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.LookPath("codex"), "app-server")
	cmd.Dir = cmp.Or(s.Root, s.Getenv("HOME"))
	cmd.Env = s.Environ
	cmd.WaitDelay = time.Second
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer cmd.Wait() //nolint:errcheck // It has answered by then, or never will.
	defer in.Close()
	defer context.AfterFunc(ctx, func() { _ = out.Close() })()

	_, err = fmt.Fprintf(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"snap","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{"cwds":[%s]}}
`, quote(cmd.Dir))
	if err != nil {
		return nil, err
	}
	return readCodexHooks(json.NewDecoder(out))
}

func readCodexHooks(replies *json.Decoder) (own []CodexHook, err error) {
	var reply struct {
		ID     int
		Error  *struct{ Message string }
		Result struct{ Data []struct{ Hooks []CodexHook } }
	}
	for reply.ID != 2 {
		if err := replies.Decode(&reply); err != nil {
			return nil, err
		}
	}
	if reply.Error != nil {
		return nil, errors.New(reply.Error.Message)
	}
	for _, folder := range reply.Result.Data {
		own = append(own, slices.DeleteFunc(folder.Hooks, func(h CodexHook) bool { return !isOwnCommand(h.Command) })...)
	}
	return own, nil
}
