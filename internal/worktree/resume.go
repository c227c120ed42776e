package worktree

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// resumeRewrite finishes a rewrite that was cut short.
func (tx *Tx) resumeRewrite(ctx context.Context) error {
	intent := tx.State.Intent
	if intent == nil {
		return nil
	}
	if intent.AwaitsMove { // The label never moved, so no file was touched.
		return tx.SetPosition(ctx, tx.State.Position)
	}
	from, to, err := objects.SnapshotsOf(tx.Batch, objects.Revision{CA: intent.From}, objects.Revision{CA: intent.To})
	if err != nil {
		return err
	}
	if !tx.dir.IsMount() {
		if err := (&workdir.Dir{Root: tx.dir.root}).RemoveTemporaries(tx.Batch, from, to); err != nil {
			return err
		}
	}
	now, err := tx.Capture(ctx, workdir.Options{Base: from, Unlock: true})
	if err != nil {
		return err
	}
	target, err := remainder(tx.Batch, from, now.Snapshot, to)
	if err != nil {
		return err
	}
	u, err := tx.Apply(ctx, Rewrite{What: "finishing an interrupted command", Present: now.Snapshot, Target: target, Next: intent.Next})
	if err != nil && !errors.Is(err, fault.ErrIncomplete) {
		return err
	}
	note := "an earlier command was interrupted while writing files, and has now been finished"
	if !u.Saved.IsZero() {
		note += "; the files as they stood are saved as " + u.Saved.Short()
	}
	if err != nil {
		note += "; " + err.Error()
	}
	tx.Ledger.Report.Warn(note)
	return nil
}

// remainder returns the target of a half-done rewrite, plus any edits that were made since it was interrupted.
func remainder(s objects.ReadWriter, from, now, to objects.Snapshot) (objects.Snapshot, error) {
	var edited []string
	err := objects.Compare(s, from.Files, now.Files, func(c objects.Change) error {
		wanted, err := objects.Lookup(s, to.Files, c.Path)
		if err != nil {
			return err
		}
		if c.To.Type == objects.Dir && (wanted.Type == objects.Dir || c.From.Type == objects.Dir) {
			return nil
		}
		// A file is replaced whole, but a new one may be half written, or lack its mode.
		halfWritten := c.From.Type != c.To.Type && wanted.Type == c.To.Type && c.To.Size <= wanted.Size
		unexplained := c.To.Exists() && !c.To.Same(wanted) && !halfWritten
		if wanted.Same(c.From) || unexplained {
			edited = append(edited, c.Path)
		}
		return objects.Skip
	})
	if err != nil {
		return objects.Snapshot{}, err
	}
	return trees.Splice(s, to, now, edited)
}
