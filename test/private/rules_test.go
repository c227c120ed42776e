package private

import (
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func TestRecordingNeverStops(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(p *project){
		"the label has moved": (*project).moveLabel,
		"a policy refuses":    func(p *project) { p.deny(`input.op == "push"`) },
		"a merge is open": func(p *project) {
			assert.Must(p.Store().SetLabel(ctx, "side", "main", repo.LabelOptions{}))(p.t)
			assert.Must(p.Store().WriteFile(ctx, "side", "a", strings.NewReader("theirs\n"), repo.PublishOptions{}))(p.t)
			p.sh("echo ours >a")
			p.commit()
			_ = assert.As[*repo.ConflictError](p.t, assert.ErrOf(p.Merge(ctx, "side", repo.MergeOptions{})))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "")
			obstruct(p)
			p.sh("echo draft >draft")
			before, head := p.image(), assert.Must(p.Store().Resolve(ctx, "main"))(t)
			r := p.run("rm draft; echo run >a; echo oops >.env; echo new >new")
			assert.Equal(t, "it says why there is no commit", r.Uncommitted != "", true)
			assert.Equal(t, "named", changed(r.Private.Files), "modified .env, modified a, deleted draft, added new")
			after := p.image()
			p.undo()
			p.expectImage(before)
			p.undo()
			p.expectImage(after)
			assert.Equal(t, "the label", assert.Must(p.Store().Resolve(ctx, "main"))(t), head)
		})
	}
}

func TestARunWhoseCommitIsRefusedAtItsEndIsUndone(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(p *project){
		"the label has moved": (*project).moveLabel,
		"a policy refuses":    func(p *project) { p.deny(`input.op == "push"`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "echo kept >b")
			before := p.image()
			assert.Must(p.BeginSpan(ctx, repo.SpanOptions{Name: "Bash"}))(t)
			p.sh("rm b; echo run >a; echo oops >.env; echo new >new")
			obstruct(p)
			_, err := p.EndSpan(ctx, 0)
			assert.Equal(t, "it was refused", repo.Hint(err) != "", true)
			p.undo()
			p.expectImage(before)
		})
	}
}

func TestWhatWasNotSavedIsNeverTouched(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo old >x.log; echo old >gone.log")
	p.set("private.exclude", "*.log")
	r := p.run("echo run >x.log; echo run >new.log; rm gone.log; echo oops >.env")
	for _, c := range r.Private.Files {
		assert.Equal(t, c.Path+" is said to be beyond undoing", c.Unsaved != "", c.Path == "x.log" || c.Path == "gone.log")
	}
	assert.Equal(t, "left", left(p.undo()), "gone.log, new.log, x.log")
	p.expect("cat x.log new.log .env", "run run secret")
}

func TestWhatCannotBeSavedNowIsNeverReplaced(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ key, value string }{
		"excluded":  {key: "private.exclude", value: "*.log"},
		"too large": {key: "private.max-size", value: "64KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "echo old >x.log")
			p.run("seq 30000 >x.log; seq 40000 >new.log; echo oops >.env")
			p.set(c.key, c.value)
			p.sh("echo mine >>x.log; echo mine >>new.log")
			assert.Equal(t, "left", left(p.undo()), "new.log, x.log")
			p.expect("tail -qn1 x.log new.log .env", "mine mine secret")
		})
	}
}

func TestASpecialFileIsNamedAndStays(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkfifo old.log; echo old >x.log")
	p.run("rm x.log; mkfifo x.log; echo oops >.env")
	p.expectWarning("old.log")
	assert.Equal(t, "left", left(p.undo()), "x.log")
	p.expect("test -p old.log; test -p x.log; cat .env", "secret")
}

func TestAPathThatACheckpointSkippedIsNotNew(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir build; echo old >build/out")
	p.set("private.exclude", "build")
	assert.Must(p.BeginSpan(ctx, repo.SpanOptions{Name: "Bash"}))(t)
	p.sh("echo run >build/out; echo oops >.env")
	p.set("private.exclude", "other")
	assert.Must(p.EndSpan(ctx, 0))(t)
	assert.Equal(t, "left", left(p.undo()), "build/out")
	p.expect("cat build/out .env", "run secret")
}

func TestWithoutCheckpointsNoPrivateFileIsTouched(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo tracked >b")
	earlier := p.run("echo run >.env; echo two >a")
	p.set("private.enabled", "false")
	u := p.revert(repo.RevertOptions{Span: earlier.Span.ID})
	assert.Equal(t, "actions whose private changes stay", len(u.Expired), 1)
	p.expect("cat a .env", "one run")

	p.run("rm b; echo b >>.gitignore")
	p.sh("echo private >b")
	assert.Refused(t, assert.ErrOf(p.Revert(ctx, repo.RevertOptions{})), repo.ErrDirty)
	p.expect("cat b", "private")
}
