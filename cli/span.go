package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/repo"
)

func spanCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "span",
		Short: "Record an action that snap does not start",
		Long: `For the hooks that an agent runs before and after each tool. What changes between
begin and end becomes one commit. There is no sandbox, and nothing goes to stdout
without --json.`,
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span end`,
		RunE: chooseCommand,
	}
	cmd.AddCommand(spanBeginCommand(a), spanEndCommand(a))
	return cmd
}

func spanBeginCommand(a *app) *cobra.Command {
	var o repo.SpanOptions
	var paragraphs []string
	cmd := &cobra.Command{
		Use:   "begin NAME [-- ARG...]",
		Short: "Commit the edits so far, and open a span",
		Example: `snap span begin Edit --run night-1 -- src/main.go
snap span begin Bash --takeover -- make -j4   # even if the last one never ended`,
		Args: takes(1, many), Annotations: textArgs(),
	}
	a.addRunFlags(cmd, &o.Run, &paragraphs)
	cmd.Flags().BoolVar(&o.Takeover, "takeover", false, "end a span that was left open, as interrupted")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		d, err := a.dir()
		if err != nil {
			return err
		}
		o.Run, o.Name, o.Args, o.Dir, o.Message = a.runName(o.Run), args[0], args[1:], a.here(), strings.Join(paragraphs, "\n\n")
		r, err := d.BeginSpan(a.ctx, o)
		if errors.Is(err, repo.ErrBusy) && strings.Contains(repo.Hint(err), "span end") {
			return fail("%v", err).try("%s; --takeover ends it as interrupted", repo.Hint(err))
		} else if err != nil {
			return err
		}
		if a.json {
			return a.emit(recordedOf(r))
		}
		a.warnSkipped(r.Skipped)
		a.hint("%s of run %s has begun; `snap span end` records it", quotePath(o.Name), r.Span.Run)
		return nil
	}
	return cmd
}

func spanEndCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "end",
		Short: "Commit what changed since the span began",
		Example: `snap span end
snap span end --exit-code 1   # the action failed`,
		Args: takes(0, 0),
	}
	code := cmd.Flags().Uint8("exit-code", 0, "record `N` as the action's exit code")
	cmd.RunE = func(*cobra.Command, []string) error {
		d, err := a.dir()
		if err != nil {
			return err
		}
		r, err := d.EndSpan(a.ctx, int(*code))
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(recordedOf(r))
		}
		a.summarise(r)
		return nil
	}
	return cmd
}
