package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/test/assert"
)

func parse(t *testing.T, text string) Event { return assert.Must(Parse(strings.NewReader(text)))(t) }

func TestEachClientIsKnownByItsEvent(t *testing.T) {
	for text, want := range map[string]string{
		`{"session_id":"s","hook_event_name":"PreToolUse","cwd":"/p","tool_name":"Edit","tool_input":{"file_path":"/p/a"}}`:                  "claude before-call [/p/a]",
		"\ufeff" + `{"session_id":"s","hook_event_name":"Stop","cwd":7}` + "\r\n":                                                            "claude answer-ended []",
		`{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"<task-notification>\n<tool-use-id>c</tool-use-id>"}`:               "claude call-ended []",
		`{"session_id":"s","hook_event_name":"SessionEnd","reason":"prompt_input_exit"}`:                                                     "claude left []",
		`{"session_id":"s","hook_event_name":"Notification"}`:                                                                                "claude  []",
		`{"session_id":"s","turn_id":"t","agent_id":"a","hook_event_name":"UserPromptSubmit","prompt":"from the main agent"}`:                "codex  []",
		`{"session_id":"s","timestamp":"now","hook_event_name":"AfterTool","cwd":"/p","tool_name":"replace","tool_input":{"file_path":"a"}}`: "gemini after-call [/p/a]",
		`{"client":"opencode","session_id":"s","hook_event_name":"PreToolUse","tool_name":"write","tool_input":{"filePath":"/p/a"}}`:         "opencode before-call [/p/a]",
		`{"conversation_id":"s","hook_event_name":"beforeSubmitPrompt","workspace_roots":["/p"],"prompt":"hi"}`:                              "cursor prompted []",
		`{"conversation_id":"s","hook_event_name":"preToolUse","workspace_roots":["/p"],"tool_name":"Write","tool_input":{"file_path":"a"}}`: "cursor before-call [/p/a]",
		`{"sessionId":"s","cwd":"/p","toolName":"edit","toolArgs":"{\"path\":\"a\"}"}`:                                                       "copilot before-call [/p/a]",
		`{"sessionId":"s","cwd":"/p","toolName":"edit","toolArgs":{"path":"a"},"toolResult":{}}`:                                             "copilot after-call [/p/a]",
		`{"sessionId":"s","reason":"complete"}`:                                 "copilot interrupted []",
		`{"sessionId":"s","reason":"user_exit"}`:                                "copilot left []",
		`{"sessionId":"s","prompt":"<system_notification>\nIt has completed."}`: "copilot  []",
		`{"sessionId":"s","stopReason":"end_turn"}`:                             "copilot answer-ended []",
		`{"session_id":"s","timestamp":"now","hook_event_name":"PreToolUse","cwd":"/p","tool_name":"mcp__db__dump","tool_input":{"path":"not-only"}}`: "copilot before-call []",
		`{"session_id":"s","turn_id":"t","hook_event_name":"PreToolUse","cwd":"/p","tool_name":"apply_patch",
			"tool_input":{"command":"*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: c\r\n+*** Add File: no\r\n"}}`: "codex before-call [/p/a b /p/c]",
	} {
		e := parse(t, text)
		assert.Equal(t, text, fmt.Sprintf("%s %s %v", e.Client, e.Kind, e.Call.Paths), want)
	}
}

func TestACallWithNoIDIsPairedByItsInput(t *testing.T) {
	own := parse(t, `{"sessionId":"s","toolName":"bash","toolArgs":"{\"command\": \"ls\", \"n\": 1}"}`)
	twin := parse(t, `{"session_id":"s","timestamp":1,"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"n":1,"command":"ls"}}`)
	other := parse(t, `{"sessionId":"s","toolName":"bash","toolArgs":{"command":"pwd","n":1}}`)
	assert.Equal(t, "the twin's key", twin.callKey(), own.callKey())
	assert.Equal(t, "another call has it too", other.callKey() == own.callKey(), false)
}

func TestCopilotsBarePatchNamesItsFilesAndPairsWithItsTwin(t *testing.T) {
	const patch = `"*** Begin Patch\n*** Add File: a\n+text\n*** End Patch\n"`
	own := parse(t, `{"sessionId":"s","cwd":"/p","toolName":"apply_patch","toolArgs":`+patch+`}`)
	twin := parse(t, `{"session_id":"s","timestamp":"now","hook_event_name":"PreToolUse","tool_name":"Edit","tool_input":`+patch+`}`)
	assert.Equal(t, "its paths", fmt.Sprint(own.Call.Paths), "[/p/a]")
	assert.Equal(t, "the twin's key", twin.callKey(), own.callKey())
}

func TestCopilotsSubagentIsInItsParentsConversation(t *testing.T) {
	for _, text := range []string{
		`{"sessionId":"sub","agentId":"sub","parentAgentId":"s","prompt":"help"}`,
		`{"session_id":"sub","agent_id":"sub","parent_agent_id":"s","timestamp":"now","hook_event_name":"UserPromptSubmit","prompt":"help"}`,
	} {
		e := parse(t, text)
		assert.Equal(t, text, e.agentKey(), "s/sub/")
		assert.Equal(t, "its prompt's kind", e.Kind, "")
	}
}

func TestHowAShellCommandEnded(t *testing.T) {
	const (
		claude  = `{"session_id":"s","hook_event_name":"PostToolUse","tool_name":"Bash",`
		cursor  = `{"conversation_id":"s","tool_name":"Shell",`
		copilot = `{"sessionId":"s","toolName":"bash",`
	)
	for text, want := range map[string]Call{
		claude + `"tool_response":{"stdout":"exit code 4"}}`: {},
		claude + `"tool_response":{"backgroundTaskId":"b"}}`: {ExitCode: ledger.NoResult, Detached: true},
		claude + `"error":"Exit code 3\nmore"}`:              {ExitCode: 3},

		cursor + `"hook_event_name":"postToolUse","tool_output":"{\"exitCode\":3}"}`:   {ExitCode: 3},
		cursor + `"hook_event_name":"postToolUse","tool_output":"All tests passed"}`:   {ExitCode: ledger.NoResult},
		cursor + `"hook_event_name":"postToolUseFailure","error_message":"Timed out"}`: {ExitCode: 1},

		copilot + `"toolResult":{"textResultForLlm":"\n<shellId: 0 completed with exit code 3>"}}`:                    {ExitCode: 3},
		copilot + `"toolResult":{"textResultForLlm":"<command with shellId: 1 is still running after 30 seconds.>"}}`: {ExitCode: ledger.NoResult, Detached: true},
		copilot + `"toolArgs":{"mode":"async"},"toolResult":{}}`:                                                      {Background: true},
		claude + `"timestamp":"now","tool_result":{"text_result_for_llm":"<shellId: 0 completed with exit code 3>"}}`: {ExitCode: 3},
	} {
		got := parse(t, text).Call
		assert.Equal(t, text, fmt.Sprint(got.ExitCode, got.Background, got.Detached), fmt.Sprint(want.ExitCode, want.Background, want.Detached))
	}
}

func TestWhatIsNoEventIsRefused(t *testing.T) {
	for _, text := range []string{"", "hello", "[]", "{}", "null", `{"session_id":"s"`} {
		assert.Equal(t, "it parses "+text, assert.ErrOf(Parse(strings.NewReader(text))) == nil, false)
	}
}

func TestACommitGetsOnlyAProgramAndItsSubcommand(t *testing.T) {
	for command, want := range map[string]string{
		"npm test -- --grep secret":              "npm test",
		"cd 'a b' && CI=1 ./gradlew build; ls":   "gradlew build",
		`TOKEN="abc def ghi" /usr/bin/curl host`: "curl",
		`TOKEN="abc \" def ghi" curl`:            "",
		"TOKEN=$(echo secret word) curl":         "",
		"echo secret > .env":                     "echo",
		"git -c a=b push":                        "git",
		"make secret=1":                          "make",
		"(secret)":                               "",
	} {
		assert.Equal(t, command, strings.Join(publicWords(command), " "), want)
	}
}

func TestAJobThatIsLeftRunningIsNoticed(t *testing.T) {
	for command, want := range map[string]bool{
		"npm run dev &": true, "(serve >log 2>&1 &) ; ls": true, "a & b": true,
		"a && b 2>&1 |& c": false, "a & b & wait": false, "echo 'a & b'": false, "curl x?a&b": false, "cat <<E\na & b\nE": false,
	} {
		assert.Equal(t, command, leavesJob(command), want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"cd a && npm test &"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(strings.NewReader(text))
		if err == nil && (e.Conversation == "" || len(e.Call.Input) > 2*maxInput || len(publicWords(e.Call.Command)) > 2) {
			t.Errorf("%q gave %+v", text, e)
		}
	})
}
