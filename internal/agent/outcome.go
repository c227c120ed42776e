package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/ledger"
)

var (
	// exitCodeLine matches at the start of any line of a string that is still in JSON.
	exitCodeLine = lazy.Regexp(`(?i)(?:^"|\\n)exit code:? (\d{1,3})\b`)

	copilotExitCode     = lazy.Regexp(`with exit code (\d{1,3})>\s*$`)
	copilotStillRunning = lazy.Regexp(`<command with [^<>]* is still running[^<>]*>\s*$`)
)

// copilotResult is what Copilot tells the model of a call. The field's name depends on whose hook it runs.
type copilotResult struct {
	OwnText    string `json:"textResultForLlm"`
	ClaudeText string `json:"text_result_for_llm"`
}

// failureCode is 0 unless the client says that the call failed.
func (p payload) failureCode() int {
	if p.Error == nil && !strings.EqualFold(p.Event, "PostToolUseFailure") {
		return 0
	}
	message := cmp.Or(string(p.Error), string(p.CursorError))
	return numberIn(message, exitCodeLine(), 1)
}

// shellOutcome is how a command ended that was neither reported as a failure nor started in the background.
// It is detached if the client has stopped waiting for it.
func (p payload) shellOutcome(client string) (exitCode int, detached bool) {
	var response struct {
		Task string          `json:"backgroundTaskId"`
		Text json.RawMessage `json:"llmContent"`
	}
	_ = json.Unmarshal(p.Response, &response) // It may be only the output.

	switch client {
	case Claude:
		if response.Task != "" {
			return ledger.NoResult, true
		}
	case Codex:
		return ledger.NoResult, false
	case Gemini:
		return numberIn(string(response.Text), exitCodeLine(), 0), false
	case Cursor:
		output := struct{ ExitCode int }{ExitCode: ledger.NoResult}
		_ = json.Unmarshal([]byte(p.CursorOutput), &output) // It may be only the text.
		return output.ExitCode, false
	case Copilot:
		result := cmp.Or(p.CopilotResult, p.Result, &copilotResult{})
		text := cmp.Or(result.OwnText, result.ClaudeText)
		return numberIn(text, copilotExitCode(), ledger.NoResult), copilotStillRunning().MatchString(text)
	}
	return 0, false
}

// numberIn returns the digits that a pattern's first group finds in text.
func numberIn(text string, pattern *regexp.Regexp, otherwise int) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return otherwise
	}
	number, _ := strconv.Atoi(match[1]) // It is digits.
	return number
}
