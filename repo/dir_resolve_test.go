package repo_test

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// clash leaves main and idea with the given changes to base, and the directory on main.
func clash(t *testing.T, base, ours, theirs tree) *work {
	w := newWork(t)
	w.commit(base)
	w.fork("idea")
	w.only(theirs)
	w.switchTo("main")
	w.only(ours)
	return w
}

func (w *work) mergeWithConflicts() {
	w.t.Helper()
	_ = assert.As[*repo.ConflictError](w.t, assert.ErrOf(w.Merge(ctx, "idea", repo.MergeOptions{})))
}

// stuck requires that nothing can commit the files, and that so many conflicts remain.
func (w *work) stuck(conflicts int) {
	w.t.Helper()
	head := w.head("main")
	err := assert.ErrOf(w.Commit(ctx, repo.CommitOptions{AllowMarkers: true}))
	assert.Equal(w.t, "conflicts in the refusal", len(assert.As[*repo.ConflictError](w.t, err).Conflicts), conflicts)
	if hint := repo.Hint(err); !strings.Contains(hint, "by choosing a side") {
		w.t.Errorf("the hint is %q", hint)
	}
	assert.Must(w.BeginSpan(ctx, repo.SpanOptions{Name: "edit"}))(w.t)
	assert.Equal(w.t, "a span made a commit", assert.Must(w.EndSpan(ctx, 0))(w.t).Changed, false)
	assert.Refused(w.t, assert.ErrOf(w.InStep(ctx, "edit", false, func() error { return nil })), repo.ErrBusy)
	assert.Equal(w.t, "conflicts in the status", len(w.status().Conflicts), conflicts)
	assert.Equal(w.t, "the head", w.head("main"), head)
}

func (w *work) resolve(side repo.Side, paths ...string) {
	w.t.Helper()
	assert.NoError(w.t, assert.ErrOf(w.Resolve(ctx, repo.ResolveOptions{Take: side, Paths: paths})))
}

func TestAConflictWithoutMarkersNeedsAChoice(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n6\n"
	for name, c := range map[string]struct {
		base, ours, theirs tree
		path               string
		// What each choice gives, where that is not simply that side.
		takeOurs, takeTheirs tree
	}{
		"binary":        {base: tree{"f": "\x00"}, ours: tree{"f": "\x00L"}, theirs: tree{"f": "\x00R"}, path: "f"},
		"modify/delete": {base: tree{"d/f": "a"}, ours: tree{"d/f": "b"}, theirs: tree{}, path: "d/f"},
		"delete/modify": {base: tree{"d/f": "a"}, ours: tree{}, theirs: tree{"d/f": "b"}, path: "d/f"},
		"file/folder":   {base: tree{}, ours: tree{"p": "a"}, theirs: tree{"p/q": "b"}, path: "p"},
		"folder/file":   {base: tree{}, ours: tree{"p/q": "b"}, theirs: tree{"p": "a"}, path: "p"},
		"symlink":       {base: tree{"l": "-> a"}, ours: tree{"l": "-> b"}, theirs: tree{"l": "-> c"}, path: "l"},
		"file/symlink":  {base: tree{}, ours: tree{"l": "a"}, theirs: tree{"l": "-> c"}, path: "l"},
		"mode":          {base: tree{}, ours: tree{"f": "@755 a"}, theirs: tree{"f": "a"}, path: "f"},
		"rename/delete": {base: tree{"f": text}, ours: tree{"g": text}, theirs: tree{}, path: "f"},
		"two renames": {
			base: tree{"f": text}, ours: tree{"l": "0\n" + text}, theirs: tree{"r": text + "7\n"}, path: "f",
			takeOurs: tree{"l": "0\n" + text + "7\n"}, takeTheirs: tree{"r": "0\n" + text + "7\n"},
		},
		"renamed binary": {
			base: tree{"f": "\x00\n" + text}, ours: tree{"g": "\x00\n" + text + "L"}, theirs: tree{"f": "\x00\n" + text + "R"}, path: "g",
			takeTheirs: tree{"g": "\x00\n" + text + "R"},
		},
		"added to a renamed folder": {
			base: tree{"d/f": text}, ours: tree{"e/f": text}, theirs: tree{"d/f": text, "d/n": "n"}, path: "d/n",
			takeOurs: tree{"e/f": text, "e/n": "n"}, takeTheirs: tree{"e/f": text, "d/n": "n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.takeOurs == nil {
				c.takeOurs = c.ours
			}
			if c.takeTheirs == nil {
				c.takeTheirs = c.theirs
			}
			w := clash(t, c.base, c.ours, c.theirs)
			w.mergeWithConflicts()
			w.stuck(1)
			w.resolve(repo.Ours, c.path)
			w.expect(c.takeOurs)
			w.resolve(repo.Theirs, c.path)
			w.expect(c.takeTheirs)
			w.resolve(repo.Ours, c.path)
			w.expectStored(w.commit(nil), c.takeOurs)
		})
	}
}

func TestEachConflictIsSettledOnItsOwn(t *testing.T) {
	all := func(content string) tree {
		return tree{"edited": content, "deleted": content, "restored": content, "kept": content, "d/last": content}
	}
	w := clash(t, all("\x00"), all("\x00L"), all("\x00R"))
	w.mergeWithConflicts()
	w.write(tree{"other": "x", "edited": "\x00L"})
	w.stuck(5)
	w.write(tree{"edited": "\x00both", "deleted": gone})
	w.stuck(3)
	assert.NoError(t, assert.ErrOf(w.Restore(ctx, "main", []string{"restored"})))
	w.stuck(2)
	assert.NoError(t, assert.ErrOf(w.Resolve(ctx, repo.ResolveOptions{Paths: []string{"kept"}})))
	w.stuck(1)
	assert.Refused(t, assert.ErrOf(w.Resolve(ctx, repo.ResolveOptions{Paths: []string{"other"}})), repo.ErrNotFound)
	w.resolve(repo.Theirs, "")
	w.expectStored(w.commit(nil), tree{"other": "x", "edited": "\x00both", "restored": "\x00L", "kept": "\x00L", "d/last": "\x00R"})
	assert.Refused(t, assert.ErrOf(w.Resolve(ctx, repo.ResolveOptions{Paths: []string{""}})), repo.ErrNotFound)
}

func TestAPullSettlesNoConflict(t *testing.T) {
	w := clash(t, tree{"a": "\x00", "b": "\x00"}, tree{"a": "\x00L", "b": "\x00L"}, tree{"a": "\x00R", "b": "\x00R"})
	w.mergeWithConflicts()
	w.write(tree{"b": "\x00both"})
	assert.NoError(t, assert.ErrOf(w.Store().WriteFile(ctx, "main", "a", strings.NewReader("\x00newer"), repo.PublishOptions{})))
	assert.NoError(t, assert.ErrOf(w.Pull(ctx, repo.MergeOptions{})))
	w.stuck(1)
	w.resolve(repo.Theirs, "")
	w.expectStored(w.commit(nil), tree{"a": "\x00R", "b": "\x00both"})
}

func TestAPullAndARevertNeedAChoiceToo(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "\x00first"})
	second := w.commit(tree{"f": "\x00second"})
	assert.NoError(t, assert.ErrOf(w.Store().WriteFile(ctx, "main", "f", strings.NewReader("\x00pushed"), repo.PublishOptions{})))
	w.write(tree{"f": "\x00uncommitted"})
	_ = assert.As[*repo.ConflictError](t, assert.ErrOf(w.Pull(ctx, repo.MergeOptions{})))
	w.stuck(1)
	w.resolve(repo.Theirs, "f")
	w.expect(tree{"f": "\x00pushed"})
	w.resolve(repo.Ours, "f")
	w.expectStored(w.commit(nil), tree{"f": "\x00uncommitted"})

	_ = assert.As[*repo.ConflictError](t, assert.ErrOf(w.Revert(ctx, repo.RevertOptions{Commit: second.String()})))
	w.stuck(1)
	w.resolve(repo.Theirs, "f")
	w.expectStored(w.commit(nil), tree{"f": "\x00first"})
}

func TestAConflictInAKeyNeedsAChoice(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"f": "a"})
	set := func(value string, keys ...string) {
		for _, key := range keys {
			assert.NoError(t, assert.ErrOf(w.SetKey(ctx, key, strings.NewReader(value), repo.PublishOptions{})))
		}
	}
	w.fork("idea")
	set("\x00R", "a/1", "b", "c")
	w.switchTo("main")
	set("\x00L", "a/1", "b", "c")
	w.mergeWithConflicts()
	w.stuck(3)
	set("\x00L", "b")
	w.stuck(2)
	assert.NoError(t, assert.ErrOf(w.Resolve(ctx, repo.ResolveOptions{Take: repo.Theirs, Keys: []string{"a/1"}})))
	w.stuck(1)
	w.resolve(repo.Ours, "")

	merged, got := assert.Must(w.Store().Snapshot(ctx, w.commit(nil).String()))(t), map[string]string{}
	for _, key := range assert.Must(merged.Keys(""))(t) {
		got[key.Name] = string(assert.Must(io.ReadAll(assert.Must(merged.Value(key.Name))(t)))(t))
	}
	if want := (map[string]string{"a/1": "\x00R", "b": "\x00L", "c": "\x00L"}); !maps.Equal(got, want) {
		t.Errorf("the keys are %q, want %q", got, want)
	}
}
