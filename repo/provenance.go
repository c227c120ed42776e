package repo

import (
	"context"
	"math"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
)

// readHistory calls read with an index that is up to date and holds the history of also.
// It calls read again if the index had to be made anew.
func (s *Store) readHistory(ctx context.Context, also ID, read func(*history.Index) error) error {
	l := s.ledger
	main, err := l.LabelHead(ctx, DefaultLabel)
	if err != nil {
		return err
	}
	_, head, err := s.Head(ctx)
	if err != nil {
		return err
	}
	grafts, err := l.Grafts.Digest(ctx)
	if err != nil {
		return err
	}
	return history.Read(ctx, history.Source{
		Dir:     l.Folder.Cache(),
		Objects: l.Graph(ctx).Grafted(),
		Refs:    l.Refs,
		Spans:   l.Spans.Log,
		Grafts:  grafts,
		Heads:   []ID{main.Commit, head.Commit, also},
		DecodeSpan: func(record []byte) (Span, ID, error) {
			r, err := ledger.DecodeSpanRecord(record)
			return r.Span, r.Commit, err
		},
	}, read)
}

// Write is a commit that wrote a path. Its Span names the action and the run, if there was one.
type Write struct {
	Commit
	Changes []PathChange // only those that concern the path, sorted
	// Actor is who brought the commit to this store, as given to [WithActor]: on a server, a token's name.
	// It comes from the logs, so it is empty once that move has expired, and in a clone.
	Actor string
}

// PathChange is what a commit did to one file or empty directory.
type PathChange struct {
	Path    string
	OldPath string // set for a rename
	Status  string // as from [Change.Status]
}

// Explain lists the commits in the history of rev that wrote path, newest first, and
// at most limit of them if that is positive. It follows renames. The path may be a
// directory, or be gone; one that never existed is [ErrNotFound]. A merge counts
// only where it differs from all its parents.
func (s *Store) Explain(ctx context.Context, rev, path string, limit int) ([]Write, error) {
	if err := trees.CheckPaths(path); err != nil {
		return nil, err
	}
	head, err := s.ReadCommit(ctx, rev)
	if err != nil {
		return nil, err
	}
	var found []history.Write
	err = s.readHistory(ctx, head.ID, func(x *history.Index) (err error) {
		found, err = x.Writers(head.ID, path, limit)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && path != "" {
		return nil, fault.New(ErrNotFound, "no commit in the history of %s wrote %q", head.ID.Short(), path).
			Try(nextstep.CheckIgnored)
	}
	writes := make([]Write, len(found))
	for i, w := range found {
		c, err := s.ledger.Graph(ctx).Commit(w.Commit)
		if err != nil {
			return nil, err
		}
		writes[i].Commit = Commit(c)
		writes[i].Actor = w.Actor
		for _, c := range w.Changes {
			writes[i].Changes = append(writes[i].Changes, PathChange(c))
		}
	}
	return writes, nil
}

// queryLimit is how long a query may work if its context has no deadline.
const queryLimit = 10 * time.Second

// Query runs one SQLite SELECT over the tables in docs/provenance.md, with args for
// its parameters. It calls header once with the names of the columns, then row for
// each row as it is found. A value is nil, an int64, a float64, a string or a []byte.
// An error from either function ends the query and is returned. A statement that is
// malformed, or would do anything but read, is [ErrInvalid]. So is one that works for
// over 10 seconds, apart from the time spent in header and row, unless ctx has a deadline.
func (s *Store) Query(ctx context.Context, sql string, header func(columns []string) error, row func(values []any) error, args ...any) error {
	if err := s.ledger.Gate.MayReadAll(ctx); err != nil {
		return err
	}
	statement, err := history.Statement(sql)
	if err != nil {
		return err
	}
	limit := queryLimit
	if _, bounded := ctx.Deadline(); bounded {
		limit = math.MaxInt64
	}
	var stopped error // It is kept from the index, which would take an SQLite error for its own.
	onHeader := func(columns []string) bool {
		stopped = header(columns)
		return stopped == nil
	}
	onRow := func(values []any) bool {
		stopped = row(values)
		return stopped == nil
	}
	err = s.readHistory(ctx, ID{}, func(x *history.Index) error { return x.Query(statement, args, limit, onHeader, onRow) })
	if stopped != nil {
		return stopped
	}
	return err
}
