package refs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/snap/snap/internal/requestid"
	"github.com/snap/snap/reflog"
)

// The index is saved once reading the logs again would cost more than saving it.
// The cost is counted in records, and opening a log counts as several.
const (
	saveReceiptsAt = 256
	costOfOpening  = 8
)

// receipts is this process's copy of the index of request ids.
type receipts struct {
	sync.Mutex
	logs    requestid.Index // nil until the first search
	unsaved int             // the cost of what has been read since it was loaded or saved
}

func (f *Folder) receiptsPath() string { return filepath.Join(f.dir, "receipts") }

func (file logFile) name() string { return string(file.space) + "/" + file.stem }

// Receipt implements [Store]. It opens only the logs that have changed since they
// were indexed, and the one that holds the id.
func (f *Folder) Receipt(ctx context.Context, requestID string) (Entry, bool, error) {
	if requestID == "" {
		return Entry{}, false, nil
	}
	f.receipts.Lock()
	defer f.receipts.Unlock()
	files, err := f.allFiles()
	if err != nil {
		return Entry{}, false, err
	}
	if err := f.indexReceipts(ctx, files); err != nil {
		return Entry{}, false, err
	}
	var first Entry
	key := requestid.KeyOf(requestID)
	for _, file := range files {
		indexed := f.receipts.logs[file.name()]
		e, err := f.findRequest(file, requestID, indexed.Count(key))
		if err != nil {
			return Entry{}, false, err
		}
		if e.Seq != 0 && (first.Seq == 0 || e.At.Before(first.At)) {
			first = e
		}
	}
	return first, first.Seq != 0, nil
}

// findRequest returns the oldest entry of file with the request id, of which there are at most count.
func (f *Folder) findRequest(file logFile, requestID string, count int) (Entry, error) {
	var oldest Entry
	if count == 0 {
		return oldest, nil
	}
	for record, err := range f.log(file).Backward() {
		if err != nil {
			return Entry{}, err
		}
		e, err := f.entry(file, record)
		if err != nil {
			return Entry{}, err
		}
		if e.RequestID == requestID {
			oldest = e
			count--
		}
		if count == 0 {
			break
		}
	}
	return oldest, nil
}

// indexReceipts brings the index up to date with files, and forgets any other log.
func (f *Folder) indexReceipts(ctx context.Context, files []logFile) error {
	x := &f.receipts
	if x.logs == nil {
		x.logs = requestid.Load(f.receiptsPath())
	}
	current := make(requestid.Index, len(files))
	for _, file := range files {
		// The stamp is taken first, so that an append during the reading changes it.
		stamp, err := stampOf(f.path(file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		indexed := x.logs[file.name()]
		if indexed.Stamp != stamp {
			if indexed, err = f.catchUp(ctx, file, indexed); err != nil {
				return err
			}
			indexed.Stamp = stamp
		}
		current[file.name()] = indexed
	}
	x.logs = current
	if x.unsaved >= saveReceiptsAt {
		x.unsaved = 0
		_ = x.logs.Save(f.disk, f.receiptsPath()) // A reader needs no write access.
	}
	return nil
}

func stampOf(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()), nil
}

// catchUp adds to indexed what has been appended to file since it was last read.
func (f *Folder) catchUp(ctx context.Context, file logFile, indexed requestid.Log) (requestid.Log, error) {
	var cursor reflog.Cursor
	copy(cursor[:], indexed.Cursor)
	f.receipts.unsaved += costOfOpening
	cursor, err := f.log(file).Since(cursor, func(record []byte) error {
		e, err := f.entry(file, record)
		if err != nil {
			return err
		}
		indexed.Add(e.RequestID)
		f.receipts.unsaved++
		return ctx.Err()
	})
	if errors.Is(err, reflog.ErrRewritten) {
		return f.catchUp(ctx, file, requestid.Log{})
	}
	indexed.Cursor = cursor[:]
	return indexed, err
}
