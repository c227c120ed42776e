package cli

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type stashCommand struct {
	*app
	push          stashPushCommand
	resume, abort bool
}

func (c *stashCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stash [push|list|show|pop|apply|drop]",
		Short: "Set uncommitted changes aside, and bring them back",
		Long: `A stash holds every uncommitted change, new files too. Private files stay where
they are. Each directory has its own list, which is never pushed and is not git's.
The newest is the revision stash@{0}.`,
		Example: `snap stash
snap stash -m "Half done" -- src
snap stash pop`,
		RunE: c.run,
	}
	c.push.app = c.app
	c.push.addFlags(cmd)
	cmd.Flags().BoolVar(&c.resume, "continue", false, "end a pop or an apply, once its conflicts are settled")
	cmd.Flags().BoolVar(&c.abort, "abort", false, "give up a pop or an apply that stopped for conflicts")
	cmd.MarkFlagsMutuallyExclusive("continue", "abort")
	addCommands(cmd, &stashPushCommand{app: c.app}, &stashListCommand{app: c.app}, &stashShowCommand{diffCommand{app: c.app}},
		&stashApplyCommand{app: c.app, opts: repo.UnstashOptions{Drop: true}}, &stashApplyCommand{app: c.app}, &stashDropCommand{app: c.app})
	return cmd
}

func (c *stashCommand) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 0 && (cmd.ArgsLenAtDash() != 0 || c.resume || c.abort):
		return unknownCommand(cmd, args[0])
	case c.abort:
		return abortMerge(c.app, "stash")
	case !c.resume:
		return c.push.run(cmd, args)
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	if err := d.ContinueUnstash(c.ctx); err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct{}{})
	}
	c.ui.confirm("The stash is applied, and its changes are uncommitted")
	return nil
}

// stashNamed is the revision that an argument means, which may be just a number.
func stashNamed(args []string) string {
	const longestNumber = 4
	typed := cmp.Or(arg(args, 0), "0")
	if n, err := strconv.Atoi(typed); err == nil && len(typed) < longestNumber {
		return repo.StashName(n)
	}
	return typed
}

type stashPushCommand struct {
	*app
	opts repo.StashOptions
}

func (c *stashPushCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "push [PATH...]", Aliases: []string{"save"}, Short: "Set the uncommitted changes aside",
		Example: `snap stash push -m "Half done" src`, RunE: c.run,
	}
	c.addFlags(cmd)
	return cmd
}

func (c *stashPushCommand) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&c.opts.Message, "message", "m", "", "describe the stash with `TEXT`")
	c.repo.addForce(cmd)
	addGitFlag(cmd, "include-untracked", "u")
}

func (c *stashPushCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.CalledAs() == "save" {
		c.opts.Message = strings.Join(args, " ")
		args = nil
	}
	stashed, u, err := c.stash(args)
	isNeedless := errors.Is(err, repo.ErrUnchanged)
	if hasNoOutcome(err) && !isNeedless {
		return err
	}
	if c.ui.json {
		c.out.JSON(struct {
			updateJSON
			Stash *wire.Version `json:"stash"`
		}{updateJSON: updateOf(u), Stash: wire.VersionOf(stashed)})
	}
	if isNeedless { // As in git, this is no failure.
		c.ui.confirm("No changes to stash")
		return nil
	}
	c.ui.confirm("Stashed as %s", c.report.idAndSubject(stashed))
	c.report.changes(u)
	c.report.warnSkipped(u.Skipped)
	c.ui.hint("`snap stash pop` brings the changes back")
	return err
}

func (c *stashPushCommand) stash(typed []string) (repo.Revision, repo.Update, error) {
	d, spec, err := c.paths.dirAndSpec(typed)
	if err != nil {
		return repo.Revision{}, repo.Update{}, err
	}
	c.opts.Paths, err = c.paths.spellOutChanged(spec, repo.StatusOptions{})
	if err != nil {
		return repo.Revision{}, repo.Update{}, err
	}
	return d.Stash(c.ctx, c.opts)
}

type stashListCommand struct{ *app }

func (c *stashListCommand) build() *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the stashes, newest first", Example: "snap stash list", Args: takes(0, 0), RunE: c.run}
}

type stashJSON struct {
	*wire.Version
	Message wire.Text `json:"message"`
	At      time.Time `json:"at"`
}

func stashOf(c repo.Commit) stashJSON {
	return stashJSON{Version: wire.VersionOf(c.Revision()), Message: wire.Text(c.Message), At: c.Committer.When.UTC()}
}

func (c *stashListCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	stashes, err := d.Stashes(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Stashes []stashJSON `json:"stashes"`
		}{wire.List(stashes, stashOf)})
	}
	for i, stashed := range stashes {
		c.out.Printf("%s: %s\n", c.out.Paint(term.Yellow, repo.StashName(i)), words.Subject(stashed.Message))
	}
	return nil
}

type stashShowCommand struct{ diffCommand }

func (c *stashShowCommand) build() *cobra.Command {
	cmd := &cobra.Command{Use: "show [STASH]", Short: "Show the changes in a stash", Example: "snap stash show -p 1", Args: takes(0, 1), RunE: c.run}
	addDiffFlags(cmd, &c.view)
	return cmd
}

func (c *stashShowCommand) run(cmd *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	if err := applyDiffDefaults(c.app, cmd, &c.view, c.view.Patch); err != nil {
		return err
	}
	c.view.Stat = c.view.Stat || !c.view.Wanted()
	stashed, err := d.Store().ReadCommit(c.ctx, stashNamed(args))
	if err != nil {
		return err
	}
	changes, err := d.Store().Changes(c.ctx, stashed)
	if err != nil {
		return err
	}
	return c.show(changes)
}

// stashApplyCommand is pop too.
type stashApplyCommand struct {
	*app
	opts repo.UnstashOptions
}

func (c *stashApplyCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply [STASH]", Short: "Merge a stash into the files, and keep it",
		Long:    "A conflict leaves markers and exits 4, and `snap stash --continue` or --abort\nends it. Until then the stash stays on the list.",
		Example: "snap stash apply 1", Args: takes(0, 1), RunE: c.run,
	}
	if c.opts.Drop {
		cmd.Use = "pop [STASH]"
		cmd.Short = "Merge a stash into the files, and drop it"
		cmd.Example = "snap stash pop"
	}
	addPrefer(cmd, &c.opts.Prefer)
	addStrict(cmd, &c.opts.Strict)
	c.repo.addForce(cmd)
	addGitFlag(cmd, "index", "")
	return cmd
}

func (c *stashApplyCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	stashed, err := d.Store().Resolve(c.ctx, stashNamed(args))
	if err != nil {
		return err
	}
	m, err := d.Unstash(c.ctx, stashNamed(args), c.opts)
	if err := c.report.merge(m, "", err); err != nil || !c.opts.Drop {
		return err
	}
	c.ui.confirm("Dropped %s (was %s)", stashNamed(args), c.ui.id(stashed))
	return nil
}

type stashDropCommand struct{ *app }

func (c *stashDropCommand) build() *cobra.Command {
	return &cobra.Command{Use: "drop [STASH]", Short: "Take a stash off the list", Example: "snap stash drop 1", Args: takes(0, 1), RunE: c.run}
}

func (c *stashDropCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	dropped, err := d.DropStash(c.ctx, stashNamed(args))
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(stashOf(dropped))
	}
	c.ui.confirm("Dropped %s (was %s)", stashNamed(args), c.ui.id(dropped.Revision()))
	c.ui.hint("to bring its changes back: `snap stash apply %s`", dropped.ID.Short())
	return nil
}
