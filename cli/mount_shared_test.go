package cli

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snap/snap/test/minio"
	"github.com/snap/snap/test/testenv"
)

// onSharedStores runs a test with $URL, a store elsewhere whose label main holds f.
func onSharedStores(t *testing.T, test func(*shell)) {
	run := func(sh *shell, url string) {
		sh.environ = append(sh.environ, "URL="+url)
		sh.must(`snap remote add origin $URL; snap push -q origin main`)
		test(sh)
	}
	t.Run("server", func(t *testing.T) {
		sh := newMountShell(t)
		sh.must(`snap init -q --bare ../served`)
		url, _ := sh.startServer("--store ../served")
		run(sh, url)
	})
	t.Run("bucket", func(t *testing.T) {
		b := testenv.Bucket(t)
		sh := newMountShell(t)
		sh.environ = append(sh.environ, b.Env()...)
		run(sh, b.URL+"/team")
	})
}

func TestTwoHomesMountOneLabelAtOnePath(t *testing.T) {
	onSharedStores(t, func(sh *shell) {
		// One machine has only one such path, so B's mount is stopped while A has its turn.
		const asA, asB = `export SNAP_HOME=$HOME/a; `, `export SNAP_HOME=$HOME/b; `
		var b struct{ PID int }
		sh.decode(asB+`snap --store $URL mount --json main $M`, &b)
		sh.must(`echo b > $M/b.txt`)
		sh.killMount(asB, b.PID)
		sh.must(asA + `fusermount3 -uz $M; snap --store $URL mount -q main $M; echo a > $M/a.txt; snap -C $M commit -q; snap unmount -q $M`)
		sh.exits(3, asB+`snap --store $URL mount -q main $M; snap -C $M commit`, "snap pull")
		sh.prints(asB+`snap -C $M pull -q 2>/dev/null; snap -C $M commit -q; snap unmount -q $M; snap --store $URL ls main`, ".gitignore\na.txt\nb.txt\nf\n")
	})
}

func TestTwoCopiesOfOneMachineShareALabel(t *testing.T) {
	test := func(sh *shell) {
		// The directory itself stays, so that both copies have its inode and time of birth, as in a disk image.
		sh.must(`snap --store $URL checkout -q main ../job; snap init -q --store $URL ../job; cd ../job; snap pull -q 2>/dev/null
			echo c > c.txt; snap commit -q; cp -a $SNAP_HOME ../image-home; cp -a .snap ../image-pointer`)
		sh.must(`cd ../job; echo a > a.txt; snap commit -q`)
		sh.must(`cd ../job; rm -r a.txt .snap $SNAP_HOME; mv ../image-home $SNAP_HOME; mv ../image-pointer .snap`)
		sh.prints(`cd ../job; snap status -s 2>/dev/null`, "")
		sh.exits(3, `cd ../job; echo b > b.txt; snap commit`, "snap pull")
		sh.prints(`cd ../job; snap pull -q 2>/dev/null; snap commit -q; snap ls main`, ".gitignore\na.txt\nb.txt\nc.txt\nf\n")
	}
	onSharedStores(t, test)
	t.Run("shared folder", func(t *testing.T) {
		sh := newShell(t)
		sh.environ = append(sh.environ, "URL="+sh.root+"/shared")
		sh.must(`snap init -q --bare $URL; snap remote add origin $URL; snap push -q origin main`)
		test(sh)
	})
}

// killMount kills a mount's server, and waits until it is listed as stopped.
func (sh *shell) killMount(setUp string, pid int) {
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		sh.Fatal(err)
	}
	sh.until(setUp + `snap mount | grep stopped`)
}

func TestTheListRecoversAMountThatSwitched(t *testing.T) {
	for name, c := range map[string]struct{ before, move, listed string }{
		"to a new label":            {move: `snap switch -qc idea`, listed: "  idea  "},
		"to a label with no commit": {before: `snap init -q ../empty; cd ../empty; `, move: `snap switch -qc idea`, listed: "  idea  "},
		"to no label":               {move: `touch x; snap commit -q; snap switch -q --detach main~1`, listed: "--detach"},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newMountShell(t)
			var m struct{ PID int }
			sh.decode(c.before+`snap mount --json main $M`, &m)
			sh.must(`cd $M; ` + c.move + `; echo work > g`)
			sh.killMount("", m.PID)
			advice := strings.Split(sh.exits(0, `snap mount`, c.listed), "`")[1]
			sh.exits(0, `cd /; `+advice+`; cat $M/g; snap unmount $M`, "its changes are back", "work\n")
		})
	}
}

func TestIgnoredFilesStayOutOfEveryUnmountsCommit(t *testing.T) {
	const noCommitHoldsIt = `for id in $(snap reflog --unlabelled --json | grep -o '[0-9a-f]\{64\}'); do snap ls -r $id; done > ../saved
		grep -q gitignore ../saved; test -z "$(grep '\.env' ../saved)"`
	const writeRules = `snap mount -q main $M; cd $M; mkdir d; echo /.env >> .gitignore; echo .env > d/.gitignore; echo secret | tee .env > d/.env; cd ../w; `

	t.Run("the rule was never committed", func(t *testing.T) {
		sh := newMountShell(t)
		sh.exits(0, writeRules+`snap unmount $M`, "saved as")
		sh.prints(`snap mount -q main $M; cat $M/.gitignore $M/d/.env; snap unmount -q $M 2>/dev/null`, "*.o\n/.env\nsecret\n")
		sh.prints(`echo 9 >> f; snap commit -q; snap mount -q main $M 2>/dev/null; snap -C $M status -s; tail -1 $M/f`, "M  .gitignore\nA  d/.gitignore\n9\n")
		sh.must(`snap unmount $M; ` + noCommitHoldsIt)
	})
	t.Run("the next mount is from before the rule", func(t *testing.T) {
		sh := newMountShell(t)
		sh.must(writeRules + `snap -C $M commit -q; snap unmount $M`)
		for range 2 {
			sh.exits(0, `snap mount -q main~1 $M; cat $M/.env $M/d/.env; touch $M/new; snap unmount $M`, "secret\nsecret\n", "no snapshot holds .env, d/.env")
		}
		sh.must(noCommitHoldsIt)
	})
}

func TestAMountAnswersFromAnotherNetworkNamespace(t *testing.T) {
	testenv.Need(t, "unshare")
	sh := newMountShell(t)
	if out, code := sh.run(`unshare -rn true`); code != 0 {
		t.Skip("this machine allows no namespaces: ", out)
	}
	// The store's path is too long for a socket's address.
	sh.must(fmt.Sprintf(`snap init -q --store ../%s ../long; snap -C ../long mount -q main $M; echo new > $M/g`, strings.Repeat("s", 120)))
	sh.prints(`cd $M; unshare -rn snap status -s; cd /; snap unmount -q $M 2>/dev/null`, "A  g\n")
}

func TestAMountTakesWritesWhileItsStoreStalls(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`head -c 8000000 /dev/urandom > large; snap commit -q`)
	url, _ := sh.startServer("")
	proxy := testenv.Proxy(t, url)
	sh.must(`snap --store ` + proxy.URL + ` mount -q main $M; ls -l $M`)

	stalled, release := make(chan struct{}), make(chan struct{})
	noteStall := sync.OnceFunc(func() { close(stalled) })
	proxy.SetFault(func(*http.Request) minio.Fault {
		noteStall()
		<-release
		return minio.Fault{}
	})
	slow := sh.command(`printf x | dd of=$M/large bs=1 seek=4000000 conv=notrunc 2>/dev/null`)
	if err := slow.Start(); err != nil {
		t.Fatal(err)
	}
	<-stalled
	sh.prints(`timeout 20 sh -c 'echo new > $M/g; mkdir $M/d; mv $M/g $M/d; cat $M/d/g'`, "new\n")
	close(release)
	if err := slow.Wait(); err != nil {
		t.Error(err)
	}
	sh.must(`printf x | dd of=large bs=1 seek=4000000 conv=notrunc; cmp large $M/large; snap unmount $M`)
}

func TestTwoHomesOnOneDirectoryShareItsWorkspace(t *testing.T) {
	newShell(t).prints(`snap init -q --store ../shared ../job; cd ../job
		for home in a b a b; do echo $home >> f; SNAP_HOME=$HOME/$home snap commit -q; done
		snap log --oneline | wc -l; ls ../shared/workspaces | wc -l`, "4\n1\n")
}

func TestAMountReplacesNoFileThatIsBeingWritten(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`echo first > log; snap commit -q; snap label -q earlier; snap mount -q main $M; cd $M; snap exec -q --run r -- sh -c 'echo second >> log'`)
	appender := testenv.StartAppender(t, sh.root+"/m/log")
	for _, command := range []string{"revert --run r", "restore --from earlier log", "switch earlier", "reset earlier"} {
		sh.exits(1, `cd $M; snap `+command, "open for writing", fmt.Sprint(appender.PID))
	}
	appender.Append("third")
	sh.prints(`cat $M/log`, "first\nsecond\nthird\n")
	sh.must(`cd $M; snap restore --force --from earlier log`)
	appender.Stop()
	sh.prints(`cat $M/log; snap unmount -q $M 2>/dev/null`, "first\n")
}

// One kill leaves the pointer behind the state, and another comes between the writes of the two tokens.
func TestTwoKillsDoNotPassForACopyOfTheMachine(t *testing.T) {
	sh := newShell(t)
	sh.prints(`snap init -q ../d --store ../store; cd ../d; echo 1 > f; snap commit -qm one; cp .snap/pointer ../pointer
		echo 2 > f; snap commit -qm two; turn=$(echo ../store/workspaces/*/turn); cp $turn ../turn
		snap commit -qm none > /dev/null 2>&1 || :; cp ../turn $turn; cp ../pointer .snap/pointer
		echo 3 > f; snap commit -qm three; snap log --oneline | wc -l; ls ../store/workspaces | wc -l`, "3\n1\n")
}
