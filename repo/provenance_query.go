package repo

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/snap/snap/internal/history"
)

// queryLimit is how long a query may work if its context has no deadline.
const queryLimit = 10 * time.Second

// Query runs one SQLite SELECT over the tables in docs/provenance.md, with args for
// its parameters. It calls header once with the names of the columns, then row for
// each row as it is found. A value is nil, an int64, a float64, a string or a []byte.
// An error from either function ends the query and is returned. A statement that is
// malformed, or would do anything but read, is [ErrInvalid]. So is one that works for
// over 10 seconds, apart from the time spent in header and row, unless ctx has a deadline.
func (s *Store) Query(ctx context.Context, sql string, header func(columns []string) error, row func(values []any) error, args ...any) error {
	if err := s.mayReadAll(ctx); err != nil {
		return err
	}
	limit := queryLimit
	if _, bounded := ctx.Deadline(); bounded {
		limit = math.MaxInt64
	}
	var stopped error // It is kept from the index, which would take an SQLite error for its own.
	goOn := func(err error) bool { stopped = err; return err == nil }
	statement, err := history.Statement(sql)
	if err == nil {
		err = s.readHistory(ctx, ID{}, func(x *history.Index) error {
			return x.Query(statement, args, limit, func(c []string) bool { return goOn(header(c)) }, func(v []any) bool { return goOn(row(v)) })
		})
	}
	if errors.Is(err, history.ErrQueryTimeout) {
		return refuse(ErrInvalid, "the query was stopped at the limit of %v", limit).try("check that it ends; `snap query --timeout 5m` allows longer")
	}
	if is[*history.QueryError](err) {
		return refuse(ErrInvalid, "%v", err).try("`snap query --help` lists the tables and their columns")
	}
	return cmp.Or(stopped, err)
}
