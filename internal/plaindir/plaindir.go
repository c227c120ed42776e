// Package plaindir writes a snapshot into a plain directory, and later brings that directory to another.
//
// Nothing of snap's is put in the directory. The home folder notes which trees were written there, which tells
// the files that an update is to delete from those that somebody else made.
package plaindir

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Dir is a directory that is no workspace.
type Dir struct {
	Files   *workdir.Dir
	Objects objects.Reader
	Home    home.Folder
}

// Written is what a checkout changed.
type Written struct {
	objects.Tally
	Skipped []workdir.Skipped
}

// Fill writes a snapshot into a directory that is missing or empty.
func (d Dir) Fill(ctx context.Context, to objects.Snapshot) (Written, error) {
	if err := home.RequireEmpty(d.Files.Root, nextstep.Do(nextstep.CheckOutElsewhere)); err != nil {
		return Written{}, err
	}
	empty := objects.EmptySnapshot()
	if err := objects.CheckSnapshot(d.Objects, to, empty); err != nil {
		return Written{}, err
	}
	if err := os.MkdirAll(d.Files.Root, 0o777); err != nil {
		return Written{}, err
	}
	d.note(to.Files)
	return d.write(ctx, d.Objects, empty, to)
}

func (d Dir) write(ctx context.Context, r objects.Reader, from, to objects.Snapshot) (w Written, err error) {
	w.Skipped, err = d.Files.Apply(ctx, r, from, to)
	if err != nil {
		return w, err
	}
	unwritten := trees.PathSet{}
	for _, s := range w.Skipped {
		unwritten.Add(s.Path)
	}
	err = objects.EachChange(r, from.Files, to.Files, nil, func(c objects.Change) error {
		if !unwritten.Holds(c.Path) {
			w.Tally = objects.Count(w.Tally, c)
		}
		return nil
	})
	return w, err
}

// Update brings an earlier checkout to another snapshot. It reads every file that a checkout wrote, and replaces only content that the store has.
func (d Dir) Update(ctx context.Context, to objects.Snapshot) (Written, error) {
	if home.RequireEmpty(d.Files.Root, nextstep.Step{}) == nil {
		return d.Fill(ctx, to)
	}
	hashed := objects.NewHasher(d.Objects)
	earlier, err := d.earlierTrees(ctx, hashed, to)
	if err != nil {
		return Written{}, err
	}
	known, err := d.union(hashed, append(earlier, to.Files))
	if err != nil {
		return Written{}, err
	}
	now, err := d.hash(ctx, hashed, workdir.Options{Base: known, NoIgnore: true, DeferNew: true})
	if err != nil {
		return Written{}, err
	}
	if err := d.requireNoEdits(hashed, now, to); err != nil {
		return Written{}, err
	}
	if err := workdir.Verify(ctx, hashed, now, to); err != nil {
		return Written{}, err
	}

	d.note(append(earlier, to.Files)...) // If it is cut short, the directory has files of them all.
	written, err := d.write(ctx, hashed, now, to)
	if err == nil && len(written.Skipped) == 0 {
		d.note(to.Files)
	}
	return written, err
}

func (d Dir) hash(ctx context.Context, hashed objects.ReadWriter, o workdir.Options) (objects.Snapshot, error) {
	o.HashOnly = true
	now, err := d.Files.Capture(ctx, hashed, o)
	if i := slices.IndexFunc(now.Skipped, func(s workdir.Skipped) bool { return s.Failed }); i >= 0 && err == nil {
		err = fault.New(fault.ErrUnreadable, "cannot read %q (%s)", now.Skipped[i].Path, now.Skipped[i].Reason).Advise("nothing was changed; put that right")
	}
	return now.Snapshot, err
}

// earlierTrees lists those that were written here. With no note of them, as on another machine, the files themselves must be a tree of the store's.
func (d Dir) earlierTrees(ctx context.Context, hashed objects.ReadWriter, to objects.Snapshot) ([]objects.ID, error) {
	isMissing := func(tree objects.ID) bool {
		has, err := d.Objects.Has(objects.KindTree, tree)
		return tree != objects.EmptyTree() && (err != nil || !has)
	}
	if noted := d.noted(); len(noted) > 0 && !slices.ContainsFunc(noted, isMissing) {
		return noted, nil
	}
	for _, noIgnore := range []bool{false, true} {
		now, err := d.hash(ctx, hashed, workdir.Options{Base: to, NoIgnore: noIgnore})
		if err != nil || !isMissing(now.Files) {
			return []objects.ID{now.Files}, err
		}
	}
	return nil, fault.New(fault.ErrExists, "%s is not known as a checkout, and its files are no version that this store has", d.Files.Root).
		Try(nextstep.CheckOutElsewhere)
}

// union is a snapshot that has every path of some trees. Where one has a file and another a folder, what is on disk decides.
func (d Dir) union(s objects.ReadWriter, ids []objects.ID) (_ objects.Snapshot, err error) {
	all := objects.EmptySnapshot()
	all.Files = ids[0]
	for _, id := range ids[1:] {
		var added []string
		err := objects.Compare(s, all.Files, id, func(c objects.Change) error {
			switch {
			case c.From.Type == objects.Dir && c.To.Type == objects.Dir:
				return nil
			case !c.From.Exists(), c.To.Type == objects.Dir && d.isFolder(c.Path), c.From.Type == objects.Dir && c.To.Exists() && !d.isFolder(c.Path):
				added = append(added, c.Path)
			}
			return objects.Skip
		})
		if err != nil {
			return objects.Snapshot{}, err
		}
		other := objects.EmptySnapshot()
		other.Files = id
		all, err = trees.Splice(s, all, other, added)
		if err != nil {
			return objects.Snapshot{}, err
		}
	}
	return all, nil
}

func (d Dir) isFolder(path string) bool {
	info, err := os.Lstat(filepath.Join(d.Files.Root, path))
	return err == nil && info.IsDir()
}

// requireNoEdits refuses to replace content that the store lacks, or to write where something unknown is.
func (d Dir) requireNoEdits(r objects.Reader, now, to objects.Snapshot) error {
	obstacles, err := d.Files.Obstacles(r, now, to)
	if err != nil {
		return err
	}
	var edited []string
	for _, path := range workdir.Leaves(d.Files.Root, obstacles) {
		e, err := objects.Lookup(r, now.Files, path)
		if err != nil {
			return err
		}
		if !e.Exists() {
			edited = append(edited, path)
		}
	}
	err = objects.EachChange(r, now.Files, to.Files, nil, func(c objects.Change) error {
		hasContent := c.From.Type == objects.File || c.From.Type == objects.Symlink
		if hasContent && objects.CheckBlob(d.Objects, c.From.Blob()) != nil {
			edited = append(edited, c.Path)
		}
		return nil
	})
	if err != nil || len(edited) == 0 {
		return err
	}
	return fault.New(fault.ErrDirty, "the update would lose what has been written to %s since the checkout", words.SomeQuoted(edited)).
		Advise("nothing was changed; move those files away, or delete them")
}
