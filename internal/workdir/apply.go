package workdir

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/objects"
)

// restore is the state that the workers of one Apply share.
type restore struct {
	*Dir
	ctx   context.Context
	store objects.Reader
	root  int
	cache *statCache

	mu      sync.Mutex
	skipped []Skipped
	known   map[string]listing   // decoded from the cache
	written map[string][]written // by directory; kept only if there is a cache
}

// Apply turns a directory that holds from into one that holds to, touching only
// what differs. The store must hold both.
//
// A file is deleted or replaced only if it still has the bytes that from says, and
// a directory only if it is empty. Apply goes on past a path that it cannot or
// must not change, and returns all such paths.
func (d *Dir) Apply(ctx context.Context, store objects.Reader, from, to objects.Snapshot) ([]Skipped, error) {
	p, err := newPlan(store, from, to)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	root, err := openRoot(d.Root)
	if err != nil {
		return nil, err
	}
	defer release(root)
	r := &restore{
		Dir: d, ctx: ctx, store: store, root: root, cache: openStatCache(d.Cache),
		known: map[string]listing{}, written: map[string][]written{},
	}
	defer r.cache.close()
	c := &cursor{root: root}
	defer c.cut(0)
	if d.Expect != nil {
		var total int64
		for _, w := range p.writes {
			total += w.to.Size
		}
		d.Expect(total)
	}
	var arranging sync.WaitGroup
	arranging.Go(func() { p.arrange(store) })

	for _, dir := range p.dirs {
		if dir.From.Type == objects.Dir && dir.From.Mode&0o700 != 0o700 {
			_ = r.chmodDir(c, dir.Path, dir.From.Mode|0o700) // If it matters, the writes beneath will say so.
		}
	}
	for _, gone := range p.removals {
		r.note(gone.Path, r.remove(c, gone.Path, gone.From))
	}
	for _, dir := range slices.Backward(p.dirs) {
		if isDirLike(dir.From) && !isDirLike(dir.To) {
			r.note(dir.Path, removeDir(c, dir.Path))
		}
	}
	disk.Point("files-removed")
	c.cut(0)
	for _, dir := range p.dirs {
		if isDirLike(dir.To) && !isDirLike(dir.From) {
			r.note(dir.Path, makeDir(c, dir.Path, dir.To))
		}
	}
	arranging.Wait()
	err = p.eachWrite(ctx, r.writeAll)
	if err == nil {
		err = r.writeAll(p.links)
	}
	for _, dir := range slices.Backward(p.dirs) {
		if dir.To.Type == objects.Dir && (dir.From.Type != objects.Dir || dir.To.Mode != dir.From.Mode || dir.To.Mode&0o700 != 0o700) {
			r.note(dir.Path, r.chmodDir(c, dir.Path, dir.To.Mode))
		}
	}
	r.remember()
	sortSkipped(r.skipped)
	return slices.CompactFunc(r.skipped, func(a, b Skipped) bool { return a.Path == b.Path }), err
}

func (r *restore) note(path string, err error) {
	if err == nil {
		return
	}
	skipped := failure(path, err)
	skipped.Failed = !errors.Is(err, errUnreadable)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped = append(r.skipped, skipped)
}

func (r *restore) remove(c *cursor, path string, was objects.Entry) error {
	dir, name, err := c.parent(path)
	if err == nil {
		err = r.checkSaved(dir, path, was)
	}
	if err == nil {
		err = unix.Unlinkat(dir, name, 0)
	}
	if vanished(err) {
		return nil
	}
	return err
}

// removeDir leaves a directory that still holds something, such as ignored files or a .git.
func removeDir(c *cursor, path string) error {
	dir, name, err := c.parent(path)
	if err == nil {
		err = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	}
	if vanished(err) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

func makeDir(c *cursor, path string, e objects.Entry) error {
	dir, name, err := c.parent(path)
	if err != nil {
		return err
	}
	if e.Type == objects.Gitlink {
		e.Mode = objects.ModeMask
	}
	if err = unix.Mkdirat(dir, name, offered(e.Mode|0o700)); errors.Is(err, unix.EEXIST) {
		_, err = c.dir(path)
	}
	return err
}

func (r *restore) chmodDir(c *cursor, path string, mode objects.Mode) error {
	fd, err := c.dir(path)
	if err != nil {
		return err
	}
	return r.fixMode(fd, mode, new(unix.Stat_t))
}

// offered adds the write bits that a snapshot does not keep, for those who may
// read what the owner may write. The umask then takes them away or leaves them.
func offered(mode objects.Mode) uint32 {
	if mode&0o200 != 0 {
		mode |= mode & 0o044 >> 1
	}
	return uint32(mode)
}

// fixMode makes an open file capture as mode, whatever the umask did, and leaves its status in st.
func (d *Dir) fixMode(fd int, mode objects.Mode, st *unix.Stat_t) error {
	if err := unix.Fstat(fd, st); err != nil || d.mode(st) == mode {
		return err
	}
	kept := uint32(st.Mode) & (0o7000 | offered(mode)) //nolint:unconvert // It is a uint16 on macOS.
	if err := unix.Fchmod(fd, uint32(mode)|kept); err != nil {
		return err
	}
	return unix.Fstat(fd, st)
}

// written is a file that Apply made, as it stood just afterwards.
type written struct {
	entry objects.Entry
	times times
}

// remember tells the cache of the files just written, so that the next scan need not read them.
// As with git's index, that trusts that nobody else wrote one, at the same size, within the tick in which snap did.
func (r *restore) remember() {
	after := clock{file: r.Clock}
	for dir, files := range r.written {
		byName := map[string]item{}
		for _, it := range r.cache.get(dir, nil).items {
			byName[it.Name] = it
		}
		for _, f := range files {
			byName[f.entry.Name] = item{f.entry, after.settled(f.times)}
		}
		var l listing
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			l.items = append(l.items, byName[name])
		}
		r.cache.put(dir, l)
	}
	r.cache.save(func(string) bool { return true })
}
