package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
)

// A person's git add says that a withheld file is meant to be tracked, and a run's does not. git's index
// cannot tell the two apart, so the withheld files that are in it when a span ends are put down to the run.

// noteAddedByRun records which of the withheld files are in git's index as a span ends.
// It keeps the earlier names that are ignored again, since their rule may go once more.
func (d *Dir) noteAddedByRun(ctx context.Context, now workdir.Captured) error {
	added, err := d.inGitIndex(ctx, now.Withheld)
	if err != nil {
		added = now.Withheld // Any of them may be.
	}
	earlier, err := ReadPaths(d.folder.AddedByRun())
	if err != nil {
		return err
	}
	ignored := trees.SetOf(now.Ignored...)
	earlier = slices.DeleteFunc(earlier, func(path string) bool { return !ignored.Holds(path) })
	return WritePaths(d.folder.Disk, d.folder.AddedByRun(), sortedSet(slices.Concat(added, earlier)))
}

// admitAddedByPerson repeats the capture now with the withheld files that a person has added to git, and names them.
func (tx *Tx) admitAddedByPerson(ctx context.Context, o workdir.Options, now workdir.Captured, untracked []string) (workdir.Captured, error) {
	d := tx.dir
	staysOut := trees.SetOf(untracked...)
	added, err := d.inGitIndex(ctx, slices.DeleteFunc(slices.Clone(now.Withheld), staysOut.Holds))
	if err != nil || len(added) == 0 {
		return now, ctx.Err() // If git cannot answer, they stay private.
	}
	byRun, err := ReadPaths(d.folder.AddedByRun())
	if err != nil {
		return workdir.Captured{}, err
	}
	for _, path := range byRun {
		staysOut.Add(path)
	}
	o.Force = slices.DeleteFunc(added, staysOut.Holds)
	if len(o.Force) == 0 {
		return now, nil
	}
	now, err = d.files("reading").Capture(ctx, tx.Batch, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	for _, path := range o.Force {
		tx.Ledger.Report.Warnf("%q was private, and is now tracked because it was added to git", path)
	}
	return now, nil
}

// inGitIndex lists the files at or beneath paths that are in git's index. With no paths, it does not ask git.
func (d *Dir) inGitIndex(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	checkout, found := gitcli.Find(d.root)
	if !found {
		return nil, nil
	}
	prefix := strings.TrimPrefix(strings.TrimPrefix(d.root+"/", checkout.Top), "/")
	fromTop := make([]string, len(paths))
	for i, path := range paths {
		fromTop[i] = prefix + path
	}
	tracked, err := checkout.Tracked(ctx, fromTop)
	if err != nil {
		return nil, err
	}
	// A folder counts if anything in it does, so the files in it are asked about one by one.
	if files := workdir.Leaves(checkout.Top, tracked); !slices.Equal(files, tracked) {
		tracked, err = checkout.Tracked(ctx, files)
	}
	for i, path := range tracked {
		tracked[i] = strings.TrimPrefix(path, prefix)
	}
	return tracked, err
}
