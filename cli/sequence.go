package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

// sequenceFlags are how a rebase or a cherry-pick that has stopped is taken further.
type sequenceFlags struct {
	*app
	kind                repo.Sequence
	resume, skip, abort bool
}

func (f *sequenceFlags) add(a *app, cmd *cobra.Command, kind repo.Sequence) {
	f.app = a
	f.kind = kind
	cmd.Flags().BoolVar(&f.resume, "continue", false, "go on, once the conflicts are settled")
	cmd.Flags().BoolVar(&f.skip, "skip", false, "leave out the commit that stopped, and go on")
	cmd.Flags().BoolVar(&f.abort, "abort", false, "put all back as it was before")
	cmd.MarkFlagsMutuallyExclusive("continue", "skip", "abort")
	a.repo.addForce(cmd)
	addGitFlag(cmd, "no-edit", "")
}

func (f *sequenceFlags) isGiven() bool { return f.resume || f.skip || f.abort }

func (f *sequenceFlags) run(cmd *cobra.Command, args []string) error {
	if err := takes(0, 0)(cmd, args); err != nil {
		return err
	}
	d, err := f.repo.openDir()
	switch {
	case err != nil:
		return err
	case f.resume:
		return f.show(d.Continue(f.ctx, f.kind))
	case f.skip:
		return f.show(d.Skip(f.ctx, f.kind))
	}
	u, err := d.Abort(f.ctx, f.kind)
	if hasNoOutcome(err) {
		return err
	}
	f.ui.confirm("Gave up the %s", string(f.kind))
	return f.report.update(u, "", err)
}

// show says how far the sequence got, and returns err.
func (f *sequenceFlags) show(r repo.Replayed, err error) error {
	conflicts := conflictsIn(err)
	if conflicts == nil && hasNoOutcome(err) {
		return err
	}
	if f.ui.json {
		result := struct {
			mergeJSON
			Made    int       `json:"made"`
			Dropped []repo.ID `json:"dropped"`
			Stopped *repo.ID  `json:"stopped"`
		}{mergeJSON: mergeOf(r.MergeUpdate, conflicts), Made: r.Made, Dropped: wire.List(r.Dropped, func(c repo.Commit) repo.ID { return c.ID })}
		if r.Stopped != nil {
			result.Stopped = &r.Stopped.ID
		}
		f.out.JSON(result)
	}
	for _, c := range r.Dropped {
		f.ui.confirm("Left out %s, whose changes are here already", f.report.idAndSubject(c.Revision()))
	}
	f.report.printMerge(r.MergeUpdate, conflicts)
	switch r.Outcome {
	case repo.MergeConflicted:
	case repo.MergeApplied:
		f.report.hintBack(r.Update, "")
	default:
		f.report.hintBack(r.Update, resetBack(r.Update))
	}
	return err
}
