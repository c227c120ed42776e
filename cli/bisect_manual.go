package cli

import (
	"errors"
	"math/bits"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type bisectStartCommand struct{ *app }

func (c *bisectStartCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "start [BAD [GOOD...]]", Short: "Begin a search by hand, in this directory", Example: "snap bisect start HEAD v1.0",
		Long:              "The files go from commit to commit, and private files stay as they are.",
		ValidArgsFunction: c.complete.revisions(many), RunE: c.run,
	}
}

func (c *bisectStartCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	b, err := d.StartBisect(c.ctx, args...)
	return showBisecting(c.app, b, err)
}

// showBisecting says what to test next, or what was found, and returns err.
func showBisecting(a *app, b repo.Bisecting, err error) error {
	if hasNoOutcome(err) {
		return err
	}
	if a.ui.json {
		a.out.JSON(struct {
			Next     *wire.Version `json:"next"`
			Left     int           `json:"left"`
			Suspects []repo.ID     `json:"suspects"`
		}{Next: wire.VersionOf(b.To), Left: b.Left, Suspects: wire.List(b.Suspects, func(c repo.Commit) repo.ID { return c.ID })})
	}
	switch {
	case !b.HasBad:
		a.ui.hint("`snap bisect bad [REV]` marks a commit that fails")
	case !b.HasGood:
		a.ui.hint("`snap bisect good [REV]` marks a commit that works")
	case len(b.Suspects) == 0:
		a.ui.confirm("%s left to search, in about %s", words.Count(b.Left, "commit"), words.Count(bits.Len(uint(b.Left-1)), "test"))
		a.ui.confirm("Now at %s", a.report.idAndSubject(b.To))
		a.report.warnSkipped(b.Skipped)
		a.ui.hint("test it, and say `snap bisect good`, `snap bisect bad` or `snap bisect skip`")
	case len(b.Suspects) == 1:
		a.ui.confirm("The first bad commit is %s", a.report.idAndSubject(b.Suspects[0].Revision()))
		a.ui.hint("`snap show %s` shows it, and `snap bisect reset` goes back to where you were", b.Suspects[0].ID.Short())
	default:
		for _, c := range b.Suspects {
			a.ui.confirm("%s", a.report.idAndSubject(c.Revision()))
		}
		return fail("only skipped commits are left to test, so the first bad one is one of these %d", len(b.Suspects)).Try(nextstep.EndBisect)
	}
	return err
}

type bisectMarkCommand struct {
	*app
	verdict repo.Verdict
}

func (c *bisectMarkCommand) build() *cobra.Command {
	short := map[repo.Verdict]string{
		repo.VerdictGood: "Say that a commit works, and go to the next",
		repo.VerdictBad:  "Say that a commit fails, and go to the next",
		repo.VerdictSkip: "Say that a commit or a range cannot be tested, and go to the next",
	}
	return &cobra.Command{
		Use: string(c.verdict) + " [REV...]", Short: short[c.verdict], Example: "snap bisect " + string(c.verdict),
		ValidArgsFunction: c.complete.revisions(many), RunE: c.run,
	}
}

func (c *bisectMarkCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	b, err := d.MarkBisect(c.ctx, c.verdict, args...)
	return showBisecting(c.app, b, err)
}

type bisectRunCommand struct{ bisectCommand }

func (c *bisectRunCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run [flags] COMMAND [ARG...]", Short: "Let a command finish a search that was begun by hand, in forks",
		Example: "snap bisect run make check", Args: takes(1, many), Annotations: textArgs(), RunE: c.run,
	}
	c.addFlags(cmd)
	cmd.Flags().Lookup("revert").Hidden = true
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (c *bisectRunCommand) run(cmd *cobra.Command, args []string) error {
	if c.opts.Revert {
		return usage("--revert would work on the commit that the search has gone to").Advise("end it with `snap bisect reset`, and use `snap bisect GOOD..BAD --revert`")
	}
	c.opts.Marked = true
	return c.search(cmd, args)
}

type bisectResetCommand struct{ *app }

func (c *bisectResetCommand) build() *cobra.Command {
	return &cobra.Command{
		Use: "reset [REV]", Short: "End a search by hand, and go back to where it began", Example: "snap bisect reset",
		Args: takes(0, 1), ValidArgsFunction: c.complete.revisions(1), RunE: c.run,
	}
}

func (c *bisectResetCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	u, err := d.ResetBisect(c.ctx, arg(args, 0))
	if errors.Is(err, repo.ErrUnchanged) { // As in git, this is no failure.
		c.ui.confirm("No bisection is under way")
		return nil
	}
	if hasNoOutcome(err) {
		return err
	}
	if c.ui.json {
		c.out.JSON(updateOf(u))
	}
	c.ui.confirm("Back at %s", c.report.idAndSubject(u.To))
	c.report.warnSkipped(u.Skipped)
	return err
}
