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
	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const roleVariable = "SNAP_TEST_ROLE"

// TestMain lets the test binary stand in for other processes that use a store.
func TestMain(m *testing.M) {
	t := assert.Process{}
	switch os.Getenv(roleVariable) {
	case "pusher":
		pusher(t, os.Args[1], os.Args[2])
	case "victim":
		victim(t, os.Args[1], os.Args[2], os.Args[3], assert.Must(strconv.Atoi(os.Args[4]))(t))
	default:
		os.Exit(m.Run())
	}
}

func process(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), assert.Must(os.Executable())(t), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	return cmd
}

// pusher commits on each head that it is told of, then pushes when it is told to.
func pusher(t assert.T, store, name string) {
	s, lines := assert.Must(repo.Open(store, repo.Options{}))(t), bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		head := lines.Text()
		w := assert.Must(s.Workspace(ctx, head))(t)
		mine := assert.Must(w.Publish(ctx, repo.PublishOptions{Message: name, AllowEmpty: true}))(t).To
		fmt.Println("ready", w.Close())
		lines.Scan()
		m, err := s.Push(ctx, mine.String(), repo.PushOptions{Expected: lines.Text()})
		if rejected, ok := errors.AsType[*repo.RejectedError](err); ok {
			fmt.Println("rejected", rejected.Current)
		} else {
			fmt.Println("won", assert.Must(m, err)(t).To)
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
		in := assert.Must(cmd.StdinPipe())(t)
		inputs, outputs = append(inputs, in), append(outputs, bufio.NewReader(assert.Must(cmd.StdoutPipe())(t)))
		assert.NoError(t, cmd.Start())
		defer func() { assert.NoError(t, errors.Join(in.Close(), cmd.Wait())) }()
	}
	tell := func(line string) (answers []string) {
		for _, in := range inputs {
			assert.Must(fmt.Fprintln(in, line))(t)
		}
		for _, out := range outputs {
			answers = append(answers, strings.TrimSpace(assert.Must(out.ReadString('\n'))(t)))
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
	assert.Equal(t, "moves", len(assert.Must(w.Store().Reflog(ctx, "main", 0))(t)), 101)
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
	"switch":        func(d *repo.Dir) error { return assert.ErrOf(d.Switch(ctx, "side", repo.SwitchOptions{})) },
	"merge":         func(d *repo.Dir) error { return assert.ErrOf(d.Merge(ctx, "side", repo.MergeOptions{})) },
	"reset":         resetTo("base"),
	"reset to head": resetTo("main"),
}

// victim runs a command, and is killed at the nth crash point, whose name it prints.
func victim(t assert.T, home, root, command string, n int) {
	var count atomic.Int64
	o := repo.Options{Home: home}
	extra.Of(&o).Disk.Hook = func(op disk.Op, name string) error {
		if op == disk.OpPoint && count.Add(1) == int64(n) {
			fmt.Print(name)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	}
	assert.NoError(t, commands[command](assert.Must(repo.OpenDir(ctx, root, o))(t)))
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
	assert.Must(w.Store().CreateTag(ctx, "base", "main", repo.TagOptions{}))(t)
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
	saved := slices.ContainsFunc(assert.Must(w.Store().Results(ctx, 0))(w.t), func(m repo.Move) bool { return w.content(m.To, "mine") == "unsaved\n" })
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
			assert.NoError(t, commands[command](calm.Dir))
			after, files := calm.outcome(), readTree(t, calm.Root())
			for path, content := range nested {
				if strings.Contains(path, ".git") && files[path] != content {
					t.Errorf("%s changed", path)
				}
			}
			assert.Equal(t, "a nested source file", calm.content(calm.head("side"), "clone/src"), "2\n")
			for n := 1; ; n++ {
				w := crashScene(t, nested)
				point, err := process(t, "victim", w.options.Home, w.Root(), command, fmt.Sprint(n)).Output()
				if len(point) == 0 {
					assert.NoError(t, err)
					return
				}
				reached[string(point)] = true
				w = w.at(w.Root())
				if got := w.outcome(); got != before && got != after {
					t.Fatalf("killed at %s, it is neither undone nor done:\n got %s\nwant %s", point, got, after)
				}
				w.keepsWork()
				assert.NoError(t, commands[command](w.Dir))
				assert.Equal(t, "run again after "+string(point), w.outcome(), after)
			}
		})
	}
	for _, point := range []string{"pack-synced", "objects-durable", "move-logged", "intent-recorded", "files-removed", "file-written", "files-restored"} {
		assert.Equal(t, "reached "+point, reached[point], true)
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
			assert.NoError(t, commands[command](calm.Dir))
			after := calm.outcome()
			for room := int64(0); ; room++ {
				w := crashScene(t, nil)
				var used atomic.Int64
				w.faults.Set(func(op disk.Op, _ string) error {
					if (op == disk.OpWrite || op == disk.OpSync) && used.Add(1) > room {
						return syscall.ENOSPC
					}
					return nil
				})
				err := commands[command](w.Dir)
				w.faults.Clear()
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
		assert.Equal(t, "label", w.status().Label, "side")
		files := readTree(t, w.Root())
		assert.Equal(t, "files", files["edit"]+files["brand new"]+files["to dir/f"], "later\nlater\nnew\n")
		return
	}
	t.Fatal("the switch was never killed partway")
}
