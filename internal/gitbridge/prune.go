package gitbridge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/objects"
)

// Prune durably deletes, from the [IDMap] in the file at path, every pair whose snap
// object or annex is not live. An import trusts a pair to lead to a whole object, so
// this must come before any object is deleted, and while nothing saves pairs.
//
// If the file cannot be edited it is removed. An error means that stale pairs may remain.
func Prune(path string, live func(objects.ID) bool) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	m := &IDMap{path: path}
	err := m.open()
	if err == nil {
		err = m.prune(live)
	}
	// SQLite commits by deleting its journal, which a power cut could otherwise bring back.
	m.Close()
	if err == nil && disk.SyncDir(filepath.Dir(path)) == nil {
		return nil
	}
	if err := disk.Remove(path); err != nil {
		return err
	}
	_ = disk.Remove(path + "-journal") // SQLite drops a journal that has no database.
	return disk.SyncDir(filepath.Dir(path))
}

func (m *IDMap) prune(live func(objects.ID) bool) error {
	stale, err := m.stale(live)
	if err != nil || len(stale) == 0 {
		return err
	}
	tx, err := m.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
	remove, err := tx.Prepare("DELETE FROM pairs2 WHERE git = ? AND snap = ? AND imports = ? AND exports = ?")
	if err != nil {
		return err
	}
	for _, p := range stale {
		result, err := remove.Exec(p.git[:], p.snap[:], p.imports, p.exports)
		if err != nil {
			return err
		}
		if n, err := result.RowsAffected(); err != nil || n != 1 {
			return errors.Join(err, errors.New("a pair is out of order"))
		}
	}
	return tx.Commit()
}

func (m *IDMap) stale(live func(objects.ID) bool) (stale []pair, err error) {
	// Damage can hide a row from a scan and leave it to be found by its key.
	var verdict string
	if err := m.db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict != "ok" {
		return nil, errors.Join(err, errors.New(verdict))
	}
	rows, err := m.db.Query(selectPairs)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		p, err := scanPair(rows)
		if err != nil {
			return nil, err
		}
		if !live(p.snap) || !p.annex.IsZero() && !live(p.annex) {
			stale = append(stale, p)
		}
	}
	return stale, rows.Err()
}
