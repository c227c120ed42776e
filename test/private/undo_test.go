package private

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestAPrivateFileGetsItsTimeBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir build; echo old >build/out; touch -t 200102030405 build/out .env")
	before := p.image()
	p.run("echo new >build/out; touch .env")
	p.undo()
	p.expectImage(before)
	assert.Equal(t, "the year", assert.Must(os.Stat(p.path("build/out")))(t).ModTime().Year(), 2001)
}

func TestTextMergesByLineAndNeverGetsMarkers(t *testing.T) {
	t.Parallel()
	p := newProject(t, "seq 9 >.env; seq 3 >x.log")
	r := p.run("(echo run; seq 2 9) >.env; echo run >x.log; echo two >a")
	p.sh("echo mine >>.env; echo mine >x.log")
	u := p.undo()
	assert.Equal(t, "merged", fmt.Sprint(u.Merged), "[.env]")
	assert.Equal(t, "left", left(u), "x.log")
	p.expect("cat .env x.log a", "1 2 3 4 5 6 7 8 9 mine mine one")
	assert.Equal(t, "what the merge replaced", strings.HasPrefix(p.saved(u.Action+"^", ".env"), "run\n"), true)
	assert.Equal(t, "the old text", p.saved(r.Span.ID+"^", "x.log"), "1\n2\n3\n")
}

func TestLaterWorkStaysAndIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, `printf '\0old' >binary.log; echo old >deleted.log`)
	p.run(`printf '\0run' >binary.log; echo run >deleted.log; mkdir build; echo run >build/edited; echo run >build/same`)
	p.sh(`printf '\0mine' >binary.log; rm deleted.log; echo mine >>build/edited; echo mine >build/mine`)
	u := p.undo()
	assert.Equal(t, "left", left(u), "binary.log, build/edited, deleted.log")
	p.expect("tail -c 4 binary.log; echo; ls build *.log", "mine binary.log build: edited mine")
	assert.Equal(t, "the old bytes", p.saved(u.Left[0].Action+"^", "binary.log"), "\x00old")
}

func TestADatabaseGoesBackWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, run, since, unit string }{
		"side files": {
			setup: "seq 9 >app.db; echo old >app.db-wal", run: "echo run >>app.db; rm app.db-wal",
			since: "echo later >app.db-shm", unit: "app.db",
		},
		"folder": {
			setup: "mkdir -p build/base; echo 16 >build/PG_VERSION; echo old >build/base/1", run: "echo run >build/base/1; echo run >build/base/2",
			since: "echo later >build/base/3", unit: "build",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.setup)
			before := p.image()
			p.run(c.run)
			p.undo()
			p.expectImage(before)

			p.run(c.run + "; echo oops >.env")
			p.sh(c.since)
			want := p.image()
			want[".env"] = before[".env"]
			assert.Equal(t, "left", left(p.undo()), c.unit)
			p.expectImage(want)
		})
	}
}

func TestADatabaseThatIsTrackedNowKeepsItsSideFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo old >app.db; echo old >app.db-wal")
	r := p.run("echo run >app.db; echo run >app.db-wal; echo oops >.env")
	p.sh("echo '!app.db' >>.gitignore")
	p.commit()
	assert.Equal(t, "left", left(p.revert(repo.RevertOptions{Span: r.Span.ID})), "app.db")
	p.expect("cat app.db app.db-wal .env", "run run secret")
}

func TestAnOpenFileStaysUntilTheJobIsFinished(t *testing.T) {
	t.Parallel()
	for name, tracked := range map[string]string{"private only": "", "with a commit": "; echo two >a"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "echo old >app.db; echo old >app.db-wal")
			before := p.image()
			r := p.run("echo run >app.db; echo run >app.db-wal; echo oops >.env" + tracked)
			writer := testenv.StartAppender(t, p.path("app.db-wal"))
			_, err := p.Revert(ctx, repo.RevertOptions{})
			assert.Refused(t, err, repo.ErrIncomplete)
			assert.Equal(t, "the process is named", strings.Contains(fmt.Sprint(err), strconv.Itoa(writer.PID)), true)
			p.expect("cat app.db app.db-wal .env a", "run run secret one")

			span := r.Span.ID[:12]
			assert.Equal(t, "the next step", repo.Hint(err), "once that is put right, revert the span "+span+" again")
			writer.Stop()
			p.revert(repo.RevertOptions{Span: span})
			p.expectImage(before)
		})
	}
}

func TestDeletedRefsComeBackAndMovedOnesStay(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit+"git branch idea; echo wip >a; git stash -q")
	p.run("git branch -qD idea; git stash clear; git commit -q --allow-empty -m run")
	u := p.undo()
	p.expect("git fsck; git branch --format='%(refname:short)'; git show stash:a; git log --format=%s", "idea main wip run first")
	moved := u.Git[0].Left[0]
	assert.Equal(t, "left", moved.What, `the branch "main"`)
	p.expect(moved.Command+"; git log --format=%s", "first")
}

func TestObjectsThatOneStepMadeAndAnotherDestroyedComeBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit)
	p.step("agent", "echo two >a; git commit -qam run")
	p.step("agent", "rm -rf .git/objects")
	p.revert(repo.RevertOptions{Run: "agent"})
	p.expect("git fsck; git log --format=%s; cat a", "run first one")
}

func TestHardLinksAreJoinedAndParted(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a private name leaves": "cp x.log new; mv new x.log",
		"a tracked name leaves": "cp a new; mv new a; echo oops >.env",
		"a copy joins":          "ln -f a copy.log",
		"all are deleted":       "rm a x.log y.log",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "ln a x.log; ln a y.log; cp a copy.log; touch -t 200102030405 copy.log")
			before := p.image()
			p.run(script)
			after := p.image()
			p.undo()
			p.expectImage(before)
			p.undo()
			p.expectImage(after)
		})
	}
}

func TestALockedFileWithManyNamesKeepsItsMode(t *testing.T) {
	t.Parallel()
	p := newProject(t, "for i in $(seq 40); do mkdir -p build/$i; ln .env build/$i/x; done; chmod 000 .env")
	before := p.image()
	p.run("rm -rf .env build")
	after := p.image()
	for _, want := range []testenv.Image{before, after, before} {
		assert.Equal(t, "left", left(p.undo()), "")
		p.expectImage(want)
	}
}

func TestAnEmptyPrivateFolderComesBackPrivate(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir build")
	p.run(": >.gitignore")
	p.run("rmdir build")
	p.undo()
	p.run("echo built >build/out")
	p.expectInNoCommit("build")
}

func TestAPrivateFileThatReplacesATrackedFolderStaysPrivate(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo secret >build")
	p.run(": >.gitignore")
	p.run("rm build; mkdir build; echo tracked >build/a; chmod 555 build")
	p.undo()
	p.run("echo two >a")
	p.expect("cat build", "secret")
	assert.Equal(t, "tracked", p.isIn("main", "build"), false)
}

func TestTrackedFilesComeBackIntoAReadOnlyPrivateFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir d; echo tracked >d/a")
	before := p.image()
	p.step("agent", "rm -r d; echo d >>.gitignore")
	p.step("agent", "mkdir d; echo private >d/b; chmod 555 d")
	p.revert(repo.RevertOptions{Run: "agent"})
	p.expectImage(before)
}

func TestAHardLinkComesBackBeneathALockedFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir -p d/e; ln a d/e/a")
	p.sh("chmod 666 d")
	before := p.image()
	p.run("rm a")
	p.undo()
	p.expectImage(before)
}

func TestSettingsAreNamedAndUndoneAndNoObjectIsDeleted(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit)
	settings := p.sh("cat .git/config")
	r := p.run("git config core.pager run; echo loose | git hash-object -w --stdin >../id")
	assert.Equal(t, "named", fmt.Sprint(r.Private.Git[0].Programs), "[config]")
	p.undo()
	assert.Equal(t, "the settings", p.sh("cat .git/config"), settings)
	p.expect("git cat-file blob $(cat ../id)", "loose")
}

func TestSettingsAreNeverMergedByLine(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit+"git config a.b old; git config c.d e; git config f.g h")
	p.run("git config a.b run; echo oops >.env")
	p.sh("git config mine.key mine")
	assert.Equal(t, "left", p.undo().Git[0].Left[0].What, "the settings")
	p.expect("git config a.b; git config mine.key; cat .env", "run mine secret")
}

func TestTheIndexAndHeadGoBackOnlyIfNothingElseMovedThem(t *testing.T) {
	t.Parallel()
	const run = "git checkout -q idea; git add -f x.log; echo oops >.env;"
	for name, c := range map[string]struct{ run, since, want string }{
		"nothing else":       {run: run, want: "main .gitignore a"},
		"the run commits":    {run: run + "git commit -qm run", want: "idea .gitignore a x.log"},
		"a person adds":      {run: run, since: "git add -f y.log", want: "idea .gitignore a x.log y.log"},
		"a person goes away": {run: run, since: "git checkout -qb mine", want: "mine .gitignore a x.log"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, gitInit+"git branch idea; echo x >x.log; echo y >y.log")
			p.run(c.run)
			p.sh(c.since)
			p.undo()
			p.expect("git fsck --no-dangling; cat .env; git branch --show-current; git ls-files", "secret "+c.want)
		})
	}
}

func TestAGitFolderOutsideTheDirectoryIsCovered(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit+`mkdir ../main; mv .git a .gitignore .env ../main; git -C ../main branch idea
		git -C ../main worktree add -q -b work ../work`)
	r := p.run("git branch -qD idea; git rm -q --cached a; echo : >../main/.git/hooks/pre-push")
	assert.Equal(t, "named", r.Private.Git[0].Folder, filepath.Join(p.top, "main/.git"))
	p.undo()
	p.expect("git fsck; git branch --format='%(refname:short)'; git status --short; ls ../main/.git/hooks", "idea main work")
}

func TestABareUndoTakesTheLastActionThatMatters(t *testing.T) {
	t.Parallel()
	p := newProject(t, gitInit)
	p.run("echo two >a")
	p.run("echo oops >.env")
	p.run("git add a")
	p.undo()
	p.expect("cat a .env", "two secret")

	p.run("echo three >a")
	p.run("git add a")
	p.run("true")
	p.undo()
	p.expect("cat a .env", "two secret")
}

func TestABareUndoPassesOverAutomaticCommitsButNotAPersons(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.run("echo two >a; echo oops >.env")
	p.sh("echo mine >b")
	p.run("true") // It commits the edit as it begins.
	p.undo()
	p.expect("cat a .env b", "one secret mine")

	p.run("echo three >a; echo oops >.env")
	p.sh("echo committed >b")
	p.commit()
	p.sh("echo later >c")
	p.run("true")
	before := p.image()
	assert.Refused(t, assert.ErrOf(p.Revert(ctx, repo.RevertOptions{})), repo.ErrInvalid)
	p.expectImage(before)
}

func TestARevertTakesWhatItIsAskedFor(t *testing.T) {
	t.Parallel()
	const all = "cat a .env x.log y.log"
	for name, c := range map[string]struct {
		options repo.RevertOptions
		span    bool
		want    string
	}{
		"run":          {options: repo.RevertOptions{Run: "agent"}, want: "one secret old other"},
		"span":         {span: true, want: "two second old other"},
		"to":           {options: repo.RevertOptions{To: "good"}, want: "one secret old old"},
		"private path": {options: repo.RevertOptions{Run: "agent", Paths: []string{".env"}}, want: "two secret run other"},
		"tracked path": {options: repo.RevertOptions{Run: "agent", Paths: []string{"a"}}, want: "one second run other"},
		"both paths":   {options: repo.RevertOptions{Run: "agent", Paths: []string{"a", "x.log"}}, want: "one second old other"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "echo old >x.log; echo old >y.log")
			assert.Must(p.Store().CreateTag(ctx, "good", "main", repo.TagOptions{}))(t)
			p.step("agent", "echo first >.env")
			middle := p.step("agent", "echo run >x.log")
			p.run("echo other >y.log")
			p.step("agent", "echo second >.env; echo two >a")
			if c.span {
				c.options.Span = middle.Span.ID
			}
			after := p.image()

			c.options.DryRun = true
			planned := p.revert(c.options)
			p.expectImage(after)
			c.options.DryRun = false
			done := p.revert(c.options)
			p.expect(all, c.want)
			assert.Equal(t, "the dry run", changed(planned.Changes), changed(done.Changes))

			p.undo()
			p.expectImage(after)
		})
	}
}

func TestAPathThatChangesSidesWithinARunComesBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mkdir d; echo tracked >d/a; echo private >d/x.log; ln a linked.log")
	before := p.image()
	p.step("agent", "echo more >>a; rm -r d; echo file >d; echo a >>.gitignore")
	p.step("agent", "rm a")
	p.step("agent", "echo private >a")
	after := p.image()
	assert.Equal(t, "left by a dry run", left(p.revert(repo.RevertOptions{Run: "agent", DryRun: true})), "")
	assert.Equal(t, "left", left(p.revert(repo.RevertOptions{Run: "agent"})), "")
	p.expectImage(before)
	p.undo()
	p.expectImage(after)
}

func TestAbortingARevertPutsPrivateFilesBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	r := p.run("echo two >a; echo run >.env; echo run >x.log")
	p.sh("echo three >a")
	p.commit()
	before := p.image()
	_, err := p.Revert(ctx, repo.RevertOptions{Span: r.Span.ID})
	_ = assert.As[*repo.ConflictError](t, err)
	p.expect("cat .env; test ! -e x.log", "secret")
	assert.Must(p.AbortMerge(ctx))(t)
	p.expectImage(before)
}

func TestARunThatLocksFoldersIsUndone(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"root":          "echo two >a; echo oops >.env; echo new >x.log; chmod 555 .",
		"tracked":       "echo two >d/a; echo oops >d/x.log; chmod 000 d",
		"private":       "echo oops >build/sub/out; chmod 000 build/sub/out build/sub build",
		"linked":        "rm build/sub/out; echo oops >build/sub/out; chmod 000 d",
		"new and empty": "mkdir -p node_modules/x e; echo new >node_modules/x/y; chmod 000 node_modules/x node_modules e",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "mkdir -p d build/sub; echo one >d/a; echo old >d/x.log; ln d/x.log build/sub/out")
			before := p.image()
			p.run(script)
			after := p.image()
			p.undo()
			p.expectImage(before)
			p.undo()
			p.expectImage(after)
		})
	}
}
