package refs

import (
	"context"
	"errors"
	"sync"

	"github.com/snap/snap/internal/reflog"
)

// receipts indexes the logs by request id, so that a search reads only what
// has been appended since the one before.
type receipts struct {
	sync.Mutex
	logs map[logFile]*logIndex
}

type logIndex struct {
	cursor  reflog.Cursor
	records map[string][]byte // Left encoded, at half the size of an Entry.
}

// Receipt implements [Store].
func (f *Folder) Receipt(ctx context.Context, requestID string) (Entry, bool, error) {
	if requestID == "" {
		return Entry{}, false, nil
	}
	f.receipts.Lock()
	defer f.receipts.Unlock()
	var first Entry
	live := map[logFile]*logIndex{}
	for _, space := range spaces {
		files, err := f.files(space)
		if err != nil {
			return Entry{}, false, err
		}
		for _, file := range files {
			index, err := f.catchUp(ctx, file, f.receipts.logs[file])
			if err != nil {
				return Entry{}, false, err
			}
			live[file] = index
			e, err := f.entry(file, index.records[requestID])
			if err != nil {
				return Entry{}, false, err
			}
			if e.Seq != 0 && (first.Seq == 0 || e.At.Before(first.At)) {
				first = e
			}
		}
	}
	f.receipts.logs = live
	return first, first.Seq != 0, nil
}

// catchUp brings index, which may be nil, up to the end of file.
func (f *Folder) catchUp(ctx context.Context, file logFile, index *logIndex) (_ *logIndex, err error) {
	if index == nil {
		index = &logIndex{records: map[string][]byte{}}
	}
	index.cursor, err = f.log(file).Since(index.cursor, func(record []byte) error {
		e, err := f.entry(file, record)
		if err != nil {
			return err
		}
		if _, seen := index.records[e.RequestID]; !seen {
			index.records[e.RequestID] = record
		}
		return ctx.Err()
	})
	if errors.Is(err, reflog.ErrRewritten) {
		return f.catchUp(ctx, file, nil)
	}
	return index, err
}
