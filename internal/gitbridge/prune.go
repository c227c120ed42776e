package gitbridge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/objects"
)

// Prune durably deletes, from the file, every pair whose snap
// object or annex is not live. An import trusts a pair to lead to a whole object, so
// this must come before any object is deleted, and while nothing saves pairs.
//
// If the file cannot be edited it is removed. An error means that stale pairs may remain.
func (f IDFile) Prune(live func(objects.ID) bool) error {
	if _, err := os.Lstat(f.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := f.pruneInPlace(live); err == nil {
		return nil
	}
	if err := f.Disk.Remove(f.Path); err != nil {
		return err
	}
	_ = f.Disk.Remove(f.Path + "-journal") // SQLite drops a journal that has no database.
	return f.Disk.SyncDir(filepath.Dir(f.Path))
}

func (f IDFile) pruneInPlace(live func(objects.ID) bool) error {
	m := &IDMap{path: f.Path}
	defer m.Close()
	if err := m.open(); err != nil {
		return err
	}
	if err := m.prune(live); err != nil {
		return err
	}
	// SQLite commits by deleting its journal, which a power cut could otherwise bring back.
	m.Close()
	return f.Disk.SyncDir(filepath.Dir(f.Path))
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
