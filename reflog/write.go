package reflog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Append locks the log, passes its last record (nil if none) to next, and
// durably adds the record that next returns. If that is empty, or next fails,
// nothing is added. next must not call this log's methods.
//
// After an error the record is not in the log, unless the error is [ErrUncertain].
func (l *Log) Append(ctx context.Context, next func(last []byte) ([]byte, error)) error {
	return l.locked(ctx, func(v *view) error {
		payload, err := next(v.last.payload)
		switch {
		case err != nil || len(payload) == 0:
			return err
		case v.file == nil:
			return l.create(payload)
		}
		b, err := v.salt.appendRecord(nil, v.end, payload)
		if err != nil {
			return err
		}
		// Whoever put this file in place may have died before syncing its name.
		if v.end <= v.initialSize {
			if err := l.disk.SyncDir(filepath.Dir(l.path)); err != nil {
				return err
			}
		}
		if err := l.disk.WriteAt(v.file, b, v.end); err != nil {
			return afterUndo(err, l.cut(v))
		}
		if err := l.disk.Sync(v.file); err != nil {
			return afterUndo(err, l.cut(v))
		}
		// The record is durable. The mark needs no sync, since it may lag.
		_, _ = v.file.WriteAt(v.salt.mark(v.end+int64(len(b))), markOffset)
		return nil
	})
}

// Rewrite locks the log, passes all its records to edit, oldest first, and
// atomically replaces them with those that edit returns. With none, the file is
// removed. edit must not call this log's methods.
//
// After an error the log is as it was, unless the error is [ErrUncertain].
func (l *Log) Rewrite(ctx context.Context, edit func(records [][]byte) ([][]byte, error)) error {
	return l.locked(ctx, func(v *view) error {
		var records [][]byte
		err := v.forward(headerSize, func(r record) error {
			records = append(records, r.payload)
			return nil
		})
		if err != nil {
			return err
		}
		if records, err = edit(records); err != nil {
			return err
		}
		if len(records) > 0 {
			err = l.replace(records)
		} else if v.file != nil {
			err = l.remove()
		}
		if err != nil && !l.isUnchanged(v) {
			return fmt.Errorf("%w: %w", ErrUncertain, err)
		}
		return err
	})
}

// writer says, to someone who waits for the log's lock, who holds it.
func (l *Log) writer() string { return fmt.Sprintf("another writer of the log %q", l.path) }

// locked runs do as the only writer, on a log with no torn tail.
func (l *Log) locked(ctx context.Context, do func(*view) error) error {
	lock, err := l.disk.WaitExclusive(ctx, l.lockPath, l.writer())
	if err != nil {
		return err
	}
	defer lock.Release()
	v, err := openView(l.path, os.O_RDWR)
	if err != nil {
		return err
	}
	defer v.close()
	if v.torn() {
		l.warnIfTorn(v)
		if err := l.saveTail(v); err != nil {
			return err
		}
		if err := l.cut(v); err != nil {
			return err
		}
	}
	return do(v)
}

// saveTail copies a torn tail to a file beside the log, unless it is all zeros. If records
// were lost the file is made even so, to tell a repair.
func (l *Log) saveTail(v *view) error {
	if v.written <= v.end && v.acknowledged <= v.end {
		return nil
	}
	tail, err := v.read(v.end, max(0, v.written-v.end))
	if err != nil {
		return err
	}
	suffix := tornSuffix
	if v.acknowledged > v.end {
		suffix = lostSuffix
	}
	return l.disk.WriteFile(fmt.Sprintf("%s.%d-%08x%s", v.path, v.end, v.salt.sum(v.end, tail), suffix), tail)
}

// cut durably drops whatever follows the whole records.
func (l *Log) cut(v *view) error {
	if err := l.disk.Truncate(v.file, v.end); err != nil {
		return err
	}
	if v.acknowledged > v.end {
		if err := l.disk.WriteAt(v.file, v.salt.mark(v.end), markOffset); err != nil {
			return err
		}
	}
	return l.disk.Sync(v.file)
}

func (l *Log) create(payload []byte) error {
	err := l.replace([][]byte{payload})
	if err != nil && !l.isUnchanged(&view{}) {
		return afterUndo(err, l.remove())
	}
	return err
}

func (l *Log) replace(records [][]byte) error {
	data, err := encodeFile(records)
	if err != nil {
		return err
	}
	if err := l.disk.MkdirAll(filepath.Dir(l.path)); err != nil {
		return err
	}
	return l.disk.WriteFile(l.path, data)
}

func (l *Log) remove() error {
	if err := l.disk.Remove(l.path); err != nil {
		return err
	}
	return l.disk.SyncDir(filepath.Dir(l.path))
}

// isUnchanged reports whether the log's path still names v's file, or still names no file if v has none.
func (l *Log) isUnchanged(v *view) bool {
	now, err := os.Stat(l.path)
	if err != nil || v.file == nil {
		return v.file == nil && errors.Is(err, fs.ErrNotExist)
	}
	was, err := v.file.Stat()
	return err == nil && os.SameFile(was, now)
}

// afterUndo is the error of a failed write, given how undoing it went.
func afterUndo(failure, undo error) error {
	if undo != nil {
		return fmt.Errorf("%w: %w; undoing it: %w", ErrUncertain, failure, undo)
	}
	return failure
}
