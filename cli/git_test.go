package cli

import (
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/snap/snap/test/testenv"
)

// newGitShell adds an empty git checkout $G, and an empty working directory $S with a store of its own.
func newGitShell(t *testing.T) *shell {
	testenv.Need(t, "git")
	sh := newShell(t)
	sh.environ = append(sh.environ, "G="+sh.root+"/g", "S="+sh.root+"/s", "OUT="+sh.root+"/out.git", "GIT_CONFIG_NOSYSTEM=1")
	sh.must(`git config --global user.name Test; git config --global user.email test@example.com
		git config --global init.defaultBranch main; git config --global protocol.file.allow always
		git config --global advice.detachedHead false; git config --global maintenance.auto false
		git init -q $G; snap init -q $S`)
	return sh
}

// history is a script that gives $G a merge, a second branch and both kinds of tag.
const history = `cd $G; for i in 1 2 3 4; do mkdir -p d$i; seq $i 200 > d$i/f; echo $i >> log; git add -A; git commit -qm "c$i"; done
	git tag light HEAD~2; git tag -am note v1 HEAD~1; git switch -qc side/x HEAD~2; ln -s log link; echo x > run; chmod +x run
	git add -A; git commit -qm side; git switch -q main; git merge -q --no-edit side/x; cd - >/dev/null
	`

// roundTrip takes $G through $S, with no cache to lean on, and requires every id back.
func (sh *shell) roundTrip() {
	sh.Helper()
	sh.must(`cd $S; snap git import -q $G; rm $SNAP_HOME/stores/s-*/cache/git.db; rm -rf $OUT; snap git export -q $OUT`)
	const list = ` for-each-ref refs/heads refs/tags; git -C %s rev-list --objects --branches --tags | sort`
	sh.prints(`git -C $OUT`+strings.Replace(list, "%s", "$OUT", 1), sh.must(`git -C $G`+strings.Replace(list, "%s", "$G", 1)))
}

func TestGitRoundTripOfAnOrdinaryHistory(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `head -c 3000000 /dev/urandom > $G/big; cd $G
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 0 > lfs.bin; git add -A; git commit -qm big`)
	sh.roundTrip()
	sh.prints(`git -C $OUT fsck --strict 2>&1; git -C $OUT count-objects; cd $S; snap label; snap tag`, "0 objects, 0 kilobytes\n* main\n  side/x\nlight\nv1\n")
	sh.exits(0, `cd $S; snap git import -q $G; snap git import $G; snap git export $OUT`, "Imported 0 commits", "Exported 0 commits", "snap pull")
	sh.exits(0, `git -C $G gc -q; git -C $G commit -q --allow-empty -m more; cd $S; snap git import $G; snap git export $OUT`, "Imported 1 commit ", "Exported 1 commit ")
	sh.must(`cd $S; snap pull -q; diff -r -x .git -x .snap . $G`)
}

func TestAnExportedTagComesBackAsItself(t *testing.T) {
	sh := newGitShell(t)
	sh.exits(0, `snap tag -q v1 -m one; snap git export -q $OUT; snap git import $OUT`, "2 names up to date")
	sh.exits(3, `git -C $OUT tag -fam other v1 main; snap git import $OUT`, "diverged")
}

func TestGitRoundTripOfUnusualObjects(t *testing.T) {
	sh := newGitShell(t)
	sh.must(`cd $G; put() { git hash-object --literally -w -t $1 --stdin; }
		raw() { git rev-parse $1 | sed 's/../\\\\x&/g' | xargs /usr/bin/printf; }
		blob=$(echo hi | put blob); sub=$({ printf '100664 f\0'; raw $blob; } | put tree); empty=$(put tree < /dev/null)
		tree=$({ printf '100644 .snap\0'; raw $blob; printf '040000 d\0'; raw $sub; printf '40000 e\0'; raw $empty; printf '100644 n\200\0'; raw $blob; } | put tree)
		one=$(printf 'tree %s\nauthor A <a> 1 +051800\ncommitter B  <b> 2 -0000\nencoding ISO-8859-1\nodd header\n more\n\ngr\366\337e' $tree | put commit)
		two=$(printf 'tree %s\nparent %s\nauthor <> 3 +0545\ncommitter B <b> 4 +1400\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n abc\n -----END PGP SIGNATURE-----\n\nsigned\n' $sub $one | put commit)
		three=$(printf 'tree %s\nparent %s\nparent %s\nauthor A <a> 5 +0000\ncommitter A <a> 5 +0000\n' $empty $two $one | put commit)
		git update-ref refs/heads/main $three; git tag blob $blob; git tag tree $tree; git tag -am 'on a blob' key $blob
		git -c advice.nestedTag=false tag -am nested outer key
		git update-ref refs/tags/old $(printf 'object %s\ntype commit\ntag old\n\nno tagger\n' $one | put tag)`)
	sh.exits(0, `snap -C $S git import $G`, "no snapshot can hold .snap")
	sh.roundTrip()
	sh.prints(`cd $S; snap cat main~2:d/f; snap tag | xargs`, "hi\nblob key old outer tree\n")
}

func TestGitExportAgreesWithGit(t *testing.T) {
	sh := newGitShell(t)
	sh.must(`mkdir lib; touch lib/x lib.go lib-a lib0 "$(printf 'n\200')" "$(printf 'n\201')" ./-rf "$(printf 'a\nb')"; chmod +x lib0; ln -s "$(printf 't\303(')" l
		SNAP_AUTHOR_NAME="$(printf 'A <x>\nparent 0')" snap commit -qm names; snap switch -qc side; snap exec -q --run night -- sh -c 'echo 9 >> f'
		snap switch -q main; touch m; snap commit -qm m; snap merge -q side; snap tag -q -m note v1; snap git export -q $OUT`)
	sh.prints(`git -C $OUT fsck --strict 2>&1; git -C $OUT rev-parse main^{tree}`, sh.must(`cp -a . $G; cd $G; git add -A; git write-tree`))
	sh.prints(`git -C $OUT log -1 --format='%(trailers:key=Snap-Run)' main^2; git -C $OUT cat-file -t v1`, "Snap-Run: night\n\ntag\n")
	sh.exits(0, `cd $S; snap git import -q $OUT; snap pull -q; snap explain f; snap show --run night`, "night", "echo 9 >> f")
	sh.prints(`rm $SNAP_HOME/stores/w-*/cache/git.db; snap git export -q ../again; git -C ../again for-each-ref`, sh.must(`git -C $OUT for-each-ref`))
}

func TestWhatGitCannotHoldSurvivesACommitInGit(t *testing.T) {
	sh := newGitShell(t)
	sh.exits(0, `mkdir empty; echo s > secret; chmod 600 secret; echo h > a; ln a b; snap commit -qm extras; snap kv set -q k v; snap git export $OUT`,
		"empty directory empty", "mode secret", "key k", "hard link a, b")
	own := sh.must(`snap id --commit`)
	sh.must(`git clone -q $OUT ../c; cd ../c; echo more >> secret; echo new > g; git add -A; git commit -qm 'in git'`)
	sh.prints(`rm $SNAP_HOME/stores/w-*/cache/git.db; snap git import -q ../c; snap pull -q; snap id --commit HEAD~1`, own)
	sh.prints(`snap kv get k; echo; stat -c %a secret; ls -d empty; cat secret g; snap status -s`, "v\n600\nempty\ns\nmore\nnew\n")
	sh.prints(`snap git export -q $OUT 2>/dev/null; git -C $OUT rev-parse main`, sh.must(`git -C ../c rev-parse main`))
}

func TestAShallowHistoryJoinsUp(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `git clone -q --depth 1 file://$G ../c; cd $S; snap git import -q ../c; snap pull -q; touch own; snap commit -qm own; snap explain log
		snap git export -q ../shallow.git; git -C ../shallow.git fsck --strict; snap init -q --bare ../far; snap remote add far ../far; snap push -q far main`)
	ids := sh.must(`cd $S; snap id --commit; snap id --commit HEAD~1`)
	sh.prints(`cd $S; git -C ../c fetch -q --deepen 1; snap git import -q ../c; snap log --oneline | wc -l`, sh.must(`expr 1 + $(git -C ../c rev-list --count HEAD) + 2`))
	sh.prints(`cd $S; snap git import -q $G; snap id --commit; snap id --commit HEAD~1`, ids)
	sh.prints(`cd $S; snap log --oneline | wc -l; snap log --oneline --all | wc -l; snap explain log --json | grep -o '"c[1-4]' | wc -l`, "7\n7\n4\n")
	sh.prints(`cd $S; snap push -q far main; snap --store ../far log --oneline main | wc -l`, "7\n")
	sh.exits(0, `cd $S; snap merge side/x`, "up to date")
	sh.prints(`cd $S; snap git export -q $OUT; git -C $OUT fsck --strict 2>&1; test ! -e $OUT/shallow; git -C $OUT rev-parse main~1 v1`, sh.must(`git -C $G rev-parse main v1`))
}

func TestImportInsideACheckout(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `cd $G; git clone -q . ../sub; git submodule -q add ../sub one; git submodule -q add ../sub two; git commit -qm subs; git submodule -q deinit two
		git switch -qc topic; echo edit >> log; echo new > new; rm run; chmod 600 d1/f; touch mine.tmp .DS_Store; echo '*.tmp' >> .git/info/exclude
		mkdir -p $HOME/.config/git; printf '\357\273\277.DS_Store\r\n' > $HOME/.config/git/ignore`)
	const files = `cd $G; find . -name .snap -prune -o -type f -exec cksum {} + | sort`
	before := sh.must(files)
	sh.exits(0, `cd $G; snap init -q; snap git import`, "on topic", "core.modes")
	sh.prints(files, before)
	sh.prints(`cd $G; snap status -s | cut -c4- | sort`, sh.must(`cd $G; git status -s | cut -c4- | sort`))

	sh.exits(1, `cd $G; snap commit -qm work; snap git export .`, "checked out", "topic:NAME")
	sh.prints(`cd $G; snap git export -q . topic:out; git rev-parse out~1 out:one out:two; git fsck --strict --no-dangling 2>&1`, sh.must(`cd $G; git rev-parse HEAD HEAD:one HEAD:two`))
	sh.prints(`cd $G; git add -A; git switch -q out; git commit -q --allow-empty -m later; snap git import -q; snap label --show-current; snap status -s`, "out\n")
}

func TestImportOfOtherLayouts(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `git -C $G worktree add -q --detach ../linked v1; git clone -q --shared $G ../borrower; git -C $G pack-refs --all`)
	sh.prints(`cd ../linked; snap init -q; snap git import -q; snap status -s; snap log --oneline | wc -l`, "3\n")
	sh.prints(`cd $S; snap git import -q ../borrower main:copy; snap git import -q file://$G side/x; snap label | xargs`, "copy side/x\n")
	sh.must(`git -C $G maintenance run --quiet --task=loose-objects; git -C $G prune-packed; ls $G/.git/objects/pack/loose-*.pack
		snap init -q ../maintained; cd ../maintained; snap git import -q $G
		mkdir -p $G/.git/refs/heads/hollow/within; snap git export -q $G main:hollow; git -C $G branch -q -D hollow`)

	server := httptest.NewServer(&cgi.Handler{Path: testenv.Need(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + sh.root, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//me:hidden@", 1)
	if out := sh.must(`cd $S; snap git import ` + address + `/g; snap reflog main; snap tag`); strings.Contains(out, "hidden") || !strings.Contains(out, "v1") {
		t.Errorf("importing a URL:\n%s", out)
	}
	sh.exits(0, `git -C $G commit -q --allow-empty -m more; snap -C $S git import `+address+`/g`, "Imported 1 commit ")
	sh.exits(1, `snap -C $S git import `+address+`/missing`, "cannot fetch")
}

func TestDivergedNamesStayUnlessForced(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `cd $S; snap git import -q $G; snap pull -q; snap git export -q $OUT; touch own; snap commit -qm own
		cd $G; touch theirs; git add -A; git commit -qm theirs; git push -q $OUT main`)
	theirs := sh.must(`git -C $OUT rev-parse main`)
	sh.exits(3, `snap -C $S git export $OUT`, "diverged", "--force")
	sh.prints(`git -C $OUT rev-parse main`, theirs)
	sh.exits(3, `snap -C $S git import $G`, "diverged", "snap merge")
	sh.prints(`cd $S; snap git export -qf $OUT; git -C $OUT log -1 --format=%s`, "own\n")
	sh.exits(1, `cd $S; snap label -q side; snap git export $OUT`, "'refs/heads/side/x' exists")
	sh.exits(3, `git -C $G tag -f light main; snap -C $S git import $G light`, "tag")
	sh.prints(`cd $S; snap git import -qf $G; snap git export -q ../forced main; git -C ../forced rev-parse main`, theirs)
}

func TestRepositoriesThatCannotBeReadAreRefused(t *testing.T) {
	sh := newGitShell(t)
	sh.must(history + `git init -q --object-format=sha256 ../sha256; git -C $G config uploadpack.allowFilter true
		git clone -q --bare --filter=blob:none file://$G ../partial; git clone -q $G ../future
		git -C ../future config core.repositoryformatversion 1; git -C ../future config extensions.future true
		git clone -q --no-hardlinks $G ../damaged; cd ../damaged; at() { git rev-parse $1 | sed 's|..|.git/objects/&/|'; }; cp -f $(at main:run) $(at main:log)`)
	for source, cause := range map[string]string{"sha256": "SHA-1", "partial": "partial clone", "future": "unknown repository extension", "tmp": "not a git repository", "damaged": "damaged"} {
		sh.exits(1, `snap -C $S git import ../`+source, cause)
	}
	sh.prints(`snap -C $S label -q`, "")
	sh.exits(1, `snap git export ../sha256`, "SHA-1")
	sh.exits(1, `snap git export ..`, "not empty")
	sh.exits(1, `snap git export $OUT typo`, "no label")
}

func TestGitClonesFetchesAndPushes(t *testing.T) {
	sh := newGitShell(t)
	sh.environ = append(sh.environ, "C="+sh.root+"/c")
	sh.prints(`snap tag -q -m note v1; git clone -q snap::$PWD $C; cd $C; git fsck --strict 2>&1; wc -l < f; git branch --show-current; git tag`, "8\nmain\nv1\n")
	sh.prints(`echo 9 >> f; snap commit -qm second; snap tag -q -m note v2; cd $C; git pull -q; tail -1 f; git tag | xargs`, "9\nv1 v2\n")
	sh.must(`cd $C; echo g > g; git add g; git commit -qm third; git tag -am note v3; git push -q origin main v3 HEAD~1:refs/heads/old`)
	sh.prints(`snap pull -q; cat g; snap label | xargs; snap tag | xargs`, "g\n* main old\nv1 v2 v3\n")
	sh.prints(`git -C $C ls-remote origin main | cut -f1`, sh.must(`git -C $C rev-parse main`))
	sh.exits(1, `snap commit -q --allow-empty -m ours; cd $C; git commit -q --allow-empty -m theirs; git push`, "rejected")
	sh.prints(`git -C $C push -qf origin main :old :v1; snap log -1 --oneline main | grep -c theirs; snap label; snap tag | xargs`, "1\n* main\nv2 v3\n")
	sh.prints(`cd $C; git commit -q --amend --allow-empty -m amended; git push -q --dry-run -f; snap -C ../w log -1 --oneline main | grep -c theirs
		git push -q --force-with-lease; snap -C ../w log -1 --oneline main | grep -c amended`, "1\n1\n")
	sh.exits(1, `snap reset -q main~1; cd $C; git commit -q --amend --allow-empty -m again; git push --force-with-lease`, "stale info")
	sh.prints(history+`git -C $G push -q snap::$(echo $SNAP_HOME/stores/s-*) --all; git clone -q snap::$S ../back; git -C ../back rev-parse HEAD > ../id; git -C $G rev-parse HEAD | cmp - ../id`, "")
	sh.must(`cd ..; git clone -q -o up snap::s relative; cd relative; git fetch -q up`)
	sh.exits(128, `git clone snap::/nowhere ../none`, "not a snap store")
}
