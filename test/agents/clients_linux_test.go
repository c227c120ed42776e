package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/snap/snap/internal/agentsetup"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const (
	agentsVariable     = "SNAP_TEST_AGENTS"
	moreAgentsVariable = "SNAP_TEST_MORE_AGENTS"
)

// client is an agent that is ready to run, and the calls that a model makes of it.
type client struct {
	name string
	// trust does what a person does once the hooks are installed.
	trust func()
	// prompt and resume give the command lines that start a conversation and go on with it.
	prompt, resume func(text string) []string

	write      func(path, text string) call
	shell      func(command string) call
	background func(command string) call
	subagent   func(prompt string) call
	// denied is a call that the client refuses, and that would make denied.txt.
	denied call
}

// find returns the one file that matches a pattern in a node_modules folder.
func find(p *project, variable, pattern string) string {
	processor := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	found := assert.Must(filepath.Glob(filepath.Join(os.Getenv(variable), strings.ReplaceAll(pattern, "ARCH", processor))))(p)
	if len(found) != 1 {
		p.Fatalf("%s has %q for %s", variable, found, pattern)
	}
	return found[0]
}

func claude(p *project) client {
	p.link("claude", find(p, agentsVariable, "@anthropic-ai/claude-code-linux-ARCH/claude"))
	p.environ = append(p.environ, "ANTHROPIC_BASE_URL="+p.url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
	prompt := func(text string) []string {
		return []string{"claude", "-p", text, "--permission-mode", "default", "--allowedTools", "Bash,Write,Edit,Agent", "--disallowedTools", "Bash(touch:*)"}
	}
	shell := func(command string) call { return call{tool: "Bash", input: object{"command": command}} }
	return client{
		name:   "claude",
		trust:  func() {},
		prompt: prompt,
		resume: func(text string) []string { return append(prompt(text), "--continue") },
		write: func(path, text string) call {
			return call{tool: "Write", input: object{"file_path": filepath.Join(p.dir, path), "content": text}}
		},
		shell: shell,
		background: func(command string) call {
			return call{tool: "Bash", input: object{"command": command, "run_in_background": true}}
		},
		subagent: func(prompt string) call {
			return call{tool: "Agent", input: object{"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}}
		},
		denied: shell("touch denied.txt"),
	}
}

func codex(p *project) client {
	p.link("codex", find(p, agentsVariable, "@openai/codex-linux-ARCH/vendor/*/bin/codex"))
	p.environ = append(p.environ, "MOCK_KEY=dummy")
	settings := fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true # It would leave empty folders there.
model_providers.mock = { name = "mock", base_url = "%s/v1", wire_api = "responses", env_key = "MOCK_KEY" }

[projects.%q]
trust_level = "trusted"
`, p.url, p.dir)
	testenv.WriteFile(p, p.home+"/.codex/config.toml", settings)
	testenv.WriteFile(p, p.home+"/.codex/rules/test.rules", `prefix_rule(pattern = ["touch"], decision = "forbidden")`)
	shell := func(command string) call { return call{tool: "exec_command", input: object{"cmd": command}} }
	return client{
		name: "codex",
		trust: func() {
			setup := agentsetup.Setup{Root: p.dir, Environ: p.environ, Getenv: os.Getenv, LookPath: func(name string) string { return filepath.Join(p.bin, name) }}
			for _, hook := range assert.Must(setup.CodexHooks(p.Context()))(p) {
				settings += fmt.Sprintf("\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash)
			}
			testenv.WriteFile(p, p.home+"/.codex/config.toml", settings)
		},
		prompt: func(text string) []string { return []string{"codex", "exec", "-s", "workspace-write", text} },
		resume: func(text string) []string {
			return []string{"codex", "exec", "-s", "workspace-write", "resume", "--last", text}
		},
		write: func(path, text string) call {
			return call{tool: "apply_patch", freeform: "*** Begin Patch\n*** Add File: " + path + "\n+" + text + "*** End Patch\n"}
		},
		shell: shell,
		background: func(command string) call {
			return call{tool: "exec_command", input: object{"cmd": command, "yield_time_ms": 250}}
		},
		subagent: func(prompt string) call {
			return call{tool: "spawn_agent", namespace: "multi_agent_v1", input: object{"message": prompt}}
		},
		denied: shell("touch denied.txt"),
	}
}

func gemini(p *project) client {
	p.link("gemini", find(p, moreAgentsVariable, ".bin/gemini"))
	p.environ = append(p.environ, "GOOGLE_GEMINI_BASE_URL="+p.url, "GEMINI_API_KEY=dummy")
	testenv.WriteFile(p, p.home+"/.gemini/settings.json", encode(object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"model":    object{"name": "gemini-2.5-pro"},
	}))
	testenv.WriteFile(p, p.home+"/.gemini/policies/test.toml", "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"touch\"\ndecision = \"deny\"\npriority = 999\n")
	prompt := func(text string) []string { return []string{"gemini", "--approval-mode", "yolo", "-p", text} }
	shell := func(command string) call { return call{tool: "run_shell_command", input: object{"command": command}} }
	return client{
		name: "gemini",
		trust: func() {
			testenv.WriteFile(p, p.home+"/.gemini/trustedFolders.json", encode(object{p.dir: "TRUST_FOLDER"}))
		},
		prompt: prompt,
		resume: func(text string) []string { return append(prompt(text), "--resume", "latest") },
		write: func(path, text string) call {
			return call{tool: "write_file", input: object{"file_path": path, "content": text}}
		},
		shell: shell,
		background: func(command string) call {
			return call{tool: "run_shell_command", input: object{"command": command, "is_background": true}}
		},
		subagent: func(prompt string) call {
			return call{tool: "invoke_agent", input: object{"agent_name": "generalist", "prompt": prompt}}
		},
		denied: shell("touch denied.txt"),
	}
}

func opencode(p *project) client {
	p.link("opencode", find(p, moreAgentsVariable, "opencode-linux-ARCH/bin/opencode"))
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		p.environ = append(p.environ, "OPENCODE_DISABLE_"+feature+"=1")
	}
	p.environ = append(p.environ, "npm_config_offline=true") // It tries to install its plugins' library.
	provider := object{"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": p.url + "/v1", "apiKey": "dummy"}, "models": object{"mock": object{}}}
	testenv.WriteFile(p, p.home+"/.config/opencode/opencode.json", encode(object{
		"model":      "mock/mock",
		"provider":   object{"mock": provider},
		"permission": object{"bash": object{"*": "allow", "touch *": "deny"}},
	}))
	shell := func(command string) call {
		return call{tool: "bash", input: object{"command": command, "description": "Work"}}
	}
	return client{
		name:   "opencode",
		trust:  func() {},
		prompt: func(text string) []string { return []string{"opencode", "run", text} },
		resume: func(text string) []string { return []string{"opencode", "run", "--continue", text} },
		write: func(path, text string) call {
			return call{tool: "write", input: object{"filePath": filepath.Join(p.dir, path), "content": text}}
		},
		shell:      shell,
		background: func(command string) call { return shell("(" + command + ") >/dev/null 2>&1 &") }, // It has no other way.
		subagent: func(prompt string) call {
			return call{tool: "task", input: object{"description": "Help", "prompt": prompt, "subagent_type": "general"}}
		},
		denied: shell("touch denied.txt"),
	}
}

func copilot(p *project) client {
	p.link("copilot", find(p, moreAgentsVariable, "@github/copilot-linux-ARCH/copilot"))
	p.environ = append(p.environ, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_PROVIDER_BASE_URL="+p.url+"/v1", "COPILOT_MODEL=mock")
	prompt := func(text string) []string {
		return []string{"copilot", "-p", text, "--allow-all-tools", "--deny-tool", "shell(touch)"}
	}
	shell := func(command string) call {
		return call{tool: "bash", input: object{"command": command, "description": "Work"}}
	}
	return client{
		name: "copilot",
		trust: func() {
			testenv.WriteFile(p, p.home+"/.copilot/config.json", encode(object{"trustedFolders": []string{p.dir}}))
		},
		prompt: prompt,
		resume: func(text string) []string { return append(prompt(text), "--continue") },
		write: func(path, text string) call {
			return call{tool: "create", input: object{"path": filepath.Join(p.dir, path), "file_text": text}}
		},
		shell: shell,
		background: func(command string) call {
			return call{tool: "bash", input: object{"command": command, "description": "Work", "mode": "async"}}
		},
		subagent: func(prompt string) call {
			return call{tool: "task", input: object{"name": "helper", "description": "Help", "prompt": prompt, "agent_type": "general-purpose"}}
		},
		denied: shell("touch denied.txt"),
	}
}
