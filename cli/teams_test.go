package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// newSSHShell reaches the host far, where snap has this shell's home.
func newSSHShell(t *testing.T) *shell {
	command := testenv.SSHD(t)
	sh := newShell(t)
	program := fmt.Sprintf("SNAP_HOME=%s/snap-home %s", sh.root, strings.TrimSpace(sh.must("command -v snap")))
	sh.environ = append(sh.environ, "SNAP_SSH_COMMAND="+command, "SNAP_SSH_PROGRAM="+program, "ROOT="+sh.root)
	return sh
}

func TestRemotesOverSSH(t *testing.T) {
	sh := newSSHShell(t)
	sh.must(`snap init -q --bare "$ROOT/it's a store"; snap remote add origin "$(id -un)@far:$ROOT/it's a store"; snap push -q`)
	sh.exits(0, "snap remote", "@far:/")
	sh.prints(`cd ..; snap clone -q "ssh://far$ROOT/it's%20a%20store" copy; echo 9 >> copy/f; snap -C copy commit -q; snap -C copy push -q; cd w; snap pull -q; tail -n1 f`, "9\n")
	sh.prints(`cd ..; mkdir more; cd more; snap clone -q --lazy far:$ROOT/w; snap -C w cat main~1:f | wc -l`, "8\n")

	sh.exits(1, "SNAP_SSH_PROGRAM=no-such-snap snap fetch", "has no snap", "SNAP_SSH_PROGRAM")
	sh.exits(1, "SNAP_SSH_COMMAND=no-such-ssh snap fetch", "cannot run ssh")
	sh.exits(1, "snap clone far:$ROOT/nothing ../x", "neither a snap store nor a working directory", "hint:")
	sh.prints(`SNAP_SSH_PROGRAM="echo a noisy login; $SNAP_SSH_PROGRAM" snap fetch -q`, "")
	for _, location := range []string{"-oProxyCommand=touch:x", "ssh://-oProxyCommand=touch/x", "me@-F:x"} {
		sh.exits(1, "SNAP_SSH_COMMAND='touch ran;' snap remote add bad -- "+location, "looks like an option")
		sh.exits(1, "SNAP_SSH_COMMAND='touch ran;' snap clone -- "+location+" ../x", "looks like an option")
	}
	sh.must("test ! -e ran")
}

// newOriginShell has ../origin, with three commits of the folders a, b and c.
func newOriginShell(t *testing.T) *shell {
	sh := newShell(t)
	sh.must(`mkdir -p a/deep b c; for n in 1 2 3; do for f in a/deep/x a/y b/x c/x; do seq $n 20 | sed "s|^|$f |" > $f; done; snap commit -qm "round $n"; done
snap init -q --bare ../origin; snap remote add origin ../origin; snap push -q`)
	return sh
}

func TestALazyCloneWorksOfflineOnWhatItHolds(t *testing.T) {
	sh := newOriginShell(t)
	sh.must("snap clone -q --lazy ../origin ../lazy; diff -r -x .snap . ../lazy; snap -C ../lazy cat main~1:b/x > ../old; mv ../origin ../away")
	sh.must(`cd ../lazy; snap cat main~1:b/x | cmp - ../old; snap log > /dev/null; snap status -q
snap exec -q --no-sandbox -- sh -c 'echo bad >> a/y'; snap undo -q; cmp a/y ../w/a/y
echo mine >> a/y; snap commit -q; snap gc -q; snap fsck -q`)
	sh.exits(1, "snap -C ../lazy cat main~5:c/x", "this is a lazy clone", "neither a snap store", "set-url")
	sh.exits(1, "cd ../lazy; snap switch --detach main~5", "this is a lazy clone")
	sh.exits(1, "snap -C ../lazy remote rm origin", "--all-content")
	sh.must("mv ../away ../origin; sed -i 1d a/y; snap commit -q; snap push -q")
	sh.prints("cd ../lazy; snap pull -q; snap push -q; snap fsck -q --full; head -n1 a/y; tail -n1 a/y", "a/y 4\nmine\n")
	sh.prints("cd ../lazy; snap fetch -q --all-content; rm -r ../origin; snap fsck -q --full; snap log -p | grep -c '^-c/x'", "2\n")
}

func TestALazyCloneAnswersAsAWholeOneDoes(t *testing.T) {
	sh := newOriginShell(t)
	for _, script := range []string{
		"snap checkout -q main~2 ../out; cat ../out/b/x",
		"snap checkout -q main~2:a ../out; snap checkout -q --update main~1:a ../out; cat ../out/y",
		"snap archive main~2 | cksum",
		"snap grep -c 2 main~2",
		"snap blame b/x; snap log -S 'c/x 1' --format=%s",
		"snap id --dir . --against main~2 || :",
		"snap restore -q --from main~2 b; cat b/x",
		"snap reset -q --allow-unlogged main~2; cat b/x",
		"snap revert -q --to main~2; cat b/x; snap cherry-pick -q main~2; cat b/x",
		"snap fork -q --from main~2 ../out; cat ../out/b/x",
		"snap bundle create -q ../out; snap init -q --bare ../bare; snap --store ../bare bundle import -q ../out; snap --store ../bare cat main~2:b/x",
		"snap init -q --bare ../bare; snap push -q $PWD/../bare main; snap --store ../bare cat main~2:b/x",
		"snap clone -q . ../out; snap -C ../out cat main~2:b/x",
		"snap git export -q ../out; git -C ../out show main~2:b/x",
	} {
		in := func(flags string) string {
			return sh.must(`cd $(mktemp -d ../in-XXXXXX); snap clone -q ` + flags + " ../origin clone; cd clone; { " + script + "; } 2>/dev/null")
		}
		assert.Equal(t, script, in("--lazy"), in(""))
	}
}

func TestACloneOfSomeFoldersNeverDeletesTheRest(t *testing.T) {
	sh := newOriginShell(t)
	sh.exits(1, "snap clone --only nope ../origin ../x", `no folder "nope"`)
	const list = "find . -name .snap -prune -o -type f -print | sort | xargs"
	sh.prints("snap clone -q --only a/deep --only c/ ../origin ../part; cd ../part; snap status -s; "+list, "./.gitignore ./a/deep/x ./c/x\n")
	sh.must(`cd ../part; echo new > a/deep/new; echo x > a/deep/x.o; rm -r c; mkdir b; echo outside > b/new`)
	sh.prints("cd ../part; snap commit -q; snap push -q; cd ../w; snap pull -q; "+list, "./.gitignore ./a/deep/new ./a/deep/x ./a/y ./b/new ./b/x ./f\n")
	sh.must("echo 1 >> b/x; echo 1 >> a/deep/x; snap commit -q; snap push -q")
	sh.prints(`cd ../part; snap exec -q --no-sandbox -- rm -r a; snap undo -q; snap pull -q; snap status -s; snap push -q; tail -n1 a/deep/x; `+list,
		"1\n./.gitignore ./a/deep/new ./a/deep/x ./a/deep/x.o ./b/new\n")
	sh.prints("cp -r ../part ../copy; snap -C ../copy status -s; snap -C ../part fork -q ../fork; snap -C ../fork status -s", "")

	// A conflict outside the folders is written out, since it must be settled.
	sh.must("snap pull -q; echo theirs >> f; snap commit -q; snap push -q; cd ../part; snap cat main:f > f; echo ours >> f; snap commit -q; rm f")
	sh.exits(4, "snap -C ../part pull", "f")
	sh.must("cd ../part; grep -q '<<<<' f; snap checkout -q --theirs f; snap commit -q; snap fetch -q --all-content; diff -r -x .snap -x x.o . ../w")
	sh.prints("cd ../part; rm b/x; snap status -s", "D  b/x\n")
}

func TestPurgeInAWorkingDirectory(t *testing.T) {
	const secret = "s3cr3t-value-123"
	sh := newOriginShell(t)
	sh.environ = append(sh.environ, "SECRET="+secret)
	sh.must(`echo "KEY=$SECRET" > .env; : > empty; printf 'a\ntoken %s\nb\n' $SECRET > app.conf; snap commit -q; snap push -q
snap clone -q ../origin ../mate; snap clone -q --lazy ../origin ../lazy
snap exec -q --no-sandbox -- sh -c "echo $SECRET > build.o; echo kept > other.o; echo 9 >> f"; snap exec -q --no-sandbox -- rm other.o`)
	sh.exits(1, "snap purge .env", "Labels that move", "nothing was purged", "--yes")
	sh.exits(1, "snap purge -y empty nope", "no commit or checkpoint has any content")
	sh.exits(1, "echo short | snap purge -y --text -", "line 1", "from 8")
	sh.exits(0, "snap purge -y '*.env'", "found nothing", "now private", "The remote origin has its own copy", "Change the secret")
	sh.exits(0, `printf '\357\273\277%s\r\n\r\n' $SECRET > ../list; snap purge -y --text ../list`, "app.conf")
	sh.prints("snap cat main:app.conf; cat .env; snap ls main | grep -c env || :", "a\ntoken ***REMOVED***\nb\nKEY="+secret+"\n0\n")
	sh.prints("grep -rl $SECRET $SNAP_HOME/*/w-* $SNAP_HOME/private || :; snap fsck -q --full", "")
	sh.prints("snap undo -q; cat other.o build.o", "kept\n"+secret+"\n")

	// The file that has the text stays out of commits, however it is edited, until one names it.
	sh.exits(0, "echo c >> app.conf; echo 10 >> f; snap commit", "held purged text")
	sh.prints("snap cat main:app.conf | wc -l; sed -i s/$SECRET/none/ app.conf; snap commit -q app.conf; snap cat main:app.conf | wc -l", "3\n4\n")

	sh.must("snap --store ../origin purge -qy .env; snap --store ../origin purge -qy --text ../list")
	for _, clone := range []string{"../mate", "../lazy"} {
		sh.must("cd " + clone + "; echo MORE=1 >> .env; echo $PWD > own-${PWD##*/}; snap commit -q")
		sh.exits(1, "snap -C "+clone+" push --force", "was purged", "snap pull")
		sh.exits(0, "snap -C "+clone+" pull", "has purged content", "now private")
		sh.prints("cd "+clone+"; snap push -q; grep -c . .env; snap log -p | grep -c $SECRET || :; snap fsck -q --full", "2\n0\n")
	}
	sh.prints("snap pull -q; snap push -q; ls own-*; snap log -p | grep -c $SECRET || :", "own-lazy\nown-mate\n0\n")
}

func TestAFileThatHeldPurgedTextStaysOutAfterItsRunIsUndone(t *testing.T) {
	sh := newShell(t)
	sh.must(`echo secret-secret > ../list; snap exec -q --run r -- sh -c 'mkdir d; cat ../list > d/conf'; snap purge -qy --text ../list; snap undo -q --run r`)
	sh.prints(`snap exec -q -- touch new 2>/dev/null; snap ls -r; snap log -p | grep -c secret-secret || :`, ".gitignore\nf\nnew\n0\n")
}

func TestAPurgedFileCannotBeImportedAgain(t *testing.T) {
	sh := newShell(t)
	project := t.TempDir()
	testenv.Git(t, project, "init", "-q", "-b", "main")
	testenv.GitCommit(t, project, "leak", map[string]string{"key.pem": "a private key\n", "kept": "1\n"})
	sh.must("snap init -q --bare ../s; snap --store ../s git import -q " + project + "; snap --store ../s purge -qy key.pem")
	sh.exits(1, "snap --store ../s git import --force "+project, "was purged")
	sh.prints("snap --store ../s ls main", "kept\n")
}

func TestABucketsRulesBindEveryMachine(t *testing.T) {
	sh, _ := newBucketShell(t)
	sh.must(`snap remote add origin $BUCKET; snap push -q; echo 9 >> f; snap commit -q; snap push -q
printf 'package mcp.fs_snapshot\nallow if not input.force\n' > ../rule.rego`)
	url, _ := sh.startServer("--s3-bucket ${BUCKET#s3://}")
	sh.exits(0, "snap --store $BUCKET config gc.retention 90d", "snap stores upgrade")
	sh.prints(`snap stores upgrade -q $BUCKET
snap --store $BUCKET config policy.json "{\"fs_snapshot\":{\"policies\":[{\"url\":\"file://$(dirname $PWD)/rule.rego\"}]}}"; rm ../rule.rego`, "")
	const other = "SNAP_HOME=$PWD/../other snap --store $BUCKET "
	sh.prints(other+"config gc.retention", "90d\n")
	sh.exits(1, other+"gc --retention 0", "keep history for 90d")
	sh.exits(1, "snap push --force origin main~1 --label main", "the policy denies")
	sh.until("snap push --dry-run --force " + url + " main~1 --label main 2>&1 | grep -q 'policy denies'")
	sh.must(other + "config --unset policy.json; snap push -q --force origin main~1 --label main")

	sh.must(`printf 'package mcp.fs_snapshot\nallow if http.send({"method": "GET", "url": "` + url + `"})\n' > ../rule.rego`)
	sh.exits(1, `snap --store $BUCKET config policy.json "{\"fs_snapshot\":{\"policies\":[{\"url\":\"file://$(dirname $PWD)/rule.rego\"}]}}"`, "http.send")
}

func TestAnyServerOnABucketAnswersForAnExecution(t *testing.T) {
	sh, _ := newBucketShell(t)
	testenv.Need(t, "curl")
	sh.must("printf 'a read-write aaaaaaaaaaaaaaaa\nb read-write bbbbbbbbbbbbbbbb\n' > ../tokens")
	first, kill := sh.startServer("--s3-bucket ${BUCKET#s3://} --tokens ../tokens")
	second, _ := sh.startServer("--s3-bucket ${BUCKET#s3://} --tokens ../tokens")
	var e struct {
		ID string `json:"execution_id"`
	}
	sh.decode(`SNAP_TOKEN=aaaaaaaaaaaaaaaa snap fs --url `+first+` exec "console.log('hello'); 6 * 7" 2> /dev/null`, &e)
	kill()
	get := func(token, path string) string {
		return "curl -s -H 'Authorization: Bearer " + strings.Repeat(token, 16) + "' " + second + "/api/executions/" + e.ID + path
	}
	sh.exits(0, get("a", ""), `"result":"42"`)
	sh.exits(0, get("a", "/output"), "hello")
	sh.exits(0, get("b", ""), "belongs to another caller")
	sh.exits(0, "snap --store $BUCKET gc -q --retention 0; "+get("a", ""), "there is no execution")
}

func TestACheckoutByIDNeedsNoServerOnceItIsCached(t *testing.T) {
	sh, proxy := newBucketShell(t)
	sh.must("snap remote add origin $BUCKET; snap push -q; snap id > ../old; echo 9 >> f; snap commit -q; snap push -q; snap id > ../id")
	const job = "cd ..; SNAP_HOME=$(mktemp -d) SNAP_CACHE_DIR=$PWD/job snap --store $BUCKET "
	sh.must(job + "checkout -q $(cat id) one")
	assert.NoError(t, proxy.Close())
	sh.must(job + "checkout -q $(cat id) two; diff -r one two")
	sh.exits(1, job+"checkout main three", "cannot reach")
	sh.exits(1, job+"checkout "+strings.Repeat("a", 64)+" three", "cannot reach")
}

func TestTokensAreLimitedAndReread(t *testing.T) {
	sh := newShell(t)
	sh.must(`snap init -q --bare ../s; printf '%s\r\n' 'ci read-write cccccccccccccccc Labels=ci/,builds-' 'old read-write oooooooooooooooo expires=2020-01-31' > ../tokens`)
	url, _ := sh.startServer("--store ../s --tokens ../tokens")
	ci := "export SNAP_TOKEN=cccccccccccccccc; "
	sh.must(ci + "snap remote add origin " + url)
	sh.exits(1, ci+"snap push", `may not move "main"`, "ci/ or builds-")
	sh.prints("ls ../s/packs 2> /dev/null || :", "")
	sh.must(ci + "snap push -q origin main --label ci/7; snap tag -q v1; snap tag -q builds-1; snap push -q origin builds-1")
	sh.exits(1, ci+"snap push origin v1", `may not move "v1"`)
	sh.exits(1, ci+"snap fs --url "+url+" push $(snap id) --label main", `may not move`)
	sh.exits(1, "SNAP_TOKEN=oooooooooooooooo snap fetch", "expired at 2020-01-31")

	// A line that has gone stops working, though another is wrong.
	sh.must(`printf '%s\n' 'nonsense' 'new read-write nnnnnnnnnnnnnnnn expires=2999-01-01T00:00:00Z' > ../tokens; SNAP_TOKEN=nnnnnnnnnnnnnnnn snap push -q`)
	sh.exits(1, ci+"snap fetch", "no bearer token")
	sh.exits(1, "rm ../tokens; SNAP_TOKEN=nnnnnnnnnnnnnnnn snap fetch", "no bearer token")
	sh.exits(1, "echo 'a read-write aaaaaaaaaaaaaaaa expires=soon' > ../tokens; snap serve --http-port 0 --tokens ../tokens", "expires= takes")
}

func TestServeOnASocketWithAnotherServersStartLine(t *testing.T) {
	sh := newShell(t)
	testenv.Need(t, "curl")
	sh.prints(`echo 'a read-write aaaaaaaaaaaaaaaa' > ../tokens; cd ..
snap-main serve --socket s --tokens tokens --enable-fs-snapshots --session-db-path db --fs-labels-db labels > /dev/null 2> log & server=$!
trap 'kill $server' EXIT
ask() { curl -sf --unix-socket s -H "Authorization: Bearer $1" http://any/api/fs/labels > /dev/null; }
until ask aaaaaaaaaaaaaaaa; do sleep 0.05; done
touch -r tokens stamp; sed s/a/b/g tokens | sed s/rebd/read/ > new; cat new > tokens; touch -r stamp tokens; kill -HUP $server
until ask bbbbbbbbbbbbbbbb; do sleep 0.05; done
trap - EXIT; kill $server; wait $server || :; test ! -e s; cat db/fs-blobs/format; grep -c 'labels live in the store' log`, "snap store 1\n1\n")
	sh.prints(`cd ..; snap-main serve --socket s --fs-store-dir made > /dev/null 2>&1 & server=$!; trap 'kill $server' EXIT
until test -S s; do sleep 0.05; done; ls -l s | cut -c1-10; test -f made/format; ! snap serve --socket s --store made 2> /dev/null`, "srw-------\n")
	sh.exits(2, "snap serve --http-port 0 --node-id a --peers b", "--s3-bucket")
}
