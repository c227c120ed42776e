package reflog

import (
	"context"
	"iter"
	"os"
	"time"
)

// readerTimeout is far longer than writing a record takes. A writer that has been stopped holds a reader up no longer.
const readerTimeout = 5 * time.Second

// open gives a reader its view. An append in progress looks like a torn or
// damaged tail, so neither is believed until writers have been shut out.
func (l *Log) open() (*view, error) {
	v, err := openView(l.path, os.O_RDONLY)
	if isDamaged(err) || err == nil && v.torn() {
		v.close()
		ctx, cancel := context.WithTimeout(context.Background(), readerTimeout)
		defer cancel()
		lock, _ := l.disk.WaitShared(ctx, l.lockPath, l.writer()) // A read-only store may have no lock to give.
		v, err = openView(l.path, os.O_RDONLY)
		lock.Release()
	}
	if err != nil {
		return nil, err
	}
	l.warnIfTorn(v)
	return v, nil
}

// Last returns the newest record, or nil if there is none.
func (l *Log) Last() ([]byte, error) {
	v, err := l.open()
	if err != nil {
		return nil, err
	}
	defer v.close()
	return v.last.payload, nil
}

// Backward streams the records, newest first, as they stood when the loop
// began. An error ends the sequence.
func (l *Log) Backward() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		v, err := l.open()
		if err != nil {
			yield(nil, err)
			return
		}
		defer v.close()
		for r := v.last; r.payload != nil && yield(r.payload, nil) && r.start > headerSize; {
			if r, err = v.recordBefore(r.start); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Cursor is a place between records. Its bytes are opaque, and may be saved for
// another process. The zero Cursor is the start of any log.
type Cursor [20]byte

// cursorAfter includes r's checksum because r may yet be cut back, and another
// record of the same length take its place.
func (v *view) cursorAfter(r record) (c Cursor) {
	le.PutUint64(c[:], uint64(r.end))
	le.PutUint32(c[8:], r.sum)
	copy(c[12:], v.salt[:])
	return c
}

// Since visits the records after from, oldest first, and returns the place
// after the last one that visit accepted. If the log has been rewritten, cut or
// removed since from was made, it visits nothing and fails with [ErrRewritten]:
// forget what was read and start again from the zero Cursor.
func (l *Log) Since(from Cursor, visit func(record []byte) error) (Cursor, error) {
	v, err := l.open()
	if err != nil {
		return from, err
	}
	defer v.close()
	start := int64(headerSize)
	if from != (Cursor{}) {
		start = int64(le.Uint64(from[:]))
		if start <= headerSize || start > v.end {
			return from, ErrRewritten
		}
		r := v.last
		if start != r.end {
			// Real damage is met again by the pass from the start.
			if r, err = v.recordBefore(start); err != nil && !isDamaged(err) {
				return from, err
			}
		}
		if v.cursorAfter(r) != from {
			return from, ErrRewritten
		}
	}
	err = v.forward(start, func(r record) error {
		if err := visit(r.payload); err != nil {
			return err
		}
		from = v.cursorAfter(r)
		return nil
	})
	return from, err
}
