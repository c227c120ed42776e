package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// checkout is a shell whose scripts start in $G, a git checkout that tracks a, sub/b and rules for .env, *.json and build.
// Its helpers are run, which records a script, and tracked, which lists the files of snap's HEAD.
type checkout struct{ *shell }

const checkoutPrelude = `run() { snap exec --no-sandbox -- sh -ec "$1"; }
	tracked() { rm -rf $TMPDIR/out; snap checkout -q HEAD $TMPDIR/out; (cd $TMPDIR/out; find . ! -type d | cut -c3- | LC_ALL=C sort | xargs); }
	cd $G; `

func newCheckout(t *testing.T) checkout {
	t.Parallel()
	c := checkout{newGitShell(t)}
	c.do(`mkdir sub; echo a > a; echo b > sub/b; printf '%s\n' .env '*.json' build > .gitignore; git add -A; git commit -qm first`)
	return c
}

func (c checkout) do(script string, wanted ...string) string {
	c.Helper()
	return c.exits(0, checkoutPrelude+script, wanted...)
}

// gives requires the last line that a script prints.
func (c checkout) gives(script, want string) {
	c.Helper()
	out := c.do(script)
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if lines[len(lines)-1] != want {
		c.Fatalf("%s\ndid not end with %q:\n%s", script, want, out)
	}
}

// agreesWithGit requires a run in dir to record the files that git tracks or would add there.
func (c checkout) agreesWithGit(dir string) {
	c.Helper()
	want := c.do(`cd ` + dir + `; git ls-files -co --exclude-standard | LC_ALL=C sort | xargs`)
	c.gives(`cd `+dir+`; run true; tracked`, strings.TrimSpace(want))
	c.gives(`cd `+dir+`; snap id --against HEAD >/dev/null; test $(snap id --dir .) = $(snap id); snap status -s; echo clean`, "clean")
}

func eachCheckout(t *testing.T, tests map[string]func(checkout)) {
	testenv.EachGit(t, func(t *testing.T) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(newCheckout(t)) })
		}
	})
}

func TestSnapIgnoresAndTracksWhatGitDoes(t *testing.T) {
	const rules = `mkdir -p $HOME/.config/git build sub/build sub/deep; echo .envrc > $HOME/.config/git/ignore
		printf '%s\n' '*.tmp' /sub/anchored '!kept.json' >> .git/info/exclude; echo '*.pem' >> .gitignore; git config core.ignoreCase true
		for d in . sub; do for f in .envrc x.tmp anchored Key.PEM kept.json sample.json other.json build/keep build/out new; do echo $d/$f > $d/$f; done
		git add -f $d/sample.json $d/build/keep; done; `
	eachCheckout(t, map[string]func(checkout){
		"at the top": func(c checkout) {
			const gitFiles = `find .git -type f -exec cksum {} + | sort`
			before := c.do(rules + gitFiles)
			c.gives(`snap init -q; snap status -s | grep -c 'sample.json\|envrc'`, "2")
			c.agreesWithGit(".")
			assert.Equal(c, "git's files", c.do(gitFiles), before)
		},
		"in a subfolder": func(c checkout) {
			c.gives(rules+`cd sub; snap init -q; snap commit -q; tracked`, "b build/keep new sample.json")
			c.agreesWithGit("sub")
		},
		"in an ignored subfolder": func(c checkout) {
			c.do(rules + `snap init -q build`)
			c.agreesWithGit("build")
		},
		"under includeIf": func(c checkout) {
			c.do(`snap init -q; git config --global includeIf.gitdir:$G/.path work; git config --global includeIf.onbranch:side.path side
				run true; echo .envrc > $HOME/rules; git config -f $HOME/work core.excludesFile '~/rules'; echo x > .envrc`)
			c.agreesWithGit(".")
			c.do(`printf '%s\n' .envrc notes > $HOME/more; git config -f $HOME/side core.excludesFile $HOME/more; run true; git switch -qc side; echo n > notes`)
			c.agreesWithGit(".")
		},
		"a folder that git has nothing to do with": func(c checkout) {
			c.gives(`mkdir build; cd build; echo 1 > f; echo 2 > .env; snap init -q; snap commit -q; tracked`, "f")
			c.gives(`echo '*' > .gitignore; mkdir own; cd own; echo 1 > f; snap init -q; snap commit -q; tracked`, "f")
		},
		"a submodule": func(c checkout) {
			c.do(`git clone -q . ../lib; git submodule -q add ../lib lib; snap init -q`)
			c.gives(`run 'echo changed > lib/a'; tracked`, ".gitignore .gitmodules a sub/b")
			c.gives(`snap undo; cat lib/a`, "a")
		},
		"snap's own word wins": func(c checkout) {
			c.do(rules + `printf '%s\n' /sample.json /build sub '!.envrc' > .snapignore; snap init -q`)
			c.gives(`run true; tracked`, ".envrc .gitignore .snapignore a anchored new")
			c.gives(`run 'rm .snapignore'; run true; tracked`, ".envrc .gitignore a anchored new")
			c.gives(`snap commit -q; snap untrack sample.json a; run true; snap commit -q --allow-empty; tracked`,
				".envrc .gitignore anchored build/keep new sub/b sub/build/keep sub/new sub/sample.json")
		},
	})
}

func TestOnlyAPersonsGitAddTracksAPrivateFile(t *testing.T) {
	const (
		start  = `echo secret > .env; mkdir build; echo out > build/out; echo own > own; echo own >> .git/info/exclude; snap init -q; snap commit -q; `
		public = ".gitignore a sub/b"
	)
	eachCheckout(t, map[string]func(checkout){
		"a run adds": func(c checkout) {
			c.do(start+`run 'echo new > new.json; cp .env copy.json; git add -f .env build copy.json; git commit -qm oops; git add -f new.json'`, "still private", ".env")
			c.gives(`run true; snap commit -q --allow-empty; tracked`, public)
			c.do(`git rm -q --cached .env; run true; git add -f .env; run true`, `".env" was private`)
			c.gives(`tracked`, ".env "+public)
		},
		"a revert puts a run's index back": func(c checkout) {
			c.gives(start+`run 'git add -f .env'; run 'git rm -q --cached .env; echo 2 > a'; snap undo; git ls-files --error-unmatch .env; run true; tracked`, public)
		},
		"a run changes the rules": func(c checkout) {
			c.gives(start+`run ': > .git/info/exclude'; run true; tracked`, public)
			c.gives(`run 'rm -rf .git'; run true; tracked`, public)
		},
		"a run changes the settings": func(c checkout) {
			c.do(`echo .envrc > $HOME/rules; git config --global core.excludesFile $HOME/rules; echo x > .envrc; ` + start)
			c.gives(`run 'git config core.excludesFile /dev/null'; run true; tracked`, public)
		},
		"a person adds": func(c checkout) {
			c.do(start+`git add -f build/out; snap commit`, "private", "build/out")
			c.gives(`git add -f .env; snap status -s`, "A  .env")
		},
		"a run pulls": func(c checkout) {
			c.do(start + `git clone -q . ../theirs; cd ../theirs; echo 1 > sample.json; git add -f sample.json; git commit -qm sample`)
			c.gives(`run 'git pull -q ../theirs'; tracked`, ".gitignore a sample.json sub/b")
		},
	})
}

func TestGitIsAskedOnlyWhenItsFilesChange(t *testing.T) {
	eachCheckout(t, map[string]func(checkout){"counting": func(c checkout) {
		counter := c.root + "/bin/git"
		testenv.WriteFile(c, counter, "#!/bin/sh\necho \"$*\" >> $TMPDIR/calls\nexec "+assert.Must(exec.LookPath("git"))(c)+" \"$@\"\n")
		assert.NoError(c, os.Chmod(counter, 0o755))
		c.environ = append(c.environ, "PATH="+c.root+"/bin:"+os.Getenv("PATH"), "SNAP_AUTHOR_NAME=", "SNAP_AUTHOR_EMAIL=")
		c.do(`echo 1 > sample.json; echo 2 > .env; git add -f sample.json; snap init -q; run 'git add -f .env'; test -s $TMPDIR/calls`)
		c.gives(`: > $TMPDIR/calls; echo new > new; snap status; run 'echo 2 > a; echo 3 > b.json'; snap commit --allow-empty; echo calls: $(cat $TMPDIR/calls)`, "calls:")
	}})
}

func TestTroubleWithGitStopsNothingAndIsToldOnce(t *testing.T) {
	tests := map[string]func(checkout){}
	for name, damage := range map[string]string{
		"index":    `echo junk > .git/index`,
		"settings": `echo '[half' >> .git/config`,
		"HEAD":     `: > .git/HEAD`,
		"emptied":  `rm -rf .git/*`,
		"pipe":     `rm .git/config; mkfifo .git/config`,
		"link":     `rm -rf .git; echo 'gitdir: nowhere' > .git`,
		"rules":    `head -c 20000 /dev/zero | tr '\0' x > .git/info/exclude`,
		"lock":     `touch -t 202001010000 .git/index.lock`,
		"owner":    `chown -R 65534 .git`,
	} {
		tests[name] = func(c checkout) {
			if name == "owner" && os.Geteuid() != 0 {
				c.Skip("only root can give a repository away")
			}
			c.environ = append(c.environ, "SNAP_AUTHOR_NAME=")
			c.do(`echo '*.tmp' >> .git/info/exclude; echo .envrc > $HOME/rules; git config core.excludesFile $HOME/rules; git config user.name Local
				snap init -q; snap commit -q; cp -a .git ../good; ` + damage)
			const work = `echo 1 > x.tmp; snap status; run 'echo 2 > .envrc; echo 3 > new'; snap commit --allow-empty`
			out := c.do(work)
			assert.Equal(c, "warnings in "+out, strings.Count(out, "snap carries on"), 1)
			c.gives(`tracked`, ".gitignore a new sub/b")
			c.do(`snap log -1`, "Author: Local")
			c.do(`rm -rf .git; cp -a ../good .git; `+work+`; `+damage+`; snap status`, "snap carries on")
		}
	}
	eachCheckout(t, tests)
}

func TestWithoutGitACheckoutIsAPlainDirectory(t *testing.T) {
	c := newCheckout(t)
	out := c.do(`echo own >> .git/info/exclude; echo 1 > own; PATH=${PATH%%:*}; snap init -q; snap commit -q; snap cat own`)
	assert.Equal(t, "the output", out, "1\n")
}

func TestTheIDOfAFolderDependsOnNoSetting(t *testing.T) {
	c := newCheckout(t)
	before := c.do(`echo 1 > own; echo 2 > .envrc; chmod 600 a; snap id --dir .`)
	after := c.do(`echo own >> .git/info/exclude; mkdir -p $HOME/.config/git; echo .envrc > $HOME/.config/git/ignore
		snap config -q --global core.ignore sub; snap config -q --global core.modes executable; snap id --dir .`)
	assert.Equal(t, "the id", after, before)
}

func TestTheAuthorIsGits(t *testing.T) {
	eachCheckout(t, map[string]func(checkout){"settings": func(c checkout) {
		c.environ = append(c.environ, "SNAP_AUTHOR_NAME=", "SNAP_AUTHOR_EMAIL=")
		c.do(`snap init -q sub`)
		for _, change := range []string{
			`git config --global includeIf.gitdir:$G/.path work`,
			`git config -f $HOME/work user.email work@example.com`,
			`git config user.name Local`,
			`git config --global author.name Writer`,
			`export GIT_AUTHOR_EMAIL=variable@example.com`,
			`git config --global --unset user.email; rm $HOME/work; export EMAIL=last@example.com`,
		} {
			c.do(change + `; cd sub; snap commit -q --allow-empty; snap log -1 | grep -F "Author: $(git var GIT_AUTHOR_IDENT | sed 's/>.*/>/')"`)
		}
	}})
}
