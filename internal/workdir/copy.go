package workdir

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// CopyOptions tunes [Dir.CopyTo]. Its functions are called from many goroutines.
type CopyOptions struct {
	// Skip leaves out a path, with all that it holds. It may be nil.
	Skip func(path string) bool
	// Relink returns the target that a symlink has in the copy. It may be nil.
	Relink func(path, target string) string
}

// CopyTo copies the directory into the folder dest, with modes, times, extended attributes, holes, and the hard links
// among its files. It uses reflinks where the filesystem has them. No file in the copy is a hard link to an original.
//
// What cannot be read is skipped, as are sockets and devices. So is a file that dest has already. A failure to write is an error.
func (d *Dir) CopyTo(ctx context.Context, dest string, o CopyOptions) ([]Skipped, error) {
	from, err := openRoot(d.Root)
	if err != nil {
		return nil, err
	}
	to, err := openRoot(dest)
	if err != nil {
		release(from)
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * workerCount())
	c := &copier{Dir: d, CopyOptions: o, ctx: ctx, dest: dest, group: group, firstNames: map[FileID]string{}, isRoot: os.Geteuid() == 0}
	group.Go(func() error { return c.copyDir("", from, to) })
	err = group.Wait()
	sortSkipped(c.skipped)
	return c.skipped, err
}

// copier is one copy.
type copier struct {
	*Dir
	CopyOptions
	ctx    context.Context
	dest   string
	group  *errgroup.Group
	isRoot bool

	noReflinks atomic.Bool

	mu         sync.Mutex
	skipped    []Skipped
	firstNames map[FileID]string // Where each file that has several names was copied to.
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// copyDir fills the open directory to, and then gives it the attributes of from. It closes both.
func (c *copier) copyDir(path string, from, to int) error {
	defer release(from)
	defer release(to)
	buf, _ := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buf)

	var st unix.Stat_t
	if err := unix.Fstat(from, &st); err != nil {
		return err
	}
	names, err := readNames(from, buf[:])
	if err != nil {
		c.skip(path, err)
	}
	for _, name := range names {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		child := objects.Join(path, name)
		if c.Skip != nil && c.Skip(child) {
			continue
		}
		err := c.copyEntry(child, from, to, name, buf[:])
		if unreadable, ok := errors.AsType[readError](err); ok {
			c.skip(child, unreadable.error)
		} else if err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	if err := c.copyAttrs(from, to, &st); err != nil {
		return err
	}
	return copyTimes(unix.AT_FDCWD, filepath.Join(c.dest, path), &st)
}

func (c *copier) skip(path string, err error) {
	if vanished(err) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipped = append(c.skipped, failure(path, err))
}

func (c *copier) copyEntry(path string, from, to int, name string, buf []byte) error {
	var st unix.Stat_t
	if err := statAt(from, name, &st); err != nil {
		return readError{err}
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return c.copyFile(path, from, to, name, &st, buf)
	case unix.S_IFDIR:
		return c.enter(path, from, to, name)
	case unix.S_IFIFO:
		return unix.Mkfifo(filepath.Join(c.dest, path), permissions(&st))
	case unix.S_IFLNK:
		n, err := unix.Readlinkat(from, name, buf)
		if err != nil {
			return readError{err}
		}
		target := string(buf[:n])
		if c.Relink != nil {
			target = c.Relink(path, target)
		}
		if err := unix.Symlinkat(target, to, name); err != nil {
			return err
		}
		return copyTimes(to, name, &st)
	}
	return nil
}

// enter copies a subdirectory, in another goroutine if one is free.
func (c *copier) enter(path string, from, to int, name string) error {
	source, err := openDirAt(from, name)
	if err != nil {
		return readError{err}
	}
	if err := unix.Mkdirat(to, name, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		release(source)
		return err
	}
	made, err := openDirAt(to, name)
	if err != nil {
		release(source)
		return err
	}
	work := func() error { return c.copyDir(path, source, made) }
	if c.group.TryGo(work) {
		return nil
	}
	return work()
}

func (c *copier) copyFile(path string, from, to int, name string, st *unix.Stat_t, buf []byte) error {
	source, err := openFileAt(from, name)
	if err != nil {
		return readError{err}
	}
	defer release(source)
	made, isLink, err := c.create(path, to, name, st)
	if err != nil || isLink {
		return err
	}
	err = c.copyContent(source, made, st, buf)
	if err == nil {
		err = c.copyAttrs(source, made, st)
	}
	if err = errors.Join(err, unix.Close(made)); err != nil {
		discard(to, name)
		return err
	}
	c.progress(1, st.Size)
	return copyTimes(to, name, st)
}

// create makes an empty file, or else another name for one that has been copied.
func (c *copier) create(path string, to int, name string, st *unix.Stat_t) (fd int, isLink bool, err error) {
	if st.Nlink > 1 {
		c.mu.Lock()
		defer c.mu.Unlock()
		id := FileID{Device: deviceOf(st), Inode: st.Ino}
		first, isKnown := c.firstNames[id]
		if isKnown && unix.Linkat(unix.AT_FDCWD, filepath.Join(c.dest, first), to, name, 0) == nil {
			return -1, true, nil
		}
		c.firstNames[id] = path
	}
	fd, err = openAt(to, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, permissions(st)&0o777|0o200)
	return fd, false, err
}

func (c *copier) copyContent(source, made int, st *unix.Stat_t, buf []byte) error {
	if st.Size == 0 {
		return nil
	}
	if !c.noReflinks.Load() {
		if reflink(source, made) == nil {
			return nil
		}
		c.noReflinks.Store(true)
	}
	in := &fileReader{fd: source, size: st.Size, sparse: hasHoles(st), advance: func(int) error { return c.ctx.Err() }}
	out := &fileWriter{fd: made, advance: func(int) error { return nil }}
	if _, err := io.CopyBuffer(out, in, buf); err != nil {
		return err
	}
	return out.finish()
}

// copyAttrs does without whatever the filesystem cannot hold, as cp does.
func (c *copier) copyAttrs(source, made int, st *unix.Stat_t) error {
	if c.isRoot && st.Uid|st.Gid != 0 {
		_ = unix.Fchown(made, int(st.Uid), int(st.Gid))
	}
	copyXattrs(source, made)
	if typeOf(st) == objects.File && hasMode(made, permissions(st)) {
		return nil
	}
	err := unix.Fchmod(made, permissions(st))
	if errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// hasMode reports whether a new file got its mode when it was created. That spares most of them a write to the journal.
func hasMode(made int, mode uint32) bool {
	var st unix.Stat_t
	return unix.Fstat(made, &st) == nil && permissions(&st) == mode
}

func copyTimes(dir int, name string, st *unix.Stat_t) error {
	err := unix.UtimesNanoAt(dir, name, []unix.Timespec{st.Atim, st.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EACCES) { // A folder above it has already been given a mode that keeps its owner out.
		return nil
	}
	return err
}
