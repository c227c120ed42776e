package watch_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// watched is a directory with a running watcher, and the token of its last answer.
type watched struct {
	*testing.T
	*watch.Client
	token string
}

func newWatched(t *testing.T, o watch.Options, setUp string) *watched {
	root := filepath.Join(testenv.RealTempDir(t), "root")
	assert.NoError(t, os.Mkdir(root, 0o755))
	w := &watched{T: t, Client: testenv.Watch(t, root, o)}
	w.sh(setUp)
	w.settle()
	return w
}

func (w *watched) sh(script string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = w.Root
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// changes asks what has changed since it last did.
func (w *watched) changes() (paths []string) {
	w.token, paths = w.Since(w.token)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// settle asks until the watcher has caught up, and returns what it then still suspects.
func (w *watched) settle() string {
	for w.changes(); assert.Must(w.Status())(w).Starting; w.changes() {
		time.Sleep(time.Millisecond)
	}
	w.changes()
	return strings.Join(w.changes(), " ")
}

func (w *watched) expect(script, want string) {
	w.Helper()
	w.sh(script)
	assert.Equal(w, "after "+script, strings.Join(w.changes(), " "), want)
	assert.Equal(w, "later", w.settle(), "")
}

func (w *watched) awaitEnd() {
	for _, err := w.Status(); !errors.Is(err, watch.ErrNotRunning); _, err = w.Status() {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestAnAnswerNamesWhatChangedAndNoMore(t *testing.T) {
	w := newWatched(t, watch.Options{}, "mkdir -p a/b c .snap; echo 1 > a/b/f; echo 1 > g; mkfifo pipe")
	w.expect("cat a/b/f g; ls -R; echo 1 > .snap/own", "")
	w.expect("echo 2 >> a/b/f", "a/b/f")
	w.expect("chmod 600 g", "g")
	w.expect("mv a c/moved", "a c/moved c/moved/b")
	w.expect("echo 3 >> c/moved/b/f", "c/moved/b/f")
	w.expect("mv c/moved ../outside", "c/moved")
	w.sh("mkdir ../outside/new")
	w.expect("mv ../outside back", "back back/b back/new")
	w.expect("touch back/new/h", "back/new/h")
	w.expect("rm g; ln -s back g", "g")
	w.expect("rm -r c", "c")
}

func TestFoldersThatAreExchangedStayWatched(t *testing.T) {
	w := newWatched(t, watch.Options{}, "mkdir a b")
	assert.NoError(t, unix.Renameat2(unix.AT_FDCWD, w.Root+"/a", unix.AT_FDCWD, w.Root+"/b", unix.RENAME_EXCHANGE))
	w.expect("true", "a b")
	w.expect("touch a/1 b/2", "a/1 b/2")
}

func mapFile(t *testing.T, path string) (unmap func()) {
	f := assert.Must(os.OpenFile(path, os.O_RDWR, 0))(t)
	page := assert.Must(unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))(t)
	assert.NoError(t, f.Close())
	return func() { assert.NoError(t, unix.Munmap(page)) }
}

func TestAMappedFileIsSuspectUntilItIsUnmapped(t *testing.T) {
	w := newWatched(t, watch.Options{}, "mkdir d; echo 1 > d/f")
	unmap := mapFile(t, w.Root+"/d/f")
	assert.Equal(t, "once mapped", w.settle(), "d/f")
	w.sh("mv d e")
	assert.Equal(t, "once moved", w.settle(), "e/f")
	assert.NoError(t, w.Stop())
	assert.Equal(t, "to a watcher that started later", w.settle(), "e/f")
	unmap()
	w.expect("true", "e/f")
}

func TestAWriteThroughAnyHardLinkIsHeardOf(t *testing.T) {
	w := newWatched(t, watch.Options{}, "echo 1 > old; ln old ../old; echo 1 > f; echo 1 > g")
	if !assert.Must(w.Status())(t).SeesNewLinks {
		t.Skip("this kernel or filesystem has no fanotify marks for this user")
	}
	w.expect("echo 2 >> ../old", "old")
	w.expect("ln f ../new", "f")
	w.expect("echo 2 >> ../new", "f")
	w.expect("ln g ../brief; echo 2 >> ../brief; rm ../brief", "g")
	w.expect("ln g h", "g h")
	w.expect("echo 3 >> h", "g h")
	appender := testenv.StartAppender(t, w.Root+"/../new")
	assert.Equal(t, "while it is open elsewhere", w.settle(), "f")
	appender.Stop()
	w.expect("true", "f")
}

func TestWithoutMarksLinkedFilesAreAlwaysSuspect(t *testing.T) {
	w := newWatched(t, watch.Options{NoMarks: true}, "echo 1 > old; ln old ../old; echo 1 > f")
	assert.Equal(t, "at first", w.settle(), "old")
	w.sh("ln f g")
	assert.Equal(t, "after a link inside", w.settle(), "f g old")
}

func TestWithoutMarksALinkFromOutsideIsFoundAtRest(t *testing.T) {
	rested := make(chan struct{}, 100)
	upkeep := func(context.Context) bool {
		rested <- struct{}{}
		return true
	}
	w := newWatched(t, watch.Options{NoMarks: true, Rest: 20 * time.Millisecond, Upkeep: upkeep}, "echo 1 > f")
	w.sh("ln f ../f")
	for w.settle() != "f" {
		<-rested
	}
}

func TestTooManyFoldersEndTheAnswers(t *testing.T) {
	w := newWatched(t, watch.Options{MaxFolders: 3}, "mkdir a b")
	w.sh("mkdir c")
	w.changes()
	status := assert.Must(w.Status())(t)
	if w.token != "" || status.Folders != 0 || !strings.Contains(status.Trouble, "max_user_watches") {
		t.Errorf("token %q, status %+v", w.token, status)
	}
}

func TestTheKernelsLimitOfWatchesEndsTheAnswers(t *testing.T) {
	if !testenv.MayMount(t) {
		return
	}
	if err := os.WriteFile("/proc/sys/user/max_inotify_watches", []byte("8"), 0); err != nil {
		t.Skip(err)
	}
	w := newWatched(t, watch.Options{}, "mkdir 1 2 3 4 5 6 7 8 9")
	assert.Equal(t, "the token", w.token, "")
	assert.Equal(t, "folders", assert.Must(w.Status())(t).Folders, 0)
}

func TestAMountPointIsAlwaysSuspect(t *testing.T) {
	if !testenv.MayMount(t) {
		return
	}
	w := newWatched(t, watch.Options{}, "mkdir -p d/m")
	assert.NoError(t, unix.Mount("tmpfs", w.Root+"/d/m", "tmpfs", 0, ""))
	assert.Equal(t, "once mounted", w.settle(), "d/m")
	w.sh("mv d e")
	assert.Equal(t, "once moved", w.settle(), "e/m")
	assert.NoError(t, unix.Unmount(w.Root+"/e/m", 0))
}

func TestWhatCannotBeReadIsSuspectUntilItCan(t *testing.T) {
	if !testenv.AsUser(t) {
		return
	}
	w := newWatched(t, watch.Options{}, "mkdir d; echo 1 > f; chmod 0 d f")
	assert.Equal(t, "while locked", w.settle(), "d f")
	w.expect("chmod 700 d f", "d f")
	w.expect("touch d/g", "d/g")
}

func TestItEndsWithWhatItServes(t *testing.T) {
	for name, remove := range map[string]func(w *watched) error{
		"root deleted":  func(w *watched) error { return os.RemoveAll(w.Root) },
		"root moved":    func(w *watched) error { return os.Rename(w.Root, w.Root+"2") },
		"store deleted": func(w *watched) error { return os.Remove(w.Store) },
		"store moved":   func(w *watched) error { return os.Rename(w.Store, w.Store+"2") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t, watch.Options{}, "mkdir d")
			assert.NoError(t, remove(w))
			w.awaitEnd()
			if _, err := os.Stat(w.Socket); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("its socket is left: %v", err)
			}
		})
	}
}

func TestItEndsWhenItsSocketGoesOrNobodyAsks(t *testing.T) {
	testenv.NeedWatcher(t)
	for _, linger := range []time.Duration{time.Hour, time.Millisecond} {
		folder := t.TempDir()
		o := watch.Options{Place: watch.Place{Root: t.TempDir(), Socket: folder + "/socket", Store: folder}, Linger: linger}
		ended := make(chan error)
		go func() { ended <- watch.Serve(t.Context(), o) }()
		if linger == time.Hour {
			client := &watch.Client{Place: o.Place}
			for _, err := client.Status(); err != nil; _, err = client.Status() {
				time.Sleep(time.Millisecond)
			}
			assert.NoError(t, watch.Serve(t.Context(), o)) // A second one returns at once.
			assert.NoError(t, os.Remove(o.Socket))
		}
		assert.NoError(t, <-ended)
	}
}

func TestUpkeepComesAtRestAndYieldsToAQuestion(t *testing.T) {
	began := make(chan context.Context)
	upkeep := func(ctx context.Context) bool {
		select {
		case began <- ctx:
		case <-ctx.Done():
		}
		<-ctx.Done()
		return false
	}
	w := newWatched(t, watch.Options{Rest: 10 * time.Millisecond, Upkeep: upkeep}, "true")
	first := <-began
	w.changes()
	<-first.Done()
	<-began
}
