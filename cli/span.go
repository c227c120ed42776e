package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/repo"
)

type spanCommand struct {
	*app
}

func (c *spanCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "span",
		Short: "Record an action that snap does not start",
		Long: `For the hooks that an agent runs before and after each tool. What changes between
begin and end becomes one commit, and private files are saved as by exec. There is
no sandbox, and nothing goes to stdout without --json.`,
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span end`,
		RunE: chooseCommand,
	}
	addCommands(cmd, &spanBeginCommand{app: c.app}, &spanEndCommand{app: c.app})
	return cmd
}

type spanBeginCommand struct {
	*app
	opts       repo.SpanOptions
	paragraphs []string
}

func (c *spanBeginCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "begin NAME [-- ARG...]",
		Short: "Commit the edits so far, and open a span",
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span begin Bash --takeover -- make -j4   # even if the last one never ended`,
		Args: takes(1, many), Annotations: textArgs(),
		RunE: c.run,
	}
	addRunFlags(c.app, cmd, &c.opts.Run, &c.paragraphs)
	cmd.Flags().BoolVar(&c.opts.Takeover, "takeover", false, "end a span that was left open, as interrupted")
	return cmd
}

func (c *spanBeginCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	c.opts.Run = c.env.runName(c.opts.Run)
	c.opts.Name, c.opts.Args = args[0], args[1:]
	c.opts.Dir = c.paths.here()
	c.opts.Message = strings.Join(c.paragraphs, "\n\n")
	r, err := d.BeginSpan(c.ctx, c.opts)
	if fault.NextStep(err).Action == nextstep.EndSpan {
		return fail("%v", err).Advise("%s; --takeover ends it as interrupted", hintFor(err))
	}
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(recordedOf(r))
	}
	c.report.warnSkipped(r.Skipped)
	c.ui.hint("%s of run %s has begun; `snap span end` records it", term.QuotePath(c.opts.Name), r.Span.Run)
	return nil
}

type spanEndCommand struct {
	*app
	code uint8
}

func (c *spanEndCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "end",
		Short: "Commit what changed since the span began",
		Example: `snap span end
snap span end --exit-code 1   # the action failed`,
		Args: takes(0, 0),
		RunE: c.run,
	}
	cmd.Flags().Uint8Var(&c.code, "exit-code", 0, "record `N` as the action's exit code")
	return cmd
}

func (c *spanEndCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	r, err := d.EndSpan(c.ctx, int(c.code))
	switch {
	case err != nil && !hasChanges(r): // There is no record to report.
	case c.ui.json:
		c.out.JSON(recordedOf(r))
	default:
		c.report.summarise(r, err)
	}
	return err
}
