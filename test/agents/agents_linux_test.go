package agents

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestClaudeCode(t *testing.T) { testClient(t, agentsVariable, claude) }
func TestCodex(t *testing.T)      { testClient(t, agentsVariable, codex) }
func TestGeminiCLI(t *testing.T)  { testClient(t, moreAgentsVariable, gemini) }
func TestOpencode(t *testing.T)   { testClient(t, moreAgentsVariable, opencode) }
func TestCopilotCLI(t *testing.T) { testClient(t, moreAgentsVariable, copilot) }

type statusJSON struct {
	Agents []struct {
		Hooks, Trust string
		LastEvent    *struct{ Text string } `json:"last_event"`
		LastError    *struct{ Text string } `json:"last_error"`
	}
}

type runsJSON struct {
	Runs []struct {
		Run, Agent, Status, Branch string
		Prompt                     string `json:"first_prompt"`
		Undone                     bool
	}
}

func waitFor(file string) string { return "until [ -e " + file + " ]; do sleep 0.05; done" }

func testClient(t *testing.T, modules string, start func(*project) client) {
	if modules == moreAgentsVariable && os.Getenv("SNAP_STRESS")+os.Getenv(snapVariable) == "" {
		t.Skip("this client runs under make stress")
	}
	if !isolate(t, modules) {
		return
	}
	p := newProject(t)
	c := start(p)
	t.Log(p.run("snap", "agent", "install", c.name))
	if c.name == "codex" || c.name == "gemini" || c.name == "copilot" {
		assert.Equal(t, "trust at first", ask[statusJSON](p, "agent", "status", c.name).Agents[0].Trust, "not trusted")
	}
	c.trust()
	before := p.image()

	p.model.expect("prompt-helper", turn{c.shell("echo help > helped.txt")})
	p.model.expect("prompt-one",
		turn{c.write("notes.txt", "notes\n")},
		turn{c.shell("sleep 0.3; echo a > left.txt; sleep 0.3"), c.shell("sleep 0.3; echo b > right.txt; sleep 0.3")},
		turn{c.shell("echo more >> app.js; exit 3")},
		turn{c.shell("rm .env")},
		turn{c.subagent("prompt-helper, help")},
		turn{c.shell(waitFor("helped.t??"))},
		turn{c.denied},
		turn{c.background("sleep 1; echo late > background.txt")},
		turn{c.shell(waitFor("background.t??"))},
	)
	t.Log(p.run(c.prompt("prompt-one, do the work")...))
	assert.Equal(t, "the denied call ran", p.has("denied.txt"), false)
	runs := ask[runsJSON](p, "runs").Runs
	assert.Equal(t, "runs", len(runs), 1)
	run := runs[0]
	assert.Equal(t, "the run", run.Agent+" "+run.Status+" "+run.Branch, c.name+" ok main")
	assert.Equal(t, "it has its prompt", strings.Contains(run.Prompt, "prompt-one, do the work"), true)
	for _, path := range []string{"notes.txt", "app.js", ".env"} {
		p.checkCredit(run.Run, path, true)
	}
	for _, path := range []string{"left.txt", "right.txt", "helped.txt", "background.txt"} {
		p.checkCredit(run.Run, path, false)
	}

	testenv.WriteFile(t, p.dir+"/mine.txt", "a person's\n")
	between := p.image()
	p.model.expect("prompt-two", turn{c.shell("echo broken > app.js; echo half > interrupted.txt; sleep 20")})
	p.interruptAt("interrupted.txt", c.resume("prompt-two, go on")...)
	for ask[runsJSON](p, "runs").Runs[0].Status == "running" { // A hook may outlast its client.
		time.Sleep(20 * time.Millisecond)
	}
	t.Log(p.run("snap", "show", "--run", run.Run, "--stat"))
	p.checkCredit(run.Run, "interrupted.txt", true)

	t.Log(p.run("snap", "undo", "--prompt"))
	assert.Equal(t, "differences from before the second prompt", between.Differences(p.image()), "")
	t.Log(p.run("snap", "undo", "--prompt"))
	assert.NoError(t, os.Remove(p.dir+"/mine.txt"))
	assert.Equal(t, "differences from before the first", before.Differences(p.image()), "")
	assert.Equal(t, "the run is undone", ask[runsJSON](p, "runs").Runs[0].Undone, true)

	status := ask[statusJSON](p, "agent", "status", c.name).Agents[0]
	if status.Hooks != "installed" || status.Trust == "not trusted" || status.LastEvent == nil || status.LastError != nil {
		t.Errorf("the status is:\n%s", p.run("snap", "agent", "status"))
	}
}

func TestClaudeCodeInTheSandbox(t *testing.T) {
	if !isolate(t, agentsVariable) {
		return
	}
	p := newProject(t)
	c := claude(p)
	out := workInSandbox(p, c, "snap", "exec", "--")
	assert.Equal(t, "it says what to set", strings.Contains(out, "`CLAUDE_CONFIG_DIR=~/.claude snap exec --allow-write ~/.claude -- claude`"), true)

	assert.NoError(t, os.Mkdir(p.home+"/.claude", 0o700))
	p.environ = append(p.environ, "CLAUDE_CONFIG_DIR="+p.home+"/.claude")
	out = workInSandbox(p, c, "snap", "exec", "--allow-write", "~/.claude", "--")
	assert.Equal(t, "it still has advice", strings.Contains(out, "Claude Code cannot"), false)
	assert.Must(os.Stat(p.home + "/.claude/.claude.json"))(t)
}

func TestCodexInTheSandbox(t *testing.T) {
	if !isolate(t, agentsVariable) {
		return
	}
	p := newProject(t)
	c := codex(p)
	p.run("snap", "agent", "install", c.name)
	out, _ := p.command("snap", "exec", "--", "codex", "exec", "hello").CombinedOutput() // It cannot start.
	advice := "`snap exec --allow-write " + p.home + "/.codex -- codex --sandbox danger-full-access`"
	assert.Equal(t, "it says what to set", strings.Contains(string(out), advice), true)

	c.prompt = func(text string) []string { return []string{"codex", "--sandbox", "danger-full-access", "exec", text} }
	workInSandbox(p, c, "snap", "exec", "--allow-write", p.home+"/.codex", "--")
}

// workInSandbox requires that each call is a step of the command's run, and that the prompt can be undone.
func workInSandbox(p *project, c client, exec ...string) (output string) {
	p.run("snap", "agent", "install", c.name)
	c.trust()
	before := p.image()
	p.model.expect("prompt-one", turn{c.write("notes.txt", "notes\n")}, turn{c.shell("rm .env; echo out > ../escaped.txt")})
	output = p.run(append(exec, c.prompt("prompt-one")...)...)
	p.Log(output)
	assert.Equal(p, "it wrote outside", p.has("../escaped.txt"), false)
	run := ask[runsJSON](p, "runs").Runs[0]
	assert.Equal(p, "the run", run.Agent+" "+run.Prompt, c.name+" prompt-one")
	p.checkCredit(run.Run, "notes.txt", true)
	p.checkCredit(run.Run, ".env", true)
	p.run("snap", "undo", "--prompt")
	assert.Equal(p, "differences after the undo", before.Differences(p.image()), "")
	return output
}

func TestClaudeCodesWorktreesAreForks(t *testing.T) {
	if !isolate(t, agentsVariable) {
		return
	}
	p := newProject(t)
	c := claude(p)
	p.run("snap", "agent", "install", "claude", "--forks")
	p.model.expect("prompt-one", turn{c.shell("cat .env > seen.txt; git branch --show-current >> seen.txt")})
	t.Log(p.run(append(c.prompt("prompt-one, do the work"), "--worktree", "idea")...))
	assert.Equal(t, "it wrote in the original", p.has("seen.txt"), false)
	assert.Equal(t, "git's status", testenv.Git(t, p.dir, "status", "--short"), "")
	t.Log(p.run("snap", "fork"))

	p.run("snap", "merge", "worktree-idea")
	assert.Equal(t, "what it saw", testenv.ReadFile(t, p.dir+"/seen.txt"), "TOKEN=original\nworktree-idea\n")
	assert.Equal(t, "the prompt is known here", strings.Contains(p.run("snap", "explain", "seen.txt"), "prompt-one"), true)

	helper := c.subagent("prompt-helper, help")
	helper.input["isolation"] = "worktree"
	helper.input["run_in_background"] = false
	p.model.expect("prompt-helper", turn{c.shell("cut -d= -f2 .env > helped.txt")})
	p.model.expect("prompt-two", turn{helper})
	t.Log(p.run(c.prompt("prompt-two, get help")...))
	t.Log(p.run("snap", "fork"))
	for _, f := range ask[struct{ Forks []struct{ Label string } }](p, "fork").Forks {
		p.run("snap", "merge", f.Label)
	}
	assert.Equal(t, "it has its prompt", strings.Contains(p.run("snap", "explain", "helped.txt"), "prompt-two"), true)
	assert.Equal(t, "what the helper saw", testenv.ReadFile(t, p.dir+"/helped.txt"), "original\n")
	p.run("snap", "agent", "remove")
	assert.Equal(t, "the settings are left", p.has(".claude/settings.local.json"), false)
}
