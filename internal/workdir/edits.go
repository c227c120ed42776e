package workdir

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// Edit changes one path exactly. If both sides have the same content, only the attributes change.
type Edit struct {
	attrtree.Change
	// LinkTo, if set, is a path that has or is getting the same content, of which this becomes another name.
	LinkTo string
	// Split makes the path a file of its own, though its content stays.
	Split bool
}

// KeepsFile reports whether what is at the path stays there, and at most has its attributes changed.
func (e Edit) KeepsFile() bool { return e.From.SameContent(e.To) && e.LinkTo == "" && !e.Split }

// ApplyEdits is [Dir.Apply] for private paths, and gives each its exact attributes and time. Edits are sorted with parents
// first. One from nothing to a directory will do for a directory that may be there already, whose attributes then stay.
func (d *Dir) ApplyEdits(ctx context.Context, store objects.Reader, edits []Edit) ([]Skipped, error) {
	r, err := d.newRestore(ctx, store)
	if err != nil {
		return nil, err
	}
	defer r.close()
	p := planOf(edits)
	if d.Expect != nil {
		d.Expect(p.bytes())
	}
	c := &cursor{root: r.root}
	defer c.close()

	modes := r.unlockParents(c, edits)
	r.removeOld(c, p)
	r.Disk.Point("private-removed")
	c.close() // It may hold a directory that has just been removed.
	made := r.makePrivateDirs(c, edits)
	p.arrange(store)
	err = p.eachWrite(ctx, r.writeAll)
	if err == nil {
		err = r.writeAll(p.links)
	}

	// Even after a failed write, no directory may be left more open than it should be.
	attrs := map[string]*attrtree.Node{}
	for i, e := range edits {
		isLinked := err == nil && e.LinkTo != "" && !r.hasSkipped(e.Path) // The name that it follows may be tracked, and so lack its time.
		if made[e.Path] || isLinked || e.From.Exists() && e.KeepsFile() {
			attrs[e.Path] = &edits[i].To
		}
	}
	r.finishAttrs(c, modes, attrs)
	return r.skippedPaths(), err
}

// finishAttrs gives the unlocked directories their modes back, and other paths their new attributes.
// A directory comes after all that it holds, which its mode may put out of reach.
func (r *restore) finishAttrs(c *cursor, modes map[string]uint32, attrs map[string]*attrtree.Node) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(modes)), maps.Keys(attrs))
	slices.Sort(paths)
	for _, path := range slices.Backward(slices.Compact(paths)) {
		if mode, isUnlocked := modes[path]; isUnlocked {
			if fd, err := c.dir(path); err == nil {
				r.note(path, unix.Fchmod(fd, mode))
			}
		}
		if n := attrs[path]; n != nil {
			r.note(path, r.setAttrsAt(c, path, *n))
		}
	}
}

func planOf(edits []Edit) *plan {
	p := &plan{batch: 1024}
	for _, e := range edits {
		if e.KeepsFile() {
			continue
		}
		from, to := e.From.Entry(), e.To.Entry()
		if from.Type == objects.Dir {
			p.dirs = append(p.dirs, objects.Change{Path: e.Path, From: from, To: to})
		}
		if isLeaf(from) && !isLeaf(to) {
			p.removals = append(p.removals, objects.Change{Path: e.Path, From: from})
		}
		if !isLeaf(to) {
			continue
		}
		w := write{path: e.Path, to: to, leader: e.LinkTo, exact: &e.To}
		if isLeaf(from) {
			w.from = from
		}
		if w.leader == "" {
			p.writes = append(p.writes, w)
		} else {
			p.links = append(p.links, w)
		}
	}
	return p
}

// unlockParents lets the owner change each directory that holds an edit or a name that one links to, and returns the modes that they had.
func (r *restore) unlockParents(c *cursor, edits []Edit) map[string]uint32 {
	modes := map[string]uint32{}
	seen := map[string]bool{}
	var unlock func(dir string)
	unlock = func(dir string) {
		if seen[dir] {
			return
		}
		seen[dir] = true
		if dir == "" {
			return // The restore has seen to the root.
		}
		unlock(objects.Parent(dir))
		parent, name, err := c.parent(dir)
		var st unix.Stat_t
		if err != nil || statAt(parent, name, &st) != nil || typeOf(&st) != objects.Dir || permissions(&st)&0o700 == 0o700 {
			return
		}
		if chmodAt(parent, name, permissions(&st)|0o700) == nil { // If it matters, the writes beneath will say so.
			modes[dir] = permissions(&st)
		}
	}
	for _, e := range edits {
		unlock(objects.Parent(e.Path))
		unlock(objects.Parent(e.LinkTo))
	}
	return modes
}

// makePrivateDirs makes the directories that are missing, and returns those.
func (r *restore) makePrivateDirs(c *cursor, edits []Edit) map[string]bool {
	made := map[string]bool{}
	for _, e := range edits {
		if !e.To.IsDir() || e.From.IsDir() {
			continue
		}
		parent, name, err := c.parent(e.Path)
		if err == nil {
			err = unix.Mkdirat(parent, name, 0o700)
		}
		made[e.Path] = err == nil
		if errors.Is(err, unix.EEXIST) {
			_, err = c.dir(e.Path)
		}
		if vanished(err) {
			err = errInTheWay
		}
		r.note(e.Path, err)
	}
	return made
}

// setAttrsAt gives what is at path the attributes of n, unless it is now of another type.
func (r *restore) setAttrsAt(c *cursor, path string, n attrtree.Node) error {
	if path == "" {
		r.rootMode = nil
		return r.setAttrs(r.root, n)
	}
	dir, name, err := c.parent(path)
	var st unix.Stat_t
	if err == nil {
		err = statAt(dir, name, &st)
	}
	if vanished(err) || err == nil && typeOf(&st) != n.Type {
		return nil
	}
	if err != nil {
		return err
	}
	if n.Type != objects.Symlink {
		// Its mode may keep even its owner from opening it, or from changing its attributes.
		_ = chmodAt(dir, name, permissions(&st)|0o600)
		fd, err := openFileAt(dir, name)
		if err != nil {
			return err
		}
		defer release(fd)
		if err := r.setAttrs(fd, n); err != nil {
			return err
		}
	}
	return setTime(dir, name, n)
}

// setAttrs gives an open file or directory its extended attributes, and then its mode, which could forbid that.
func (r *restore) setAttrs(fd int, n attrtree.Node) error {
	xattrErr := setXattrs(fd, n.Xattrs)
	if !r.limits.noModes {
		if err := unix.Fchmod(fd, n.Mode); err != nil {
			return err
		}
	}
	return xattrErr
}

func setTime(dir int, name string, n attrtree.Node) error {
	if n.MTime == 0 {
		return nil
	}
	times := []unix.Timespec{unix.NsecToTimespec(time.Now().UnixNano()), unix.NsecToTimespec(n.MTime)}
	return unix.UtimesNanoAt(dir, name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// RemoveTemporariesOf deletes what a killed [Dir.ApplyEdits] of these paths may have left.
func (d *Dir) RemoveTemporariesOf(paths []string) error {
	root, err := openRoot(d.Root)
	if err != nil {
		return err
	}
	defer release(root)
	c := cursor{root: root}
	defer c.close()
	for _, path := range paths {
		if dir, name, err := c.parent(path); err == nil {
			discard(dir, tempName(name)) // Nearly always there is none.
		}
	}
	return nil
}

// VerifyReplaced reads and checks the store's copy of all that edits would replace or delete.
func VerifyReplaced(ctx context.Context, r objects.Reader, edits []Edit) error {
	var backwards []Edit
	for _, e := range edits {
		backwards = append(backwards, Edit{Change: attrtree.Change{Path: e.Path, From: e.To, To: e.From}})
	}
	return planOf(backwards).verify(ctx, r)
}
