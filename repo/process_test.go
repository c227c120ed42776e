package repo_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/testenv"
)

const roleVariable = "SNAP_TEST_ROLE"

// TestMain lets the test binary stand in for other processes that use a store.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "pusher":
		pusher(os.Args[1], os.Args[2])
	case "victim":
		victim(os.Args[1], os.Args[2], os.Args[3], must(strconv.Atoi(os.Args[4])))
	default:
		os.Exit(m.Run())
	}
}

func process(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	return cmd
}

// pusher commits on each head that it is told of, then pushes when it is told to.
func pusher(store, name string) {
	s, lines := must(repo.Open(store, repo.Options{})), bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		head := lines.Text()
		w := must(s.Workspace(ctx, head))
		mine := must(w.Publish(ctx, repo.PublishOptions{Message: name, AllowEmpty: true})).To
		fmt.Println("ready", w.Close())
		lines.Scan()
		m, err := s.Push(ctx, mine.String(), repo.PushOptions{Expected: lines.Text()})
		if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
			fmt.Println("rejected", rejected.Current)
		} else {
			fmt.Println("won", must(m, err).To)
		}
	}
}

func TestFourProcessesRaceToPush(t *testing.T) {
	w := newWork(t)
	head := w.commit(tree{"f": "1"})
	var inputs []io.Writer
	var outputs []*bufio.Reader
	for i := range 4 {
		cmd := process(t, "pusher", w.Store().Path(), fmt.Sprint(i))
		in := must(cmd.StdinPipe())
		inputs, outputs = append(inputs, in), append(outputs, bufio.NewReader(must(cmd.StdoutPipe())))
		check(t, cmd.Start())
		defer func() { check(t, errors.Join(in.Close(), cmd.Wait())) }()
	}
	tell := func(line string) (answers []string) {
		for _, in := range inputs {
			must(fmt.Fprintln(in, line))
		}
		for _, out := range outputs {
			answers = append(answers, strings.TrimSpace(must(out.ReadString('\n'))))
		}
		slices.Sort(answers)
		return answers
	}
	for round := range 100 {
		tell(head.String())
		// Odd rounds name no head, and rely on descent.
		answers, next := tell([]string{head.String(), ""}[round%2]), w.head("main")
		lost := "rejected " + next.String()
		if !slices.Equal(answers, []string{lost, lost, lost, "won " + next.String()}) {
			t.Fatalf("round %d: %q", round, answers)
		}
		w.expectParents(next, head)
		head = next
	}
	equal(t, "moves", len(must(w.Store().Reflog(ctx, "main", 0))), 101)
}

func resetTo(rev string) func(*repo.Dir) error {
	return func(d *repo.Dir) error {
		_, _, err := d.Reset(ctx, rev, repo.ResetOptions{})
		return err
	}
}

// commands can each be run twice, and end as if run once.
var commands = map[string]func(*repo.Dir) error{
	"commit": func(d *repo.Dir) error {
		if _, err := d.Commit(ctx, repo.CommitOptions{}); !errors.Is(err, repo.ErrUnchanged) {
			return err
		}
		return nil
	},
	"switch":        func(d *repo.Dir) error { return errOf(d.Switch(ctx, "side", repo.SwitchOptions{})) },
	"merge":         func(d *repo.Dir) error { return errOf(d.Merge(ctx, "side", repo.MergeOptions{})) },
	"reset":         resetTo("base"),
	"reset to head": resetTo("main"),
}

// victim runs a command, and is killed at the nth crash point, whose name it prints.
func victim(home, root, command string, n int) {
	var count atomic.Int64
	disk.Hook = func(op disk.Op, name string) error {
		if op == disk.OpPoint && count.Add(1) == int64(n) {
			fmt.Print(name)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	}
	must(0, commands[command](must(repo.OpenDir(ctx, root, repo.Options{Home: home}))))
}

// gitFolders is a clone, an empty repository and a submodule, with their source files.
func gitFolders(t *testing.T) tree {
	umask(t, 0o022)
	dir := tempDir(t)
	tree{"origin/src": "1\n", "sub/.git": "gitdir: ../.git/modules/sub\n", "sub/src": "1\n"}.write(t, dir)
	testenv.Git(t, dir, "init", "-q", "--template=", "origin")
	testenv.Git(t, dir+"/origin", "add", "src")
	testenv.Git(t, dir+"/origin", "commit", "-qm", "first")
	testenv.Git(t, dir, "clone", "-q", "--template=", "--no-hardlinks", "origin", "clone")
	testenv.Git(t, dir, "init", "-q", "--template=", "empty")
	tree{"origin": gone}.write(t, dir)
	return readTree(t, dir)
}

// crashScene has two labels that differ in every way, and uncommitted work.
func crashScene(t *testing.T, nested tree) *work {
	w := newWork(t)
	w.write(nested)
	w.commit(tree{"edit": "1\n", "to dir": "file\n", "to file/f": "inside\n", "dropped": "old\n", "mine": "m\n", ".gitignore": "*.o\n"})
	must(w.Store().CreateTag(ctx, "base", "main", repo.TagOptions{}))
	w.fork("side")
	w.commit(tree{
		"edit": "2\n", "to dir": "@700 /", "to dir/f": "new\n", "to file": "-> edit", "dropped": gone,
		"ln1": "@755 linked\n", "ln2": "=> ln1", "clone/src": "2\n", "sub/src": gone,
	})
	w.switchTo("main")
	w.commit(tree{"main only": "main\n"})
	w.write(tree{"mine": "unsaved\n", "untracked": "unsaved too\n", "ignored.o": "precious"})
	return w
}

// outcome is all that a user can see of a directory.
func (w *work) outcome() string {
	st := w.status()
	return fmt.Sprintf("on %s at %s, head %v, %d changes, moves %q, files %.40q",
		st.Label, st.Base.CA, st.Head == st.Base, len(st.Changes), w.ops("main"), readTree(w.t, w.Root()))
}

// keepsWork requires the scene's uncommitted edit to be on disk or in a logged result.
func (w *work) keepsWork() {
	w.t.Helper()
	saved := slices.ContainsFunc(must(w.Store().Results(ctx, 0)), func(m repo.Move) bool { return w.content(m.To, "mine") == "unsaved\n" })
	if files := readTree(w.t, w.Root()); !saved && files["mine"] != "unsaved\n" || files["ignored.o"] != "precious" {
		w.t.Error("work was lost")
	}
}

func TestAKilledCommandNeedsNoRepair(t *testing.T) {
	nested, reached := gitFolders(t), map[string]bool{}
	for _, command := range slices.Sorted(maps.Keys(commands)) {
		t.Run(command, func(t *testing.T) {
			calm := crashScene(t, nested)
			before := calm.outcome()
			check(t, commands[command](calm.Dir))
			after, files := calm.outcome(), readTree(t, calm.Root())
			for path, content := range nested {
				if strings.Contains(path, ".git") && files[path] != content {
					t.Errorf("%s changed", path)
				}
			}
			equal(t, "a nested source file", calm.content(calm.head("side"), "clone/src"), "2\n")
			for n := 1; ; n++ {
				w := crashScene(t, nested)
				point, err := process(t, "victim", w.options.Home, w.Root(), command, fmt.Sprint(n)).Output()
				if len(point) == 0 {
					check(t, err)
					return
				}
				reached[string(point)] = true
				w = w.at(w.Root())
				if got := w.outcome(); got != before && got != after {
					t.Fatalf("killed at %s, it is neither undone nor done:\n got %s\nwant %s", point, got, after)
				}
				w.keepsWork()
				check(t, commands[command](w.Dir))
				equal(t, "run again after "+string(point), w.outcome(), after)
			}
		})
	}
	for _, point := range []string{"pack-synced", "objects-durable", "move-logged", "intent-recorded", "files-removed", "file-written", "files-restored"} {
		equal(t, "reached "+point, reached[point], true)
	}
}

func TestACommitKilledInARollUpLosesNothing(t *testing.T) {
	w := newWork(t)
	for i := range 30 {
		w.write(tree{"f": fmt.Sprint(i)})
		point, _ := process(t, "victim", w.options.Home, w.Root(), "commit", "5").Output()
		w.clean(w.head("main"))
		if string(point) == "rolled-up" {
			w.clean(w.commit(tree{"f": "last"}))
			return
		}
	}
	t.Fatal("no commit reached a roll-up")
}

func TestAFullDiskLeavesACommandUndoneOrDone(t *testing.T) {
	for _, command := range []string{"commit", "reset"} {
		t.Run(command, func(t *testing.T) {
			calm := crashScene(t, nil)
			before := calm.outcome()
			check(t, commands[command](calm.Dir))
			after := calm.outcome()
			for room := int64(0); ; room++ {
				w := crashScene(t, nil)
				var used atomic.Int64
				hook(t, func(op disk.Op, _ string) error {
					if (op == disk.OpWrite || op == disk.OpSync) && used.Add(1) > room {
						return syscall.ENOSPC
					}
					return nil
				})
				err := commands[command](w.Dir)
				disk.Hook = nil
				if got := w.outcome(); got != after && (got != before || !errors.Is(err, syscall.ENOSPC)) {
					t.Fatalf("full after %d operations: %v\n got %s\nwant %s", room, err, got, after)
				}
				w.keepsWork()
				if used.Load() <= room {
					return
				}
			}
		})
	}
}

func TestEditsMadeAfterACrashSurviveRecovery(t *testing.T) {
	for n := 1; n < 20; n++ {
		w := crashScene(t, nil)
		if point, _ := process(t, "victim", w.options.Home, w.Root(), "switch", fmt.Sprint(n)).Output(); string(point) != "files-removed" {
			continue
		}
		w.write(tree{"edit": "later\n", "brand new": "later\n"})
		equal(t, "label", w.status().Label, "side")
		files := readTree(t, w.Root())
		equal(t, "files", files["edit"]+files["brand new"]+files["to dir/f"], "later\nlater\nnew\n")
		return
	}
	t.Fatal("the switch was never killed partway")
}
