package workdir

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// scan is one pass over the directory, and the state that its workers share.
type scan struct {
	*Dir
	*Filter
	ctx         context.Context
	abort       context.CancelCauseFunc
	store       objects.ReadWriter
	cache       *statCache
	clock       clock
	filesystems *filesystems
	unlocking   unlockGuard
	limits      limits
	tasks       taskStack
	private     *privateScan // nil when it captures a snapshot

	watched
	names      atomic.Int64 // that it has listed
	passedOver atomic.Int64 // the weight of the private files that it has not looked at

	// The filter's lock guards these two.
	hollow []string // as in baseline
	sparse []string // the private files with large holes, which their sizes would overweigh

	mu       sync.Mutex
	readings map[string]reading // of the paths that may have been written since the scan began

	tree      objects.ID     // the result
	rootAttrs attrtree.Attrs // in a private scan
	weight    int64          // likewise
}

// Capture writes the directory's files and trees to store. Only the store's
// failures are errors: a path that cannot be read keeps its base entry and is named.
// Unless o.HashOnly, the result is a state that existed, or names what would not hold still.
func (d *Dir) Capture(ctx context.Context, store objects.ReadWriter, o Options) (Captured, error) {
	s, err := d.scan(ctx, store, o, nil)
	if err != nil {
		return Captured{}, err
	}
	for scans := 2; len(s.readings) > 0 && !o.HashOnly; scans++ {
		earlier := s.tree
		if s, err = d.scan(ctx, store, o, nil); err != nil {
			return Captured{}, err
		}
		if len(s.readings) == 0 {
			break
		}
		behind, torn, err := s.changing(earlier)
		if err != nil {
			return Captured{}, err
		}
		if len(torn) > 0 && scans < maxScans {
			continue
		}
		if err := s.skipChanging(behind, torn); err != nil {
			return Captured{}, err
		}
		break
	}
	c, err := s.Finish(store, s.tree)
	if err != nil {
		return Captured{}, err
	}
	if s.limits.noHardLinks { // The base's links stand, since the disk cannot show them.
		c.Snapshot.Links, err = linksWithin(store, o.Base, s.tree)
	}
	return c, err
}

func (d *Dir) scan(ctx context.Context, store objects.ReadWriter, o Options, private *privateScan) (*scan, error) {
	s, err := d.scanOnce(ctx, store, o, private)
	if err != nil || !d.Verify || s.suspects == nil {
		return s, err
	}
	return s.verified(ctx)
}

func (d *Dir) scanOnce(ctx context.Context, store objects.ReadWriter, o Options, private *privateScan) (*scan, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scan{
		Dir: d, Filter: NewFilter(o, d.Own), ctx: ctx, abort: abort, store: store, private: private,
		cache: openStatCache(d.Cache), clock: clock{file: d.Clock},
		readings: map[string]reading{},
	}
	defer s.cache.close()
	root, err := s.start()
	if err != nil {
		return nil, err
	}
	// The clock has started, so the files that are read are no older than those that are passed over.
	isWatched := s.mayAskWatcher()
	if isWatched {
		s.askWatcher()
		root.suspects = s.suspects
	}
	if private != nil && d.Watcher != nil {
		private.looked = s.suspects
	}
	s.tasks.changed.L = &s.tasks.mu
	s.tasks.push(func(w *worker) { w.list(root) })
	content := store
	if private != nil && o.HashOnly { // Its store keeps all that it is given, since the rows of a tree are content too.
		content = objects.NewHasher(nil)
	}
	var workers sync.WaitGroup
	// Twice as many as there are cores keeps those busy while files come from the disk.
	for range 2 * workerCount() {
		workers.Go(func() {
			w := &worker{scan: s, lane: content.Lane()}
			s.tasks.drain(w)
			s.check(w.lane.Close())
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	s.cache.save(d.Disk)
	s.tree = root.tree
	s.weight = root.weight.Load()
	if isWatched {
		s.concludeWatched()
	}
	return s, nil
}

// start learns what it can of the root's filesystem, and opens the root.
func (s *scan) start() (*directory, error) {
	fd, err := openRoot(s.Root)
	if err != nil {
		return nil, err
	}
	if s.filesystems, err = newFilesystems(fd); err != nil {
		release(fd)
		return nil, err
	}
	s.filesystems.rootNative = s.filesystems.rootNative || s.TrustTimes
	// Only a working directory has a clock. Nothing may be written in any other.
	if !s.filesystems.rootNative && s.Clock != "" && s.private == nil {
		s.limits = probeLimits(fd)
	}
	if !s.HashOnly {
		s.clock.start()
	}
	root := &directory{Scope: s.Enter(nil, "", objects.Entry{}), fd: fd, keepsTimes: s.filesystems.rootNative}
	if err := unix.Fstat(fd, &root.stat); err != nil {
		release(fd)
		return nil, err
	}
	if s.private != nil {
		root.previous = s.private.Previous
		s.rootAttrs = attrtree.Attrs{Mode: permissions(&root.stat), Xattrs: readXattrs(s.Root, &root.stat)}
	}
	return root, nil
}

// noteRecent records that path may have been written since the scan began.
func (s *scan) noteRecent(path string, how reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readings[path] = how
}

// check stops the scan at the first failure of the store.
func (s *scan) check(err error) {
	if err != nil {
		s.abort(err)
	}
}

// vanished reports whether err means that a path went away, or changed its type, while it was being read.
func vanished(err error) bool {
	return err != nil && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP))
}
