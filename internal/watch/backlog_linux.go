package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// filesAtOnce is how many files are held open together.
const filesAtOnce = 128

const folderEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_OPEN | unix.IN_CLOSE_WRITE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_EXCL_UNLINK | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// backlog is the paths whose changes might not be heard of yet. They count as changed until they have been seen to.
type backlog struct {
	opened  map[string]bool // Files that may have a writer.
	arrived map[string]bool // Paths that may need a watch or a mark.

	listed *folder  // The folder that was watched last.
	files  []string // Those of its files that have yet to be marked.

	starting bool // It has not been empty since the root was put in it.
}

func newBacklog() backlog { return backlog{opened: map[string]bool{}, arrived: map[string]bool{}} }

func (b *backlog) isEmpty() bool { return len(b.opened)+len(b.arrived) == 0 && b.listed == nil }

func (b *backlog) waiting() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(b.opened)), maps.Keys(b.arrived))
	if b.listed != nil {
		paths = append(paths, b.listed.path)
	}
	return paths
}

// take removes a few paths from a set, and returns them.
func take(set map[string]bool, most int) []string {
	var paths []string
	for path := range set {
		delete(set, path)
		paths = append(paths, path)
		if len(paths) == most {
			break
		}
	}
	return paths
}

// work sees to the backlog, for about as long as it is allowed. It reports whether there is more that it can do.
func (t *tree) work(allowed time.Duration) (more bool) {
	root, err := t.openRoot(unix.O_PATH)
	if err != nil {
		return false
	}
	defer release(root)
	for start := time.Now(); !t.isEmpty() && time.Since(start) < allowed; {
		switch {
		case t.listed != nil:
			t.markListed(root)
		case len(t.opened) > 0:
			t.examine(root, regularAmong(root, take(t.opened, filesAtOnce)), false)
		default:
			t.receive(root, take(t.arrived, 1)[0])
		}
	}
	if t.isEmpty() {
		t.backlog = newBacklog() // A map never shrinks.
	}
	return !t.isEmpty()
}

// regularAmong leaves out what is not a regular file, since merely opening a pipe or a device can do something.
func regularAmong(root int, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		var st unix.Stat_t
		return unix.Fstatat(root, path, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IFMT != unix.S_IFREG
	})
}

// receive starts to follow whatever has arrived at path.
func (t *tree) receive(root int, path string) {
	if path == ".snap" || path != "" && t.byPath[objects.Parent(path)] == nil {
		return // No scan enters the first. The second has gone with its folder, or will be listed with it.
	}
	if t.mounts.points[path] {
		t.unsure[path] = true
		return
	}
	var st unix.Statx_t
	err := unix.Statx(root, "./"+path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_NLINK, &st)
	switch kind := st.Mode & unix.S_IFMT; {
	case err != nil:
	case path != "" && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0: // The table does not hear when a folder above one is renamed.
		t.unsure[path] = true
	case kind == unix.S_IFDIR:
		err = t.watchFolder(root, path)
	case kind == unix.S_IFREG:
		t.examine(root, []string{path}, true)
		t.journal.add(path)
	case kind == unix.S_IFLNK && st.Nlink > 1: // A symlink cannot be marked, so its other names have to be found.
		t.unsure[path] = true
		if !t.starting {
			t.restart()
		}
	}
	if err != nil && !vanished(err) {
		t.unsure[path] = true
	}
}

// watchFolder watches a folder, and only then lists it, so that no name can come unseen in between.
func (t *tree) watchFolder(root int, path string) error {
	at := throughFD(root, "./"+path)
	watch, err := unix.InotifyAddWatch(t.inotify, at, folderEvents)
	if errors.Is(err, unix.ENOSPC) || len(t.byWatch) >= t.maxFolders {
		t.unwatch(watch)
		t.giveUp(fmt.Sprintf("it could watch only %d folders; raise fs.inotify.max_user_watches, of which it takes half at most", len(t.byWatch)))
		return nil
	}
	if err != nil {
		return err
	}
	if moved := t.byWatch[watch]; moved != nil { // The events that say so have yet to be read.
		t.arrive(moved.path)
		t.arrive(path)
		return nil
	}
	if replaced := t.byPath[path]; replaced != nil {
		t.forget(replaced)
	}
	f := &folder{path: path, watch: watch}
	if parent := t.byPath[objects.Parent(path)]; parent != nil {
		parent.adopt(f)
	}
	t.byWatch[watch] = f
	t.byPath[path] = f
	entries, err := os.ReadDir(at)
	for _, e := range entries {
		inner := objects.Join(path, e.Name())
		if e.IsDir() || e.Type() == fs.ModeSymlink || t.mounts.points[inner] {
			t.arrived[inner] = true
		} else if e.Type().IsRegular() {
			t.files = append(t.files, inner)
		}
	}
	t.listed = f
	return err
}

func (f *folder) adopt(child *folder) {
	if f.children == nil {
		f.children = map[*folder]bool{}
	}
	f.children[child] = true
}

// markListed examines some more of the listed folder's files. The folder counts as changed up to the last of them.
func (t *tree) markListed(root int) {
	f := t.listed
	batch := t.files[:min(len(t.files), filesAtOnce)]
	t.files = t.files[len(batch):]
	t.examine(root, batch, true)
	if len(t.files) == 0 {
		t.journal.add(f.path)
		t.listed = nil
		t.files = nil
	}
}

// examine finds out which of some files have a writer. With mark, it first marks them.
//
// It has to open them, and that is an event like any other. So it opens them all, takes in the events,
// and only then tests them. The test speaks for every open whose event has been read, its own included.
func (t *tree) examine(root int, paths []string, mark bool) {
	open := map[string]int{}
	unmarkedLink := false
	for _, path := range paths {
		fd, err := unix.Openat(root, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		if err != nil {
			if !vanished(err) {
				t.unsure[path] = true
			}
			continue
		}
		open[path] = fd
		if !mark {
			continue
		}
		linked, known, marked := t.marks.add(fd, path)
		delete(t.unsure, path)
		if linked && !marked {
			t.unsure[path] = true
		}
		unmarkedLink = unmarkedLink || linked && !known && t.marks.missed && !t.starting
	}
	t.drain()
	for path, fd := range open {
		// If the name has since gone to another file, that one has arrived, and is tested in its turn.
		delete(t.opened, path)
		if mayHaveWriter(fd) && t.byPath[objects.Parent(path)] != nil {
			t.unsure[path] = true
		}
		release(fd) // This ends the lease.
	}
	if unmarkedLink { // Its other name may be anywhere in the tree, and has said nothing.
		t.restart()
	}
}

// mayHaveWriter asks for a read lease, which the kernel refuses while the file is open or mapped for writing.
// It is refused for another user's file too.
func mayHaveWriter(fd int) bool {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}
