package workdir

import (
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// A program may take away its owner's permission to read a file or enter a directory.
// The owner can give it back, so snap does, for as long as it takes to save what is there.

// permissions is all of st's mode that chmod sets.
func permissions(st *unix.Stat_t) uint32 {
	return uint32(st.Mode) & 0o7777 //nolint:unconvert // It is a uint16 on macOS.
}

// isLocked reports whether st describes something of this user's own that its mode keeps them from reading.
func isLocked(st *unix.Stat_t) bool {
	needed := uint32(0o400)
	if typeOf(st) == objects.Dir {
		needed = 0o500
	}
	return permissions(st)&needed != needed && st.Uid != 0 && int(st.Uid) == unix.Geteuid()
}

// unlockGuard keeps workers apart on locked files that have several names.
// Otherwise one could unlock such a file, and another take that mode for the file's own.
type unlockGuard struct {
	mu     sync.Mutex
	needed atomic.Bool // It is set before any such file is unlocked.
}

// hold takes the guard if the file that st has just described needs it, and then brings st up to date.
// If it reports true, the caller must call release once it has done with the file.
func (g *unlockGuard) hold(dir int, prefix, name string, st *unix.Stat_t) bool {
	if st.Nlink < 2 || typeOf(st) != objects.File {
		return false
	}
	if isLocked(st) {
		g.needed.Store(true)
	}
	if !g.needed.Load() {
		return false
	}
	g.mu.Lock()
	_ = statBeneath(dir, prefix, name, st) // If it has gone, reading it will say so.
	return true
}

func (g *unlockGuard) release() { g.mu.Unlock() }

// openLockedFile is openFileAt for a file that may be locked. It leaves the mode as it
// was, but that moves the ctime, so it brings st up to date.
func openLockedFile(dir int, name string, st *unix.Stat_t) (int, error) {
	fd, err := openFileAt(dir, name)
	if !errors.Is(err, unix.EACCES) || statAt(dir, name, st) != nil || typeOf(st) != objects.File || !isLocked(st) {
		return fd, err
	}
	if chmodAt(dir, name, permissions(st)|0o400) != nil {
		return -1, err
	}
	fd, err = openFileAt(dir, name)
	relockErr := chmodAt(dir, name, permissions(st))
	if err != nil {
		return -1, err
	}
	if err := errors.Join(relockErr, unix.Fstat(fd, st)); err != nil {
		release(fd)
		return -1, err
	}
	return fd, nil
}

// openLockedDir opens the locked directory that st describes. It stays unlocked until the caller sets its mode again.
func openLockedDir(dir int, name string, st *unix.Stat_t) (int, error) {
	if chmodAt(dir, name, permissions(st)|0o500) != nil {
		return -1, unix.EACCES
	}
	fd, err := openDirAt(dir, name)
	if err != nil {
		return -1, errors.Join(err, chmodAt(dir, name, permissions(st)))
	}
	return fd, nil
}
