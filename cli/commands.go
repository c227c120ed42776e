package cli

import "github.com/spf13/cobra"

type group struct {
	title    string
	commands []func(*app) *cobra.Command
}

func newGroup(title string, commands ...func(*app) *cobra.Command) group {
	return group{title, commands}
}

// groups is every command, in the order of the help page.
func groups() []group {
	return []group{
		newGroup("Record work", initCommand, statusCommand, commitCommand, restoreCommand, revertCommand),
		newGroup("Run and record", execCommand, spanCommand),
		newGroup("Read history", logCommand, showCommand, diffCommand, reflogCommand, lsCommand, catCommand, idCommand),
		newGroup("Find out what wrote what", explainCommand, blameCommand, runsCommand, queryCommand),
		newGroup("Name, combine and move", labelCommand, tagCommand, switchCommand, checkoutCommand, mergeCommand, resolveCommand, pullCommand, pushCommand, resetCommand),
		newGroup("Mount", mountCommand, unmountCommand),
		newGroup("Share", cloneCommand, remoteCommand, fetchCommand, gitCommand, bundleCommand, serveCommand, mcpCommand),
		newGroup("Keep the store", gcCommand, fsckCommand, duCommand, storesCommand),
		newGroup("Script and set up", kvCommand, receiptCommand, fsCommand, configCommand, completionCommand, versionCommand),
	}
}
