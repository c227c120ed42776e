package cli

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/snap/snap/test/testenv"
)

// gitCases runs each as a parallel subtest, with each git. Its shell is that of [newGitShell].
func gitCases(t *testing.T, all map[string]func(*shell)) {
	testenv.EachGit(t, func(t *testing.T) {
		for name, test := range all {
			t.Run(name, func(t *testing.T) { test(newGitShell(t)) })
		}
	})
}

// inCheckout begins a script in $G. all commits everything there.
const inCheckout = `cd $G; all() { git add -A; git commit -qm "$1"; }
	`

const hidingFilter = `git config filter.hide.clean 'tr a-z n-za-m'; git config filter.hide.smudge 'tr a-z n-za-m'; echo 'secret* filter=hide' > .gitattributes
	`

// sameAsGitAdd requires that the exported branch out has the tree that `git add -A` makes of $G.
func (sh *shell) sameAsGitAdd(repository string) {
	sh.Helper()
	sh.prints(`git -C `+repository+` fsck --strict --no-dangling 2>/dev/null; git -C `+repository+` rev-parse out^{tree}`, sh.must(`cd $G; git add -A 2>/dev/null; git write-tree`))
}

func TestExportGivesGitWhatGitAddWould(t *testing.T) {
	gitCases(t, map[string]func(*shell){
		"a filter that hides": func(sh *shell) {
			sh.must(inCheckout + hidingFilter + `echo plain > secret; echo same > secret2; all one; snap init -q; snap git import -q`)
			sh.prints(`cd $G; snap status -s`, "")
			sh.must(`cd $G; snap exec -q -- sh -c 'echo more >> secret; mkdir d; echo new > d/secret3'; snap git export -q . main:out; snap git export -q $OUT main:out`)
			sh.sameAsGitAdd("$G")
			sh.must(`cd $G; snap exec -q -- touch d/later; snap git export -q $OUT main:out; git clone -q snap::$G ../c; git -C ../c branch -q out`)
			for _, dest := range []string{"$OUT", "../c"} {
				sh.sameAsGitAdd(dest)
				sh.prints(`git -C `+dest+` cat-file --batch-all-objects --batch | grep -ac '^plain$\|^same$\|^new$' || :`, "0\n")
			}
			sh.exits(0, `cd $G; rm $SNAP_HOME/stores/g-*/cache/git.db; snap git import $OUT out:main`, "up to date")
		},
		"a filter that is missing or fails": func(sh *shell) {
			sh.must(inCheckout + hidingFilter + `echo plain > secret; snap init -q; snap commit -qm one`)
			sh.exits(1, `snap --store $SNAP_HOME/stores/g-* git export $OUT`, `"hide"`, "share.allow secret")
			sh.exits(1, `cd $G; git config filter.hide.clean false; snap git export $OUT`, `could not convert "secret"`)
			sh.exits(1, `cd $G; git config --remove-section filter.hide; snap git export $OUT`, "not set up")
			sh.prints(`git -C $OUT cat-file --batch-all-objects --batch | grep -ac plain || :`, "0\n")
			sh.prints(`cd $G; snap config -q share.allow secret; snap git export -q $OUT; git -C $OUT show main:secret`, "plain\n")
		},
		"git-crypt": func(sh *shell) {
			testenv.Need(sh.T, "git-crypt")
			sh.must(inCheckout + `git-crypt init; echo 'key filter=git-crypt' > .gitattributes; echo plain > key; all one
				snap init -q; snap git import -q; snap exec -q -- sh -c 'echo more >> key'; snap git export -q $OUT main:out`)
			sh.sameAsGitAdd("$OUT")
			sh.prints(`git -C $OUT show out:key | grep -ac GITCRYPT`, "1\n")
		},
		"git-lfs": func(sh *shell) {
			testenv.Need(sh.T, "git-lfs")
			sh.must(inCheckout + `git lfs install --skip-repo; git lfs track '*.bin'; seq 900 > a.bin; all one
				snap init -q; snap git import -q; snap exec -q -- sh -c 'seq 5000 > b.bin'; snap git export -q $OUT main:out`)
			sh.sameAsGitAdd("$OUT")
			sh.prints(`git clone -q -b out file://$OUT ../c; cat ../c/*.bin | wc -l`, "5900\n")
			sh.must(`cd $G; snap init -q --bare ../far; snap push -q $G/../far main`)
		},
		"line ends": func(sh *shell) {
			sh.must(inCheckout + `printf 'a\r\n' > kept; all one; printf '* text=auto\nraw -text\nid ident\n' > .gitattributes; all two; snap init -q; snap git import -q
				for f in kept new raw; do printf 'b\r\n' >> $f; done; printf '\0\r\n' > binary; echo '$Id: x $' > id; snap commit -qm three; snap git export -q $OUT main:out`)
			sh.sameAsGitAdd("$OUT")
		},
		"a sparse checkout": func(sh *shell) {
			sh.must(inCheckout + `mkdir -p a b/c; for f in a/f a/gone b/f b/c/f; do echo $f > $f; done; all one; git sparse-checkout set a; snap init -q; snap git import -q
				snap exec -q -- sh -c 'echo more >> a/f'; snap git export -q . main:out; snap exec -q -- rm a/gone; snap git export -q . main:out`)
			sh.prints(`git -C $G diff --name-status main out`, "M\ta/f\nD\ta/gone\n")
		},
		"a file that only snap tracks": func(sh *shell) {
			sh.must(inCheckout + `echo .env > .gitignore; echo '!.env' > .snapignore; all one; mkdir d; echo key | tee .env > d/.env; snap init -q; snap commit -qm one`)
			sh.exits(0, `cd $G; snap git export $OUT main:out`, "git ignores .env, d/.env", "share.allow")
			sh.sameAsGitAdd("$OUT")
			sh.prints(`cd $G; snap config -q share.allow d/.env; touch more; snap commit -qm two; snap git export -q $OUT main:out 2>/dev/null; git -C $OUT ls-tree -r --name-only out | grep env`, "d/.env\n")
		},
	})
}

func TestPushAndBundleRefuseAFilteredFile(t *testing.T) {
	sh := newGitShell(t)
	sh.must(inCheckout + hidingFilter + `echo plain > secret; snap init -q; snap commit -qm one; snap init -q --bare ../far; snap remote add far ../far
		rm secret; echo plain > own; echo 'own filter=hide' > .git/info/attributes; snap commit -qm two`)
	for _, path := range []string{"secret", "own"} {
		for _, command := range []string{`push far main`, `bundle create ../b`} {
			sh.exits(1, `cd $G; snap `+command, `"`+path+`"`, "share.allow "+path)
		}
		sh.must(`test ! -e ../b; test -z "$(ls ../far/packs)"; cd $G; snap config -q share.allow secret ` + path)
	}
	sh.must(`cd $G; snap push -q far main; snap bundle create -q ../b`)
}

// needReftable skips a test under a git that is too old for it.
func (sh *shell) needReftable() {
	if sh.must(`git init -q --ref-format=reftable ../probe 2>/dev/null && echo yes || :`) == "" {
		sh.Skip("this git has no reftable")
	}
}

func TestImportReadsWhateverGitDoes(t *testing.T) {
	all := map[string]func(*shell){}
	for name, change := range map[string]string{
		"JGit's pack names": `git gc -q; for f in .git/objects/pack/pack-*; do mv $f .git/objects/pack/pack-$(printf %040d 1).${f##*.}; done`,
		"symlinked objects": `mv .git/objects ../objects; ln -s ../../objects .git/objects`,
		"litter under refs": `touch .git/refs/heads/main.lock; echo x > .git/refs/heads/.DS_Store; echo x > .git/refs/.DS_Store`,
		"Latin-1 settings":  `printf '[user]\n\tname = J\366rg\n' >> .git/config`,
		"reftable":          `git refs migrate --ref-format=reftable`,
	} {
		all[name] = func(sh *shell) {
			if name == "reftable" {
				sh.needReftable()
			}
			sh.must(history + `cd $G; ` + change)
			sh.roundTrip()
		}
	}
	gitCases(t, all)
}

func TestExportMovesRefsAsGitWould(t *testing.T) {
	gitCases(t, map[string]func(*shell){
		"after a fetch that was cut off": func(sh *shell) {
			sh.must(history + `snap -C $S git import -q $G; git init -q --bare $OUT; git -C $G cat-file commit main | git -C $OUT hash-object -w -t commit --stdin
				git -C $G cat-file tree main~1 | git -C $OUT hash-object -w -t tree --stdin; snap -C $S git export -q $OUT; git -C $OUT fsck --strict`)
		},
		"forced, symbolic and bisected": func(sh *shell) {
			sh.must(history + `git -C $G branch old; git -C $G symbolic-ref refs/heads/alias refs/heads/old; git -C $G symbolic-ref refs/heads/here refs/heads/main`)
			sh.prints(`snap git export -qf $G main:alias; cd $G; git symbolic-ref refs/heads/alias; git reflog -1 --format=%gs old; git diff main old@{1}`, "refs/heads/old\nsnap: export\n")
			sh.exits(1, `snap git export -f $G main:here`, "checked out")
			sh.exits(1, `git -C $G bisect start main main~3; snap git export -f $G main`, "checked out")
			sh.exits(1, `git -C $G config core.ignorecase true; snap git export -f $G main:OLD`, "beside refs/heads/old")
			sh.prints(`git clone -q --bare $G $OUT; snap git export -qf $OUT main:side/x; git -C $OUT reflog --format=%gs side/x`, "snap: export\n")
		},
		"shared": func(sh *shell) {
			sh.prints(`git init -q --bare --shared=group $OUT; umask 077; snap git export -q $OUT; find $OUT/objects $OUT/refs ! -perm -g+r`, "")
		},
		"to a URL that asks for a password": func(sh *shell) {
			backend := &cgi.Handler{Path: testenv.Need(sh.T, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + sh.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password == "right" {
					backend.ServeHTTP(w, r)
					return
				}
				w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
				w.WriteHeader(http.StatusUnauthorized)
			}))
			defer server.Close()
			url := server.URL + "/out.git"
			sh.must(`git init -q --bare $OUT`)
			if out := sh.must(`GIT_TERMINAL_PROMPT=0 snap git export ` + strings.Replace(url, "//", "//me:wrong@", 1) + ` 2>&1 || :`); strings.Contains(out, "wrong") || !strings.Contains(out, "cannot fetch") {
				sh.Errorf("with a wrong password:\n%s", out)
			}
			sh.must(`git config --global credential.helper '!printf "username=me\npassword=right\n"; :'`)
			sh.prints(`snap tag -q v1; snap git export -q `+url+`; snap -C $S git import -q `+url+`; snap -C $S cat v1:f | wc -l`, "8\n")
			sh.exits(3, `snap git export -q `+url+` main:a; snap commit -q --allow-empty -m two; snap git export -q `+url+`; snap reset -q HEAD~1; snap commit -q --allow-empty -m other; snap git export `+url, "diverged")
			sh.exits(1, `git -C $OUT config receive.denyNonFastForwards true; snap git export -f `+url, "remote rejected")
		},
		"over SSH": func(sh *shell) {
			sh.prints(`git init -q --bare $OUT; git config --global core.sshCommand 'f() { sh -c "$2"; }; f'; git config --global ssh.variant simple
				snap git export -q me@far.invalid:$OUT; snap -C $S git import -q me@far.invalid:$OUT; snap -C $S cat main:f | wc -l`, "8\n")
		},
	})
}

func TestTheRemoteHelperTakesGitsOptions(t *testing.T) {
	gitCases(t, map[string]func(*shell){
		"push.useForceIfIncludes": func(sh *shell) {
			sh.prints(`git clone -q snap::$PWD ../c; cd ../c; git config push.useForceIfIncludes true; git commit -q --allow-empty -m two; git push -q
				git commit -q --amend --allow-empty -m amended; git push -q --force-with-lease
				snap -C ../w log --oneline main | cut -d' ' -f2- | grep -c amended`, "1\n")
		},
		"a reftable clone": func(sh *shell) {
			sh.needReftable()
			sh.prints(`git clone -q --ref-format=reftable snap::$PWD ../c; cd ../c; git commit -q --allow-empty -m two; git push -q; snap -C ../w log --oneline main | wc -l`, "2\n")
		},
		"--unshallow": func(sh *shell) {
			sh.must(history + `git clone -q --depth 1 file://$G ../cut; snap -C $S git import -q ../cut; git clone -q snap::$S ../c; snap -C $S git import -q $G`)
			sh.prints(`cd ../c; git fetch -q --unshallow; git fsck --strict; git rev-parse --is-shallow-repository; git rev-list --count HEAD`, "false\n6\n")
		},
	})
}

// plant names a program, which leaves a mark, in every place where git would run one.
const plant = `printf '#!/bin/sh\necho "$0 $*" >> %s/../ran; cat\n' $PWD > .git/program; chmod +x .git/program; p=$PWD/.git/program
for hook in reference-transaction post-index-change post-checkout pre-commit post-commit pre-push pre-auto-gc; do cp $p .git/hooks/$hook; done
for key in core.fsmonitor core.pager core.editor core.sshCommand core.askPass core.alternateRefsCommand credential.helper gpg.program diff.external \
	filter.x.clean filter.x.smudge diff.x.textconv diff.x.command merge.x.driver pager.log remote.origin.uploadpack; do git config $key $p; done
git config log.showSignature true; echo '* filter=x diff=x merge=x' > .git/info/attributes; echo run >> a
`

func TestOnlyATypedCommandRunsWhatARunPlanted(t *testing.T) {
	gitCases(t, map[string]func(*shell){"everywhere": func(sh *shell) {
		sh.environ = append(sh.environ, "PLANT="+plant)
		sh.must(recorded + `git branch other; echo x >> b; all second; run first 'echo 1 >> b; git stash -q'
			snap exec -q --run bad -- sh -ec "git checkout -q other; git stash apply -q || :; git checkout -q HEAD -- b; $PLANT"`)
		sh.prints(stepOfRun+`{ touch a b; echo mine >> b; snap status; snap diff; snap commit -m mine; run next 'echo 2 >> b'; snap undo; snap blame a; snap explain a
			snap log; snap runs; snap show --run bad; snap diff --run bad; snap revert --run bad --dry-run || :; snap bundle create ../bundle || :; snap gc; snap fsck; } > /dev/null 2>&1
			test ! -e ../ran || cat ../ran`, "")
		for _, command := range []string{`import`, `export $OUT`, `ship fix --run bad`} {
			sh.exits(1, `cd $G; snap git `+command, "bad", "--trust")
		}
		sh.exits(128, `git clone snap::$G ../c`, "bad")
		sh.must(`test ! -e ../ran; cd $G; snap git export -q --trust $OUT; grep -q program ../ran; snap git export -q $OUT`)
	}})
}
