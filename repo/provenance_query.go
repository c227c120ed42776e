package repo

import (
	"cmp"
	"context"

	"github.com/snap/snap/internal/history"
)

// Query runs one SQLite SELECT over the tables in docs/provenance.md, with args for
// its parameters. It calls header once with the names of the columns, then row for
// each row as it is found. A value is nil, an int64, a float64, a string or a []byte.
// An error from either function ends the query and is returned. A statement that is
// malformed, or would do anything but read, is [ErrInvalid].
func (s *Store) Query(ctx context.Context, sql string, header func(columns []string) error, row func(values []any) error, args ...any) error {
	if err := s.mayReadAll(ctx); err != nil {
		return err
	}
	var stopped error // It is kept from the index, which would take an SQLite error for its own.
	goOn := func(err error) bool { stopped = err; return err == nil }
	statement, err := history.Statement(sql)
	if err == nil {
		err = s.readHistory(ctx, ID{}, func(x *history.Index) error {
			return x.Query(statement, args, func(c []string) bool { return goOn(header(c)) }, func(v []any) bool { return goOn(row(v)) })
		})
	}
	if is[*history.QueryError](err) {
		return refuse(ErrInvalid, "%v", err).try("`snap query --help` lists the tables and their columns")
	}
	return cmp.Or(stopped, err)
}
