package workdir

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// Dir is a directory of real files.
type Dir struct {
	Root string
	// Disk has the crash points of a restore, and takes the stat cache's lock.
	Disk disk.Disk
	// Cache is the file that remembers what has been hashed; "" for none.
	Cache string
	// Watcher, if set, lets a scan pass over what has not changed since the one that left the file Baseline.
	Watcher  Watcher
	Baseline string
	// Verify compares each such scan with a full one.
	Verify bool
	// Clock is a file on Root's filesystem that may be touched to learn its time.
	Clock string
	// ExecutableOnly records modes as 0644 or 0755, whatever the umask.
	ExecutableOnly bool
	// Own lists paths that are never captured: snap's own folders, when they lie inside Root.
	Own []string
	// TrustTimes says that Root's filesystem moves a file's ctime at each change, though it is not of a kind known to.
	TrustTimes bool
	// Expect is told how many bytes a restore is about to write.
	Expect func(bytes int64)
	// Progress is told of files and bytes as they are read or written, from many goroutines.
	Progress func(files int, bytes int64)
}

// Skipped is a path that was left as it was, and why.
type Skipped struct {
	Path   string
	Reason string
	// Failed is set when the path could not be read or written, and not when no snapshot can hold it.
	Failed bool
}

func failure(path string, err error) Skipped {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Skipped{Path: path, Reason: err.Error(), Failed: true}
}

func sortSkipped(list []Skipped) {
	slices.SortStableFunc(list, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
}

func (d *Dir) progress(files int, bytes int64) {
	if d.Progress != nil {
		d.Progress(files, bytes)
	}
}

// mode is what a snapshot records of st's permissions.
func (d *Dir) mode(st *unix.Stat_t) objects.Mode {
	mode := objects.Mode(st.Mode) & objects.ModeMask
	if d.ExecutableOnly {
		return mode.ExecutableOnly(typeOf(st))
	}
	return mode
}

func workerCount() int { return min(runtime.GOMAXPROCS(0), 16) }
