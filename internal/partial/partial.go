// Package partial is the files of a working directory that does not stand for the whole of its snapshot.
//
// A clone may have written out only some folders. What is absent outside them is not deleted, but what is
// present there counts as usual. A purge may have held a file back: it stays on disk, and out of every capture.
package partial

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Files is a [workdir.Dir] that leaves some paths as its base has them.
type Files struct {
	*workdir.Dir
	Only []string // If there are any, the folders that are written out.
	Held []string
	// Wanted lists more paths that a rewrite must write, though they are outside Only.
	Wanted []string
}

// nothing is a path that no snapshot can have.
const nothing = ".snap"

// Capture is [workdir.Dir.Capture]. A held file counts only if o.Paths names it.
func (f Files) Capture(ctx context.Context, store objects.ReadWriter, o workdir.Options) (workdir.Captured, error) {
	f.Held = slices.DeleteFunc(slices.Clone(f.Held), func(path string) bool { return slices.Contains(o.Paths, path) })
	paths, err := f.present(store, o.Base)
	if err != nil {
		return workdir.Captured{}, err
	}
	asked := o.Paths
	if !trees.IsWhole(asked) {
		paths = overlap(paths, asked)
	}
	o.Paths = slices.Concat(paths, []string{nothing})
	now, err := f.Dir.Capture(ctx, store, o)
	for _, path := range f.Held {
		if trees.IsWhole(asked) || trees.SetOf(asked...).Holds(path) {
			now.Skipped = append(now.Skipped, workdir.Skipped{Path: path, Reason: "it held purged text, and is left out until a commit names it"})
		}
	}
	return now, err
}

// overlap lists what lies in both sets of paths.
func overlap(a, b []string) []string {
	inA, inB := trees.SetOf(a...), trees.SetOf(b...)
	ofA := slices.DeleteFunc(slices.Clone(a), func(path string) bool { return !inB.Holds(path) })
	ofB := slices.DeleteFunc(slices.Clone(b), func(path string) bool { return !inA.Holds(path) })
	return append(ofA, ofB...)
}

// present lists the paths for which the disk speaks, rather than base.
func (f Files) present(r objects.Reader, base objects.Snapshot) (paths []string, err error) {
	only := trees.SetOf(f.Only...)
	isWritten := func(path string) bool { return len(only) == 0 || only.Holds(path) }
	leadsToHeld := func(dir string) bool {
		return slices.ContainsFunc(f.Held, func(path string) bool { return objects.Within(path, dir) })
	}
	var visit func(dir string, tree objects.ID) error
	visit = func(dir string, tree objects.ID) error {
		entries, err := objects.ReadTree(r, tree)
		if err != nil {
			return err
		}
		isDir := f.list(dir)
		for _, e := range entries {
			path := objects.Join(dir, e.Name)
			if !isDir[e.Name] && (isWritten(path) || f.leadsToOnly(path)) {
				isDir[e.Name] = false // Its absence counts.
			}
		}
		for name, onDisk := range isDir {
			path := objects.Join(dir, name)
			e := objects.Search(entries, name)
			holdsHeld := onDisk && leadsToHeld(path)
			isUnwritten := !isWritten(path) && (onDisk || f.isAbsent(path))
			switch {
			case slices.Contains(f.Held, path):
			case holdsHeld && !e.Exists():
				err = visit(path, objects.EmptyTree())
			case e.Type == objects.Dir && (holdsHeld || isUnwritten):
				err = visit(path, e.ID)
			default:
				paths = append(paths, path)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err = visit("", base.Files)
	return paths, err
}

// list tells, for each name in a directory on disk, whether it is a directory.
func (f Files) list(dir string) map[string]bool {
	isDir := map[string]bool{}
	entries, _ := os.ReadDir(filepath.Join(f.Root, dir)) // What cannot be listed keeps what the base has.
	for _, e := range entries {
		isDir[e.Name()] = e.IsDir()
	}
	return isDir
}

func (f Files) isAbsent(path string) bool {
	_, err := os.Lstat(filepath.Join(f.Root, path))
	return err != nil
}

func (f Files) leadsToOnly(dir string) bool {
	return slices.ContainsFunc(f.Only, func(path string) bool { return objects.Within(path, dir) })
}

// Narrow returns what is on disk of from, and what is to be there of to. It writes their trees to s.
func (f Files) Narrow(s objects.ReadWriter, from, to objects.Snapshot) (onDisk, toWrite objects.Snapshot, err error) {
	onDisk, toWrite = from, to
	if len(f.Only) > 0 {
		present, err := Files{Dir: f.Dir, Only: f.Only}.present(s, from)
		if err != nil {
			return onDisk, toWrite, err
		}
		present = slices.DeleteFunc(present, func(path string) bool { return objects.Reserved(filepath.Base(path)) })
		if onDisk, err = trees.Splice(s, objects.EmptySnapshot(), from, present); err != nil {
			return onDisk, toWrite, err
		}
		wanted := slices.Concat(present, f.Only, f.ignoreFiles(), f.Wanted)
		if toWrite, err = trees.Splice(s, objects.EmptySnapshot(), to, wanted); err != nil {
			return onDisk, toWrite, err
		}
	}
	// A held file that has to change is in the way, as any private file would be.
	changed, err := changedAmong(s, from, to, f.Held)
	if err != nil {
		return onDisk, toWrite, err
	}
	onDisk, err = trees.Splice(s, onDisk, objects.EmptySnapshot(), changed)
	return onDisk, toWrite, err
}

// changedAmong lists those of some files that differ between two snapshots.
func changedAmong(r objects.Reader, from, to objects.Snapshot, files []string) (changed []string, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	changes, err := objects.Diff(r, from.Files, to.Files, files...)
	for _, c := range changes {
		changed = append(changed, c.Path)
	}
	return changed, err
}

// ignoreFiles lists those above the folders, whose rules hold inside them.
func (f Files) ignoreFiles() (paths []string) {
	for _, dir := range f.Only {
		for dir != "" {
			dir = objects.Parent(dir)
			for _, name := range ignore.FileNames {
				paths = append(paths, objects.Join(dir, name))
			}
		}
	}
	return paths
}

// Obstacles is [workdir.Dir.Obstacles].
func (f Files) Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error) {
	scratch := objects.NewOverlay(r)
	from, to, err := f.Narrow(scratch, from, to)
	if err != nil {
		return nil, err
	}
	return f.Dir.Obstacles(scratch, from, to)
}

// Apply is [workdir.Dir.Apply].
func (f Files) Apply(ctx context.Context, r objects.Reader, from, to objects.Snapshot) ([]workdir.Skipped, error) {
	scratch := objects.NewOverlay(r)
	from, to, err := f.Narrow(scratch, from, to)
	if err != nil {
		return nil, err
	}
	return f.Dir.Apply(ctx, scratch, from, to)
}
