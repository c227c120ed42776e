package worktree

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
)

// privatePaths is what a workspace remembers to keep out of commits. A folder stands for all that it holds.
type privatePaths struct {
	names     []string // Those that the latest capture left out. A person's commit may take them in.
	untracked []string // Those that a person untracked. A commit must name one to take it in.
}

func (d *Dir) readPrivate() (privatePaths, error) {
	names, namesErr := ReadPaths(d.folder.Ignored())
	older, olderErr := ReadPaths(d.folder.KeptIgnored())
	untracked, untrackedErr := ReadPaths(d.folder.Untracked())
	return privatePaths{names: append(names, older...), untracked: untracked}, errors.Join(namesErr, olderErr, untrackedErr)
}

// writePrivate replaces the names, and with them any that the first release kept for a mount.
func (d *Dir) writePrivate(names []string) error {
	if err := WritePaths(d.folder.Disk, d.folder.Ignored(), sortedSet(names)); err != nil {
		return err
	}
	if _, err := os.Lstat(d.folder.KeptIgnored()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.folder.Disk.Remove(d.folder.KeptIgnored())
}

func sortedSet(paths []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// KeepPrivate adds paths to those that no automatic commit starts tracking.
// They need not exist yet: no capture in this transaction drops them.
func (tx *Tx) KeepPrivate(paths []string) error {
	tx.keptPrivate = append(tx.keptPrivate, paths...)
	return tx.dir.KeepPrivate(paths)
}

// updatePrivate records what a capture left out. Of the old names, it keeps those that the capture could not judge.
func (tx *Tx) updatePrivate(old []string, o workdir.Options, now workdir.Captured) error {
	names := slices.Concat(tx.dir.leftOut(now), tx.keptPrivate)
	looked := trees.SetOf(o.Paths...)
	whole := trees.IsWhole(o.Paths)
	unread := slices.Clone(now.Unseen)
	for _, skipped := range now.Skipped {
		unread = append(unread, skipped.Path)
	}
	unreadSet := trees.SetOf(unread...)
	halfWritten := tx.State.Intent != nil // A path that is missing may be about to come back.
	for _, name := range old {
		if halfWritten || unreadSet.Holds(name) || !whole && !looked.Holds(name) {
			names = append(names, name)
		}
	}
	return tx.dir.writePrivate(names)
}

// leftOut lists a capture's private paths. Mounts and snap's own folders are not among them.
func (d *Dir) leftOut(now workdir.Captured) []string {
	paths := slices.Concat(now.Ignored, now.Withheld)
	if len(paths) == 0 || d.IsMount() {
		return paths
	}
	own := d.ownFolders()
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(own, path) })
}

// narrowPrivate replaces each private folder with the files that it holds now,
// so that a capture with NoIgnore takes in those that come later.
func (tx *Tx) narrowPrivate() error {
	private, err := tx.dir.readPrivate()
	if err != nil {
		return err
	}
	return tx.dir.writePrivate(workdir.Leaves(tx.dir.root, private.names))
}
