package cli

import "github.com/spf13/cobra"

// command is a struct that holds one command's flags.
type command interface {
	// build declares the command's help, arguments and flags. It is called on every start, so it does no other work.
	build() *cobra.Command
}

func addCommands(parent *cobra.Command, commands ...command) {
	for _, c := range commands {
		parent.AddCommand(c.build())
	}
}

// group is one section of the help page.
type group struct {
	title    string
	commands []command
}

// groups is every command, in the order of the help page.
func groups(a *app) []group {
	return []group{
		{title: "Record work", commands: []command{
			&initCommand{app: a},
			&statusCommand{app: a},
			&commitCommand{app: a},
			&untrackCommand{app: a},
			&restoreCommand{app: a},
			&revertCommand{app: a},
			&stashCommand{app: a},
			&applyCommand{app: a},
		}},
		{title: "Run and record", commands: []command{
			&agentCommand{app: a},
			&execCommand{app: a},
			&spanCommand{app: a},
		}},
		{title: "Read history", commands: []command{
			&logCommand{app: a},
			&showCommand{app: a},
			&diffCommand{app: a},
			&reflogCommand{app: a},
			&lsCommand{app: a},
			&catCommand{app: a},
			&grepCommand{app: a},
			&idCommand{app: a},
		}},
		{title: "Find out what wrote what", commands: []command{
			&uiCommand{app: a},
			&explainCommand{app: a},
			&blameCommand{app: a},
			&runsCommand{app: a},
			&bisectCommand{app: a},
			&queryCommand{app: a},
		}},
		{title: "Name, combine and move", commands: []command{
			&labelCommand{app: a},
			&tagCommand{app: a},
			&switchCommand{app: a},
			&checkoutCommand{app: a},
			&mergeCommand{app: a},
			&rebaseCommand{app: a},
			&cherryPickCommand{app: a},
			&resolveCommand{app: a},
			&mergeToolCommand{app: a},
			&mergeBaseCommand{app: a},
			&pullCommand{app: a},
			&pushCommand{app: a},
			&resetCommand{app: a},
		}},
		{title: "Work side by side", commands: []command{
			&forkCommand{app: a},
			&mountCommand{app: a},
			&unmountCommand{app: a},
		}},
		{title: "Share", commands: []command{
			&cloneCommand{app: a},
			&remoteCommand{app: a},
			&fetchCommand{app: a},
			&gitCommand{app: a},
			&archiveCommand{app: a},
			&bundleCommand{app: a},
			&serveCommand{app: a},
			&serveSSHCommand{app: a},
			&mcpCommand{app: a},
		}},
		{title: "Keep the store", commands: []command{
			&gcCommand{app: a},
			&fsckCommand{app: a},
			&purgeCommand{app: a},
			&duCommand{app: a},
			&storesCommand{app: a},
			&watchCommand{app: a},
		}},
		{title: "Script and set up", commands: []command{
			&kvCommand{app: a},
			&receiptCommand{app: a},
			&fsCommand{app: a},
			&configCommand{app: a},
			&completionCommand{app: a},
			&versionCommand{app: a},
		}},
	}
}
