package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// Source is the store that an index describes.
type Source struct {
	Dir        string // the absolute path of the folder for the index
	Objects    objects.Reader
	Refs       refs.Store
	Spans      *reflog.Log
	DecodeSpan func(record []byte) (objects.Span, objects.ID, error)
	// Heads are commits to index whether or not a log names them, the main line first.
	Heads []objects.ID
	// Grafts changes whenever Objects gives some commit other parents than before. The index is then made anew.
	Grafts string
	// RunsOnly is for a lazy clone, which would otherwise fetch the trees of all its history. It is a second index,
	// which lists what a commit wrote only if it has a span, and if its content could be had.
	RunsOnly bool
}

var (
	errAbsent      = errors.New("there is no history index of this version")
	errDamaged     = errors.New("the history index is damaged")
	errUnavailable = errors.New("the history index cannot be written")
)

// Read calls read with an index that holds all that was logged before the call.
// If the index proves damaged meanwhile, read is called again with a new one.
// Where the folder cannot be written, the index is a temporary one.
//
// Every user holds a shared lock, and the files are made or removed only under an
// exclusive one. Among the users, a second lock orders the writes.
func Read(ctx context.Context, src Source, read func(*Index) error) error {
	err := readShared(ctx, src, read)
	if unusable(err) && !unwritable(err) {
		damaged := !errors.Is(err, errAbsent)
		err = readRemade(ctx, src, damaged, read)
	}
	if !unusable(err) {
		return err
	}
	// SQLite keeps a database with no name in memory, and then in a file that it has already unlinked.
	return withIndex(ctx, "", func(x *Index) error {
		x.objects, x.runsOnly = src.Objects, src.RunsOnly
		if err := x.create(); err != nil {
			return err
		}
		if err := x.catchUp(src); err != nil {
			return err
		}
		return x.readOneState(read)
	})
}

func (src Source) file() string {
	if src.RunsOnly {
		return filepath.Join(src.Dir, "runs.db")
	}
	return filepath.Join(src.Dir, "history.db")
}

func (src Source) lock() string { return filepath.Join(src.Dir, "history.lock") }

func (src Source) address(mode string) string {
	// Waiting for another process to catch up is never slower than doing the same work.
	const query = "&_pragma=busy_timeout(86400000)&_pragma=synchronous(NORMAL)"
	return (&url.URL{Scheme: "file", Path: src.file(), RawQuery: "mode=" + mode + query}).String()
}

func readShared(ctx context.Context, src Source, read func(*Index) error) error {
	lock, err := disk.Disk{}.WaitShared(ctx, src.lock(), "the history index to be made anew")
	if err != nil {
		return unavailable(err)
	}
	defer lock.Release()
	return withCurrent(ctx, src, func(x *Index) error {
		if err := x.catchUpLocked(src); err != nil {
			return err
		}
		return x.readOneState(read)
	})
}

// readRemade is readShared on a new index.
func readRemade(ctx context.Context, src Source, damaged bool, read func(*Index) error) error {
	if err := remake(ctx, src, damaged); err != nil {
		return err
	}
	return readShared(ctx, src, read)
}

// catchUpLocked is catchUp for a shared index. Writers queue on a lock file, since a wait inside SQLite cannot be interrupted.
func (x *Index) catchUpLocked(src Source) error {
	if b, err := x.backlog(src); err != nil || !b.pending {
		return err
	}
	lock, err := disk.Disk{}.WaitExclusive(x.ctx, filepath.Join(src.Dir, "history.writer.lock"), "another command to update the history index")
	if err != nil {
		return unavailable(err)
	}
	defer lock.Release()
	return x.catchUp(src)
}

// withCurrent opens the index, provided that there is one of this version.
func withCurrent(ctx context.Context, src Source, use func(*Index) error) error {
	if _, err := os.Stat(src.file()); err != nil {
		return errAbsent
	}
	return withIndex(ctx, src.address("rw"), func(x *Index) error {
		x.objects, x.runsOnly = src.Objects, src.RunsOnly
		var found int
		if _, err := x.row("PRAGMA user_version", nil, &found); err != nil {
			return err
		}
		if found != version {
			return errAbsent
		}
		return use(x)
	})
}

// remake leaves an empty index, unless another process has just made the one that was absent.
func remake(ctx context.Context, src Source, damaged bool) error {
	lock, err := disk.Disk{}.WaitExclusive(ctx, src.lock(), "the readers of the history index")
	if err != nil {
		return unavailable(err)
	}
	defer lock.Release()
	if !damaged && withCurrent(ctx, src, func(*Index) error { return nil }) == nil {
		return nil
	}
	if err := src.remove(); err != nil {
		return unavailable(err)
	}
	// SQLite gives its side files the mode of this one, which a shared store needs.
	if err := disk.Touch(src.file()); err != nil {
		return unavailable(err)
	}
	return withIndex(ctx, src.address("rw"), (*Index).create)
}

func (src Source) remove() error {
	for _, suffix := range [...]string{"", "-wal", "-shm", "-journal"} {
		if err := os.Remove(src.file() + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Discard removes the index in dir, for when history has changed other than by growing at its tips.
func Discard(ctx context.Context, dir string) error {
	src := Source{Dir: dir}
	lock, err := disk.Disk{}.WaitExclusive(ctx, src.lock(), "the readers of the history index")
	if err != nil {
		return err
	}
	defer lock.Release()
	return errors.Join(src.remove(), Source{Dir: dir, RunsOnly: true}.remove())
}

func (x *Index) create() error {
	_, err := x.conn.ExecContext(x.ctx, fmt.Sprintf("PRAGMA journal_mode = WAL; BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, version))
	return err
}

func (x *Index) readOneState(read func(*Index) error) error {
	// One transaction sees one state, whatever others add meanwhile. Closing ends it.
	if err := x.exec("BEGIN"); err != nil {
		return err
	}
	return read(x)
}

// code is SQLite's primary result code for err, or 0.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

// unavailable marks a failure to lock or write the index. An interrupted wait is no fault of the index.
func unavailable(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return errors.Join(errUnavailable, err)
}

// unusable reports whether err is the fault of the index, so that another might do.
func unusable(err error) bool {
	return code(err) != 0 || errors.Is(err, errAbsent) || errors.Is(err, errDamaged) || errors.Is(err, errUnavailable)
}

func unwritable(err error) bool {
	return errors.Is(err, errUnavailable) || code(err) == sqlite3.SQLITE_FULL || code(err) == sqlite3.SQLITE_BUSY
}
