package watch

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// tree follows the events of one directory. It is not safe for concurrent use.
type tree struct {
	root       string
	rootStatus unix.Stat_t
	maxFolders int

	inotify int
	marks   *marks
	mounts  *mountTable
	buf     []byte

	byWatch map[int]*folder
	byPath  map[string]*folder
	journal *journal
	unsure  map[string]bool // The paths that may change with no event.
	backlog

	sawRootOpened bool
	gone          bool   // The root has been deleted or moved.
	trouble       string // Why it has given up.
}

// folder is one that is being watched.
type folder struct {
	path     string
	watch    int
	children map[*folder]bool
}

func newTree(o Options) (*tree, error) {
	t := &tree{root: o.Root, maxFolders: o.MaxFolders, buf: make([]byte, 64<<10), journal: newJournal()}
	if t.maxFolders == 0 {
		t.maxFolders = watchLimit() / 2
	}
	if err := unix.Lstat(o.Root, &t.rootStatus); err != nil {
		return nil, &os.PathError{Op: "stat", Path: o.Root, Err: err}
	}
	var err error
	t.mounts, err = openMountTable(o.Root)
	if err != nil {
		return nil, err
	}
	t.inotify, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.mounts.close()
		return nil, os.NewSyscallError("inotify_init", err)
	}
	t.marks = newMarks(!o.NoMarks)
	t.restart()
	return t, nil
}

// watchLimit is how many inotify watches the kernel allows one user.
func watchLimit() int {
	const leastDefault = 8192
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return leastDefault
	}
	return limit
}

func (t *tree) close() {
	release(t.inotify)
	t.marks.close()
	t.mounts.close()
}

// clear lets go of every watch and mark.
func (t *tree) clear() {
	for watch := range t.byWatch {
		t.unwatch(watch)
	}
	t.marks.clear()
	t.byWatch = map[int]*folder{}
	t.byPath = map[string]*folder{}
	t.unsure = map[string]bool{}
	t.backlog = newBacklog()
	t.journal.add("")
}

// restart forgets all that is known, and begins again from the root.
func (t *tree) restart() {
	if t.trouble != "" {
		return
	}
	t.clear()
	t.arrived[""] = true
	t.starting = true
}

// giveUp leaves the watches to other programs, and gives no more answers.
func (t *tree) giveUp(why string) {
	t.clear()
	t.trouble = why
}

func (t *tree) unwatch(watch int) {
	_, _ = unix.InotifyRmWatch(t.inotify, uint32(watch)) // It fails if the folder has been deleted.
}

// forget stops watching a folder and those beneath it.
func (t *tree) forget(f *folder) {
	for child := range f.children {
		t.forget(child)
	}
	if parent := t.byPath[objects.Parent(f.path)]; parent != nil {
		delete(parent.children, f)
	}
	delete(t.byPath, f.path)
	delete(t.byWatch, f.watch)
	t.unwatch(f.watch)
}

// leave notes that whatever was at path is there no more.
func (t *tree) leave(path string) {
	t.journal.add(path)
	delete(t.unsure, path)
	if f := t.byPath[path]; f != nil {
		t.forget(f)
		maps.DeleteFunc(t.unsure, func(inner string, _ bool) bool { return objects.Within(inner, path) })
	}
}

// arrive notes that something new may be at path.
func (t *tree) arrive(path string) {
	if path == "" {
		t.restart()
		return
	}
	t.leave(path)
	t.arrived[path] = true
}

// drain takes in every event up to the present moment.
func (t *tree) drain() {
	overflowed := false
	for e := range queuedEvents(t.inotify, t.buf) {
		overflowed = overflowed || e.is(unix.IN_Q_OVERFLOW)
		f := t.byWatch[e.watch]
		switch {
		case f == nil:
		case e.name != "":
			t.takeEvent(objects.Join(f.path, e.name), e)
		case f.path == "":
			t.takeRootEvent(e)
		}
	}
	if whole := t.marks.drain(t.buf, t.takeMarkEvent); !whole || overflowed {
		t.restart()
	}
}

func (t *tree) takeEvent(path string, e event) {
	switch {
	case e.is(unix.IN_OPEN):
		if !e.is(unix.IN_ISDIR) {
			t.opened[path] = true
		}
	case e.is(unix.IN_DELETE):
		t.leave(path)
	case e.is(unix.IN_CREATE | unix.IN_MOVE): // After an exchange, the name that was moved from is still there.
		t.arrive(path)
	case t.unsure[path] && !e.is(unix.IN_MODIFY): // It may have lost its writer, or have become readable.
		t.arrive(path)
	default:
		t.journal.add(path)
	}
}

func (t *tree) takeRootEvent(e event) {
	switch {
	case e.is(unix.IN_OPEN):
		t.sawRootOpened = true
	case e.is(unix.IN_ATTRIB):
		t.journal.add("")
	default:
		t.gone = true
	}
}

func (t *tree) takeMarkEvent(path string, mask uint64) {
	if mask&unix.FAN_OPEN != 0 {
		t.opened[path] = true
	}
	if mask == unix.FAN_OPEN {
		return
	}
	t.journal.add(path)
	if t.byPath[path] == nil && (mask&unix.FAN_ATTRIB != 0 || t.unsure[path]) {
		t.arrived[path] = true
	}
}

// openRoot returns a descriptor of the root, and fails if another directory has taken its path.
func (t *tree) openRoot(flag int) (int, error) {
	fd, err := unix.Open(t.root, flag|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		t.gone = t.gone || vanished(err)
		return -1, err
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Dev != t.rootStatus.Dev || st.Ino != t.rootStatus.Ino {
		release(fd)
		t.gone = true
		return -1, unix.ENOENT
	}
	return fd, nil
}

func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// barrier takes in every event up to the present moment, and reports whether events are known to arrive.
func (t *tree) barrier() bool {
	t.drain()
	t.sawRootOpened = false
	fd, err := t.openRoot(unix.O_RDONLY)
	if err != nil {
		return false
	}
	release(fd)
	t.drain()
	return t.sawRootOpened && !t.gone
}

// since is the answer to a client whose last one had the token earlier.
func (t *tree) since(earlier string) answer {
	// Doing the backlog now is cheaper than scanning it, unless there is a lot.
	const workBeforeAnswer = 20 * time.Millisecond
	t.drain()
	for _, path := range t.mounts.changes() {
		t.arrive(path)
	}
	t.work(workBeforeAnswer)
	if t.trouble != "" || !t.barrier() {
		return answer{}
	}
	token, paths := t.journal.since(earlier)
	paths = slices.AppendSeq(paths, maps.Keys(t.unsure))
	paths = append(paths, t.waiting()...)
	if len(paths) > maxPaths || slices.Contains(paths, "") {
		paths = everything()
	}
	return answer{token: token, paths: paths}
}
