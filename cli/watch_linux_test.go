package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// withWatcher ends the directory's watcher with the test.
func withWatcher(sh *shell) *shell {
	testenv.NeedWatcher(sh.T)
	sh.Cleanup(func() {
		sockets, _ := filepath.Glob(sh.root + "/snap-home/watchers/????????????????????????????????")
		for _, socket := range sockets {
			client := watch.Client{Place: watch.Place{Socket: socket}}
			if err := client.Stop(); err != nil && !errors.Is(err, watch.ErrNotRunning) {
				sh.Error(err)
			}
		}
	})
	return sh
}

// newLargeShell has a directory that is large enough to get a watcher by itself. That is ready, and has been used.
func newLargeShell(t *testing.T) (_ *shell, pid int) {
	sh := withWatcher(newShell(t))
	sh.must(`mkdir many; cd many; seq ` + strconv.Itoa(watch.WorthWatching) + ` | xargs touch; snap commit -qm many`)
	return sh, sh.awaitWatcher()
}

func (sh *shell) watcher() (s watchStatusJSON) {
	sh.decode(`snap watch status --json`, &s)
	return s
}

func (sh *shell) awaitWatcher() (pid int) {
	sh.until(`snap status; snap watch status --json | grep '"starting":false.*"answers":[1-9]'`)
	return sh.watcher().PID
}

func TestAWatcherStartsOnlyWhereItIsWorthItAndAllowed(t *testing.T) {
	t.Parallel()
	small := withWatcher(newShell(t))
	small.exits(0, `snap status; snap watch status; snap watch stop`, "No watcher is running: one starts when", "No watcher was running")

	sh, _ := newLargeShell(t)
	sh.exits(0, `snap watch status; snap watch stop; snap watch status`, "is watching 2 folders", "Stopped the watcher", "No watcher is running")
	sh.awaitWatcher()
	sh.exits(0, `snap config watch.enabled false; snap status; snap watch status`, "No watcher is running: watch.enabled is false")
}

func TestAWatcherHoldsNothingOfItsCaller(t *testing.T) {
	t.Parallel()
	sh, _ := newLargeShell(t)
	sh.must(`snap watch stop; SNAP_TOKEN=secret snap status 7> $TMPDIR/held | cat`)
	proc := "/proc/" + strconv.Itoa(sh.awaitWatcher())
	for _, held := range strings.Fields(sh.must(`readlink ` + proc + `/cwd ` + proc + `/fd/* || true`)) {
		// It looks at the directory's files for a moment after they are opened.
		if strings.HasPrefix(held, sh.root) && !strings.HasPrefix(held, sh.root+"/w") {
			t.Errorf("it holds %s", held)
		}
	}
	sh.prints(`readlink `+proc+`/cwd; grep -c secret `+proc+`/environ || stat -c %a $SNAP_HOME/watchers`, "/\n0\n700\n")
}

func TestAKilledOrHungWatcherCostsOnlyAScan(t *testing.T) {
	t.Parallel()
	sh, pid := newLargeShell(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		assert.NoError(t, syscall.Kill(pid, signal))
		sh.prints(`echo more >> many/7; snap status -s; snap commit -q`, "M  many/7\n")
		next := sh.awaitWatcher()
		if next == pid {
			t.Fatalf("after %v, process %d still answers", signal, pid)
		}
		pid = next
	}
}

func TestOnlyItsOwnBuildUsesAWatcherAndANewBuildReplacesIt(t *testing.T) {
	t.Parallel()
	sh, pid := newLargeShell(t)
	const install = `mkdir -p $TMPDIR/bin; cp "$(command -v snap)" $TMPDIR/new; mv $TMPDIR/new $TMPDIR/bin/snap; PATH=$TMPDIR/bin:$PATH; `
	before := sh.watcher().Answers
	sh.prints(install+`echo more >> f; snap status -s`, "M  f\n")
	assert.Equal(t, "answers to another build", sh.watcher().Answers, before)
	assert.Equal(t, "the watcher", sh.watcher().PID, pid)

	sh.environ[0] = "PATH=" + sh.root + "/tmp/bin:" + os.Getenv("PATH")
	sh.must(`snap watch stop`)
	pid = sh.awaitWatcher()
	sh.prints(install+`echo more >> many/1; snap status -s`, "M  f\nM  many/1\n")
	if sh.awaitWatcher() == pid {
		t.Error("the old build's watcher still answers")
	}
}

func TestAFilesystemWithoutEventsIsScanned(t *testing.T) {
	t.Parallel()
	sh := withWatcher(newShell(t))
	sh.exits(0, `cd `+testenv.ExFAT(t)+`; snap init -q; snap config watch.verify true; echo 1 > f; snap commit -q; echo 2 > f; snap status -s; snap watch status`,
		"M  f\n", "No watcher is running: this filesystem does not report every change")
}

// Under watch.verify, each command below fails if a full scan disagrees with the watcher.
func TestAStormOfChangesUnderVerification(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	sh := withWatcher(newGitShell(t))
	sh.must(`snap config watch.verify true; echo node_modules >> .gitignore; mkdir -p src/deep; seq 9 > src/deep/a; echo 0 > mapped
		git init -q; git add -A; git commit -qm first
		mkdir -p $TMPDIR/package/lib; cd $TMPDIR/package; echo '{"name": "dep", "version": "1.0.0"}' > package.json; (cd lib; seq 300 | split -l 1)
		tar -C .. -czf ../dep.tgz package`)
	for _, change := range []string{
		`mv src lib; mkdir src; mv lib/deep src/deeper; echo more >> src/deeper/a`,
		`git checkout -qb side; git add -A; git commit -qm side; git checkout -q main`,
		`git checkout -q side`,
		`echo '{}' > package.json; npm install --offline --no-audit --no-fund --no-update-notifier --cache $TMPDIR/npm $TMPDIR/dep.tgz`,
		`echo 1 > a.o; echo 1 > src/b.o; echo '!b.o' > src/.gitignore`,
		`echo src > .snapignore; echo 1 > src/new; echo notes >> .git/info/exclude; echo 1 > notes`,
		`rm .snapignore; mv node_modules/dep node_modules/other`,
		`ln f linked; echo more >> linked; ln src/deeper/a node_modules/a; echo more >> node_modules/a`,
		`rm -rf node_modules src`,
	} {
		testenv.WriteFile(t, sh.root+"/tmp/change", change)
		sh.must(`snap exec -q --no-sandbox -- sh -e $TMPDIR/change; snap status`)
	}
	sh.must(`snap undo -q; test -f node_modules/other/package.json; snap status`)
	if sh.watcher().SeesNewLinks {
		sh.must(`snap commit -q --allow-empty`)
		sh.prints(`ln mapped ../outside; snap status -s; echo 1 > ../outside; snap status -s; snap commit -q`, "M  mapped\n")
	}

	f := assert.Must(os.OpenFile(sh.root+"/w/mapped", os.O_RDWR, 0))(t)
	page := assert.Must(unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))(t)
	assert.NoError(t, f.Close())
	sh.must(`snap status`)
	for _, digit := range "789" {
		page[0] = byte(digit)
		sh.prints(`snap commit -q; snap cat HEAD:mapped`, string(digit)+"\n")
	}
	assert.NoError(t, unix.Munmap(page))
	if answers := sh.watcher().Answers; answers < 40 {
		t.Errorf("the watcher gave only %d answers", answers)
	}
}

func TestAWatchersUpkeepRecompressesAHurriedFirstCommit(t *testing.T) {
	t.Parallel()
	sh := withWatcher(newShell(t))
	sh.must(`snap init -q $TMPDIR/big; cd $TMPDIR/big; head -c 12M /dev/urandom | od > numbers; snap commit -q
		ls $SNAP_HOME/stores/big-*/packs/quick-*; grep 'store 2' $SNAP_HOME/stores/big-*/format; snap cat HEAD:numbers | cmp - numbers`)
	sh.until(`snap -C $TMPDIR/big watch stop | grep Stopped`)
	// Any command would make the upkeep give way, so none runs until it is done.
	sh.must(`cd $TMPDIR/big; store=$(echo $SNAP_HOME/stores/big-*)
		snap watch serve --upkeep --rest 10ms $PWD $TMPDIR/socket $store &
		until [ -f $store/cache/tidied ]; do sleep 0.1; done; kill $!; wait $! || true
		test -z "$(ls $store/packs | grep quick)"; snap fsck -q --full; snap cat HEAD:numbers | cmp - numbers; snap watch stop`)
}
