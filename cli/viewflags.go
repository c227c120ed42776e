package cli

import (
	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/render"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/repo"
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
	flags.BoolVar(&v.NumStat, "numstat", false, "count the lines added and deleted, for a program to read")
	flags.BoolFuncP("ignore-all-space", "w", "disregard white space", func(string) error {
		v.Space = patch.NoSpace
		return nil
	})
	flags.BoolFuncP("ignore-space-change", "b", "disregard changes in the amount of white space", func(string) error {
		v.Space = max(v.Space, patch.AnyAmountSpace)
		return nil
	})
	flags.BoolVar(&v.Words, "word-diff", false, "mark the words that changed, as [-old-]{+new+}")
	cmd.MarkFlagsMutuallyExclusive("name-only", "name-status")
}

// addCommitFlags adds the flags that say how to show commits.
func addCommitFlags(cmd *cobra.Command, v *render.CommitView) {
	addDiffFlags(cmd, &v.DiffView)
	cmd.Flags().BoolVar(&v.Oneline, "oneline", false, "show only the short id and the subject")
	cmd.Flags().Func("format", "show each commit as `TEXT`, with placeholders such as %h and %s", v.SetFormat)
	cmd.Flags().Func("pretty", "", v.SetFormat)
	cmd.Flags().Lookup("pretty").Hidden = true
	cmd.Flags().Func("date", "show dates in a `STYLE`: iso, iso-strict, rfc, short, relative, local or unix", v.Dates.Set)
}

// loadCommitView readies a view for the commits of a store.
func loadCommitView(a *app, v *render.CommitView, s *repo.Store) error {
	v.Dates.Now = a.env.Now()
	return v.Load(a.ctx, s, a.ui.json)
}

// applyDiffDefaults fills in what the flags left open. Where a patch is the default, one sent
// to a pipe or a file carries binary changes too, so that `git apply` accepts it.
func applyDiffDefaults(a *app, cmd *cobra.Command, v *render.DiffView, patchByDefault bool) error {
	if v.Context < 0 {
		return usage("-U cannot be negative")
	}
	v.Patch = v.Patch || v.Binary || v.Words || cmd.Flags().Changed("unified") || patchByDefault && !v.Wanted()
	if patchByDefault && !cmd.Flags().Changed("binary") {
		v.Binary = !a.out.Terminal && !a.ui.json && !v.Words
	}
	return nil
}
