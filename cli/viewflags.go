package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/internal/patch"
)

// addDiffFlags adds the flags that say how to show changes.
func addDiffFlags(cmd *cobra.Command, v *render.DiffView) {
	flags := cmd.Flags()
	flags.BoolVarP(&v.Patch, "patch", "p", false, "show the patch")
	flags.BoolVar(&v.Stat, "stat", false, "count the lines changed in each file")
	flags.BoolVar(&v.NameOnly, "name-only", false, "list the changed paths")
	flags.BoolVar(&v.NameStatus, "name-status", false, "list the changed paths, each after A, M, D, R or T")
	flags.BoolVar(&v.Binary, "binary", false, "write binary changes whole")
	flags.IntVarP(&v.Context, "unified", "U", patch.DefaultContext, "show `N` lines around each change")
	cmd.MarkFlagsMutuallyExclusive("name-only", "name-status")
}

// addCommitFlags adds the flags that say how to show commits.
func addCommitFlags(cmd *cobra.Command, v *render.CommitView) {
	addDiffFlags(cmd, &v.DiffView)
	cmd.Flags().BoolVar(&v.Oneline, "oneline", false, "show only the short id and the subject")
}

// applyDiffDefaults fills in what the flags left open. Where a patch is the default, one sent
// to a pipe or a file carries binary changes too, so that `git apply` accepts it.
func applyDiffDefaults(a *app, cmd *cobra.Command, v *render.DiffView, patchByDefault bool) error {
	if v.Context < 0 {
		return usage("-U cannot be negative")
	}
	v.Patch = v.Patch || v.Binary || cmd.Flags().Changed("unified") || patchByDefault && !v.Wanted()
	if patchByDefault && !cmd.Flags().Changed("binary") {
		v.Binary = !a.out.Terminal && !a.ui.json
	}
	return nil
}
