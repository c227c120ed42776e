package workdir

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// Options says what to capture.
type Options struct {
	// Base supplies the keys, the gitlinks, the paths that stay tracked though
	// ignored, and the entry of any path that is not read. The store holds all of it.
	Base objects.Snapshot
	// Paths, if any, are all that is looked at.
	Paths []string
	// Force lists paths to capture, with all they hold, even if they are ignored.
	Force []string
	// Withhold lists, sorted, untracked paths to leave out and name, even if no rule ignores them.
	Withhold []string
	NoIgnore bool
	// HashOnly says that the store keeps no content, so a file whose id is known need not be read.
	HashOnly bool
	// Distrust checks that the store holds even the files that equal Base's.
	Distrust bool
}

// Captured is a directory as a snapshot.
type Captured struct {
	Snapshot objects.Snapshot
	Skipped  []Skipped // sorted
	Ignored  []string  // sorted; a directory stands for all it holds
}

// scan is the state that the workers of one capture share.
type scan struct {
	*Dir
	Options
	ctx   context.Context
	abort context.CancelCauseFunc
	store objects.ReadWriter
	cache *statCache
	clock clock
	tasks taskStack
	force []string // Force, sorted

	mu      sync.Mutex
	result  Captured
	inodes  map[string]inode // of the files that have several links
	visited map[string]bool  // directories
}

type inode struct{ device, number uint64 }

// Capture writes the directory's files and trees to store. Only the store's
// failures are errors: a path that cannot be read keeps its base entry and is named.
func (d *Dir) Capture(ctx context.Context, store objects.ReadWriter, o Options) (Captured, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scan{
		Dir: d, Options: o, ctx: ctx, abort: abort, store: store, cache: openStatCache(d.Cache), clock: clock{file: d.Clock},
		force: slices.Sorted(slices.Values(o.Force)), inodes: map[string]inode{}, visited: map[string]bool{},
	}
	defer s.cache.close()
	root := &directory{base: objects.DirEntry(o.Base.Files, objects.ModeMask), partial: !s.covers("")}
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
	for range workerCount() {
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

	sortSkipped(s.result.Skipped)
	slices.Sort(s.result.Ignored)
	s.result.Snapshot.Keys = o.Base.Keys
	s.result.Snapshot.Links, err = s.links()
	return s.result, err
}

// check stops the scan at the first failure of the store.
func (s *scan) check(err error) {
	if err != nil {
		s.abort(err)
	}
}

func (s *scan) skip(skipped Skipped) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Skipped = append(s.result.Skipped, skipped)
}

// covers reports whether all of path is to be looked at.
func (s *scan) covers(path string) bool {
	return len(s.Paths) == 0 || slices.ContainsFunc(s.Paths, func(p string) bool { return objects.Within(path, p) })
}

// reaches reports whether any of path is to be looked at.
func (s *scan) reaches(path string) bool {
	return s.covers(path) || slices.ContainsFunc(s.Paths, func(p string) bool { return objects.Within(p, path) })
}

// links groups the files that share an inode. A member of a base group that was
// not read stays with the others of that group.
func (s *scan) links() (objects.ID, error) {
	unread := func(path string) bool {
		return !s.covers(path) || slices.ContainsFunc(s.result.Skipped, func(k Skipped) bool { return k.Failed && objects.Within(path, k.Path) })
	}
	groups := map[inode][]string{}
	for path, key := range s.inodes {
		groups[key] = append(groups[key], path)
	}
	var all objects.Links
	if len(s.Paths) > 0 || len(s.result.Skipped) > 0 {
		base, err := objects.ReadLinks(s.store, s.Base)
		if err != nil {
			return objects.ID{}, err
		}
		for _, group := range base {
			kept := slices.DeleteFunc(slices.Clone(group), func(path string) bool { return !unread(path) })
			if i := slices.IndexFunc(group, func(path string) bool { return s.inodes[path] != inode{} }); i >= 0 {
				groups[s.inodes[group[i]]] = append(groups[s.inodes[group[i]]], kept...)
			} else {
				all = append(all, kept)
			}
		}
	}
	for _, group := range groups {
		if len(group) > 1 {
			all = append(all, group)
		}
	}
	return objects.WriteLinks(s.store, s.result.Snapshot.Files, all)
}

// vanished reports whether err means that a path went away, or changed its type, while it was being read.
func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
