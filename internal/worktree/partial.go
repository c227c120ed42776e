package worktree

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/partial"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// partial returns files as they are, unless the directory lacks some folders or holds a file back.
func (d *Dir) partial(files *workdir.Dir) Files {
	only, onlyErr := d.only()
	held, heldErr := ReadPaths(d.folder.Held())
	if err := errors.Join(onlyErr, heldErr); err != nil {
		return brokenFiles{err}
	}
	if len(only)+len(held) == 0 {
		return files
	}
	return partial.Files{Dir: files, Only: only, Held: held}
}

// only lists the folders that are written out, or none if all are. The list is the store's, so that
// it holds for a copy or a fork of the directory too.
func (d *Dir) only() ([]string, error) {
	only, err := ReadPaths(d.Ledger.Folder.Only())
	if len(only) == 0 {
		return nil, err
	}
	if _, err := os.Stat(d.folder.Whole()); err == nil {
		return nil, nil
	}
	return only, nil
}

// brokenFiles is a directory of which it is not known what its absent files mean.
type brokenFiles struct{ err error }

func (b brokenFiles) Capture(context.Context, objects.ReadWriter, workdir.Options) (workdir.Captured, error) {
	return workdir.Captured{}, b.err
}

func (b brokenFiles) Obstacles(objects.Reader, objects.Snapshot, objects.Snapshot) ([]string, error) {
	return nil, b.err
}

func (b brokenFiles) Apply(context.Context, objects.Reader, objects.Snapshot, objects.Snapshot) ([]workdir.Skipped, error) {
	return nil, b.err
}

// filesFor returns the files that a rewrite is to change. Outside the folders that are written out, it
// also writes each conflict and each change that will be uncommitted, since nothing else would keep those.
func (tx *Tx) filesFor(r Rewrite) (Files, error) {
	files := tx.dir.files("writing")
	some, isPartial := files.(partial.Files)
	if !isPartial || len(some.Only) == 0 {
		return files, nil
	}
	if m := r.Next.Merge; m != nil {
		for _, c := range m.Conflicts {
			if !c.Key {
				some.Wanted = append(some.Wanted, string(c.Path))
			}
		}
		if m.Staged == r.Target.ID() {
			return some, nil
		}
	}
	next, err := r.Next.Tracked(tx.Batch)
	if err != nil {
		return nil, err
	}
	written := trees.SetOf(some.Only...)
	err = objects.EachChange(tx.Batch, next.Files, r.Target.Files, nil, func(c objects.Change) error {
		if !c.To.Exists() && !written.Holds(c.Path) {
			return fault.New(fault.ErrInvalid, "%s would delete %q, which is outside the folders that this clone has written out", r.What, c.Path).
				Try(nextstep.FetchAllContent)
		}
		some.Wanted = append(some.Wanted, c.Path)
		return nil
	})
	return some, err
}

// verify reads every object that files will need to make a rewrite.
func (tx *Tx) verify(ctx context.Context, files Files, r Rewrite) error {
	some, isPartial := files.(partial.Files)
	if !isPartial {
		return workdir.Verify(ctx, tx.Batch, r.Present, r.Target)
	}
	scratch := objects.NewOverlay(tx.Batch)
	from, to, err := some.Narrow(scratch, r.Present, r.Target)
	if err != nil {
		return err
	}
	return workdir.Verify(ctx, scratch, from, to)
}

// release lets those of the files that were held back be captured again.
func (d *Dir) release(those func(path string) bool) error {
	held, err := ReadPaths(d.folder.Held())
	if len(held) == 0 {
		return err
	}
	return WritePaths(d.folder.Disk, d.folder.Held(), slices.DeleteFunc(held, those))
}

// WriteOutAll writes the files that a clone of some folders has left out. It replaces none.
func (tx *Tx) WriteOutAll(ctx context.Context) error {
	some, isPartial := tx.dir.files("writing").(partial.Files)
	if !isPartial || len(some.Only) == 0 {
		return nil
	}
	now, err := tx.Capture(ctx, workdir.Options{})
	if err != nil {
		return err
	}
	onDisk, _, err := some.Narrow(tx.Batch, now.Snapshot, now.Snapshot)
	if err != nil {
		return err
	}
	skipped, err := some.Dir.Apply(ctx, tx.Batch, onDisk, now.Snapshot)
	if err != nil {
		return err
	}
	if err := Incomplete(skipped, nextstep.Say("move it away, and fetch all the content again")); err != nil {
		return err
	}
	return tx.dir.folder.Disk.WriteFile(tx.dir.folder.Whole(), nil)
}
