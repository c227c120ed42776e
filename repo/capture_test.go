package repo_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return "x" + string(data[1:])
}

func (w *work) content(rev repo.Revision, path string) string {
	return string(assert.Must(io.ReadAll(assert.Must(assert.Must(w.Store().Snapshot(ctx, rev.String()))(w.t).Content(path))(w.t)))(w.t))
}

func (w *work) privateContent(checkpoint, path string) string {
	private := assert.Must(w.Private())(w.t)
	defer private.Close()
	files := assert.Must(private.Checkpoint(ctx, checkpoint))(w.t)
	return string(assert.Must(io.ReadAll(assert.Must(files.Content(path))(w.t)))(w.t))
}

func (w *work) filesReadByStatus() int64 {
	var read atomic.Int64
	counting := *w
	counting.options.Progress = func(p repo.Progress) { read.Add(int64(p.Files)) }
	counting.at(w.Root()).status()
	return read.Load()
}

// commitAndCache commits, and requires that the stat cache then vouches for every file.
func (w *work) commitAndCache() {
	w.t.Helper()
	testenv.NextTick(w.t)
	w.commit(nil)
	assert.Equal(w.t, "files read in spite of the cache", w.filesReadByStatus(), 0)
}

func TestOddNamesComeBackExactly(t *testing.T) {
	w := newWork(t)
	files := tree{
		"n\x80": "1", "n\x81": "2", "größe.txt": "3", "-rf": "4", "[x]": "5", "new\nline": "6", "link": "-> t\xc3(",
		strings.Repeat("n", 255): "7", "empty": "", "hollow": "/", "large": noise(1, 3<<20),
	}
	first := w.commit(files)
	w.expectStored(first, files)
	second := w.commit(tree{"n\x80": "changed", strings.Repeat("n", 255): "changed", "n\x81": gone})
	var changed []string
	for _, c := range assert.Must(w.Store().Diff(ctx, first.String(), second.String()))(t).Changes {
		changed = append(changed, c.Path)
	}
	if want := []string{strings.Repeat("n", 255), "n\x80", "n\x81"}; !slices.Equal(changed, want) {
		t.Errorf("changed %q", changed)
	}
	w.reset(first)
	w.expect(files)
}

func TestEveryCommitHoldsTheLastBytesWritten(t *testing.T) {
	w := newWork(t)
	past := time.Now().Add(-time.Hour)
	for round := range 220 {
		text := fmt.Sprintf("%03d", round)
		assert.NoError(t, os.WriteFile(w.path("f"), []byte(text), 0o666))
		if round >= 200 {
			assert.NoError(t, os.Chtimes(w.path("f"), past, past))
			if round%2 == 1 {
				testenv.NextTick(t) // The cache may now trust the file.
			}
		}
		if round%3 == 0 {
			w.status()
		}
		assert.Equal(t, "content", w.content(w.commit(nil), "f"), text)
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{
		".gitignore": "out/gen\n**/third/\ntmp/\n!tmp/k/*\n", "out/gen/.gitignore": "!keep\n", "pkg/.gitignore": "!third\n",
		"out/gen/keep": "1", "pkg/third/f": "2", "tmp/k/f": "3", "other/third/f": "4",
	})
	testenv.Git(t, w.Root(), "init", "-q")
	got := strings.Join(slices.Sorted(maps.Keys(w.stored(first))), "\n") + "\n"
	assert.Equal(t, "captured", got, ".gitignore\npkg/.gitignore\npkg/third/f\n")
	assert.Equal(t, "beside git", got, testenv.Git(t, w.Root(), "ls-files", "-o", "--exclude-standard"))
	assert.Equal(t, "ignored", fmt.Sprint(w.status().Ignored), "[other/third out/gen tmp]")
}

func TestSnapignoreWinsAndTrackedPathsStay(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"logs/tracked": "1"})
	rules := tree{".gitignore": ".env\nlogs/\n", ".snapignore": "!.env\nsecret\n", ".env": "e", "logs/tracked": "2"}
	w.write(tree{"logs/new": "n", "secret": "s"})
	w.expectStored(w.commit(rules), rules)
	all := assert.Must(w.Commit(ctx, repo.CommitOptions{NoIgnore: true}))(t).To
	w.expectStored(all, readTree(t, w.Root()))
}

func TestAChangedRuleIsSeenInUnchangedDirectories(t *testing.T) {
	w := newWork(t)
	w.write(tree{".gitignore": "*.o\n", "d/e/f.o": "1", "d/g": "2"})
	w.commitAndCache()
	w.expectStored(w.commit(tree{".gitignore": "g\n"}), tree{".gitignore": "g\n", "d/e/f.o": "1", "d/g": "2"})
}

func TestAFileThatChangesWhileItIsRead(t *testing.T) {
	content := noise(1, 5<<20)
	for name, change := range map[string]func(path string) error{
		"grows":    func(path string) error { return os.Truncate(path, 6<<20) },
		"shrinks":  func(path string) error { return os.Truncate(path, 100) },
		"vanishes": os.Remove,
		"is replaced": func(path string) error {
			return errors.Join(os.WriteFile(path+"~", []byte("new"), 0o666), os.Rename(path+"~", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWork(t)
			w.write(tree{"f": content})
			var once sync.Once
			w.options.Progress = func(repo.Progress) {
				once.Do(func() {
					if err := change(w.path("f")); err != nil {
						t.Error(err)
					}
				})
			}
			during, final := w.stored(w.at(w.Root()).commit(nil)), readTree(t, w.Root())
			if final["f"] == content || !maps.Equal(during, final) {
				t.Errorf("the commit holds %d bytes, and the file %d", len(during["f"]), len(final["f"]))
			}
			w.expectStored(w.commit(nil), final)
		})
	}
}

func TestWhatCannotBeCapturedIsNamed(t *testing.T) {
	w := newWork(t)
	w.write(tree{"f": "1", ".GIT/config": "x"})
	assert.NoError(t, syscall.Mkfifo(w.path("pipe"), 0o666))
	c := assert.Must(w.Commit(ctx, repo.CommitOptions{}))(t)
	w.expectStored(c.To, tree{"f": "1"})
	if s := c.Skipped; len(s) != 2 || s[0].Path != ".GIT" || s[1].Path != "pipe" || s[0].Reason == "" || s[1].Reason == "" {
		t.Errorf("skipped %+v", s)
	}
}

func TestAnUnreadablePathStopsACommitAndIsSavedByARestore(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	first := w.commit(tree{"f": "1", "other": "1", "d/g": "1"})
	second := w.commit(tree{"f": "2", "other": "2"})
	w.write(tree{"f": "@000 unsaved"})
	assert.NoError(t, os.Chmod(w.path("d"), 0))
	c, err := w.Commit(ctx, repo.CommitOptions{})
	assert.Refused(t, err, repo.ErrUnreadable)
	if len(c.Skipped) != 2 || !strings.Contains(err.Error(), `"d"`) || !strings.Contains(err.Error(), `"f"`) {
		t.Errorf("%v; skipped %+v", err, c.Skipped)
	}
	assert.Equal(t, "head", w.head("main"), second)
	assert.Equal(t, "saved", w.content(assert.Must(w.Restore(ctx, "", []string{"f"}))(t).Saved, "f"), "unsaved")
	w.reset(first)
	w.expect(tree{"f": "1", "other": "1", "d/g": "1"})
}

func TestCommitOfSomePaths(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"a": "1", "b": "=> a", "d/x": "1", "d/y": "1", "e/z": "1"})
	assert.NoError(t, os.WriteFile(w.path("a"), []byte("2"), 0o666))
	w.write(tree{"d/x": "2", "d/y": "2", "e": gone, "new/deep/f": "2", "new/other": "2"})
	assert.Refused(t, assert.ErrOf(w.Commit(ctx, repo.CommitOptions{Paths: []string{"d/x", "typo"}})), repo.ErrNotFound)
	some := assert.Must(w.Commit(ctx, repo.CommitOptions{Paths: []string{"a", "d/x", "e", "new/deep"}}))(t).To
	w.expectStored(some, tree{"a": "2", "b": "1", "d/x": "2", "d/y": "1", "new/deep/f": "2"})
	w.expectStored(w.commit(nil), readTree(t, w.Root()))
	if _, err := w.Commit(ctx, repo.CommitOptions{}); !errors.Is(err, repo.ErrUnchanged) {
		t.Errorf("committing nothing: %v", err)
	}
}

func TestTheStatCacheIsDisposable(t *testing.T) {
	w := newWork(t)
	w.write(tree{"a": "1", "d/b": "1", "d/e/c": "1"})
	w.commitAndCache()
	cache := assert.Must(filepath.Glob(filepath.Join(w.Store().Path(), "workspaces", "*", "statcache")))(t)[0]
	stale := assert.Must(os.ReadFile(cache))(t)
	head := w.commit(tree{"a": "2", "d/e/c": gone, "d/new": "2"})
	for _, data := range [][]byte{stale, nil, stale[:len(stale)/2], []byte(noise(1, 500))} {
		assert.NoError(t, os.WriteFile(cache, data, 0o666))
		w.clean(head)
	}
	assert.NoError(t, os.Remove(cache))
	w.clean(head)
}

func TestStatusStoresNothingAndCommitStillDoes(t *testing.T) {
	w := newWork(t)
	files := tree{"d/small": "1", "large": noise(1, 1<<20)}
	w.write(files)
	testenv.NextTick(t)
	st := w.status()
	assert.Equal(t, "files that a second status reads", w.filesReadByStatus(), 0)
	assert.Equal(t, "packs", len(w.packs()), 0)
	head := w.commit(nil)
	w.expectStored(head, files)
	assert.Equal(t, "status", st.CA, head.CA)
	assert.Equal(t, "with no store", assert.Must(repo.HashDir(ctx, w.Root(), repo.HashOptions{}, repo.Options{}))(t).CA, head.CA)
}

func (w *work) objects() map[pack.Match]bool {
	packs, all := assert.Must(pack.Open(layout.Store{Path: w.Store().Path()}))(w.t), map[pack.Match]bool{}
	defer packs.Close()
	for kind := objects.KindChunk; kind.Valid(); kind++ {
		for _, digit := range "0123456789abcdef" {
			for _, m := range assert.Must(packs.Reader(ctx).Matches(string(digit), kind))(w.t) {
				all[m] = true
			}
		}
	}
	return all
}

func TestWorkGrowsWithTheChange(t *testing.T) {
	w, files := newWork(t), tree{}
	for i := range 1000 {
		files[fmt.Sprintf("%d/%d/%d", i/100, i/10%10, i%10)] = fmt.Sprint(i)
	}
	w.commit(files)
	before, added := w.objects(), map[string]int{}
	w.commit(tree{"4/5/6": "changed"})
	for m := range w.objects() {
		if !before[m] {
			added[m.Kind.String()]++
		}
	}
	assert.Equal(t, "added", fmt.Sprint(added), "map[chunk:1 commit:1 snapshot:1 tree:3]")

	packs := w.packs()
	w.fork("fork")
	assert.Must(w.Store().SetLabel(ctx, "old", "main~1", repo.LabelOptions{}))(t)
	assert.Must(w.Store().CreateTag(ctx, "v1", "main", repo.TagOptions{}))(t)
	assert.Equal(t, "packs after forks and a tag", fmt.Sprint(w.packs()), fmt.Sprint(packs))

	untouched := assert.Must(os.Stat(w.path("4/5/7")))(t)
	assert.Equal(t, "files written", w.switchTo("old").Tally, repo.Tally{Modified: 1})
	if now := assert.Must(os.Stat(w.path("4/5/7")))(t); !os.SameFile(now, untouched) || now.ModTime() != untouched.ModTime() {
		t.Error("a switch rewrote a file that does not differ")
	}
}
