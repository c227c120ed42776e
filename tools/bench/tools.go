package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// runTool does for a case's script, which calls $BENCH, what a shell cannot.
func runTool(args []string) error {
	switch {
	case (args[0] == "commits" || args[0] == "files" || args[0] == "calls") && len(args) == 3:
		count, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		makers := map[string]func(string, int) error{"commits": makeCommits, "files": makeFiles, "calls": makeCalls}
		return makers[args[0]](args[1], count)
	case args[0] == "headed" && len(args) >= 3:
		count, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return makeHeaded(args[1], count, args[3:])
	case args[0] == "moved" && len(args) == 3:
		return printMoved(args[1], args[2])
	case args[0] == "remote":
		return countRemote(remoteSteps, latency, nil)
	case args[0] == "many-packs":
		return countRemote(manyPacksSteps, 0, fillManyPacks)
	case args[0] == "many-objects" && len(args) == 2:
		return makeManyObjects(args[1])
	case args[0] == "pushes" && len(args) == 2:
		return racePushes(args[1])
	}
	return errors.New("the tools are `calls DIR COUNT`, `commits STORE COUNT`, `files DIR COUNT`, `headed PREFIX COUNT [LINE...]`, `pushes URL`, `remote`, `many-packs`, `many-objects STORE` and `moved PID SCRIPT`")
}

// makeCommits makes a store with a thousand files, and then publishes count changes of one file each.
// The file old is written only at the start, and hot by every tenth commit.
func makeCommits(path string, count int) error {
	const files = 1000
	ctx := context.Background()
	store, err := repo.Init(path, repo.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	publish := func(step int, names ...string) error {
		w, err := store.Workspace(ctx, repo.DefaultLabel)
		if err != nil {
			return err
		}
		defer w.Close()
		for _, name := range names {
			if err := w.WriteFile(name, strings.NewReader(fmt.Sprintf("%s at step %d\n", name, step))); err != nil {
				return err
			}
		}
		_, err = w.Publish(ctx, repo.PublishOptions{Message: fmt.Sprint("Step ", step), Span: &objects.Span{Run: fmt.Sprint("run-", step/100), Name: "edit"}})
		return err
	}
	names := make([]string, files)
	for i := range names {
		names[i] = fmt.Sprintf("d%d/f%d", i%30, i)
	}
	if err := publish(0, append([]string{"old", "hot"}, names...)...); err != nil {
		return err
	}
	for step := 1; step <= count; step++ {
		name := names[step%files]
		if step%10 == 0 {
			name = "hot"
		}
		if err := publish(step, name); err != nil {
			return err
		}
	}
	return nil
}

// printMoved runs a script, and prints how many bytes it and the process pid read and wrote
// through system calls meanwhile. Linux adds a child's counts to its parent's when it ends.
func printMoved(pid, script string) error {
	before, err := moved("self", pid)
	if err != nil {
		return err
	}
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	after, err := moved("self", pid)
	if err != nil {
		return err
	}
	fmt.Println(after - before)
	return nil
}

func moved(pids ...string) (total int64, err error) {
	for _, pid := range pids {
		text, err := os.ReadFile("/proc/" + pid + "/io")
		if err != nil {
			return 0, err
		}
		var read, written int64
		if _, err := fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &written); err != nil {
			return 0, err
		}
		total += read + written
	}
	return total, nil
}
