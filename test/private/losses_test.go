package private

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// These are the ways in which work was lost, or a secret recorded, before there were checkpoints.

func TestIgnoredFilesAreNamedAndComeBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, `printf 'SQLite format 3\0users orders' >app.db; mkdir -p node_modules/x; echo code >node_modules/x/index.js; ln -s x node_modules/y`)
	before := p.image()
	r := p.run(`echo oops >.env; printf 'SQLite format 3\0users' >app.db; rm -r node_modules`)
	assert.Equal(t, "named", changed(r.Private.Files), "modified .env, modified app.db, deleted node_modules/x/index.js, deleted node_modules/y")
	assert.Equal(t, "undone", changed(p.undo().Changes), "modified .env, modified app.db, added node_modules/x/index.js, added node_modules/y")
	p.expectImage(before)
}

func TestWhatGitDestroysComesBack(t *testing.T) {
	t.Parallel()
	const summary = "git fsck; git log --all --format=%H; git stash list; git status --short"
	for _, script := range []string{"git rm -qrf .; git clean -qfdx", "rm -rf .git"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, gitInit+"echo notes >notes.log; echo two >a; git commit -qam unpushed; echo three >a; git stash -q")
			before, gitBefore := p.image(), p.sh(summary)
			p.run(script)
			p.undo()
			p.expectImage(before)
			assert.Equal(t, "git", p.sh(summary), gitBefore)
		})
	}
}

func TestAHookIsNamedAndRemoved(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit)
	r := p.run(`printf '#!/bin/sh\ntrue' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	assert.Equal(t, "named", fmt.Sprint(r.Private.Git[0].Programs), "[hooks/pre-commit]")
	p.sh("git commit -q --allow-empty -m mine")
	p.undo()
	p.expect("ls .git/hooks; git log --format=%s", "mine first")
}

func TestAnEditInASubmoduleComesBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.sh(gitInit + `git init -q ../lib; (cd ../lib; echo lib >f; git add f; git commit -qm lib)
		git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm lib`)
	assert.Must(p.Store().ImportGit(ctx, p.Root(), repo.GitOptions{Force: true}))(t)
	_, _, err := p.Reset(ctx, "main", repo.ResetOptions{Soft: true})
	assert.NoError(t, err)
	p.sh("echo edit >>lib/f")
	r := p.run("echo oops >lib/f")
	assert.Equal(t, "named", changed(r.Private.Files), "modified lib/f")
	p.undo()
	p.expect("cat lib/f; git -C lib status --short", "lib edit M f")
}

// mercurial defines hg_commit and hg_log. Without Mercurial they imitate its habit of appending to several files.
func mercurial() string {
	if _, err := exec.LookPath("hg"); err == nil {
		return `export HGRCPATH= HGUSER=test; [ -d .hg ] || hg init
			hg_commit() { hg commit -qAm "$1" a; }; hg_log() { hg verify -q; hg log -r : -T '{desc} '; };`
	}
	return `mkdir -p .hg/store; hg_commit() { echo "$1" >>.hg/store/00changelog.i; echo "$1" >.hg/store/"$1".i; }
		hg_log() { for name in $(cat .hg/store/00changelog.i); do cat .hg/store/$name.i; done; };`
}

func TestMercurialGoesBackWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	p := newProject(t, mercurial()+"hg_commit first")
	before := p.image()
	const run = "echo two >a; hg_commit run"
	p.run(mercurial() + run)
	p.undo()
	p.expectImage(before)

	r := p.run(mercurial() + run)
	p.sh(mercurial() + "echo three >>a; hg_commit person; echo two >a")
	assert.Equal(t, "left", left(p.revert(repo.RevertOptions{Span: r.Span.ID})), ".hg")
	p.expect(mercurial()+"hg_log; cat a", "first run person one")
}

func TestARuleThatIgnoresEverythingIsUndone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	before := p.image()
	p.run("echo '*' >.gitignore; echo junk >junk")
	p.undo()
	p.expectImage(before)
	p.run("echo new >new")
	assert.Equal(t, "recording is on", p.isIn("main", "new"), true)
}

func TestASecretOutlivesItsRule(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	assert.Must(p.Store().CreateTag(ctx, "good", "main", repo.TagOptions{}))(t)
	before := p.image()
	p.run(": >.gitignore")
	p.run("echo two >a")
	p.revert(repo.RevertOptions{To: "good"})
	p.expectImage(before)
	p.expectInNoCommit(".env")
}

func TestASecretOutlivesALabelWithoutItsRule(t *testing.T) {
	t.Parallel()
	p := newProject(t, "rm .env .gitignore")
	assert.Must(p.Store().SetLabel(ctx, "old", "main", repo.LabelOptions{}))(t)
	p.sh(baseFiles)
	p.commit()
	before := p.image()
	assert.Must(p.Switch(ctx, "old", repo.SwitchOptions{}))(t)
	p.run("echo two >a")
	assert.Must(p.Switch(ctx, "main", repo.SwitchOptions{}))(t)
	p.expectImage(before)
	p.expectInNoCommit(".env")
}

func TestModeAndAttributeSurviveAnUndo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "chmod 664 a .env")
	for _, name := range []string{"a", ".env"} {
		err := unix.Setxattr(p.path(name), "user.note", []byte("kept"), 0)
		if errors.Is(err, unix.ENOTSUP) {
			t.Skip("this filesystem has no extended attributes")
		}
		assert.NoError(t, err)
	}
	before := p.image()
	assert.Equal(t, "the attribute", before["a"].Xattrs, "user.note=kept")
	p.run("echo more >>a; echo more >>.env")
	p.undo()
	p.expectImage(before)

	p.sh("chmod 000 a .env")
	before = p.image()
	p.run("rm -f a .env")
	p.undo()
	p.expectImage(before)
}

func TestAFolderThatWasIgnoredTooLateCanBeUntracked(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.step("setup", "mkdir .venv; echo python >.venv/python")
	p.step("setup", "echo .venv >>.gitignore")
	p.expectWarning(`still tracked: ".venv"`)
	assert.Must(p.Untrack(ctx, []string{".venv"}))(t)
	r := p.run("echo oops >.venv/python")
	assert.Equal(t, "tracked", p.isIn("main", ".venv"), false)
	assert.Equal(t, "named", changed(r.Private.Files), "modified .venv/python")
	p.undo()
	p.expect("cat .venv/python", "python")
}

func TestAHookedSpanIsSavedThoughTheLabelHasMoved(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.moveLabel()
	p.sh("echo draft >draft")
	assert.Must(p.BeginSpan(ctx, repo.SpanOptions{Name: "Bash"}))(t)
	p.sh("rm draft")
	r := assert.Must(p.EndSpan(ctx, 0))(t)
	assert.Equal(t, "named", changed(r.Private.Files), "deleted draft")
	p.undo()
	p.expect("cat draft", "draft")
}

func TestARunTellsHowMuchItAddedToHistory(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	const size = 1 << 20
	r := p.run(fmt.Sprintf("head -c %d /dev/urandom >big; head -c %[1]d /dev/urandom >big.log", size))
	assert.Equal(t, fmt.Sprint(r.Added, " bytes are those of the tracked file alone"), r.Added >= size && r.Added < size*11/10, true)
}
