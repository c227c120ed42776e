package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// gitOnlyCommands answer the git commands that snap has no need of. They are not listed in the help.
func gitOnlyCommands(a *app) (commands []*cobra.Command) {
	for _, habit := range [...]struct{ name, why, instead, example string }{
		{
			name:    "add",
			why:     "there is no staging area, so nothing to add",
			instead: "`snap commit` records every change, new files too; `snap commit PATH` records only some",
			example: "snap commit -m \"Add the docs\" docs",
		},
		{
			name:    "mv",
			why:     "moving a file needs no command",
			instead: "move it as usual; `snap status` and `snap commit` see the rename",
			example: "mv old.txt new.txt && snap commit",
		},
		{
			name:    "clean",
			why:     "there are no untracked files to clean",
			instead: "`snap restore :/` drops new files along with every other change, and saves them first",
			example: "snap restore :/",
		},
		{
			name:    "worktree",
			why:     "there are no worktrees",
			instead: "`snap fork DIR` gives a second directory on a new label, with the ignored files too",
			example: "snap fork ../idea",
		},
	} {
		commands = append(commands, &cobra.Command{
			Use: habit.name, Hidden: true, Short: "Not needed in snap", Long: habit.instead + ".", Example: habit.example,
			FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
			RunE: func(*cobra.Command, []string) error {
				if habit.name != "add" {
					return usage("%s", habit.why).Advise("%s", habit.instead)
				}
				// What add asks for is already so, and `add . && commit` should go on.
				a.ui.hint("%s: %s", habit.why, habit.instead)
				if a.ui.json {
					return a.ui.emit(struct{}{})
				}
				return nil
			},
		})
	}
	rm := &rmCommand{app: a}
	return append(commands, rm.build())
}

// gitOnlyFlag answers a flag of git's that cmd does not have. Any other error it returns as it is.
func gitOnlyFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	for _, habit := range [...]struct{ commands, flags, instead string }{
		{commands: "commit", flags: "p patch interactive", instead: "`snap commit PATH` records only some files"},
		{commands: "rebase", flags: "i interactive", instead: "`snap reset --soft REV` and `snap commit` squash commits, and `snap cherry-pick` puts them in any order"},
		{commands: "stash", flags: "p patch k keep-index", instead: "`snap stash push PATH` sets only some files aside"},
		{commands: "push", flags: "force-with-lease", instead: "`snap push --expected origin/LABEL` replaces only the head that was last fetched"},
		{commands: "fetch", flags: "all", instead: "`snap remote ls` lists the remotes, and `snap fetch REMOTE` fetches one"},
		{commands: "clone", flags: "depth", instead: "`snap --store LOCATION checkout REV DIR` fetches one snapshot with no history"},
	} {
		if slices.Contains(strings.Fields(habit.commands), cmd.Name()) && slices.Contains(strings.Fields(habit.flags), unknown.GetSpecifiedName()) {
			return usage("%v", err).Advise("%s", habit.instead)
		}
	}
	return err
}
