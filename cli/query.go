package cli

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type queryCommand struct {
	*app
	noHeader bool
	timeout  time.Duration
}

func (c *queryCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "query SQL",
		SuggestFor: []string{"sql"},
		Short:      "Ask about commits, runs and changes in SQL",
		Long: `SQL is one SQLite SELECT, and can only read. A terminal gets a table; a pipe gets
tab-separated lines, with \t, \n, \r and \\ inside values. The tables are:

  commits      id, ca_id, at, author, email, message, span_id, run
  parents      commit_id, position, parent_id
  changes      commit_id, path, status, old_path, run
  key_changes  commit_id, key, status, run
  spans        id, run, name, args, dir, status, exit_code, started, ended,
               duration_ms, commit_id
  runs         name, status, started, ended, duration_ms, spans, files`,
		Example: `snap query "SELECT run, args FROM spans WHERE status = 'failed'"
snap query "SELECT DISTINCT run FROM changes WHERE path GLOB '*.sql'"`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.run,
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "stop after `DURATION`, such as 5m, instead of after 10s of work")
	cmd.Flags().BoolVar(&c.noHeader, "no-header", false, "leave out the names of the columns")
	return cmd
}

func (c *queryCommand) run(cmd *cobra.Command, args []string) error {
	if c.timeout < 0 {
		return misuse(cmd, "--timeout cannot be negative")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	ctx := c.ctx
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	if c.ui.json {
		err = c.printJSON(ctx, s, args[0])
	} else {
		err = c.print(ctx, s, args[0])
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return fail("the query was stopped at the limit of %s", c.timeout.String()).Advise("check that it ends, or give a longer --timeout")
	}
	return err
}

func (c *queryCommand) print(ctx context.Context, s *repo.Store, sql string) error {
	c.ui.page()
	t := term.NewTable(c.out)
	oneLine := strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `\`, `\\`)
	defer t.Flush()
	put := func(style term.Style, values []string) error {
		if !c.out.Terminal {
			c.out.Printf("%s\n", strings.Join(wire.List(values, oneLine.Replace), "\t"))
		} else {
			t.Add(wire.List(values, func(v string) term.Cell {
				return term.Cell{Style: style, Text: term.EscapeControls(oneLine.Replace(v))}
			}))
		}
		return c.out.Stopped(c.ctx)
	}
	return s.Query(ctx, sql, func(columns []string) error {
		if c.noHeader {
			return nil
		}
		return put(term.Bold, columns)
	}, func(values []any) error { return put(term.Plain, wire.List(values, sqlText)) })
}

func sqlText(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return hex.EncodeToString(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// printJSON streams {"columns":[…],"rows":[[…],…]}.
func (c *queryCommand) printJSON(ctx context.Context, s *repo.Store, sql string) error {
	o := c.out
	separator := ""
	err := s.Query(ctx, sql, func(columns []string) error {
		o.Printf(`{"columns":%s,"rows":[`, term.Painted(o.Encode(wire.List(columns, wire.TextOf))))
		return nil
	}, func(values []any) error {
		o.Printf("%s%s", separator, term.Painted(o.Encode(wire.List(values, sqlJSON))))
		separator = ","
		return c.out.Stopped(c.ctx)
	})
	if err == nil {
		o.Printf("]}\n")
	}
	return err
}

// sqlJSON makes text of the values that JSON has no spelling for.
func sqlJSON(value any) any {
	switch v := value.(type) {
	case string, []byte:
		return wire.Text(sqlText(v))
	case float64:
		if math.IsInf(v, 0) {
			return sqlText(v)
		}
	}
	return value
}
