package workdir

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// restore is the state that the workers of one Apply share.
type restore struct {
	*Dir
	ctx      context.Context
	store    objects.Reader
	root     int
	rootMode *uint32 // what the root had, if it had to be made writable
	cache    *statCache

	filesystems *filesystems
	limits      limits
	unlocking   unlockGuard

	mu      sync.Mutex
	skipped []Skipped
	known   map[string]listing // decoded from the cache
}

// Apply turns a directory that holds from into one that holds to, touching only
// what differs. The store must hold both.
//
// A file is deleted or replaced only if it still has the bytes that from says, and
// a directory only if it is empty. Apply goes on past a path that it cannot or
// must not change, and returns all such paths.
//
// It does not update the stat cache. Another program may write a file in the same clock tick
// as Apply did, so only a later reading can show what the file holds.
func (d *Dir) Apply(ctx context.Context, store objects.Reader, from, to objects.Snapshot) ([]Skipped, error) {
	r, err := d.newRestore(ctx, store)
	if err != nil {
		return nil, err
	}
	defer r.close()
	p, err := r.plan(from, to)
	if err != nil {
		return nil, err
	}
	if d.Expect != nil {
		d.Expect(p.bytes())
	}
	err = r.run(p)
	return r.skippedPaths(), err
}

// newRestore opens the root, and lets its owner write there until the restore is closed.
func (d *Dir) newRestore(ctx context.Context, store objects.Reader) (*restore, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	root, err := openRoot(d.Root)
	if err != nil {
		return nil, err
	}
	r := &restore{Dir: d, ctx: ctx, store: store, root: root, cache: openStatCache(d.Cache), known: map[string]listing{}}
	r.filesystems, err = newFilesystems(root)
	if err != nil {
		r.close()
		return nil, err
	}
	var st unix.Stat_t
	if unix.Fstat(root, &st) == nil && permissions(&st)&0o700 != 0o700 && unix.Fchmod(root, permissions(&st)|0o700) == nil {
		r.rootMode = new(permissions(&st))
	}
	r.filesystems.rootNative = r.filesystems.rootNative || d.TrustTimes
	r.limits = probeLimits(root)
	return r, nil
}

func (r *restore) close() {
	if r.rootMode != nil {
		_ = unix.Fchmod(r.root, *r.rootMode) // It has just been changed the other way.
	}
	r.cache.close()
	release(r.root)
}

func (r *restore) skippedPaths() []Skipped {
	sortSkipped(r.skipped)
	return slices.CompactFunc(r.skipped, func(a, b Skipped) bool { return a.Path == b.Path })
}

// run carries out a plan. Paths that fail are noted, and only cancellation is an error.
func (r *restore) run(p *plan) error {
	c := &cursor{root: r.root}
	defer c.close()

	var arranging sync.WaitGroup
	arranging.Go(func() { p.arrange(r.store) })
	r.removeOld(c, p)
	r.Disk.Point("files-removed")
	c.close() // It may hold a directory that has just been removed.
	r.makeDirs(c, p)
	arranging.Wait()

	// Even after a failed write, no directory may be left more open than it should be.
	defer r.setDirModes(c, p)
	if err := p.eachWrite(r.ctx, r.writeAll); err != nil {
		return err
	}
	return r.writeAll(p.links)
}

// removeOld makes read-only directories writable, and deletes what the new snapshot lacks.
func (r *restore) removeOld(c *cursor, p *plan) {
	for _, dir := range p.dirs {
		if dir.From.Type == objects.Dir && dir.From.Mode&0o700 != 0o700 {
			_ = unlockDir(c, dir.Path) // If it matters, the writes beneath will say so.
		}
	}
	for _, gone := range p.removals {
		if err := r.remove(c, gone.Path, gone.From); !vanished(err) {
			r.note(gone.Path, err)
		}
	}
	for _, dir := range slices.Backward(p.dirs) {
		if isDirLike(dir.From) && !isDirLike(dir.To) {
			if err := removeDir(c, dir.Path); !vanished(err) {
				r.note(dir.Path, err)
			}
		}
	}
}

func (r *restore) makeDirs(c *cursor, p *plan) {
	for _, dir := range p.dirs {
		if isDirLike(dir.To) && !isDirLike(dir.From) {
			r.note(dir.Path, makeDir(c, dir.Path, dir.To))
		}
	}
}

// setDirModes gives its mode to each directory that is new, has a new mode, or was made writable for the restore.
func (r *restore) setDirModes(c *cursor, p *plan) {
	for _, dir := range slices.Backward(p.dirs) {
		if dir.To.Type != objects.Dir {
			continue
		}
		if dir.From.Type != objects.Dir || dir.To.Mode != dir.From.Mode || dir.To.Mode&0o700 != 0o700 {
			r.note(dir.Path, r.chmodDir(c, dir.Path, dir.To.Mode))
		}
	}
}

// plan is newPlan for what the filesystem can hold of the two snapshots.
func (r *restore) plan(from, to objects.Snapshot) (*plan, error) {
	if !r.limits.foldsCase && !r.limits.foldsAccents {
		return newPlan(r.store, from, to)
	}
	c := clashes{limits: r.limits, store: objects.NewOverlay(r.store), cursor: &cursor{root: r.root}}
	defer c.cursor.close()
	held, wanted, err := c.resolve(from, to)
	if err != nil {
		return nil, err
	}
	r.skipped = c.skipped
	return newPlan(c.store, held, wanted)
}

func (r *restore) note(path string, err error) {
	if err == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped = append(r.skipped, failure(path, err))
}

func (r *restore) remove(c *cursor, path string, was objects.Entry) error {
	dir, name, err := c.parent(path)
	if err != nil {
		return err
	}
	if err := r.checkSaved(dir, path, was); err != nil {
		return err
	}
	return unix.Unlinkat(dir, name, 0)
}

// removeDir leaves a directory that still holds something, such as ignored files or a .git.
func removeDir(c *cursor, path string) error {
	dir, name, err := c.parent(path)
	if err != nil {
		return err
	}
	err = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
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
	if err = unix.Mkdirat(dir, name, creationMode(e.Mode|0o700)); errors.Is(err, unix.EEXIST) {
		if e.Type == objects.Dir { // It is a private one, and gets its mode with the rest.
			_ = unlockDir(c, path) // If it matters, the writes beneath will say so.
		}
		_, err = c.dir(path)
	}
	return err
}

func (r *restore) chmodDir(c *cursor, path string, mode objects.Mode) error {
	fd, err := c.dir(path)
	if err != nil {
		return err
	}
	return r.fixMode(fd, mode)
}

// unlockDir lets the owner of a directory change what it holds.
func unlockDir(c *cursor, path string) error {
	dir, name, err := c.parent(path)
	if err != nil {
		return err
	}
	var st unix.Stat_t
	if err := statAt(dir, name, &st); err != nil || typeOf(&st) != objects.Dir {
		return err
	}
	return chmodAt(dir, name, permissions(&st)|0o700)
}

// creationMode is the mode to create a file or directory with. A snapshot keeps no write bit for the group or
// others, so if the owner may write, each of them that may read gets one. The umask then decides, as it would for any new file.
func creationMode(mode objects.Mode) uint32 {
	if mode&0o200 != 0 {
		mode |= mode & 0o044 >> 1
	}
	return uint32(mode)
}

// fixMode makes an open file capture as mode, whatever the umask did.
func (r *restore) fixMode(fd int, mode objects.Mode) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || r.mode(&st) == mode {
		return err
	}
	if r.limits.noModes && deviceOf(&st) == r.filesystems.rootDevice {
		return nil
	}
	kept := permissions(&st) & (0o7000 | creationMode(mode))
	return unix.Fchmod(fd, uint32(mode)|kept)
}
