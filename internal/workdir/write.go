package workdir

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

var (
	errUnreadable = errors.New("it cannot be read, so it was left alone")
	errChanged    = errors.New("it changed after it was saved, so it was left alone")
	errInTheWay   = errors.New("something that could not be saved is in its place")
	errNoSymlinks = errors.New("this filesystem cannot hold a symlink")
	errBadName    = errors.New("this filesystem cannot hold its name")
)

// tempName is where a file is written before it replaces name. It is fixed, so
// that whoever finishes an interrupted restore can find it.
func tempName(name string) string {
	return ".snap-" + objects.Sum(objects.KindChunk, []byte(name)).Short() + ".tmp"
}

// RemoveTemporaries deletes what a killed Apply between these snapshots may have left.
func (d *Dir) RemoveTemporaries(r objects.Reader, from, to objects.Snapshot) error {
	p, err := newPlan(r, from, to)
	if err != nil {
		return err
	}
	var replaced []string
	for _, w := range slices.Concat(p.writes, p.links) {
		if w.from.Exists() {
			replaced = append(replaced, w.path)
		}
	}
	return d.RemoveTemporariesOf(replaced)
}

func (r *restore) writeAll(run []write) error {
	c := &cursor{root: r.root}
	defer c.close()
	for _, w := range run {
		err := r.write(c, w)
		if r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		if errors.Is(err, unix.EEXIST) {
			err = errInTheWay
		}
		r.note(w.path, err)
		r.progress(1, 0)
	}
	return nil
}

// write makes a new file under its own name, and a replacement under another
// that is then renamed, so that other links to the old one keep their bytes.
func (r *restore) write(c *cursor, w write) error {
	dir, name, err := c.parent(w.path)
	if err != nil {
		return err
	}
	first := name
	if w.from.Exists() {
		first = tempName(name)
	}
	// On a filesystem without hard links, a copy is the next best thing.
	linked := w.leader != "" && r.link(dir, first, w) == nil
	if !linked {
		if err := r.create(dir, first, w); err != nil {
			return err
		}
		if w.exact != nil {
			r.note(w.path, setTime(dir, first, *w.exact))
		}
	}
	r.Disk.Point("file-written")
	if first == name {
		return nil
	}
	if err := r.checkSaved(dir, w.path, w.from); err != nil && !vanished(err) {
		discard(dir, first)
		return err
	}
	if err := unix.Renameat(dir, first, dir, name); err != nil {
		discard(dir, first)
		return err
	}
	return nil
}

func (r *restore) hasSkipped(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.skipped, func(s Skipped) bool { return s.Path == path })
}

func (r *restore) link(dir int, name string, w write) error {
	if r.hasSkipped(w.leader) {
		return errInTheWay
	}
	c := cursor{root: r.root}
	defer c.close()
	leaderDir, leader, err := c.parent(w.leader)
	if err != nil {
		return err
	}
	return unix.Linkat(leaderDir, leader, dir, name, 0)
}

// create makes a whole file or symlink where nothing is, or nothing at all.
func (r *restore) create(dir int, name string, w write) error {
	e := w.to
	if e.Type == objects.Symlink {
		target, err := objects.ReadBytes(r.store, e.Blob())
		if err != nil {
			return err
		}
		err = unix.Symlinkat(string(target), dir, name)
		if err != nil && r.limits.noSymlinks {
			return errNoSymlinks
		}
		return err
	}
	mode := creationMode(e.Mode)
	if w.exact != nil {
		mode = 0o600
	}
	fd, err := openAt(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil && r.limits.refusesName(name) {
		return errBadName
	}
	if err != nil {
		return err
	}
	if err := r.fill(fd, w); err != nil {
		release(fd)
		discard(dir, name)
		return err
	}
	if err := unix.Close(fd); err != nil {
		discard(dir, name)
		return err
	}
	return nil
}

// fill gives a new, open file its content and attributes.
func (r *restore) fill(fd int, w write) error {
	out := &fileWriter{fd: fd, advance: func(n int) error {
		r.progress(0, int64(n))
		return r.ctx.Err()
	}}
	copyBlob := objects.CopyBlob
	if w.to.Size >= disk.Huge {
		out.stream = new(disk.Stream)
		copyBlob = copyReadingAhead
	}
	if err := copyBlob(out, r.store, w.to.Blob()); err != nil {
		return err
	}
	if err := out.finish(); err != nil {
		return err
	}
	if w.exact == nil {
		return r.fixMode(fd, w.to.Mode)
	}
	r.note(w.path, r.setAttrs(fd, *w.exact)) // The content is worth having without them.
	return nil
}

// checkSaved fails unless the file at path still has the content of was, which the store holds.
func (r *restore) checkSaved(dir int, path string, was objects.Entry) error {
	parent, name := objects.Split(path)
	var st, after unix.Stat_t
	if err := statAt(dir, name, &st); err != nil {
		return err
	}
	if r.unlocking.hold(dir, "", name, &st) {
		defer r.unlocking.release()
	}
	it := r.cached(parent, name)
	if it.stamp == stampOf(&st) && it.Blob() == was.Blob() && r.filesystems.keepsTimes(&st, dir, name) {
		return nil
	}
	if typeOf(&st) != was.Type {
		return errChanged
	}
	buf := make([]byte, max(min(st.Size, objects.MaxChunk), objects.MaxTarget))
	content, err := readContent(objects.NewHasher(nil), dir, name, &st, &after, buf, true, func(int) error { return nil })
	after.Ctim = st.Ctim // It moves when another worker replaces another name of this file.
	switch {
	case vanished(err):
		return err
	case err != nil:
		return errUnreadable
	case content != was.Blob() || stampOf(&st) != stampOf(&after):
		return errChanged
	}
	return nil
}

func (r *restore) cached(dir, name string) item {
	r.mu.Lock()
	defer r.mu.Unlock()
	l, ok := r.known[dir]
	if !ok {
		l = r.cache.get(dir, nil)
		r.known[dir] = l
	}
	if i, found := slices.BinarySearchFunc(l.items, name, func(it item, name string) int { return strings.Compare(it.Name, name) }); found {
		return l.items[i]
	}
	return item{}
}
