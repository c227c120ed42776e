package history

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"

	"github.com/snap/snap/objects"
)

// Index is one connection to an index. It is valid only during [Read], on one goroutine.
type Index struct {
	ctx        context.Context
	conn       *sql.Conn
	objects    objects.Reader // of the store that it describes
	runsOnly   bool           // As in [Source].
	statements map[string]*sql.Stmt
	emit       func(row []driver.Value) error // hears of each call to rowFunction
}

// connector opens a database with a driver of its own, whose functions no other connection sees.
type connector struct {
	sqlite  sqlite.Driver
	address string
}

func (c *connector) Driver() driver.Driver                        { return &c.sqlite }
func (c *connector) Connect(context.Context) (driver.Conn, error) { return c.sqlite.Open(c.address) }

func withIndex(ctx context.Context, address string, use func(*Index) error) error {
	x := &Index{ctx: ctx, statements: map[string]*sql.Stmt{}}
	c := &connector{address: address}
	err := c.sqlite.RegisterScalarFunction(rowFunction, -1, func(_ *sqlite.FunctionContext, row []driver.Value) (driver.Value, error) {
		return nil, x.emit(row)
	})
	if err != nil {
		return err
	}
	db := sql.OpenDB(c)
	defer func() { _ = db.Close() }() // What was committed is safe, and the rest is not wanted.
	if x.conn, err = db.Conn(ctx); err != nil {
		return err
	}
	defer func() {
		for _, statement := range x.statements {
			_ = statement.Close()
		}
		_ = x.conn.Close()
	}()
	if err := use(x); err != nil {
		if ctx.Err() != nil {
			return ctx.Err() // An interrupted statement is no sign of damage.
		}
		return err
	}
	return nil
}

// prepared looks for cancellation here, between statements: giving each its context would cost a goroutine.
func (x *Index) prepared(query string) (statement *sql.Stmt, err error) {
	statement = x.statements[query]
	if statement == nil {
		if statement, err = x.conn.PrepareContext(x.ctx, query); err != nil {
			return nil, err
		}
		x.statements[query] = statement
	}
	return statement, x.ctx.Err()
}

func (x *Index) insert(query string, args ...any) (rowID int64, err error) {
	statement, err := x.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (x *Index) exec(query string, args ...any) error {
	_, err := x.insert(query, args...)
	return err
}

// each scans every row into the same places, and calls visit, which must not run the same query.
func (x *Index) each(query string, args []any, visit func() error, into ...any) error {
	statement, err := x.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return errors.Join(errDamaged, err)
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// row scans the result of a query that has at most one.
func (x *Index) row(query string, args []any, into ...any) (found bool, err error) {
	err = x.each(query, args, func() error { found = true; return nil }, into...)
	return found, err
}

// list collects a query's rows. fields says where in a T each column goes.
func list[T any](x *Index, query string, args []any, fields func(*T) []any) (all []T, err error) {
	var item T
	err = x.each(query, args, func() error { all = append(all, item); return nil }, fields(&item)...)
	return all, err
}
