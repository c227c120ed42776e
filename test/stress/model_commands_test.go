package stress

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// There are few names, so that the commands often meet each other's work.
var (
	modelLabels = []string{"main", "left", "right"}
	modelPaths  = []string{"a", "b", "c", "d", "d/a", "d/b", "d/e", "d/e/a", "f/a", "f/b"}
)

func oneOf(random *rand.Rand, choices []string) string { return choices[random.IntN(len(choices))] }

// commands are what the model test types. Each makes its choices with random alone, so another process can repeat it.
var commands = map[string]func(d *repo.Dir, random *rand.Rand) error{
	"commit": func(d *repo.Dir, _ *rand.Rand) error {
		_, err := d.Commit(ctx, repo.CommitOptions{})
		return err
	},
	"run": func(d *repo.Dir, random *rand.Rand) error {
		action, err := d.Begin(ctx, repo.SpanOptions{Name: "program"})
		if err != nil {
			return err
		}
		editAtRandom(d.Root(), modelPaths, random)
		_, err = action.End(ctx, 0)
		return err
	},
	"switch": func(d *repo.Dir, random *rand.Rand) error {
		label := oneOf(random, modelLabels)
		_, err := d.Store().Label(ctx, label)
		missing := err != nil
		_, err = d.Switch(ctx, label, repo.SwitchOptions{Create: missing, Discard: random.IntN(4) == 0})
		return err
	},
	"merge": func(d *repo.Dir, random *rand.Rand) error {
		_, err := d.Merge(ctx, oneOf(random, modelLabels), repo.MergeOptions{})
		return endConflicts(d, random, err)
	},
	"revert": func(d *repo.Dir, random *rand.Rand) error {
		_, err := d.Revert(ctx, repo.RevertOptions{Commit: oneOf(random, []string{"", "HEAD", "HEAD~1", "HEAD~3"})})
		return endConflicts(d, random, err)
	},
	"reset": func(d *repo.Dir, random *rand.Rand) error {
		_, _, err := d.Reset(ctx, oneOf(random, []string{"HEAD", "HEAD~1", "HEAD@{2}"}), repo.ResetOptions{Soft: random.IntN(4) == 0})
		return err
	},
	"restore": func(d *repo.Dir, random *rand.Rand) error {
		_, err := d.Restore(ctx, oneOf(random, []string{"", "HEAD~2", "main"}), []string{oneOf(random, []string{"", "a", "d", "d/e"})})
		return err
	},
	"gc": func(d *repo.Dir, random *rand.Rand) error {
		_, err := d.Store().GC(ctx, repo.GCOptions{All: random.IntN(2) == 0})
		return err
	},
}

// endConflicts does with a merge that has stopped what a person might: gives up, edits and commits, or walks away.
func endConflicts(d *repo.Dir, random *rand.Rand, outcome error) (err error) {
	if _, stopped := errors.AsType[*repo.ConflictError](outcome); !stopped && !errors.Is(outcome, repo.ErrBusy) {
		return outcome
	}
	switch random.IntN(5) {
	case 0:
		return outcome
	case 1, 2:
		_, err = d.Commit(ctx, repo.CommitOptions{AllowMarkers: true})
	default:
		_, err = d.AbortMerge(ctx)
	}
	return err
}

// editAtRandom makes a few changes. One that the files do not allow, such as writing to a folder, is passed over.
func editAtRandom(root string, paths []string, random *rand.Rand) {
	for range 1 + random.IntN(4) {
		path, other := filepath.Join(root, oneOf(random, paths)), filepath.Join(root, oneOf(random, paths))
		line := fmt.Sprintf("line %016x\n", random.Uint64())
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch random.IntN(14) {
		case 0:
			_ = os.RemoveAll(path)
		case 1:
			_ = os.Rename(other, path)
		case 2:
			_ = os.Chmod(path, []fs.FileMode{0o700, 0o755}[random.IntN(2)])
		case 3:
			_ = os.Symlink("/nowhere/"+line[5:9], path)
		case 4:
			if info, err := os.Lstat(other); err == nil && info.Mode().IsRegular() {
				_ = os.Link(other, path)
			}
		case 5:
			_ = os.Mkdir(path, 0o755)
		case 6:
			_ = os.WriteFile(path, []byte("\x00binary "+line), 0o644)
		default:
			_ = os.WriteFile(path, []byte(withLine(path, line, random)), 0o644)
		}
	}
}

// withLine is the text at path with line put in somewhere, at times in place of another.
func withLine(path, line string, random *rand.Rand) string {
	old, _ := os.ReadFile(path) // A missing file has no lines.
	lines := slices.Collect(strings.Lines(string(old)))
	at := random.IntN(len(lines) + 1)
	end := min(len(lines), at+random.IntN(2))
	return strings.Join(slices.Replace(lines, at, end, line), "")
}

// commandUntilKilled carries out one command, and kills the process at its nth disk operation if there are so many.
func commandUntilKilled(t assert.T, at site, root, name string, seed uint64, nth int) {
	var passed atomic.Int64
	die := func(op disk.Op, path string) error {
		if passed.Add(1) == int64(nth) {
			fmt.Println("killed at", op, path)
			killSelf()
		}
		return nil
	}
	faults := new(testenv.Faults)
	d := assert.Must(repo.OpenDir(ctx, root, at.optionsWith(faults)))(t)
	defer d.Close()
	faults.During(die, func() {
		if err := commands[name](d, rand.New(rand.NewPCG(seed, 0))); err != nil && !isRefusal(err) {
			t.Fatalf("%v", err)
		}
	})
}
