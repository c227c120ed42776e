package cli

import "github.com/spf13/cobra"

// habitCommands answer the git commands that snap has no need of. They are not listed in the help.
func habitCommands(a *app) (commands []*cobra.Command) {
	for _, habit := range [...]struct{ name, why, instead, example string }{
		{"add", "there is no staging area, so nothing to add", "`snap commit` records every change, new files too; `snap commit PATH` records only some", "snap commit -m \"Add the docs\" docs"},
		{"rm", "removing a file needs no command", "delete it as usual, and `snap commit` records that; `snap restore PATH` brings it back", "rm old.txt && snap commit"},
		{"mv", "moving a file needs no command", "move it as usual; `snap status` and `snap commit` see the rename", "mv old.txt new.txt && snap commit"},
		{"stash", "there is no stash", "uncommitted changes follow `snap switch`; `snap restore :/` sets them aside and prints how to get them back", "snap restore :/"},
		{"clean", "there are no untracked files to clean", "`snap restore :/` drops new files along with every other change, and saves them first", "snap restore :/"},
		{"rebase", "history is never rewritten", "`snap merge LABEL` brings in another label's work", "snap merge main"},
	} {
		commands = append(commands, &cobra.Command{
			Use: habit.name, Hidden: true, Short: "Not needed in snap", Long: habit.instead + ".", Example: habit.example,
			FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
			RunE: func(*cobra.Command, []string) error {
				if habit.name != "add" {
					return usage("%s", habit.why).try("%s", habit.instead)
				}
				// What add asks for is already so, and `add . && commit` should go on.
				if a.hint("%s: %s", habit.why, habit.instead); a.json {
					return a.emit(struct{}{})
				}
				return nil
			},
		})
	}
	return commands
}
