package history

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/nextstep"
)

const (
	rowFunction = "_row"
	maxQuery    = 1 << 20
	maxValue    = 128 << 20
)

// badQuery reports a query that is malformed, or that does more than read.
func badQuery(format string, args ...any) error {
	return fault.New(fault.ErrInvalid, format, args...).Try(nextstep.SeeTables)
}

func errNotReading() error {
	return badQuery("a query may only read: it must be a SELECT, WITH or VALUES statement")
}

// Statement checks that text is one statement that asks for rows, and returns it without its semicolon.
func Statement(text string) (string, error) {
	if len(text) > maxQuery {
		return "", badQuery("a query may have at most %d bytes", maxQuery)
	}
	if strings.Contains(text, "\x00") {
		return "", badQuery("a query cannot hold a NUL byte")
	}
	token := regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(\*/|$)|'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|\w+|[^\s\x{feff}]`)
	start := 0
	end := 0
	ended := false
	for _, at := range token.FindAllStringIndex(text, -1) {
		switch word := text[at[0]:at[1]]; {
		case strings.HasPrefix(word, "--"), strings.HasPrefix(word, "/*"):
		case word == ";":
			ended = end > 0
		case ended:
			return "", badQuery("a query must be one statement")
		case end > 0:
			end = at[1]
		case slices.Contains([]string{"select", "with", "values"}, strings.ToLower(word)):
			start, end = at[0], at[1]
		default:
			return "", errNotReading()
		}
	}
	if end == 0 {
		return "", badQuery("the query is empty")
	}
	return text[start:end], nil
}

// onlyReading is the authorizer that SQLite asks about each part of a statement.
func onlyReading(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthSelect, action == sqlite.AuthRead, action == sqlite.AuthFunction, action == sqlite.AuthRecursive,
		action == sqlite.AuthPragma && name == "table_info":
		return sqlite.AuthorizerOK
	}
	return sqlite.AuthorizerDeny
}

// Query runs a statement that [Statement] returned, and must be the last use of x.
// It calls header just before the first row, or at the end if there is none, and
// stops once either function returns false. If it works for longer than limit, not
// counting the time spent in those, it fails with [ErrQueryTimeout].
func (x *Index) Query(statement string, args []any, limit time.Duration, header func([]string) bool, row func([]any) bool) error {
	columns, err := x.restrictTo(statement)
	if err != nil {
		return blameQuery(err)
	}
	ctx, budget, cancel := withBudget(x.ctx, limit)
	defer cancel()
	var started, stopped bool
	x.emit = func(values []driver.Value) error {
		if len(values) != len(columns) {
			return errors.New("no such function: " + rowFunction)
		}
		copied := make([]any, len(values))
		for i, value := range values {
			copied[i] = value
		}
		budget.pause()
		if !started {
			started = true
			stopped = !header(columns)
		}
		stopped = stopped || !row(copied)
		if stopped {
			return errors.New("stopped")
		}
		budget.resume()
		return nil
	}
	// The driver can interrupt a query only until its first row, but an Exec until its
	// end. So the rows leave through a function, while the Exec is still running.
	names := make([]string, len(columns))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	_, err = x.conn.ExecContext(ctx, fmt.Sprintf("WITH _query(%[1]s) AS (%[2]s) SELECT %[3]s(%[1]s) FROM _query", strings.Join(names, ","), statement, rowFunction), args...)
	err = blameQuery(err)
	switch {
	case stopped:
		return nil
	case err != nil && errors.Is(context.Cause(ctx), ErrQueryTimeout):
		return fault.New(errors.Join(fault.ErrInvalid, ErrQueryTimeout), "the query was stopped at the limit of %v", limit).Try(nextstep.AllowLongerQuery)
	case started && unusable(err):
		// Reading again would repeat rows.
		return fmt.Errorf("the history index failed part of the way through; remove the store's cache folder: %s", err.Error())
	case err == nil && !started:
		header(columns)
	}
	return err
}

// restrictTo makes the connection read-only for good, and returns the names of the statement's columns.
func (x *Index) restrictTo(statement string) (columns []string, err error) {
	if err := x.exec("PRAGMA query_only = ON"); err != nil {
		return nil, err
	}
	if _, err := sqlite.Limit(x.conn, sqlite3.SQLITE_LIMIT_LENGTH, maxValue); err != nil {
		return nil, err
	}
	err = x.conn.Raw(func(raw any) error {
		conn := raw.(interface {
			sqlite.AuthorizerRegisterer
			ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
		})
		if err := conn.RegisterAuthorizer(onlyReading); err != nil {
			return err
		}
		found, err := conn.ColumnInfo(statement)
		for _, column := range found {
			columns = append(columns, column.Name)
		}
		return err
	})
	return columns, err
}

// blameQuery reports every SQLite error but damage as the query's fault, so that a typo does not rebuild the index.
func blameQuery(err error) error {
	switch code(err) {
	case 0, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return err
	case sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY:
		return errNotReading()
	}
	reason := strings.TrimPrefix(err.Error(), "SQL logic error: ")
	return badQuery("the query failed: %s", strings.TrimSuffix(reason, fmt.Sprintf(" (%d)", code(err))))
}
