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

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

func queryCommand(a *app) *cobra.Command {
	var noHeader bool
	var timeout time.Duration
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if timeout < 0 {
				return misuse(cmd, "--timeout cannot be negative")
			}
			s, err := a.store()
			if err != nil {
				return err
			}
			ctx := a.ctx
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout)
				defer cancel()
			}
			if a.json {
				err = a.emitQuery(ctx, s, args[0])
			} else {
				err = a.printQuery(ctx, s, args[0], noHeader)
			}
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
				return fail("the query was stopped at the limit of %s", timeout.String()).try("check that it ends, or give a longer --timeout")
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "stop after `DURATION`, such as 5m, instead of after 10s of work")
	cmd.Flags().BoolVar(&noHeader, "no-header", false, "leave out the names of the columns")
	return cmd
}

func (a *app) printQuery(ctx context.Context, s *repo.Store, sql string, noHeader bool) error {
	a.page()
	t, oneLine := table{out: a.out}, strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `\`, `\\`)
	defer t.flush()
	put := func(look style, values []string) error {
		if !a.out.terminal {
			a.out.printf("%s\n", strings.Join(wire.List(values, oneLine.Replace), "\t"))
		} else {
			t.add(wire.List(values, func(v string) tableCell { return tableCell{look, escapeControls(oneLine.Replace(v))} }))
		}
		return a.stopped()
	}
	return s.Query(ctx, sql, func(columns []string) error {
		if noHeader {
			return nil
		}
		return put(bold, columns)
	}, func(values []any) error { return put(plain, wire.List(values, sqlText)) })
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

// emitQuery streams {"columns":[…],"rows":[[…],…]}.
func (a *app) emitQuery(ctx context.Context, s *repo.Store, sql string) error {
	o, separator := a.out, ""
	err := s.Query(ctx, sql, func(columns []string) error {
		o.printf(`{"columns":%s,"rows":[`, painted(o.encode(wire.List(columns, wire.TextOf))))
		return nil
	}, func(values []any) error {
		o.printf("%s%s", separator, painted(o.encode(wire.List(values, sqlJSON))))
		separator = ","
		return a.stopped()
	})
	if err == nil {
		o.printf("]}\n")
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
