package repo_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// randomFiles draws from few names, so that two trees often disagree on what a path is.
func randomFiles(rng *rand.Rand) tree {
	files := tree{}
	var regular []string
	var fill func(dir string, depth int)
	fill = func(dir string, depth int) {
		for _, name := range []string{"a", "b", "n\x80"} {
			switch path, n := dir+name, rng.IntN(10); {
			case n == 0:
				files[path] = "-> " + []string{"a", "../b"}[rng.IntN(2)]
			case n <= 2 && len(regular) > 0:
				files[path] = "=> " + regular[rng.IntN(len(regular))]
			case n <= 5:
				files[path] = fmt.Sprintf("@%s %d\n", []string{"644", "644", "755", "600", "444"}[rng.IntN(5)], rng.IntN(2))
				regular = append(regular, path)
			case n <= 8 && depth > 0:
				files[path] = "@" + []string{"755", "755", "700", "555"}[rng.IntN(4)] + " /"
				fill(path+"/", depth-1)
			}
		}
	}
	fill("", 3)
	return files
}

func TestRandomTreesSurviveCheckoutAndSwitch(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	for _, mask := range []int{0o022, 0o002, 0o077} {
		t.Run(fmt.Sprintf("umask %03o", mask), func(t *testing.T) {
			w, rng := newWork(t), rand.New(rand.NewPCG(uint64(mask), 1))
			umask(t, mask)
			var commits []repo.Revision
			var trees []tree
			for i := range 15 {
				w.fork(fmt.Sprint("t", i))
				commits, trees = append(commits, w.only(randomFiles(rng))), append(trees, readTree(t, w.Root()))
				w.expectStored(commits[i], trees[i])
			}
			for range 60 {
				i := rng.IntN(len(trees))
				w.switchTo(fmt.Sprint("t", i))
				w.expect(trees[i])
				w.clean(commits[i])
			}
		})
	}
}

func TestAPathChangesTypeAllSixWays(t *testing.T) {
	w := newWork(t)
	shapes := []tree{{"p": "@755 file"}, {"p/q": "inside"}, {"p": "-> elsewhere"}}
	var commits []repo.Revision
	for _, files := range shapes {
		commits = append(commits, w.only(files))
	}
	umask(t, 0o077)
	for _, i := range []int{0, 1, 2, 1, 0, 2} {
		w.reset(commits[i])
		w.expect(shapes[i])
		w.clean(commits[i])
	}
}

func TestMergingAFileWithADirectoryIsATypedConflict(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"base": "1"})
	w.fork("side")
	w.commit(tree{"p/q": "inside"})
	w.switchTo("main")
	w.commit(tree{"p": "file"})
	conflicts := assert.As[*repo.ConflictError](t, assert.ErrOf(w.Merge(ctx, "side", repo.MergeOptions{}))).Conflicts
	if len(conflicts) != 1 || conflicts[0].Path != "p" || conflicts[0].Kind != merge.ConflictFileDirectory {
		t.Errorf("conflicts %+v", conflicts)
	}
	w.expect(tree{"base": "1", "p/q": "inside", "p~ours": "file"})
}

func TestARestoreNeverWritesThroughASymlink(t *testing.T) {
	for _, rules := range []string{"", "d\ng\n"} {
		w, sibling := newWork(t), tempDir(t)
		files, outside := tree{"d/f": "ours", "g": "ours", ".gitignore": ""}, tree{"f": "theirs", "g": "theirs"}
		outside.write(t, sibling)
		first := w.commit(files)
		w.write(tree{"d": "-> " + sibling, "g": "-> " + sibling + "/g", ".gitignore": rules})
		u := assert.Must(w.Restore(ctx, "", []string{""}))(t)
		w.expect(files)
		w.clean(first)
		expect(t, sibling, outside)
		if rules == "" {
			assert.Equal(t, "the saved link", w.stored(u.Saved)["d"], "-> "+sibling)
		} else {
			assert.Equal(t, "the saved private link", w.privateContent(u.ReplacedIn, "d"), sibling)
		}
	}
}

func TestASnapshotWithBadNamesIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1"})
	for _, names := range [][]string{{".."}, {"a/b"}, {".git"}, {".GIT"}, {".snap"}, {"twice", "twice"}} {
		ca := w.plant(func(s objects.ReadWriter) objects.ID {
			content, leaf := assert.Must(objects.WriteBytes(s, []byte("x")))(t), []byte{0}
			for _, name := range names {
				leaf = slices.Concat(leaf, []byte{byte(len(name))}, []byte(name), []byte{1, 0xa4, 3, 1}, content.ID[:])
			}
			good, bad := objects.FileEntry(content, 0o644), objects.DirEntry(assert.Must(s.Put(objects.KindTree, leaf))(t), 0o755)
			good.Name, bad.Name = "a", "z"
			return assert.Must(objects.WriteTree(s, []objects.Entry{good, bad}))(t)
		}).String()
		out := tempDir(t)
		_, _, resetErr := w.Reset(ctx, ca, repo.ResetOptions{AllowUnlogged: true})
		for _, err := range []error{
			resetErr,
			assert.ErrOf(w.Store().Checkout(ctx, ca, out)),
			assert.ErrOf(w.Restore(ctx, ca, []string{""})),
			assert.ErrOf(w.Switch(ctx, ca, repo.SwitchOptions{Detach: true})),
			assert.ErrOf(w.Merge(ctx, ca, repo.MergeOptions{})),
			assert.ErrOf(w.Store().Push(ctx, ca, repo.PushOptions{Force: true})),
		} {
			if reason := assert.As[*objects.CorruptError](t, err).Reason; !strings.Contains(reason, names[0]) {
				t.Errorf("%q is refused because %s", names, reason)
			}
		}
		expect(t, out, tree{})
		w.clean(first)
		assert.Equal(t, "head", w.head("main"), first)
	}
}

func TestIgnoredFilesSurviveAReset(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{".gitignore": "", "build/tracked": "1"})
	w.commit(tree{".gitignore": "data/\nbuild/\n", "build": gone})
	w.write(tree{"data/only": "precious", "build/tracked": "in the way", "build/beside": "kept"})
	u := w.reset(first)
	w.expect(tree{".gitignore": "", "data/only": "precious", "build/tracked": "1", "build/beside": "kept"})
	assert.Equal(t, "the displaced file", w.privateContent(u.ReplacedIn, "build/tracked"), "in the way")
}

func TestWhatIsOverwrittenIsSavedAndLogged(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1", "d/g": "1"})
	dirty := tree{"f": "unsaved", "new": "unsaved", "d/g": "1"}
	w.write(dirty)
	u := w.reset(first)
	w.clean(first)
	assert.Equal(t, "the last result", assert.Must(w.Store().Results(ctx, 1))(t)[0].To, u.Saved)
	assert.Must(w.Restore(ctx, u.Saved.String(), []string{""}))(t)
	w.expect(dirty)
	assert.Must(w.Restore(ctx, "", []string{"f"}))(t)
	w.expect(tree{"f": "1", "new": "unsaved", "d/g": "1"})
	assert.Refused(t, assert.ErrOf(w.Restore(ctx, "", []string{"typo"})), repo.ErrNotFound)
	assert.Refused(t, assert.ErrOf(w.Store().Checkout(ctx, "main", w.Root())), repo.ErrExists)
}

func TestAFileEditedDuringARestoreIsLeftAlone(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"replaced": "1", "created": "1", "other": "1"})
	w.commit(tree{"replaced": "2", "removed": "2", "created": gone, "other": "2"})
	late := tree{"replaced": "x", "removed": "x", "created": "x"}
	w.faults.Set(func(_ disk.Op, name string) error {
		if name == "move-logged" {
			late.write(t, w.Root())
		}
		return nil
	})
	_, u, err := w.Reset(ctx, first.String(), repo.ResetOptions{})
	assert.Refused(t, err, repo.ErrIncomplete)
	assert.Equal(t, "paths named", len(u.Skipped), 3)
	late["other"] = "1"
	w.expect(late)
}

func TestSwitchCarriesChangesOrRefuses(t *testing.T) {
	w := newWork(t)
	first := w.commit(tree{"f": "1\n", "g": "1\n"})
	w.fork("side")
	w.commit(tree{"f": "side\n"})
	w.write(tree{"g": "mine\n", "new": "mine\n"})
	w.switchTo("main")
	w.expect(tree{"f": "1\n", "g": "mine\n", "new": "mine\n"})
	w.write(tree{"f": "clash\n"})
	dirty := readTree(t, w.Root())
	assert.Refused(t, assert.ErrOf(w.Switch(ctx, "side", repo.SwitchOptions{})), repo.ErrDirty)
	assert.Refused(t, assert.ErrOf(w.Switch(ctx, "nowhere", repo.SwitchOptions{})), repo.ErrNotFound)
	assert.Refused(t, assert.ErrOf(w.Switch(ctx, "side", repo.SwitchOptions{Create: true})), repo.ErrExists)
	w.expect(dirty)
	assert.Equal(t, "base", w.status().Base, first)
	w.expectStored(assert.Must(w.Switch(ctx, "side", repo.SwitchOptions{Discard: true}))(t).Saved, dirty)
	w.clean(w.head("side"))
}

func TestHardLinks(t *testing.T) {
	w := newWork(t)
	linked := tree{"a": "1\n2\n3\n4\n5\n", "b": "=> a"}
	first, out := w.commit(linked), tempDir(t)
	assert.Must(w.Store().Checkout(ctx, "main", out))(t)
	expect(t, out, linked)
	assert.Equal(t, "CA id elsewhere", assert.Must(repo.HashDir(ctx, out, repo.HashOptions{}, repo.Options{}))(t).CA, first.CA)

	w.fork("side")
	w.commit(tree{"a": "side\n2\n3\n4\n5\n"})
	w.switchTo("main")
	w.expect(linked)
	assert.NoError(t, os.WriteFile(w.path("b"), []byte("1\n2\n3\n4\nmain\n"), 0o666))
	w.commit(nil)
	assert.NoError(t, os.Link(w.path("a"), filepath.Join(out, "outside")))
	merged := assert.Must(w.Merge(ctx, "side", repo.MergeOptions{}))(t)
	w.expect(tree{"a": "side\n2\n3\n4\nmain\n", "b": "1\n2\n3\n4\nmain\n"})
	w.clean(merged.To)
	assert.Equal(t, "a link from outside", readTree(t, out)["outside"], "1\n2\n3\n4\nmain\n")
}

func TestLinksAreRemadeInAnUnchangedReadOnlyDirectory(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWork(t)
	apart := w.only(tree{"d": "@555 /", "d/e": "@500 /", "d/e/a": "1", "d/e/b": "1"})
	linked := w.only(tree{"d": "@555 /", "d/e": "@500 /", "d/e/a": "1", "d/e/b": "=> d/e/a"})
	for _, to := range []repo.Revision{apart, linked} {
		w.reset(to)
		w.clean(to)
	}
}

// Replacing one name changes the ctime of the rest, which others are checking at that moment.
func TestEveryMemberOfALargeGroupIsReplaced(t *testing.T) {
	w := newWork(t)
	apart, linked := tree{}, tree{}
	for i := range 30 {
		apart[fmt.Sprint("f", i)], linked[fmt.Sprint("f", i)] = fmt.Sprint(i), "=> f0"
	}
	linked["f0"] = strings.Repeat("x", 4<<20)
	first := w.only(apart)
	w.only(linked)
	w.reset(first)
	w.clean(first)
}

func TestALostObjectChangesNoFile(t *testing.T) {
	for _, fault := range []string{"missing", "corrupt"} {
		t.Run(fault, func(t *testing.T) {
			w, content := newWork(t), noise(1, 1000)
			w.damaged = true
			w.commit(tree{"z": content})
			holder := w.packs()[0]
			needy := w.commit(tree{"a": "old", "d/b": "old"})
			head := w.commit(tree{"a": "new", "d": gone, "z": "new"})
			data := assert.Must(os.ReadFile(holder))(t)
			assert.NoError(t, os.Remove(holder))
			if fault == "corrupt" {
				data[bytes.Index(data, []byte(content[:20]))]++
				assert.NoError(t, os.WriteFile(holder, data, 0o444))
			}
			w = w.at(w.Root())
			_, _, err := w.Reset(ctx, "main@{1}", repo.ResetOptions{})
			for _, err := range []error{
				err, assert.ErrOf(w.Restore(ctx, needy.String(), []string{""})),
				assert.ErrOf(w.Switch(ctx, "back", repo.SwitchOptions{Create: true, Start: "main@{1}"})),
			} {
				if err == nil || !strings.Contains(err.Error(), `"z"`) || repo.Hint(err) == "" {
					t.Errorf("got %v", err)
				}
			}
			w.clean(head)
			assert.Equal(t, "labels", fmt.Sprint(assert.Must(w.Store().Labels(ctx))(t)), fmt.Sprint([]repo.Label{{Name: "main", Revision: head}}))

			w.commit(tree{"good copy": content})
			assert.Equal(t, "healed", w.content(needy, "z"), content)
		})
	}
}

func TestAGitlinkIsKeptAsItIs(t *testing.T) {
	w := newWork(t)
	link := objects.Entry{Name: "mod", Type: objects.Gitlink, Size: 20, ID: objects.ID{1}}
	ca := w.plant(func(s objects.ReadWriter) objects.ID {
		return assert.Must(objects.WriteTree(s, []objects.Entry{link}))(t)
	})
	first := assert.Must(w.Store().Push(ctx, ca.String(), repo.PushOptions{}))(t).To
	assert.Must(w.Pull(ctx, repo.MergeOptions{}))(t)
	w.expect(tree{"mod": "/"})
	inside := tree{"mod/.git": "gitdir: elsewhere", "mod/f": "1"}
	w.write(inside)
	assert.Equal(t, "clean", w.status().Empty(), true)
	second := w.commit(tree{"g": "1"})
	assert.Equal(t, "entry", assert.Must(assert.Must(w.Store().Snapshot(ctx, second.String()))(t).Entry("mod"))(t), link)
	w.reset(first)
	w.expect(inside)
}

func TestUmasks(t *testing.T) {
	ids := map[string]objects.ID{}
	for _, modes := range []string{"full", "executable"} {
		for _, mask := range []int{0o022, 0o002, 0o077} {
			w := newWork(t)
			assert.NoError(t, os.WriteFile(layout.Store{Path: w.Store().Path()}.Config(), fmt.Appendf(nil, "[core]\nmodes = %q\n", modes), 0o666))
			w = w.at(w.Root())
			umask(t, mask)
			first := w.commit(tree{"d/f": "1"})
			ids[fmt.Sprintf("%s %03o", modes, mask)] = first.CA
			w.commit(tree{"d": gone})
			w.reset(first)
			w.clean(first)
			assert.Equal(t, "restored mode", assert.Must(os.Stat(w.path("d/f")))(t).Mode(), os.FileMode(0o666&^mask))
		}
	}
	private, usual := ids["full 077"], ids["full 022"]
	maps.DeleteFunc(ids, func(_ string, id objects.ID) bool { return id == usual })
	if len(ids) != 1 || private == usual {
		t.Errorf("only full modes under umask 077 should differ, but these do: %v", ids)
	}
}

func TestAConflictedMergeEndsWithCommitOrAbort(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "base\n", "mine": "1\n"})
	w.fork("side")
	side := w.commit(tree{"f": "side\n", "added": "1\n"})
	w.switchTo("main")
	main := w.commit(tree{"f": "main\n"})
	w.write(tree{"mine": "unsaved\n"})
	before := readTree(t, w.Root())

	assert.Equal(t, "kind", assert.As[*repo.ConflictError](t, assert.ErrOf(w.Merge(ctx, "side", repo.MergeOptions{}))).Conflicts[0].Kind, merge.ConflictText)
	assert.Equal(t, "path", assert.As[*repo.ConflictError](t, assert.ErrOf(w.Commit(ctx, repo.CommitOptions{}))).Conflicts[0].Path, "f")
	assert.Refused(t, assert.ErrOf(w.Switch(ctx, "side", repo.SwitchOptions{})), repo.ErrBusy)
	w.write(tree{"f": "half settled\n"})
	assert.Equal(t, "saved", w.content(assert.Must(w.AbortMerge(ctx))(t).Saved, "f"), "half settled\n")
	w.expect(before)
	assert.Refused(t, assert.ErrOf(w.AbortMerge(ctx)), repo.ErrNotFound)

	if m, err := w.Merge(ctx, "side", repo.MergeOptions{}); m.Outcome != repo.MergeConflicted || errors.Is(err, repo.ErrBusy) {
		t.Fatalf("%s: %v", m.Outcome, err)
	}
	merged := w.commit(tree{"f": "settled\n"})
	w.expectStored(merged, tree{"f": "settled\n", "added": "1\n", "mine": "unsaved\n"})
	w.expectParents(merged, main, side)
	assert.Equal(t, "again", assert.Must(w.Merge(ctx, "side", repo.MergeOptions{}))(t).Outcome, repo.MergeUpToDate)
	w.switchTo("side")
	assert.Equal(t, "back", assert.Must(w.Merge(ctx, "main", repo.MergeOptions{}))(t).Outcome, repo.MergeFastForward)
	w.clean(merged)
}
