package gitundo

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

type scenario struct {
	name              string
	only              string // The one ref format that it applies to.
	setup, run, since string // Scripts.
	done, left        string // What the outcome names. Counts of files are N.
	back              bool   // The summary is as before the run, once any commands in the outcome are typed.
	exact             bool   // So is every byte.
	same              string // A script whose output is as before the run.
	check             string // A script that must succeed afterwards.
}

const (
	idea      = "git checkout -qb idea; commit three; commit four; git checkout -q main;"
	conflict  = "git checkout -qb side HEAD~; commit other; git checkout -q main;"
	submodule = `git init -q -b main ../lib; (cd ../lib; commit lib)
		git -c protocol.file.allow=always submodule add -q ../lib vendor/lib; git commit -qm sub;`
	worktree = "git worktree add -q ../wt;"
	lfs      = `id=$(echo big | sha256sum | cut -c-64); big=.git/lfs/objects/aa/bb/$id;`
)

var scenarios = []scenario{
	{name: "folder deleted", setup: idea + "stash s", run: "rm -rf .git", done: "the whole folder", exact: true},
	{
		name: "folder made again", setup: idea + "git tag -am v v1; stash s1; stash s2; git config a.b c",
		run: "rm -rf .git; git init -q -b main --template=", only: "files", back: true, same: "git reflog --date=raw idea | tail -3",
		done: `N object files; the settings; the branch "idea"; the branch "main"; the tag "v1"; 2 stashes; the index`,
	},
	{
		name: "folder made again in another format", only: "reftable", setup: idea + "stash s",
		run: "rm -rf .git; git init -q --ref-format=files", done: "N object files; N files that git needs", back: true,
	},
	{
		name: "folder made again, with a commit", only: "files", run: "rm -rf .git; git init -q -b main --template=; commit new",
		done: `N object files; the old commits of the branch "main", as the branch "recovered-ID"`,
		left: `the branch "main"; the index`, check: "git log --branches --format=%s | grep two",
	},
	{
		name: "folder deleted, and a person starts again", only: "files", setup: idea, run: "rm -rf .git",
		since: "git init -q -b main --template=; commit mine", left: `the branch "main"; the index`,
		done:  `N object files; the branch "idea"; the old commits of the branch "main", as the branch "recovered-ID"`,
		check: "git log -1 --format=%s | grep mine",
	},
	{name: "HEAD ruined", run: "echo junk >.git/HEAD", done: "N files that git needs", exact: true},
	{name: "index ruined", run: "echo junk >.git/index", done: "N files that git needs", exact: true},
	{name: "settings ruined", run: "echo '[' >.git/config", done: "N files that git needs", exact: true},
	{name: "ref ruined", only: "files", setup: idea, run: "echo junk >.git/refs/heads/idea", done: `the branch "idea"`, exact: true},
	{name: "refs deleted", only: "files", setup: "stash s", run: "rm -r .git/refs", done: `the branch "main"; 1 stash`, back: true},
	{name: "objects deleted", run: "rm -rf .git/objects", done: "N object files", exact: true},
	{
		name: "objects ruined", setup: "git gc -q; commit three;" + lfs + "mkdir -p ${big%/*}; echo big >$big",
		run:  lfs + "for f in $big .git/objects/??/* .git/objects/pack/*; do rm -f $f; echo junk >$f; done",
		done: "N object files", exact: true,
	},
	{
		name: "refs deleted through git", setup: idea + "git tag v1; git symbolic-ref refs/link refs/heads/main; git pack-refs --all",
		run:  "git branch -qD idea; git tag -d v1; git symbolic-ref -d refs/link",
		done: `the branch "idea"; the ref "refs/link"; the tag "v1"`, back: true, same: "git reflog --date=raw idea | tail -3",
	},
	{
		name: "branch deleted and pruned", only: "files", setup: idea,
		run:  "git branch -qD idea; git reflog expire --expire=all --all; git prune",
		done: `N object files; 1 reflog; the branch "idea"`, back: true, same: "git reflog",
	},
	{name: "stashes expired", setup: "stash a; stash b", run: "git reflog expire --expire=all refs/stash", done: "2 stashes", back: true},
	{name: "stashes dropped", setup: "stash a; stash b; stash c", run: "git stash drop -q 2; git stash drop -q", done: "2 stashes", back: true},
	{
		name: "stashes cleared, and one made since", setup: "stash a; stash b", run: "git stash clear", since: "stash c",
		done: "2 stashes", check: `[ "$(git stash list --format=%gs | cut -c10- | xargs)" = "c b a" ]`,
	},
	{
		name: "hooks and settings", setup: "mkdir .git/hooks; echo : >.git/hooks/pre-push;" + idea,
		run: `git branch -qD idea; rm .git/hooks/pre-push; git config core.pager x; h=.git/hooks/reference-transaction
			printf '#!/bin/sh\nexit 1' >$h; chmod +x $h`,
		done: `the settings; the hook pre-push; the hook reference-transaction; the branch "idea"`, back: true, same: "ls .git/hooks",
	},
	{name: "settings changed since", run: "git config a.b 1", since: "git config a.c 2", left: "the settings", check: "git config a.b"},
	{
		name: "refs led elsewhere", only: "files", setup: "git clone -q --bare . ../other;" + idea,
		run:  "rm -r .git/refs; ln -s ../../other/refs .git/refs; echo ../../other >.git/commondir",
		done: `the file refs; the file commondir; the branch "idea"; the branch "main"`, back: true, same: "git -C ../other for-each-ref",
	},
	{
		name: "reflog is a symlink", only: "files", setup: idea + ": >../outside; ln -sf ../../../outside .git/logs/HEAD",
		run: "echo ref: refs/heads/idea >.git/HEAD", left: "the branches, stashes, HEAD and index", same: "cat ../outside",
	},
	{
		name: "commit", run: `commit three; git branch "it's;\$(x)"`,
		left: `the branch "it's;$(x)"; the branch "main"; the index`, check: "git log -1 --format=%s | grep three",
	},
	{name: "reset", run: `git branch "it's;\$(x)"; git reset -q --hard HEAD~`, done: "the index", left: `the branch "it's;$(x)"; the branch "main"`, back: true},
	{name: "checkout", setup: idea, run: "git checkout -q idea", done: "the index; HEAD", back: true},
	{name: "detached", setup: idea + "git checkout -q idea~", run: "git checkout -q main", done: "the index; HEAD", back: true},
	{name: "index refreshed since", run: "git rm -q --cached a; echo b >b; git add b", since: "touch -t 200001010000 b; git update-index --refresh", done: "the index", back: true},
	{name: "index changed since", run: "git rm -q --cached a", since: "echo b >b; git add b", left: "the index"},
	{name: "index locked", run: "git rm -q --cached a", since: ": >.git/index.lock", left: "the index"},
	{name: "split index", setup: "git update-index --split-index", run: "git rm -q --cached a; git update-index --no-split-index; rm .git/sharedindex.*", done: "the index", back: true},
	{name: "merge begun", setup: conflict, run: "! git merge side", done: "the index; " + operationTitle, back: true},
	{name: "rebase begun", setup: conflict, run: "! git rebase side", done: "the index; HEAD; " + operationTitle, back: true},
	{name: "cherry-pick abandoned", setup: conflict + "! git cherry-pick side", run: "git cherry-pick --abort", done: "the index; " + operationTitle, back: true},
	{name: "worktree deleted", setup: worktree, run: "rm -r .git/worktrees", done: "the whole folder of worktrees/wt", exact: true},
	{name: "worktree moved", setup: idea + worktree, run: "git -C ../wt checkout -q idea", done: "the index of worktrees/wt; HEAD of worktrees/wt", back: true, same: "git -C ../wt ls-files -s"},
	{name: "worktree made", run: "git worktree add -q --detach ../wt", left: "the git folder of worktrees/wt", check: "git -C ../wt status"},
	{name: "submodule deleted", setup: submodule, run: "rm -rf .git/modules", done: "the whole folder of modules/vendor/lib", exact: true},
	{
		name: "submodule damaged", setup: submodule + "git -C vendor/lib branch x",
		run:   "git -C vendor/lib branch -qD x; rm -rf .git/modules/vendor/lib/objects",
		done:  `N object files of modules/vendor/lib; the branch "x" of modules/vendor/lib`,
		check: "git -C vendor/lib fsck", same: "git -C vendor/lib branch",
	},
	{name: "folder made", only: "files", setup: "rm -rf .git", run: "git init -q; commit new", left: "the git folder"},
	{
		name: "SHA-256", only: "files", setup: "rm -rf .git; git init -q -b main --object-format=sha256; commit one;" + idea,
		run: "git branch -qD idea", done: `the branch "idea"`, back: true,
	},
}

// eachFormat runs test with each git. A git that has reftables is tried with those too.
func eachFormat(t *testing.T, test func(t *testing.T, refFormat string)) {
	t.Helper()
	testenv.EachGit(t, func(t *testing.T) {
		t.Run("files", func(t *testing.T) { test(t, "files") })
		if testenv.GitCommand(t, t.TempDir(), "init", "--ref-format=reftable").Run() == nil {
			t.Run("reftable", func(t *testing.T) { test(t, "reftable") })
		}
	})
}

func TestUndo(t *testing.T) {
	eachFormat(t, func(t *testing.T, refFormat string) {
		plain := newProject(t, refFormat, "")
		withIdea := plain.fork(t, idea)
		for _, s := range scenarios {
			if s.only == "" || s.only == refFormat {
				t.Run(s.name, func(t *testing.T) {
					t.Parallel()
					base := plain
					rest, hasIdea := strings.CutPrefix(s.setup, idea)
					if hasIdea {
						base = withIdea
					}
					s.test(t, base.fork(t, rest))
				})
			}
		}
	})
}

func doneNames(o Outcome) string {
	text := regexp.MustCompile(`\d+ (object )?files?`).ReplaceAllString(strings.Join(o.Done, "; "), "N ${1}files")
	return regexp.MustCompile(`recovered-\w+`).ReplaceAllString(text, "recovered-ID")
}

func (s scenario) test(t *testing.T, p *project) {
	summary := ""
	if s.back {
		summary = p.summary()
	}
	same := p.sh(s.same)
	p.run(s.run)
	p.sh(s.since)

	start := capture(t, p.gitDir)
	planned := p.undo(true)
	assert.Equal(t, "a dry run changed nothing", maps.Equal(capture(t, p.gitDir), start), true)
	outcome := p.undo(false)
	assert.Equal(t, "done", doneNames(outcome), s.done)
	assert.Equal(t, "left", leftNames(outcome), s.left)
	assert.Equal(t, "the dry run", fmt.Sprint(planned), fmt.Sprint(outcome))
	assert.Equal(t, "done a second time", doneNames(p.undo(false)), "")

	end := capture(t, p.gitDir)
	if s.exact {
		assert.Equal(t, "every byte is back", maps.Equal(end, p.before), true)
	}
	for path, n := range start {
		if Classify(path) == Object && !n.mode.IsDir() && end[path].version() == "" {
			t.Errorf("%s was deleted", path)
		}
	}
	p.sh("git fsck\n" + s.check)
	assert.Equal(t, s.same, p.sh(s.same), same)
	if s.back {
		for _, left := range outcome.Left {
			p.sh(left.Command)
		}
		assert.Equal(t, "summary", p.summary(), summary)
	}

	// Undoing the undo destroys nothing.
	p.before, p.after = start, end
	p.undo(false)
	if !maps.Equal(capture(t, p.gitDir), end) {
		p.sh("git fsck")
	}
}

// Each write by git, and each file that is restored, is in turn the last before a kill.
func TestRepeatAfterKill(t *testing.T) {
	eachFormat(t, func(t *testing.T, refFormat string) {
		realGit := testenv.Need(t, "git")
		bin := t.TempDir()
		budget := filepath.Join(bin, "budget")
		testenv.WriteFile(t, bin+"/git", fmt.Sprintf(`#!/bin/sh
			case "$4 $5" in "update-ref "*|"reflog "*|"symbolic-ref -m")
				read n <'%s'; [ "$n" -gt 0 ] || exit 128; echo $((n-1)) >'%[1]s'
			esac
			exec '%s' "$@"`, budget, realGit))
		assert.NoError(t, os.Chmod(bin+"/git", 0o755))

		p := newProject(t, refFormat, idea+"git branch side idea~; stash a; stash b; stash c")
		summary := p.summary()
		p.run("git checkout -q side; git branch -qD idea; git stash drop -q 2; git config a.b c")
		path := os.Getenv("PATH")
		t.Setenv("PATH", bin+":"+path)
		// Allowing one write to each attempt visits every state that a kill can leave.
		for attempts := 0; ; attempts++ {
			testenv.WriteFile(t, budget, "1\n")
			f := p.folder()
			restore := f.Restore
			f.Restore = func(paths []string) (map[string]string, error) {
				if testenv.ReadFile(t, budget) == "1\n" {
					assert.Must(restore(paths[:1]))(t)
				}
				return nil, os.ErrClosed
			}
			outcome, err := Undo(t.Context(), f, false)
			if err == nil && len(outcome.Left) == 0 {
				assert.Equal(t, "there were many steps", attempts > 6, true)
				break
			}
			if attempts > 30 {
				t.Fatalf("no progress: %v, %v", outcome, err)
			}
		}
		t.Setenv("PATH", path)
		assert.Equal(t, "summary", p.summary(), summary)
		p.sh("git fsck")
	})
}

func TestRepeatAfterKillInWholeFolder(t *testing.T) {
	p := newProject(t, "files", "stash s")
	p.run("rm -rf .git")
	for finished := false; !finished; {
		f := p.folder()
		restore := f.Restore
		f.Restore = func(paths []string) (map[string]string, error) {
			assert.Must(restore(paths[:1]))(t)
			return nil, os.ErrClosed
		}
		finished = assert.ErrOf(Undo(t.Context(), f, false)) == nil
	}
	assert.Equal(t, "every byte is back", maps.Equal(capture(t, p.gitDir), p.before), true)
	p.sh("git fsck")
}

func TestWithoutGit(t *testing.T) {
	p := newProject(t, "files", idea)
	p.run("git branch -qD idea; git config a.b c; rm -rf .git/objects")
	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	outcome := p.undo(false)
	assert.Equal(t, "done", doneNames(outcome), "N object files; the settings")
	assert.Equal(t, "left", leftNames(outcome), "the branches, stashes, HEAD and index")

	t.Setenv("PATH", path)
	assert.Equal(t, "done with git", doneNames(p.undo(false)), `the branch "idea"`)
	p.sh("git fsck")
}

func TestClassify(t *testing.T) {
	loose := "objects/ab/" + strings.Repeat("c", 38)
	for class, paths := range map[Class][]string{
		Object:  {loose, "objects/pack/pack-1.pack", "lfs/objects/aa/bb/cc"},
		Program: {"config", "config.worktree", "hooks/pre-commit", "hooks", "commondir", "info/attributes", "objects/info/alternates"},
		Ref:     {"HEAD", "packed-refs", "refs/heads/a/b", "logs/refs/stash", "reftable/tables.list", "MERGE_HEAD", "rebase-merge/done"},
		Index:   {"index", "sharedindex.abc"},
		Noise:   {"logs/HEAD", "index.lock", "refs/heads/a.lock", "FETCH_HEAD", "COMMIT_EDITMSG", "objects/info/commit-graph"},
		Other:   {"description", "info/exclude", "shallow"},
	} {
		for _, path := range paths {
			for _, prefix := range []string{"", "worktrees/w/", "modules/a/", "modules/vendor/lib/", "modules/a/modules/b/"} {
				assert.Equal(t, prefix+path, Classify(prefix+path), class)
			}
			assert.Equal(t, path+" matters", Matters(path, true), class != Index && class != Noise)
		}
	}
	assert.Equal(t, "a hook behind a misleading name", Classify("modules/a/rr-cache/hooks/pre-commit"), Program)
	assert.Equal(t, "an added object matters", Matters(loose, false), false)
}
