package repo_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// whileReading opens the directory afresh, so that change runs each time that some bytes of a file have been read.
func (w *work) whileReading(change func() error) *work {
	var mu sync.Mutex
	watched := *w
	watched.options.Progress = func(p repo.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Task != "reading" || p.Bytes == 0 {
			return
		}
		if err := change(); err != nil {
			w.t.Error(err)
		}
	}
	return watched.at(w.Root())
}

// openDatabase makes a database of many pages, in which every transaction changes every row.
func openDatabase(t *testing.T, path, journalMode string) (transact func() error) {
	db := assert.Must(sql.Open("sqlite", path))(t)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	assert.Must(db.Exec(`PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 100; PRAGMA journal_mode = ` + journalMode + `;
		CREATE TABLE t (version INTEGER, padding BLOB); CREATE INDEX byVersion ON t (version);
		WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 800) INSERT INTO t SELECT 0, randomblob(3000) FROM n`))(t)
	return func() error {
		return assert.ErrOf(db.Exec(`UPDATE t SET version = version + 1`))
	}
}

func (w *work) expectWholeDatabase(rev repo.Revision) {
	w.t.Helper()
	dir := tempDir(w.t)
	assert.Must(w.Store().Checkout(ctx, rev.String(), dir))(w.t)
	db := assert.Must(sql.Open("sqlite", filepath.Join(dir, "db")))(w.t)
	defer db.Close()
	var verdict string
	var versions int
	assert.NoError(w.t, db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	assert.NoError(w.t, db.QueryRow(`SELECT count(DISTINCT version) FROM t NOT INDEXED`).Scan(&versions))
	assert.Equal(w.t, "integrity", verdict, "ok")
	assert.Equal(w.t, "versions", versions, 1)
}

func TestABusyDatabaseIsCapturedWholeOrNamed(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		t.Run(mode, func(t *testing.T) {
			w := newWork(t)
			transact := openDatabase(t, w.path("db"), mode)
			head := w.commit(nil)
			w.expectWholeDatabase(head)

			assert.NoError(t, transact())
			busy := w.whileReading(transact)
			c, err := busy.Commit(ctx, repo.CommitOptions{})
			assert.Refused(t, err, repo.ErrUnreadable)
			assert.Equal(t, "named", skippedPaths(c.Skipped), map[string]string{"DELETE": "db", "WAL": "db db-shm db-wal"}[mode])
			assert.Equal(t, "head", w.head("main"), head)

			// An action goes ahead, and its commit keeps the database as it was.
			action := assert.Must(busy.Begin(ctx, repo.SpanOptions{Name: "edit"}))(t)
			w.write(tree{"f": "1"})
			r := assert.Must(action.End(ctx, 0))(t)
			assert.Equal(t, "tally", r.Tally, repo.Tally{Added: 1})
			assert.Equal(t, "named by the action", skippedPaths(r.Skipped), skippedPaths(c.Skipped))

			left := 4
			w.expectWholeDatabase(w.whileReading(func() error {
				left--
				if left < 0 {
					return nil
				}
				return transact()
			}).commit(nil))
		})
	}
}

func TestFilesAreCapturedAsOfOneMoment(t *testing.T) {
	w := newWork(t)
	w.write(tree{"a": "old", "b": "old"})
	// One worker reads a and then b, and both change in between.
	change := func() {
		for _, name := range []string{"a", "b"} {
			if err := os.WriteFile(w.path(name), []byte("new"), 0o666); err != nil {
				t.Error(err)
			}
		}
	}
	var once sync.Once
	w.options.Progress = func(p repo.Progress) {
		if p.Files > 0 {
			once.Do(change)
		}
	}
	w.expectStored(w.at(w.Root()).commit(nil), tree{"a": "new", "b": "new"})
}

func TestAGrowingLogIsCommittedAndNamed(t *testing.T) {
	w := newWork(t)
	w.write(tree{"log": "0\n"})
	log := assert.Must(os.OpenFile(w.path("log"), os.O_WRONLY|os.O_APPEND, 0))(t)
	defer log.Close()
	c := assert.Must(w.whileReading(func() error { return assert.ErrOf(fmt.Fprintln(log, "more")) }).Commit(ctx, repo.CommitOptions{}))(t)
	assert.Equal(t, "named", skippedPaths(c.Skipped), "log")
	if got := w.content(c.To, "log"); !strings.HasPrefix(got, "0\n") || !strings.HasPrefix(w.onDisk("log"), got) {
		t.Errorf("the commit holds %q", got)
	}
}
