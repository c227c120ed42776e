package history

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// spanLog is the name of the span log's cursor. A ref's has a slash in it.
const spanLog = "spans"

// graftsCursor is the name under which [Source.Grafts] is kept among the cursors.
const graftsCursor = "grafts"

var errHasMore = errors.New("the log has more")

// backlog is what the index has yet to read.
type backlog struct {
	cursors map[string]string
	refs    []refs.Entry // the heads that have moved
	spans   reflog.Cursor
	pending bool // whether there is anything at all
}

func logName(ref refs.Ref) string { return fmt.Sprint(ref.Space, "/", ref.Name) }

// cursorAt tells an entry from one with the same number in a log that expired and began again.
func cursorAt(e refs.Entry) string { return fmt.Sprint(e.Seq, " ", e.RequestID, " ", e.To.ID) }

// backlog reads only the end of each log.
func (x *Index) backlog(src Source) (b backlog, err error) {
	b.cursors = map[string]string{}
	var log, cursor string
	if err := x.each("SELECT log, cursor FROM _cursors", nil, func() error { b.cursors[log] = cursor; return nil }, &log, &cursor); err != nil {
		return b, err
	}
	if len(b.cursors) > 0 && b.cursors[graftsCursor] != src.Grafts {
		return b, errDamaged // Commits that it holds have gained parents.
	}
	gone := maps.Clone(b.cursors)
	delete(gone, graftsCursor)
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags, refs.System, refs.Remotes} {
		heads, err := src.Refs.List(x.ctx, space)
		if err != nil {
			return b, err
		}
		for _, e := range heads {
			delete(gone, logName(e.Ref))
		}
		b.refs = append(b.refs, slices.DeleteFunc(heads, func(e refs.Entry) bool { return b.cursors[logName(e.Ref)] == cursorAt(e) })...)
	}
	delete(gone, spanLog)
	if len(gone) > 0 {
		return b, errDamaged // A log has expired, or the same URL now leads to another store.
	}
	b.pending = len(b.refs) > 0
	for _, head := range src.Heads {
		_, known, err := x.find(head)
		if err != nil {
			return b, err
		}
		b.pending = b.pending || !known && !head.IsZero()
	}
	copy(b.spans[:], b.cursors[spanLog])
	_, err = src.Spans.Since(b.spans, func([]byte) error { return errHasMore })
	switch {
	case errors.Is(err, errHasMore):
		b.pending = true
		err = nil
	case errors.Is(err, reflog.ErrRewritten):
		err = errDamaged // It lists spans that have expired.
	}
	return b, err
}

// catchUp adds all that is new in one transaction, and writes nothing if nothing is.
func (x *Index) catchUp(src Source) error {
	if b, err := x.backlog(src); err != nil || !b.pending {
		return err
	}
	if _, err := x.conn.ExecContext(x.ctx, "PRAGMA cache_size = -32768; BEGIN IMMEDIATE"); err != nil {
		return err
	}
	// Another process may have done the work while this one waited.
	b, err := x.backlog(src)
	if err != nil {
		return err
	}
	if err := x.setCursor(graftsCursor, []byte(src.Grafts)); err != nil {
		return err
	}
	made, err := x.addSpans(src, b.spans)
	if err != nil {
		return err
	}
	if err := x.addStored(src.Objects, src.Heads...); err != nil {
		return err
	}
	var moves []move
	for _, head := range b.refs {
		logged, err := x.addMoves(src, head, b.cursors[logName(head.Ref)])
		if err != nil {
			return err
		}
		moves = append(moves, logged...)
	}
	if err := x.addArrivals(moves); err != nil {
		return err
	}
	slices.Reverse(made)
	if err := x.addStored(src.Objects, made...); err != nil {
		return err
	}
	return x.exec("COMMIT")
}

func (x *Index) setCursor(log string, cursor []byte) error {
	return x.exec("INSERT OR REPLACE INTO _cursors VALUES (?, ?)", log, cursor)
}

// addMoves indexes all that a ref has pointed at, so that what the index holds does not depend on when it was read.
// It returns the new moves, oldest first.
func (x *Index) addMoves(src Source, head refs.Entry, cursor string) ([]move, error) {
	var moves []move
	var oldest refs.Entry
	resumed := false
	for e, err := range src.Refs.Log(x.ctx, head.Ref) {
		if err != nil {
			return nil, err
		}
		if cursorAt(e) == cursor {
			resumed = true
			break
		}
		commit, err := x.addTarget(src.Objects, e.To)
		if err != nil {
			return nil, err
		}
		moves = append(moves, moveOf(e, commit))
		oldest = e
	}
	if cursor != "" && !resumed {
		return nil, errDamaged // This is not the log that was read before.
	}
	if !resumed && oldest.Seq > 1 && oldest.Op != refs.Create {
		// The start of the log has expired. What it brought came long ago, from nobody known.
		before, err := x.addExpired(src.Objects, oldest)
		if err != nil {
			return nil, err
		}
		moves = append(moves, move{to: before})
	}
	return inLogOrder(moves), x.setCursor(logName(head.Ref), []byte(cursorAt(head)))
}

// addExpired returns a commit whose history has all that the moves before a log's oldest entry brought.
func (x *Index) addExpired(r objects.Reader, oldest refs.Entry) (objects.ID, error) {
	switch {
	case oldest.Ref.Space == refs.System: // A system ref does not keep its earlier target alive, so gc may have removed part of it.
		return oldest.From.ID, nil
	case oldest.From.IsZero(): // gc keeps the last entry of an expired log, but clears its From.
		return x.addTarget(r, oldest.To)
	}
	return x.addTarget(r, oldest.From)
}

// addTarget indexes the commit that a ref leads to, through any tags, and returns it or the zero id.
func (x *Index) addTarget(r objects.Reader, target refs.Target) (objects.ID, error) {
	at, err := graph.Peel(r, target.Kind, target.ID)
	if fault.Is[*objects.MissingError](err) { // An expired tag leads to nothing.
		return objects.ID{}, nil
	}
	if err != nil || at.Kind != objects.KindCommit {
		return objects.ID{}, err
	}
	return at.ID, x.addStored(r, at.ID)
}

// addSpans reads the span log, and returns the commits that it names.
func (x *Index) addSpans(src Source, from reflog.Cursor) (made []objects.ID, err error) {
	cursor, err := src.Spans.Since(from, func(record []byte) error {
		span, commit, err := src.DecodeSpan(record)
		if err != nil {
			return err
		}
		if !commit.IsZero() {
			made = append(made, commit)
		}
		return x.addSpan(span, fromLog)
	})
	if err != nil {
		return nil, err
	}
	return made, x.setCursor(spanLog, cursor[:])
}

// spanSource is where a record of a span was found.
type spanSource int

const (
	fromLog spanSource = iota
	fromCommit
)

// addSpan replaces what is known of a span if the log says that it has ended, or if it was running and a commit has its result.
func (x *Index) addSpan(s objects.Span, from spanSource) error {
	supersede := from == fromLog && s.Status != objects.SpanRunning
	const noResult = -1 // As in package ledger: the commit was made before its span ended.
	isNews := from == fromLog || s.Status != objects.SpanOK || s.ExitCode != noResult
	return x.exec(`INSERT INTO _spans VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (id) DO UPDATE SET
		(run, name, args, dir, status, exit_code, started, ended, encoded) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
		WHERE ?11 OR ?12 AND status = 'running'`,
		s.ID, s.Run, s.Name, jsonArray(s.Args), s.Dir, string(s.Status), s.ExitCode, s.Start.UnixMilli(), s.End.UnixMilli(), objects.EncodeSpan(s), supersede, isNews)
}

// jsonArray passes on bytes that are not UTF-8, as SQLite does and encoding/json does not.
func jsonArray(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var b []byte
		for _, c := range []byte(word) {
			switch {
			case c == '"' || c == '\\':
				b = append(b, '\\', c)
			case c < ' ':
				b = fmt.Appendf(b, `\u%04x`, c)
			default:
				b = append(b, c)
			}
		}
		quoted[i] = `"` + string(b) + `"`
	}
	return "[" + strings.Join(quoted, ",") + "]"
}
