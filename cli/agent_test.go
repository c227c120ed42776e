package cli

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// conversation sends hooks the events of Claude Code. Prompts are told apart by time, so it uses the real clock.
type conversation struct {
	*shell
	id string
}

type eventFields map[string]any

func newConversation(t *testing.T) conversation {
	sh := newGitShell(t)
	sh.must(`git init -q; echo .env >> .gitignore; echo KEY=1 > .env; git add -A; git commit -qm first; snap-main agent install -q claude`)
	return conversation{shell: sh, id: "one"}
}

func (c conversation) send(event string, f eventFields) {
	c.Helper()
	f["hook_event_name"] = event
	f["session_id"] = c.id
	f["cwd"] = c.root + "/w"
	testenv.WriteFile(c, c.root+"/event", string(assert.Must(json.Marshal(f))(c)))
	c.prints("cd /; snap-main agent hook < "+c.root+"/event", "")
}

func (c conversation) prompt(text string) { c.send("UserPromptSubmit", eventFields{"prompt": text}) }

// begin returns the function that sends the after hook.
func (c conversation) begin(id, tool string, input eventFields) (end func()) {
	f := eventFields{"tool_use_id": id, "tool_name": tool, "tool_input": input}
	c.send("PreToolUse", f)
	return func() { c.send("PostToolUse", f) }
}

func (c conversation) bash(command string) {
	end := c.begin(rand.Text(), "Bash", eventFields{"command": command})
	c.must(command)
	end()
}

func TestSixEditsAtOnceAreSixSteps(t *testing.T) {
	c := newConversation(t)
	c.prompt("Make six")
	var ends []func()
	for i := range 6 {
		ends = append(ends, c.begin(fmt.Sprint(i), "Write", eventFields{"file_path": fmt.Sprint(c.root, "/w/src/", i)}))
	}
	c.must("mkdir src; for i in 0 1 2 3 4 5; do echo $i > src/$i; done")
	for i, end := range ends {
		end()
		c.exits(0, fmt.Sprint("snap explain -q src/", i), fmt.Sprintf("Write src/%d\n  run claude-", i), "prompt 1: Make six")
	}
	c.exits(0, "snap show --run one", "6 files in 6 spans")
	c.prints(`snap-main revert -q --span $(snap explain --json src/3 | sed 's/.*"span":{"id":"\([^"]*\).*/\1/'); ls src | xargs`, "0 1 2 4 5\n")
	c.prints("snap-main undo -q --prompt; ls", "f\n")
}

func TestAReaderIsCreditedWithNothing(t *testing.T) {
	reader := newConversation(t)
	generator := conversation{shell: reader.shell, id: "two"}
	endRead := reader.begin("1", "Read", eventFields{"file_path": "f"})
	generator.bash("echo 1 > generated")
	endGrep := reader.begin("2", "Grep", eventFields{"pattern": "secret"})
	reader.must("echo 1 > by-a-server")
	endRead()
	endGrep()
	reader.exits(0, "snap show --run one", "0 files in 2 spans", "Read f (")
	reader.exits(0, "snap show --run two", "1 file in 1 span")
	reader.prints("snap status -s", "A  by-a-server\n")
}

func TestPromptsAreShownAndUndoneOneByOne(t *testing.T) {
	c := newConversation(t)
	c.prompt("Add a line\n\x1b[2J to f")
	c.bash("echo 9 >> f")
	c.prompt("Clean up")
	c.bash("rm .env")
	c.prompt("Look around")
	c.send("PostToolUseFailure", eventFields{"tool_use_id": "none", "tool_name": "Bash", "error": "Exit code 1"})
	c.begin("grep", "Bash", eventFields{"command": "grep x f"})
	c.send("PostToolUseFailure", eventFields{"tool_use_id": "grep", "tool_name": "Bash", "tool_input": eventFields{"command": "grep x f"}, "error": "Exit code 1"})

	c.exits(0, "snap runs", "BRANCH", " ok ", `main    claude  Add a line \x1b[2J to f`)
	c.exits(0, "snap show --run cl", "Prompt 2: Clean up\nno commit", "Bash: grep x f (exit code 1")
	c.exits(0, "snap blame f", " #1 ", " #1: Add a line")
	c.exits(0, "snap explain .env", "Bash: rm .env", "prompt 2: Clean up")
	c.exits(0, "snap-main undo --prompt; cat .env; tail -1 f; snap runs", "Undoing prompt 2", "KEY=1\n9\n", "partly undone")
	c.exits(1, "snap-main undo --prompt 7", "has 3 prompts")
	c.exits(0, "snap-main undo -q --prompt 1; tail -1 f; snap runs", "8\n", "  undone ")
	c.exits(1, "snap-main undo --prompt", "no prompt is left")
}

func TestNothingSecretOfAnAgentsReachesTheStore(t *testing.T) {
	c := newConversation(t)
	c.prompt("hunter2 is the password")
	end := c.begin("1", "Write", eventFields{"file_path": ".env.hunter2/.env", "content": "hunter2"})
	c.must("echo 9 >> f")
	end()
	c.bash("echo hunter2 > .env; echo 10 >> f")
	c.exits(0, "snap show --run one --private", `"content":"hunter2"`, "Prompt 1: hunter2")
	// A workspace's own folder lists private names in any case, and nothing serves it.
	c.prints(`snap runs -q > /dev/null; snap log --all --json > ../log; snap -C / show --json --run one --store $SNAP_HOME/stores/w-* > ../shown
		grep -rl --exclude-dir=workspaces hunter2 ../log ../shown $SNAP_HOME/stores || :`, "")
}

func TestASpanWithNoAfterHookClosesWithItsAnswerOrLate(t *testing.T) {
	c := newConversation(t)
	c.prompt("One")
	c.begin("1", "Bash", eventFields{"command": "make"})
	c.must("touch in-time")
	c.send("PostToolBatch", eventFields{})
	c.exits(0, "snap explain in-time", "run claude-")

	c.begin("2", "Bash", eventFields{"command": "make all"})
	c.must("touch late")
	c.prompt("Two")
	c.exits(0, "snap explain late", "in no run, but possibly", "Bash: make all")
	c.exits(0, "snap-main undo --prompt; ls", `these stay, since something else may have changed them: "late"`, "f\nlate\n")
	c.prints("snap-main undo -q --prompt --shared; ls", "f\n")
}

func TestAnAgentUndoesItsOwnStepWhileItsSpanIsOpen(t *testing.T) {
	c := newConversation(t)
	c.prompt("Try things")
	c.bash("echo good > good")
	c.bash("echo bad > f; rm .env")
	c.bash("snap-main explain f | grep -q 'Bash: echo'; snap-main undo -q; echo after > after")
	c.prints("cat good .env after; wc -l < f", "good\nKEY=1\nafter\n8\n")

	c.bash("echo bad > f; rm .env")
	end := c.begin("mcp", "mcp__snap__fs_revert", eventFields{})
	c.exits(0, `{ echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
		echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
		echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"fs_revert","arguments":{}}}'
		} | snap-main mcp -q --tools agent`, `Undone: 0 added, 1 modified, 0 deleted.\nIgnored files: 1 put back, 0 left.`)
	end()
	c.prints("cat .env; wc -l < f; snap-main undo -q --prompt; ls; cat .env; wc -l < f", "KEY=1\n8\nf\nKEY=1\n8\n")
}

func TestAHookNeverBlocksTheAgent(t *testing.T) {
	c := newConversation(t)
	for i, size := range []int{140 << 10, 20 << 20} {
		name := fmt.Sprint("large", i)
		end := c.begin(name, "Write", eventFields{"file_path": name, "content": strings.Repeat("x", size)})
		c.must("touch " + name)
		end()
		c.exits(0, "snap explain "+name, "Write "+name)
	}
	c.prints("echo hello | snap agent hook; snap agent hook --no-such-flag; snap -C /missing agent hook < /dev/null", "")
	c.exits(0, "snap-main agent status claude", "connected in .claude/settings.local.json", "(PostToolUse)", "not a JSON object was ignored")

	c.must("cd $SNAP_HOME/stores/w-*; echo 'snap store 99' > format")
	c.begin("3", "Bash", eventFields{"command": "ls"})
	c.exits(0, "snap agent status claude", "Last error:", "has format 99")
}

func TestAnEventThatComesTwiceCountsOnce(t *testing.T) {
	c := newConversation(t)
	c.prompt("Twice")
	c.prompt("Twice")
	c.begin("1", "Bash", eventFields{"command": "make"})
	end := c.begin("1", "Bash", eventFields{"command": "make"})
	c.must("touch made")
	end()
	end()
	c.exits(0, "snap show --run one", "1 file in 1 span", "Prompt 1: ")
	assert.Equal(t, "there was an error", strings.Contains(c.must("snap agent status"), "error"), false)
}

func TestGlobalHooksRecordAnyCheckout(t *testing.T) {
	sh := newGitShell(t)
	sh.exits(1, "PATH=${PATH%%:*} snap agent install --global", "no coding agent was found")
	sh.exits(0, "mkdir $HOME/.cursor; PATH=${PATH%%:*} snap agent install --global", "Cursor: created ", "/home/.cursor/hooks.json")
	const hook = `hook() { echo "{\"conversation_id\":\"c\",\"hook_event_name\":\"$1\",\"workspace_roots\":[\"$2\"],\"tool_name\":\"Shell\",\"tool_use_id\":\"$3\"}" |
		sh -c "$(sed -n 's/.*"command": "\(.*\)", "timeout.*/\1/p' $HOME/.cursor/hooks.json | head -1)"; }
		`
	sh.prints(hook+`mkdir $G/sub; hook preToolUse $G/sub 1 & hook preToolUse $G 1 & wait; touch $G/made; hook postToolUse $G 1; ls $SNAP_HOME/stores | grep -c ^g-`, "1\n")
	sh.exits(0, "snap -C $G explain made", "run cursor-")
	sh.exits(1, hook+`hook preToolUse $TMPDIR 2; snap -C $TMPDIR status`, "not in a snap working directory")
	sh.exits(0, "cd $G; snap agent status cursor; snap agent remove", "(postToolUse)", "still connected for every project")
	sh.prints("snap agent remove -q --global; ls -A $HOME/.cursor", "")
}

func TestSpansWithIDsOverlapEvenInASandbox(t *testing.T) {
	sh := newShell(t)
	const work = `snap span begin -q Edit --id a --path a; snap span begin -q Look --id r --read-only; snap span begin -q Bash --id s
		touch a b; snap span end -q --id r; snap span end -q --id s; snap span end -q --id a`
	for _, script := range []string{work, "snap exec -q --run outer -- sh -ec '" + work + "'"} {
		sh.must("rm -f a b; " + script)
		sh.exits(0, "snap explain -n1 a; snap explain -n1 b", ": Edit\n  added a", "Bash (ok, 0s)\n  added b")
	}
	sh.exits(0, "snap show --run outer", "2 files in 4 spans")
	sh.exits(1, "snap span begin -q One --id x; snap span begin Two --id x", "has a span with that id open already")
	sh.exits(1, "snap span end", "each span that is open here has an id")
}

func TestAnEmptyGitFolderIsNoCheckout(t *testing.T) {
	sh := newGitShell(t)
	sh.prints("mkdir ../.git; echo 9 >> f; snap commit -q; snap git export -q $OUT", "")
}
