package cli

import "github.com/spf13/cobra"

// addForce gives a command that overwrites files a way past those that are open for writing.
func (a *app) addForce(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.force, "force", "f", false, "replace even files that a process has open for writing")
}
