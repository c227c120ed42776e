package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/channel"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/workdir"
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
no sandbox, and nothing goes to stdout without --json. For the agents that snap
knows, ` + "`snap agent install`" + ` does all this for you.

Any number of spans that have an --id may be open at once. A change belongs to the
span that declared its path, or else to the only one that may write anything. If
there are several, it is shown as one of theirs.`,
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span end`,
		RunE: chooseCommand,
	}
	addCommands(cmd, &spanBeginCommand{app: c.app}, &spanEndCommand{app: c.app})
	return cmd
}

type spanBeginCommand struct {
	*app
	opts                 repo.SpanOptions
	paragraphs, declared []string
}

func (c *spanBeginCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "begin NAME [-- ARG...]",
		Short: "Commit the edits so far, and open a span",
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span begin Bash --takeover -- make -j4   # even if the last one never ended
snap span begin Edit --id call-7 --path src/main.go`,
		Args: takes(1, many), Annotations: textArgs(),
		RunE: c.run,
	}
	addRunFlags(c.app, cmd, &c.opts.Run, &c.paragraphs)
	cmd.Flags().BoolVar(&c.opts.Takeover, "takeover", false, "end a span that was left open, as interrupted")
	cmd.Flags().StringVar(&c.opts.ID, "id", "", "know it as `ID`, so that others may be open beside it")
	cmd.Flags().StringArrayVar(&c.declared, "path", nil, "declare that it writes only `PATH`, and any others given")
	cmd.Flags().BoolVar(&c.opts.ReadOnly, "read-only", false, "declare that it writes nothing")
	cmd.MarkFlagsMutuallyExclusive("path", "read-only")
	return cmd
}

func (c *spanBeginCommand) run(_ *cobra.Command, args []string) error {
	d, err := openSpans(c.app)
	if err != nil {
		return err
	}
	if err := c.locate(); err != nil {
		return err
	}
	c.opts.Parent = c.env.getenv(channel.SpanVariable)
	c.opts.Run = c.env.runName(c.opts.Run)
	c.opts.Name, c.opts.Args = args[0], args[1:]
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
	end := "snap span end"
	if c.opts.ID != "" {
		end += " --id " + term.ShellWord(c.opts.ID)
	}
	c.ui.hint("%s of run %s has begun; `%s` records it", term.QuotePath(c.opts.Name), r.Span.Run, end)
	return nil
}

// locate sets the span's folder and paths. In a sandbox the directory cannot be opened, and is known by its pointer.
func (c *spanBeginCommand) locate() error {
	root := projectRoot(c.app)
	c.opts.Dir = strings.TrimPrefix(strings.TrimPrefix(c.env.cwd, root), "/")
	for _, typed := range c.declared {
		path := workdir.Relative(root, c.env.abs(typed))
		if !filepath.IsLocal(path) {
			return fail("%s is outside the working directory", term.QuotePath(typed)).Advise("declare only paths inside it")
		}
		if path == "." {
			path = ""
		}
		c.opts.Paths = append(c.opts.Paths, path)
	}
	return nil
}

// spanRecorder is a working directory, or the channel to one from inside a sandbox.
type spanRecorder interface {
	BeginSpan(context.Context, repo.SpanOptions) (repo.Recorded, error)
	EndSpanWith(context.Context, repo.SpanEnding) (repo.Recorded, error)
}

func openSpans(a *app) (spanRecorder, error) {
	if socket := a.env.getenv(channel.SocketVariable); socket != "" {
		return channel.Client(socket), nil
	}
	return a.repo.openDir()
}

type spanEndCommand struct {
	*app
	id   string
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
	cmd.Flags().StringVar(&c.id, "id", "", "end the span that began with `ID`")
	cmd.Flags().Uint8Var(&c.code, "exit-code", 0, "record `N` as the action's exit code")
	return cmd
}

func (c *spanEndCommand) run(*cobra.Command, []string) error {
	d, err := openSpans(c.app)
	if err != nil {
		return err
	}
	r, err := d.EndSpanWith(c.ctx, repo.SpanEnding{ID: c.id, Parent: c.env.getenv(channel.SpanVariable), ExitCode: int(c.code)})
	switch {
	case err != nil && !hasChanges(r): // There is no record to report.
	case c.ui.json:
		c.out.JSON(recordedOf(r))
	default:
		c.report.summarise(r, err)
	}
	return err
}
