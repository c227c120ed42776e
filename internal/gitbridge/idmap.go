package gitbridge

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // The driver.

	"github.com/snap/snap/objects"
)

// pair is one object in both systems. The two directions differ where git has a
// spelling that snap does not keep, or snap something that git does not.
type pair struct {
	git   Hash
	snap  objects.ID
	size  int64      // of a file
	annex objects.ID // what else an imported tree needs in order to be rebuilt
	// imports says that importing git gives snap, and exports the reverse.
	imports, exports bool
}

// IDMap remembers conversions, so that each is done once. It is a cache: all of it
// can be worked out again, so whatever goes wrong with its file only makes it forget.
type IDMap struct {
	path          string
	db            *sql.DB // nil if there is none to be had
	ofGit, ofSnap *sql.Stmt
	empty         bool
	imported      map[Hash]pair
	exported      map[objects.ID]pair
	unsaved       []pair
}

const schema = `
CREATE TABLE IF NOT EXISTS pairs1 (
	git BLOB, snap BLOB, size INTEGER, annex BLOB, imports INTEGER, exports INTEGER, PRIMARY KEY (git, snap)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS pairs1_snap ON pairs1 (snap) WHERE exports`

// OpenIDMap opens the map in the file at path.
func OpenIDMap(path string) *IDMap {
	m := &IDMap{path: path, imported: map[Hash]pair{}, exported: map[objects.ID]pair{}}
	if os.MkdirAll(filepath.Dir(path), 0o777) == nil && m.open() != nil {
		if m.discard(); m.open() != nil {
			m.Close()
		}
	}
	return m
}

func (m *IDMap) open() (err error) {
	address := url.URL{Scheme: "file", Path: m.path, RawQuery: "_pragma=busy_timeout(60000)&_pragma=cache_size(-65536)&_txlock=immediate"}
	if m.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	m.db.SetMaxOpenConns(1)
	if _, err := m.db.Exec(schema); err != nil {
		return err
	}
	const columns = "SELECT git, snap, size, annex, imports, exports FROM pairs1 WHERE "
	if m.ofGit, err = m.db.Prepare(columns + "git = ? AND imports"); err != nil {
		return err
	}
	if m.ofSnap, err = m.db.Prepare(columns + "snap = ? AND exports"); err != nil {
		return err
	}
	return m.db.QueryRow("SELECT NOT EXISTS (SELECT 1 FROM pairs1)").Scan(&m.empty)
}

// Close forgets what has not been saved.
func (m *IDMap) Close() {
	if m.db != nil {
		_ = m.db.Close() // Each save was a transaction of its own.
		m.db = nil
	}
}

func (m *IDMap) discard() {
	m.Close()
	_ = os.Remove(m.path)
	_ = os.Remove(m.path + "-journal")
}

func (m *IDMap) query(statement *sql.Stmt, key []byte) (p pair, found bool) {
	if m.db == nil || m.empty {
		return p, false
	}
	var git, snap, annex []byte
	if err := statement.QueryRow(key).Scan(&git, &snap, &p.size, &annex, &p.imports, &p.exports); err != nil {
		if !errors.Is(err, sql.ErrNoRows) {
			m.discard()
		}
		return p, false
	}
	copy(p.git[:], git)
	copy(p.snap[:], snap)
	copy(p.annex[:], annex)
	return p, true
}

// byGit returns what a git object imports as. One from an earlier process counts only if held says so.
func (m *IDMap) byGit(id Hash, held func(pair) bool) (pair, bool) {
	p, ok := m.imported[id]
	if !ok {
		if p, ok = m.query(m.ofGit, id[:]); ok && held(p) {
			m.imported[id] = p
		} else {
			ok = false
		}
	}
	return p, ok
}

// bySnap returns what a snap object exports as.
func (m *IDMap) bySnap(id objects.ID) (pair, bool) {
	p, ok := m.exported[id]
	if !ok {
		if p, ok = m.query(m.ofSnap, id[:]); ok {
			m.exported[id] = p
		}
	}
	return p, ok
}

func (m *IDMap) add(p pair) {
	if known := m.exported[p.snap]; known.git == p.git && !p.imports {
		return
	}
	if p.imports {
		m.imported[p.git] = p
	}
	if p.exports {
		m.exported[p.snap] = p
	}
	m.unsaved = append(m.unsaved, p)
}

// Save writes the new pairs. Their snap objects must be durable first.
func (m *IDMap) Save() {
	if m.db != nil && len(m.unsaved) > 0 && m.insert() != nil {
		m.discard()
	}
	const inMemory = 1 << 20
	if m.unsaved = nil; m.db != nil && len(m.imported)+len(m.exported) > inMemory {
		m.imported, m.exported, m.empty = map[Hash]pair{}, map[objects.ID]pair{}, false
	}
}

func (m *IDMap) insert() error {
	tx, err := m.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
	insert, err := tx.Prepare(`INSERT INTO pairs1 VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET imports = imports OR excluded.imports, exports = exports OR excluded.exports, annex = excluded.annex`)
	if err != nil {
		return err
	}
	for _, p := range m.unsaved {
		var annex []byte
		if !p.annex.IsZero() {
			annex = p.annex[:]
		}
		if _, err := insert.Exec(p.git[:], p.snap[:], p.size, annex, p.imports, p.exports); err != nil {
			return err
		}
	}
	return tx.Commit()
}
