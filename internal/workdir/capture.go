package workdir

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/objects"
)

// scan is the state that the workers of one capture share.
type scan struct {
	*Dir
	*Judge
	ctx   context.Context
	abort context.CancelCauseFunc
	store objects.ReadWriter
	cache *statCache
	clock clock
	tasks taskStack

	mu      sync.Mutex
	visited map[string]bool // directories
}

// Capture writes the directory's files and trees to store. Only the store's
// failures are errors: a path that cannot be read keeps its base entry and is named.
func (d *Dir) Capture(ctx context.Context, store objects.ReadWriter, o Options) (Captured, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scan{
		Dir: d, Judge: NewJudge(o, d.Private), ctx: ctx, abort: abort, store: store,
		cache: openStatCache(d.Cache), clock: clock{file: d.Clock}, visited: map[string]bool{},
	}
	defer s.cache.close()
	root := &directory{Scope: s.Enter(nil, "", objects.Entry{})}
	var err error
	if root.fd, err = openRoot(d.Root); err != nil {
		return Captured{}, err
	}
	if err := unix.Fstat(root.fd, &root.stat); err != nil {
		release(root.fd)
		return Captured{}, err
	}
	s.tasks.changed.L = &s.tasks.mu
	s.tasks.push(func(w *worker) { w.list(root) })
	var workers sync.WaitGroup
	// Twice as many as there are cores keeps those busy while files come from the disk.
	for range 2 * workerCount() {
		workers.Go(func() {
			w := &worker{scan: s, lane: store.Lane()}
			s.tasks.drain(w)
			s.check(w.lane.Close())
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return Captured{}, err
	}
	s.cache.save(func(dir string) bool { return s.visited[dir] || !s.covers(dir) })
	return s.Finish(store, root.tree)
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
