package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// habitCommands answer the git commands that snap has no need of. They are not listed in the help.
func habitCommands(a *app) (commands []*cobra.Command) {
	for _, habit := range [...]struct{ name, why, instead, example string }{
		{"add", "there is no staging area, so nothing to add", "`snap commit` records every change, new files too; `snap commit PATH` records only some", "snap commit -m \"Add the docs\" docs"},
		{"rm", "removing a file needs no command", "delete it as usual, and `snap commit` records that; `snap restore PATH` brings it back", "rm old.txt && snap commit"},
		{"mv", "moving a file needs no command", "move it as usual; `snap status` and `snap commit` see the rename", "mv old.txt new.txt && snap commit"},
		{"stash", "there is no stash", "uncommitted changes follow `snap switch`; `snap restore :/` sets them aside and prints how to get them back", "snap restore :/"},
		{"clean", "there are no untracked files to clean", "`snap restore :/` drops new files along with every other change, and saves them first", "snap restore :/"},
		{"rebase", "history is never rewritten", "`snap merge LABEL` brings in another label's work", "snap merge main"},
		{"cherry-pick", "there is no cherry-pick", "`snap diff COMMIT~1 COMMIT | git apply` copies its changes, and `snap restore --from COMMIT PATH` copies whole files", "snap diff idea~1 idea | git apply"},
		{"worktree", "there are no worktrees", "`snap mount LABEL DIR` gives a second directory at once, and a copy of this one shares its history too", "snap mount idea ../idea"},
		{"grep", "there is no grep", "search the files as usual; `snap mount REV DIR --read-only` shows any snapshot as files", "snap mount v1 ../v1 --read-only"},
	} {
		commands = append(commands, &cobra.Command{
			Use: habit.name, Hidden: true, Short: "Not needed in snap", Long: habit.instead + ".", Example: habit.example,
			FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
			RunE: func(*cobra.Command, []string) error {
				if habit.name != "add" {
					return usage("%s", habit.why).try("%s", habit.instead)
				}
				// What add asks for is already so, and `add . && commit` should go on.
				a.hint("%s: %s", habit.why, habit.instead)
				if a.json {
					return a.emit(struct{}{})
				}
				return nil
			},
		})
	}
	return commands
}

// habitFlag answers a flag of git's that cmd does not have. Any other error it returns as it is.
func habitFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	for _, habit := range [...]struct{ commands, flags, instead string }{
		{"checkout restore", "ours theirs", "`snap resolve --ours PATH` or `snap resolve --theirs PATH` takes that side's file"},
		{"commit", "p patch interactive", "`snap commit PATH` records only some files"},
		{"merge", "squash", "merge, then `snap reset --soft HEAD~1` and `snap commit`"},
		{"pull", "r rebase", "history is never rewritten; `snap pull` merges"},
		{"push", "force-with-lease", "`snap push --expected origin/LABEL` replaces only the head that was last fetched"},
		{"fetch", "all", "`snap remote ls` lists the remotes, and `snap fetch REMOTE` fetches one"},
		{"clone", "depth", "`snap --store LOCATION checkout REV DIR` fetches one snapshot with no history"},
		{"log show", "format pretty", "--oneline is short, and --json has every field"},
		{"log", "author since until after before grep", "`snap query` asks such things in SQL; `snap query --help` has the tables"},
		{"log", "follow", "`snap explain PATH` follows a file through its renames"},
	} {
		if slices.Contains(strings.Fields(habit.commands), cmd.Name()) && slices.Contains(strings.Fields(habit.flags), unknown.GetSpecifiedName()) {
			return usage("%v", err).try("%s", habit.instead)
		}
	}
	return err
}
