package workdir

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/objects"
)

// Some filesystems cannot hold every path: a symlink on FAT, say, or two names that differ only in case.
// Such a path is missing from the disk, though nobody deleted it.
// A capture keeps such a path as the base has it, and a restore works around it.

// keepUnsupported adds to d's items each entry of base that is missing only because the filesystem cannot hold it.
func (w *worker) keepUnsupported(d *directory, base []objects.Entry) {
	var missing []objects.Entry
	listed := d.items
	for _, e := range base {
		for len(listed) > 0 && listed[0].Name < e.Name {
			listed = listed[1:]
		}
		if (len(listed) == 0 || listed[0].Name != e.Name) && w.Reaches(d.Scope, e.Name) {
			missing = append(missing, e)
		}
	}
	var kept []item
	for _, e := range missing {
		if reason := w.whyUnsupported(d, e, base); reason != "" {
			w.Skip(Skipped{Path: objects.Join(d.Path, e.Name), Reason: reason})
			kept = append(kept, item{Entry: e})
		}
	}
	if len(kept) == 0 {
		return
	}
	d.unsupported = map[string]bool{}
	for _, it := range kept {
		d.unsupported[it.Name] = true
	}
	d.items = append(d.items, kept...)
	slices.SortFunc(d.items, func(a, b item) int { return strings.Compare(a.Name, b.Name) })
	d.stamp = 0 // The items are no longer the directory's names.
	d.differs.Store(true)
}

// whyUnsupported says why the filesystem cannot hold e, which d does not list, or returns "" if it can.
func (w *worker) whyUnsupported(d *directory, e objects.Entry, base []objects.Entry) string {
	err := statBeneath(d.anchor, d.prefix, e.Name, new(unix.Stat_t))
	if err == nil {
		// It answers to a name that is not listed. Unless the base has the listed one too, it was renamed.
		anyFolding := limits{foldsCase: true, foldsAccents: true}
		folded := anyFolding.fold(e.Name)
		for _, it := range d.items {
			if anyFolding.fold(it.Name) == folded && objects.Search(base, it.Name).Exists() {
				return clashReason(it.Name)
			}
		}
	}
	switch {
	case errors.Is(err, unix.ENAMETOOLONG), errors.Is(err, unix.EILSEQ), errors.Is(err, unix.EINVAL), w.limits.refusesName(e.Name):
		return errBadName.Error()
	case e.Type == objects.Symlink && w.limits.noSymlinks:
		return errNoSymlinks.Error()
	}
	return ""
}

func clashReason(other string) string {
	return fmt.Sprintf("this filesystem takes its name for %q", other)
}

// recordedMode is the mode that a capture gives the file or directory that st describes.
func (s *scan) recordedMode(st *unix.Stat_t, base objects.Entry) objects.Mode {
	switch {
	case !s.limits.noModes || deviceOf(st) != s.filesystems.rootDevice:
		return s.mode(st)
	case base.Type == typeOf(st):
		return base.Mode
	case typeOf(st) == objects.Dir:
		return 0o755
	}
	return 0o644
}

// clashes takes out of two snapshots the names that the filesystem takes for
// others. Between what is left, a restore never reaches a file through another's name.
type clashes struct {
	limits  limits
	store   objects.ReadWriter
	cursor  *cursor
	skipped []Skipped
}

// resolve returns from as the disk holds it, and to as the disk can.
func (c *clashes) resolve(from, to objects.Snapshot) (held, wanted objects.Snapshot, err error) {
	held, wanted = from, to
	if held.Files, wanted.Files, err = c.resolveDir("", from.Files, to.Files); err != nil {
		return held, wanted, err
	}
	if held.Links, err = linksWithin(c.store, from, held.Files); err != nil {
		return held, wanted, err
	}
	wanted.Links, err = linksWithin(c.store, to, wanted.Files)
	return held, wanted, err
}

// linksWithin stores those of s's hard links that still hold in the tree files.
func linksWithin(store objects.ReadWriter, s objects.Snapshot, files objects.ID) (objects.ID, error) {
	groups, err := objects.ReadLinks(store, s)
	if err != nil {
		return objects.ID{}, err
	}
	return objects.WriteLinks(store, files, groups)
}

func (c *clashes) resolveDir(dir string, from, to objects.ID) (heldTree, wantedTree objects.ID, err error) {
	if from == to {
		return from, to, nil
	}
	before, err := objects.ReadTree(c.store, from)
	if err != nil {
		return from, to, err
	}
	after, err := objects.ReadTree(c.store, to)
	if err != nil {
		return from, to, err
	}
	onDisk := c.namesOnDisk(dir)
	held, _ := c.dropClashes(before, onDisk)
	wanted, lost := c.dropClashes(after, onDisk)
	for name, winner := range lost {
		asked := !objects.Search(after, name).Same(objects.Search(before, name))
		c.skipped = append(c.skipped, Skipped{Path: objects.Join(dir, name), Reason: clashReason(winner), Failed: asked})
	}

	heldAt := map[string]int{}
	for i, e := range held {
		heldAt[e.Name] = i
	}
	for i, e := range wanted {
		if e.Type != objects.Dir {
			continue
		}
		at, named := heldAt[e.Name]
		isHeld := named && held[at].Type == objects.Dir
		old := objects.EmptyTree()
		if isHeld {
			old = held[at].ID
		}
		if old, wanted[i].ID, err = c.resolveDir(objects.Join(dir, e.Name), old, e.ID); err != nil {
			return from, to, err
		}
		if isHeld {
			held[at].ID = old
		}
	}
	if heldTree, err = objects.WriteTree(c.store, held); err != nil {
		return from, to, err
	}
	wantedTree, err = objects.WriteTree(c.store, wanted)
	return heldTree, wantedTree, err
}

// namesOnDisk is sorted, and empty for a directory that is not there yet.
func (c *clashes) namesOnDisk(path string) []string {
	dir, err := c.cursor.dir(path)
	if err != nil {
		return nil
	}
	fd, err := openDirAt(dir, ".")
	if err != nil {
		return nil
	}
	defer release(fd)
	names, _ := readNames(fd, make([]byte, 32<<10)) // Each file is still checked before it is replaced.
	return names
}

// dropClashes keeps one of each set of entries whose names clash: the one that is
// on disk, or else the first. lost maps each other name to the one that was kept.
func (c *clashes) dropClashes(entries []objects.Entry, onDisk []string) (kept []objects.Entry, lost map[string]string) {
	winners := map[string]string{}
	for _, e := range entries {
		folded := c.limits.fold(e.Name)
		_, there := slices.BinarySearch(onDisk, e.Name)
		if there || winners[folded] == "" {
			winners[folded] = e.Name
		}
	}
	lost = map[string]string{}
	for _, e := range entries {
		winner := winners[c.limits.fold(e.Name)]
		// Two names that are both on disk do not clash, whatever the probe found elsewhere.
		if _, there := slices.BinarySearch(onDisk, e.Name); there || winner == e.Name {
			kept = append(kept, e)
		} else {
			lost[e.Name] = winner
		}
	}
	return kept, lost
}
