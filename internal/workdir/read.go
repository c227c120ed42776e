package workdir

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/objects"
)

// rereads is how often a path is read again when it turns out to be gone, or of another type.
const rereads = 2

// leaf captures the file or symlink that is the ith name of d.
func (w *worker) leaf(d *directory, i int, base objects.Entry, st *unix.Stat_t) {
	cached := d.items[i]
	content := cached.Blob()
	settled := cached.stamp
	keepsTimes := w.keepsTimes(d, cached.Name, st)
	if !keepsTimes || cached.stamp != stampOf(st) || !w.Stored(w.store, content, base) {
		var err error
		w.clock.start()
		content, settled, err = w.read(d, cached.Name, st)
		if unread, ok := errors.AsType[readError](err); ok {
			w.unreadable(d, i, base, unread.error)
			return
		}
		w.check(err)
		w.progress(1, 0)
	}
	if !keepsTimes {
		settled = 0
	}
	if typeOf(st) == objects.Symlink {
		d.set(i, objects.SymlinkEntry(content), settled)
		return
	}
	d.set(i, objects.FileEntry(content, w.recordedMode(st, base)), settled)
	if st.Nlink > 1 {
		w.Linked(d.pathOf(i), FileID{deviceOf(st), st.Ino})
	}
}

// read stores the content of a file or symlink, and updates st to describe what was read.
func (w *worker) read(d *directory, name string, st *unix.Stat_t) (content objects.Blob, settled stamp, err error) {
	dir, err := d.open()
	if err != nil {
		return content, 0, readError{err}
	}
	for attempt := 0; ; attempt++ {
		var after unix.Stat_t
		mapped := mayBeMapped(dir, name, st)
		content, err = readContent(w.lane, dir, name, st, &after, w.buffer(), w.Unlock, func(n int) error {
			w.progress(0, int64(n))
			return w.ctx.Err()
		})
		if err == nil {
			if mapped || stampOf(&after) != stampOf(st) {
				w.noteRecent(objects.Join(d.Path, name), readInDoubt)
				return content, 0, nil
			}
			settled = w.clock.settled(timesOf(st))
			if settled == 0 {
				w.noteRecent(objects.Join(d.Path, name), readWhole)
			}
			return content, settled, nil
		}
		if attempt == rereads || !vanished(err) && !errors.Is(err, unix.EINVAL) {
			return content, 0, err
		}
		if err := statAt(dir, name, st); err != nil {
			return content, 0, readError{err}
		}
		if kind := typeOf(st); kind != objects.File && kind != objects.Symlink {
			return content, 0, readError{errors.New("it changed its type while it was being read")}
		}
	}
}

// readContent writes to w the file or symlink that st describes, and fills in
// after once it has been read. buf holds one chunk. unlock is as [Options.Unlock].
func readContent(w objects.Writer, dir int, name string, st, after *unix.Stat_t, buf []byte, unlock bool, advance func(int) error) (objects.Blob, error) {
	if typeOf(st) == objects.Symlink {
		n, err := unix.Readlinkat(dir, name, buf[:objects.MaxTarget])
		if err != nil {
			return objects.Blob{}, readError{err}
		}
		if err := statAt(dir, name, after); err != nil {
			return objects.Blob{}, readError{err}
		}
		return objects.WriteBytes(w, buf[:n])
	}
	fd, err := openToRead(dir, name, st, unlock)
	if err != nil {
		return objects.Blob{}, readError{err}
	}
	defer release(fd)
	var content objects.Blob
	r := fileReader{fd: fd, size: st.Size, advance: advance, sparse: hasHoles(st)}
	if st.Size > objects.MaxChunk {
		large := r // Only this copy goes to the heap.
		content, err = objects.WriteBlob(w, &large)
	} else {
		for err == nil {
			_, err = r.Read(buf[r.offset:])
		}
		if errors.Is(err, io.EOF) {
			content, err = objects.WriteBytes(w, buf[:r.offset])
		}
	}
	if err != nil {
		return content, err
	}
	if err := unix.Fstat(fd, after); err != nil {
		return content, readError{err}
	}
	return content, nil
}

func openToRead(dir int, name string, st *unix.Stat_t, unlock bool) (int, error) {
	if unlock {
		return openLockedFile(dir, name, st)
	}
	return openFileAt(dir, name)
}

// Open reads the content of the file, or the target of the symlink, at path.
func (d *Dir) Open(path string) (io.ReadCloser, error) {
	root, err := openRoot(d.Root)
	if err != nil {
		return nil, err
	}
	defer release(root)
	c := cursor{root: root}
	defer c.close()
	dir, name, err := c.parent(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	fd, err := openFileAt(dir, name)
	if err == nil {
		return os.NewFile(uintptr(fd), path), nil
	}
	target := make([]byte, objects.MaxTarget)
	if n, err := unix.Readlinkat(dir, name, target); err == nil {
		return io.NopCloser(bytes.NewReader(target[:n])), nil
	}
	return nil, &os.PathError{Op: "open", Path: path, Err: err}
}

// readRules reads an ignore file. As in git, a symlink is not one.
func (s *scan) readRules(d *directory, name string) ([]byte, error) {
	dir, err := d.open()
	if vanished(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	fd, err := openToRead(dir, name, &st, s.Unlock)
	if vanished(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer release(fd)
	if err := unix.Fstat(fd, &st); err != nil || typeOf(&st) != objects.File {
		return nil, err
	}
	return io.ReadAll(&fileReader{fd: fd, size: min(st.Size, ignore.MaxSize+1), advance: func(int) error { return nil }})
}
