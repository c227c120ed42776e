package repo

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/history"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/trees"
)

// readHistory calls read with an index that is up to date and holds the history of also.
// It calls read again if the index had to be made anew.
func (s *Store) readHistory(ctx context.Context, also ID, read func(*history.Index) error) error {
	return s.readIndex(ctx, also, false, read)
}

// readRuns is readHistory for a reader who asks only about spans.
func (s *Store) readRuns(ctx context.Context, also ID, read func(*history.Index) error) error {
	return s.readIndex(ctx, also, s.ledger.Packs.IsLazy(), read)
}

func (s *Store) readIndex(ctx context.Context, also ID, runsOnly bool, read func(*history.Index) error) error {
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
		Dir:      l.Folder.Cache(),
		Objects:  l.Graph(ctx).Grafted(),
		Refs:     l.Refs,
		Spans:    l.Spans.Log,
		Grafts:   grafts,
		RunsOnly: runsOnly,
		Heads:    []ID{main.Commit, head.Commit, also},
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

// ByGit reports whether the commit holds what a checkout, pull, merge, rebase or stash did, and nobody's own work.
func (w Write) ByGit() bool { return ledger.IsGits(w.Commit.Commit) }

// Unsure reports whether the commit is git's, and yet may hold a run's or a person's edits to the path.
func (w Write) Unsure() bool {
	return slices.ContainsFunc(w.Changes, func(c PathChange) bool { return ledger.IsUnsure(w.Commit.Commit, c.Path) })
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
	var writes []Write
	listed := map[repeat]bool{} // For each, whether it was in a copy.
	for _, w := range found {
		c, err := s.ledger.Graph(ctx).Commit(w.Commit)
		if err != nil {
			return nil, err
		}
		write := Write{Commit: Commit(c), Actor: w.Actor}
		for _, change := range w.Changes {
			key := repeatOf(c, change.Path)
			wasCopy, isListed := listed[key]
			listed[key] = wasCopy || ledger.IsCopy(c.Commit)
			if !isListed || !listed[key] {
				write.Changes = append(write.Changes, PathChange(change))
			}
		}
		if len(write.Changes) > 0 || len(w.Changes) == 0 {
			writes = append(writes, write)
		}
	}
	return writes, nil
}

// repeat is what a change has in common with itself when it has been copied or carried along, so that it is listed once.
type repeat struct {
	written             int64
	span, message, path string
}

func repeatOf(c graph.Commit, path string) repeat {
	if c.Span != nil { // A copy may have been reworded.
		return repeat{written: c.Author.When.UnixMilli(), span: c.Span.ID, path: path}
	}
	return repeat{written: c.Author.When.UnixMilli(), message: c.Message, path: path}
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

// Doubt is who may have made a change that is no one span's. For most changes it is empty.
type Doubt struct {
	OneOf []Suspect // These were open together, and one of them did.
	// Possibly lists spans that were closed too late to tell, so that a person may have.
	Possibly []Suspect
}

// Exists reports whether there is any doubt.
func (d Doubt) Exists() bool { return len(d.OneOf)+len(d.Possibly) > 0 }

// Suspect is a span that may have made a change.
type Suspect struct {
	Span  string // its id
	Run   string
	Title string
}

// Doubt says who may have made the commit, if that is not known.
func (c Commit) Doubt() Doubt { return doubtOf(ledger.DoubtOf(c.Commit)) }

func doubtOf(d ledger.Doubt) Doubt {
	convert := func(s ledger.Suspect) Suspect { return Suspect(s) }
	return Doubt{OneOf: convertAll(d.OneOf, convert), Possibly: convertAll(d.Possibly, convert)}
}
