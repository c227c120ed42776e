// Package agents runs the real coding agents against a scripted model, through the hooks that snap installs.
//
// Each test runs in a network namespace that has only loopback, with an empty environment, an empty home folder
// and a dummy key. SNAP_TEST_AGENTS names the node_modules folder that has Claude Code and Codex, and
// SNAP_TEST_MORE_AGENTS the one that has Gemini CLI, opencode and Copilot CLI, which run only when SNAP_STRESS is set.
package agents
