package workdir

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// plan is the steps from one snapshot to another.
type plan struct {
	dirs     []objects.Change // where either side is a directory or gitlink, parents first
	removals []objects.Change // files and symlinks that nothing of their kind replaces
	writes   []write          // files and symlinks
	links    []write          // further names of files in writes
	batch    int              // the most writes that a worker takes at a time
}

type write struct {
	path     string
	from, to objects.Entry // from exists only if it is a file or symlink
	leader   string        // the path to link to
	position uint64
	exact    *attrtree.Node // the attributes to give it, if it is private
}

// bytes is the size of all that the plan writes.
func (p *plan) bytes() int64 {
	var total int64
	for _, w := range p.writes {
		total += w.to.Size
	}
	return total
}

func isDirLike(e objects.Entry) bool { return e.Type == objects.Dir || e.Type == objects.Gitlink }
func isLeaf(e objects.Entry) bool    { return e.Type == objects.File || e.Type == objects.Symlink }

// newPlan reads every tree that differs, and so refuses a malformed snapshot before anything is written.
func newPlan(r objects.Reader, from, to objects.Snapshot) (*plan, error) {
	p := &plan{batch: 1024}
	err := objects.Compare(r, from.Files, to.Files, func(c objects.Change) error {
		if isDirLike(c.From) || isDirLike(c.To) {
			p.dirs = append(p.dirs, c)
		}
		switch {
		case isLeaf(c.From) && isLeaf(c.To):
			p.writes = append(p.writes, write{path: c.Path, from: c.From, to: c.To})
		case isLeaf(c.To):
			p.writes = append(p.writes, write{path: c.Path, to: c.To})
		case isLeaf(c.From):
			p.removals = append(p.removals, c)
		}
		return nil
	})
	if err != nil || from.Links.IsZero() && to.Links.IsZero() {
		return p, err
	}
	return p, p.relink(r, from, to)
}

// relink rewrites every member of a group that is made, broken or changed.
func (p *plan) relink(r objects.Reader, from, to objects.Snapshot) error {
	before, err := objects.ReadLinks(r, from)
	if err != nil {
		return err
	}
	after, err := objects.ReadLinks(r, to)
	if err != nil {
		return err
	}
	planned := make(map[string]int, len(p.writes))
	for i, w := range p.writes {
		planned[w.path] = i
	}
	plannedDirs := map[string]bool{"": true}
	for _, dir := range p.dirs {
		plannedDirs[dir.Path] = true
	}
	in := func(groups objects.Links, group []string) bool {
		i, found := slices.BinarySearchFunc(groups, group[0], func(g []string, first string) int { return strings.Compare(g[0], first) })
		return found && slices.Equal(groups[i], group)
	}
	for _, group := range slices.Concat(before, after) {
		if in(before, group) && in(after, group) {
			continue
		}
		for _, path := range group {
			e, err := objects.Lookup(r, to.Files, path)
			if err != nil {
				return err
			}
			if _, ok := planned[path]; !ok && e.Type == objects.File {
				planned[path] = len(p.writes)
				p.writes = append(p.writes, write{path: path, from: e, to: e})
				if err := p.addParent(r, to.Files, path, plannedDirs); err != nil {
					return err
				}
			}
		}
	}
	for _, group := range after {
		for _, path := range group[1:] {
			if i, ok := planned[path]; ok {
				p.writes[i].leader = group[0]
				p.links = append(p.links, p.writes[i])
			}
		}
	}
	p.writes = slices.DeleteFunc(p.writes, func(w write) bool { return w.leader != "" })
	return nil
}

// addParent plans for the directories above path though they do not differ, since their modes may be in the way.
func (p *plan) addParent(r objects.Reader, root objects.ID, path string, planned map[string]bool) error {
	dir := objects.Parent(path)
	if planned[dir] {
		return nil
	}
	e, err := objects.Lookup(r, root, dir)
	if err != nil {
		return err
	}
	if err := p.addParent(r, root, dir, planned); err != nil {
		return err
	}
	planned[dir] = true
	p.dirs = append(p.dirs, objects.Change{Path: dir, From: e, To: e})
	return nil
}

// positioner is a store that can tell the cheapest order in which to read it.
type positioner interface {
	Position(objects.Kind, objects.ID) uint64
	IsRemote() bool
}

// arrange puts the writes in the store's order.
func (p *plan) arrange(r objects.Reader) {
	if store, ok := r.(positioner); ok {
		if store.IsRemote() {
			p.batch = 16 // Workers that stay together share one read-ahead.
		}
		for i := range p.writes {
			w := &p.writes[i]
			w.position = store.Position(w.to.Blob().Kind(), w.to.ID)
		}
		slices.SortFunc(p.writes, func(a, b write) int {
			return cmp.Or(cmp.Compare(a.position, b.position), strings.Compare(a.path, b.path))
		})
	}
}

// eachWrite runs work on every write, in parallel.
func (p *plan) eachWrite(ctx context.Context, work func([]write) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workerCount() + 1) // One is usually waiting for the filesystem.
	for run := range slices.Chunk(p.writes, min(len(p.writes)/(8*workerCount())+1, p.batch)) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(run)
		})
	}
	return group.Wait()
}

// Verify reads and checks every object needed to go from one snapshot to another.
func Verify(ctx context.Context, r objects.Reader, from, to objects.Snapshot) error {
	p, err := newPlan(r, from, to)
	if err != nil {
		return err
	}
	return p.verify(ctx, r)
}

func (p *plan) verify(ctx context.Context, r objects.Reader) error {
	p.arrange(r)
	return p.eachWrite(ctx, func(run []write) error {
		for _, w := range run {
			if err := objects.CopyBlob(io.Discard, r, w.to.Blob()); err != nil {
				return fmt.Errorf("cannot restore %q: %w", w.path, err)
			}
		}
		return nil
	})
}

// Obstacles lists the paths where going from one snapshot to the other would
// displace something on disk that from may not hold, such as an ignored file.
func (d *Dir) Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error) {
	root, err := openRoot(d.Root)
	if err != nil {
		return nil, err
	}
	defer release(root)
	c := cursor{root: root}
	defer c.close()
	return FindObstacles(r, from, to, func(path string) (found, isDir bool) {
		var st unix.Stat_t
		dir, name, err := c.parent(path)
		if err != nil || statAt(dir, name, &st) != nil {
			return false, false
		}
		return true, typeOf(&st) == objects.Dir
	})
}

// FindObstacles is [Dir.Obstacles] for any files, given a way to look at a path.
func FindObstacles(r objects.Reader, from, to objects.Snapshot, look func(path string) (found, isDir bool)) (paths []string, err error) {
	err = objects.Compare(r, from.Files, to.Files, func(change objects.Change) error {
		switch {
		case isDirLike(change.From) && isLeaf(change.To):
			paths = append(paths, change.Path)
			return objects.Skip
		case isDirLike(change.From) && change.To.Type == objects.Dir:
			return nil
		case change.From.Exists():
			return objects.Skip
		}
		found, isDir := look(change.Path)
		if isDir && isDirLike(change.To) {
			return nil
		}
		if found {
			paths = append(paths, change.Path)
		}
		return objects.Skip
	})
	return paths, err
}

// Overwritten lists, sorted, the regular files that going from one snapshot to the other would replace or delete.
func Overwritten(r objects.Reader, from, to objects.Snapshot) ([]string, error) {
	p, err := newPlan(r, from, to)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, gone := range p.removals {
		if gone.From.Type == objects.File {
			paths = append(paths, gone.Path)
		}
	}
	for _, w := range slices.Concat(p.writes, p.links) {
		if w.from.Type == objects.File {
			paths = append(paths, w.path)
		}
	}
	slices.Sort(paths)
	return paths, nil
}
