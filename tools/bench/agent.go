package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/snap/snap/internal/agent"
	"github.com/snap/snap/repo"
)

func editEvent(name, file string) string {
	return fmt.Sprintf(`{"session_id":"bench","hook_event_name":%q,"tool_name":"Edit","tool_use_id":"1","tool_input":{"file_path":%q}}`, name, file)
}

// hooksRecordOne is an edit between an agent's two hooks.
func hooksRecordOne(name, dir, file string) contender {
	events := fmt.Sprintf("echo '%s' > before.json; echo '%s' > after.json", editEvent("PreToolUse", file), editEvent("PostToolUse", file))
	edit := "$SNAP agent hook < ../before.json; echo $$ >> " + file + "; exec $SNAP agent hook < ../after.json"
	return contender{name: name, dir: dir, before: events, direct: [][]string{{"sh", "-c", edit}}, check: snapHas(dir, file)}
}

func callsDir(count int) string { return fmt.Sprint("calls-", count) }

// callsIn makes the directory in which an agent has made so many tool calls.
func callsIn(count int) string {
	return fmt.Sprintf("[ -d %[1]s ] || { git init -q %[1]s; $SNAP init -q %[1]s; $BENCH calls %[1]s %[2]d; }\n", callsDir(count), count)
}

// agentCases compare a directory in which an agent has made a few tool calls with one in which it has made many.
func agentCases(many int) []benchmark {
	compare := func(name string, work func(name, dir string) contender) benchmark {
		b := benchmark{name: "Many tool calls: " + name, quick: true}
		for _, count := range [...]int{10, many} {
			b.setUp += callsIn(count)
			b.contenders = append(b.contenders, work("snap, after "+humanize.Comma(int64(count)), callsDir(count)))
		}
		return b
	}
	reads := func(args, wanted string) func(name, dir string) contender {
		return func(name, dir string) contender {
			return contender{name: name, dir: dir, direct: [][]string{{"sh", "-c", "exec $SNAP " + args + " > ../out"}}, check: "grep -q '" + wanted + "' out"}
		}
	}
	return []benchmark{
		compare("both hooks of an edit", func(name, dir string) contender { return hooksRecordOne(name, dir, "f1") }),
		compare("runs", reads("runs -q", "claude-")),
		compare("explain", reads("explain -q f0", "prompt 1: ")),
	}
}

// makeCalls records edits as hooks would: ten to a prompt, and a hundred to a conversation. Only the first writes f0.
func makeCalls(path string, count int) error {
	ctx := context.Background()
	d, err := repo.OpenDir(ctx, path, repo.Options{Home: os.Getenv("SNAP_HOME")})
	if err != nil {
		return err
	}
	defer d.Close()
	for i := range count {
		file := filepath.Join(d.Root(), fmt.Sprint("f", min(i, 1+i%100)))
		e := agent.Event{Client: agent.Claude, Conversation: fmt.Sprint(i / 100), Prompt: strings.Repeat("Do some more work. ", 10)}
		e.Call = agent.Call{ID: fmt.Sprint(i), Tool: "Edit", Paths: []string{file}, Input: strings.Repeat("x", 500)}
		for _, e.Kind = range []agent.Kind{agent.Prompted, agent.BeforeCall, agent.AfterCall} {
			if e.Kind == agent.Prompted && i%10 != 0 {
				continue
			}
			if e.Kind == agent.AfterCall {
				if err := os.WriteFile(file, fmt.Appendln(nil, i), 0o666); err != nil {
					return err
				}
			}
			if err := (agent.Recorder{Dir: d}).Record(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}
