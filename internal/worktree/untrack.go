package worktree

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Untrack commits the base without some paths. They stay on disk, and out of every commit that does not name them.
func (tx *Tx) Untrack(ctx context.Context, paths []string) (ledger.Published, error) {
	d := tx.dir
	if err := tx.RequireNoMerge(); err != nil {
		return ledger.Published{}, err
	}
	if err := tx.RequireUpToDate(ctx); err != nil {
		return ledger.Published{}, err
	}
	base, err := objects.SnapshotOf(tx.Batch, tx.Base)
	if err != nil {
		return ledger.Published{}, err
	}
	paths = sortedSet(paths)
	without, err := withoutPaths(tx.Batch, base, paths)
	if err != nil {
		return ledger.Published{}, err
	}
	before, err := ReadPaths(d.folder.Untracked())
	if err != nil {
		return ledger.Published{}, err
	}
	// The names go first, or after a crash the next commit would track the paths again.
	if err := WritePaths(d.folder.Disk, d.folder.Untracked(), sortedSet(slices.Concat(before, paths))); err != nil {
		return ledger.Published{}, err
	}
	published, err := tx.Commit(ctx, ledger.Proposal{Snapshot: without, Summary: "Untrack " + words.Some(paths)})
	if fault.Is[*refs.RejectedError](err) || errors.Is(err, fault.ErrDenied) {
		return published, errors.Join(err, WritePaths(d.folder.Disk, d.folder.Untracked(), before))
	}
	return published, err
}

// withoutPaths takes paths out of a snapshot, which must have each of them.
func withoutPaths(s objects.ReadWriter, from objects.Snapshot, paths []string) (objects.Snapshot, error) {
	for _, path := range paths {
		e, err := objects.Lookup(s, from.Files, path)
		if err != nil {
			return objects.Snapshot{}, err
		}
		if !e.Exists() {
			return objects.Snapshot{}, fault.New(fault.ErrNotFound, "%q is not tracked", path).
				Advise("check the spelling; a line in .snapignore keeps a new file out")
		}
	}
	return trees.Splice(s, from, objects.EmptySnapshot(), paths)
}

// SpareUntracked changes a rewrite so that it leaves in place each untracked path that its target lacks.
// Such a path is present when the base is from before it was untracked.
func (tx *Tx) SpareUntracked(r *Rewrite) error {
	untracked, err := ReadPaths(tx.dir.folder.Untracked())
	if err != nil {
		return err
	}
	var spared []string
	for _, path := range untracked {
		present, presentErr := objects.Lookup(tx.Batch, r.Present.Files, path)
		free, targetErr := isFree(tx.Batch, r.Target, path)
		if err := errors.Join(presentErr, targetErr); err != nil {
			return err
		}
		if present.Exists() && free {
			spared = append(spared, path)
		}
	}
	if len(spared) == 0 {
		return nil
	}
	r.Target, err = trees.Splice(tx.Batch, r.Target, r.Present, spared)
	return err
}

// requireUntrackedKept refuses if removals has an untracked file that r would not write again as it is.
func (tx *Tx) requireUntrackedKept(r Rewrite, removals []workdir.Edit) error {
	names, err := ReadPaths(tx.dir.folder.Untracked())
	if err != nil {
		return err
	}
	untracked := trees.SetOf(names...)
	var lost []string
	for _, e := range removals {
		if !e.From.IsSavedLeaf() || !untracked.Holds(e.Path) {
			continue
		}
		wanted, err := objects.Lookup(tx.Batch, r.Target.Files, e.Path)
		if err != nil {
			return err
		}
		if wanted.Type != e.From.Type || wanted.ID != e.From.ID {
			lost = append(lost, e.Path)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return fault.New(fault.ErrDirty, "%s would replace files that were untracked here: %s", r.What, words.SomeQuoted(lost)).
		Try(nextstep.MoveAwayOrDiscard)
}

// isFree reports whether a snapshot has nothing at path, and nothing but directories above it.
func isFree(r objects.Reader, s objects.Snapshot, path string) (bool, error) {
	for at := path; at != ""; at = objects.Parent(at) {
		e, err := objects.Lookup(r, s.Files, at)
		if err != nil || e.Exists() {
			return at != path && e.Type == objects.Dir, err
		}
	}
	return true, nil
}

// suggestUntracking names the tracked paths that a commit's ignore files have begun to ignore.
func (tx *Tx) suggestUntracking(before objects.Revision, after objects.Snapshot) {
	base, err := objects.SnapshotOf(tx.Batch, before)
	if err != nil || before.IsZero() {
		return
	}
	paths, err := newlyIgnored(tx.Batch, base.Files, after.Files)
	if err != nil || len(paths) == 0 {
		return // The commit is made, and this is only advice.
	}
	if slices.ContainsFunc(paths, isIgnoreFile) {
		return // A rule so broad that it ignores its own file is better undone than followed.
	}
	example := "PATH"
	if len(paths) == 1 && isPlain(paths[0]) {
		example = paths[0]
	}
	tx.Ledger.Report.Suggest(nextstep.Do(nextstep.Untrack, example), "now ignored, but still tracked: %s", words.SomeQuoted(paths))
}

// isPlain reports whether a path, which a run may have chosen, is safe to paste into a shell.
func isPlain(path string) bool {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"
	return strings.Trim(path, safe) == "" && !strings.HasPrefix(path, "-")
}

// newlyIgnored lists the paths in both trees that the second's rules ignore and the first's do not.
func newlyIgnored(r objects.Reader, from, to objects.ID) ([]string, error) {
	dirs, err := dirsWithNewRules(r, from, to)
	if err != nil || len(dirs) == 0 {
		return nil, err
	}
	oldRules, newRules := ignore.OfTree(r, from), ignore.OfTree(r, to)
	var paths []string
	err = objects.Compare(r, objects.EmptyTree(), to, func(c objects.Change) error {
		related := func(dir string) bool { return dir == "" || objects.Within(c.Path, dir) || objects.Within(dir, c.Path) }
		if !slices.ContainsFunc(dirs, related) {
			return objects.Skip
		}
		isDir := c.To.Type == objects.Dir
		ignored, err := newRules.Ignored(c.Path, isDir)
		if err != nil || !ignored {
			return err
		}
		wasIgnored, rulesErr := oldRules.Ignored(c.Path, isDir)
		was, lookupErr := objects.Lookup(r, from, c.Path)
		if err := errors.Join(rulesErr, lookupErr); err != nil {
			return err
		}
		if was.Exists() && !wasIgnored {
			paths = append(paths, c.Path)
		}
		return objects.Skip
	})
	return paths, err
}

// dirsWithNewRules lists the directories in both trees whose ignore files differ.
func dirsWithNewRules(r objects.Reader, from, to objects.ID) (dirs []string, err error) {
	err = objects.Compare(r, from, to, func(c objects.Change) error {
		if c.From.Type == objects.Dir && c.To.Type == objects.Dir {
			return nil
		}
		if isIgnoreFile(c.Path) {
			dirs = append(dirs, objects.Parent(c.Path))
		}
		return objects.Skip
	})
	return dirs, err
}

func isIgnoreFile(path string) bool {
	_, name := objects.Split(path)
	return slices.Contains(ignore.FileNames[:], name)
}
