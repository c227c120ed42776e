package worktree

import (
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/internal/writers"
	"github.com/snap/snap/objects"
)

// findWriters returns the processes that hold any of paths open for writing.
func (d *Dir) findWriters(paths []string) ([]writers.Writer, error) {
	// A mount's own process changes its files only while nothing is mounted, so none can be open.
	if d.isUnmounted() || len(paths) == 0 {
		return nil, nil
	}
	return writers.Find(d.root, paths)
}

// protectOpenFiles keeps r from replacing or deleting a file that a process is
// writing, since whatever that process wrote next would be lost. It refuses, unless
// [Env.ReplaceOpenFiles] is set or the file can be left out of r.
func (tx *Tx) protectOpenFiles(r *Rewrite, tracked objects.Snapshot, displaced []string) (left []workdir.Skipped, err error) {
	paths, err := workdir.Overwritten(tx.Batch, r.Present, r.Target)
	if err != nil {
		return nil, err
	}
	paths = append(paths, displaced...)
	for _, s := range r.Unread { // One that would not hold still is not in present.
		paths = append(paths, s.Path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	found, err := tx.dir.findWriters(paths)
	if err != nil {
		return nil, err
	}
	outputs, err := newOutputs(tx.Batch, found, tracked, r.Target)
	if err != nil {
		return nil, err
	}
	if len(outputs) > 0 {
		r.Present, err = trees.Splice(tx.Batch, r.Present, tracked, outputs)
		if err != nil {
			return nil, err
		}
	}
	for _, path := range outputs {
		left = append(left, workdir.Skipped{Path: path, Reason: "this command's output goes there, so it was left alone"})
	}
	found = slices.DeleteFunc(found, func(w writers.Writer) bool { return slices.Contains(outputs, w.Path) })
	if len(found) == 0 {
		return left, nil
	}

	var names, held []string
	for _, w := range found {
		names = append(names, w.String())
		held = append(held, w.Path)
	}
	switch {
	case tx.dir.ReplaceOpenFiles:
		tx.Ledger.Report.Warnf("%s replaces files that are open for writing, so what is written to them next is lost: %s", r.What, words.Some(names))
		return left, nil
	case tx.State.Intent != nil:
		// To refuse to finish an interrupted command would block every other one.
		tx.Ledger.Report.Warn("these are open for writing, so they were left alone and show as changes: " + words.Some(names))
		r.Target, err = trees.Splice(tx.Batch, r.Target, r.Present, slices.Compact(held))
		return left, err
	}
	step := "stop the process"
	if slices.ContainsFunc(found, func(w writers.Writer) bool { return w.OwnOutput }) {
		step = "send the output elsewhere"
	}
	refusal := fault.New(fault.ErrBusy, "%s would replace files that are open for writing: %s", r.What, words.Some(names)).
		Try(nextstep.ForceOpenFiles, step)
	if !slices.ContainsFunc(held, func(path string) bool { return slices.Contains(displaced, path) }) {
		return nil, refusal
	}
	public := fault.New(nil, "%s would replace private files that are open for writing", r.What).
		Advise("stop the program that is writing them, and try again")
	return nil, fault.Private(refusal, public)
}

// newOutputs lists the files that take this process's output and are in neither
// snapshot. The shell made them for this command, as in `snap reset --hard >out`.
func newOutputs(r objects.Reader, found []writers.Writer, tracked, target objects.Snapshot) (paths []string, err error) {
	for _, w := range found {
		if !w.OwnOutput {
			continue
		}
		before, err := objects.Lookup(r, tracked.Files, w.Path)
		if err != nil {
			return nil, err
		}
		after, err := objects.Lookup(r, target.Files, w.Path)
		if err != nil {
			return nil, err
		}
		if !before.Exists() && !after.Exists() {
			paths = append(paths, w.Path)
		}
	}
	return paths, nil
}
