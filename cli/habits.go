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
			name:    "stash",
			why:     "there is no stash",
			instead: "uncommitted changes follow `snap switch`; `snap restore :/` sets them aside and prints how to get them back",
			example: "snap restore :/",
		},
		{
			name:    "clean",
			why:     "there are no untracked files to clean",
			instead: "`snap restore :/` drops new files along with every other change, and saves them first",
			example: "snap restore :/",
		},
		{name: "rebase", why: "history is never rewritten", instead: "`snap merge LABEL` brings in another label's work", example: "snap merge main"},
		{
			name:    "cherry-pick",
			why:     "there is no cherry-pick",
			instead: "`snap diff COMMIT~1 COMMIT | git apply` copies its changes, and `snap restore --from COMMIT PATH` copies whole files",
			example: "snap diff idea~1 idea | git apply",
		},
		{
			name:    "worktree",
			why:     "there are no worktrees",
			instead: "`snap mount LABEL DIR` gives a second directory at once, and a copy of this one shares its history too",
			example: "snap mount idea ../idea",
		},
		{
			name:    "grep",
			why:     "there is no grep",
			instead: "search the files as usual; `snap mount REV DIR --read-only` shows any snapshot as files",
			example: "snap mount v1 ../v1 --read-only",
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
		{commands: "checkout restore", flags: "ours theirs", instead: "`snap resolve --ours PATH` or `snap resolve --theirs PATH` takes that side's file"},
		{commands: "commit", flags: "p patch interactive", instead: "`snap commit PATH` records only some files"},
		{commands: "merge", flags: "squash", instead: "merge, then `snap reset --soft HEAD~1` and `snap commit`"},
		{commands: "pull", flags: "r rebase", instead: "history is never rewritten; `snap pull` merges"},
		{commands: "push", flags: "force-with-lease", instead: "`snap push --expected origin/LABEL` replaces only the head that was last fetched"},
		{commands: "fetch", flags: "all", instead: "`snap remote ls` lists the remotes, and `snap fetch REMOTE` fetches one"},
		{commands: "clone", flags: "depth", instead: "`snap --store LOCATION checkout REV DIR` fetches one snapshot with no history"},
		{commands: "log show", flags: "format pretty", instead: "--oneline is short, and --json has every field"},
		{commands: "log", flags: "author since until after before grep", instead: "`snap query` asks such things in SQL; `snap query --help` has the tables"},
		{commands: "log", flags: "follow", instead: "`snap explain PATH` follows a file through its renames"},
	} {
		if slices.Contains(strings.Fields(habit.commands), cmd.Name()) && slices.Contains(strings.Fields(habit.flags), unknown.GetSpecifiedName()) {
			return usage("%v", err).Advise("%s", habit.instead)
		}
	}
	return err
}
