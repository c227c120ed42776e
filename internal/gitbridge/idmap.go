package gitbridge

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // The driver.

	"github.com/snap/snap/internal/disk"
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

// sum guards a stored pair, since SQLite does not notice a flipped bit.
func (p pair) sum() int64 {
	b := make([]byte, 0, 96)
	b = append(b, p.git[:]...)
	b = append(b, p.snap[:]...)
	b = append(b, p.annex[:]...)
	b = binary.LittleEndian.AppendUint64(b, uint64(p.size))
	b, _ = binary.Append(b, binary.LittleEndian, []bool{p.imports, p.exports}) // Booleans have a fixed size.
	return int64(crc32.ChecksumIEEE(b))
}

var errBadPair = errors.New("a pair does not match its checksum")

const selectPairs = "SELECT git, snap, size, annex, imports, exports, sum FROM pairs2"

func scanPair(rows *sql.Rows) (p pair, err error) {
	var git, snap, annex []byte
	var sum int64
	if err := rows.Scan(&git, &snap, &p.size, &annex, &p.imports, &p.exports, &sum); err != nil {
		return p, err
	}
	copy(p.git[:], git)
	copy(p.snap[:], snap)
	copy(p.annex[:], annex)
	if p.sum() != sum {
		return p, errBadPair
	}
	return p, nil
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

// A row is never updated, only replaced, so damage cannot acquire a fresh checksum.
const schema = `
CREATE TABLE IF NOT EXISTS pairs2 (
	git BLOB, snap BLOB, size INTEGER, annex BLOB, imports INTEGER, exports INTEGER, sum INTEGER,
	PRIMARY KEY (git, snap, imports, exports)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS pairs2_snap ON pairs2 (snap) WHERE exports`

// IDFile is where an [IDMap] is kept.
type IDFile struct {
	Path string // "" for a map that is only in memory
	Disk disk.Disk
}

// Open never fails. A damaged file is replaced, and if none can be made, the map is only in memory.
func (f IDFile) Open() *IDMap {
	m := &IDMap{path: f.Path, imported: map[Hash]pair{}, exported: map[objects.ID]pair{}}
	if f.Path == "" {
		return m
	}
	if err := f.Disk.MkdirAll(filepath.Dir(f.Path)); err != nil {
		return m
	}
	if err := m.open(); err == nil {
		return m
	}
	m.discard()
	if err := m.open(); err != nil {
		m.Close()
	}
	return m
}

func (m *IDMap) open() (err error) {
	// SQLite gives its journal the mode of this file, which a shared store needs.
	if err := disk.Touch(m.path); err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: m.path, RawQuery: "_pragma=busy_timeout(60000)&_pragma=cache_size(-65536)&_txlock=immediate"}
	if m.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	m.db.SetMaxOpenConns(1)
	if _, err := m.db.Exec(schema); err != nil {
		return err
	}
	if m.ofGit, err = m.db.Prepare(selectPairs + " WHERE git = ? AND imports"); err != nil {
		return err
	}
	if m.ofSnap, err = m.db.Prepare(selectPairs + " WHERE snap = ? AND exports"); err != nil {
		return err
	}
	return m.db.QueryRow("SELECT NOT EXISTS (SELECT 1 FROM pairs2)").Scan(&m.empty)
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

// query returns the whole pairs that statement finds. The caller checks that they are
// the ones it asked for, since a damaged index can lead to any row.
func (m *IDMap) query(statement *sql.Stmt, keys ...any) (found []pair) {
	if m.db == nil || m.empty {
		return nil
	}
	rows, err := statement.Query(keys...)
	if err != nil {
		m.discard()
		return nil
	}
	defer rows.Close()
	for rows.Next() {
		if p, err := scanPair(rows); err == nil {
			found = append(found, p)
		}
	}
	if rows.Err() != nil {
		m.discard()
	}
	return found
}

// byGit returns what a git object imports as. One from an earlier process counts only if held says so.
func (m *IDMap) byGit(id Hash, held func(pair) bool) (pair, bool) {
	if p, ok := m.imported[id]; ok {
		return p, true
	}
	for _, p := range m.query(m.ofGit, id[:]) {
		if p.git == id && p.imports && held(p) {
			m.imported[id] = p
			return p, true
		}
	}
	return pair{}, false
}

// bySnap returns what a snap object exports as, preferring a pair that holds both ways.
func (m *IDMap) bySnap(id objects.ID) (pair, bool) {
	best, ok := m.exported[id]
	if ok {
		return best, true
	}
	for _, p := range m.query(m.ofSnap, id[:]) {
		if p.snap == id && p.exports && !best.imports {
			best = p
			ok = true
			m.exported[id] = p
		}
	}
	return best, ok
}

// everyExport lists the git ids that a snap commit has been given.
func (m *IDMap) everyExport(id objects.ID) []Hash {
	var all []Hash
	if p, ok := m.exported[id]; ok {
		all = append(all, p.git)
	}
	for _, p := range m.query(m.ofSnap, id[:]) {
		if p.snap == id && p.exports {
			all = append(all, p.git)
		}
	}
	return all
}

// Matches lists the snap objects whose git ids start with a prefix of hex digits. It makes no file.
func (f IDFile) Matches(prefix string) []objects.ID {
	const digits = 2 * len(Hash{})
	if len(prefix) > digits || !exists(f.Path) {
		return nil
	}
	m := f.Open()
	defer m.Close()
	if m.db == nil {
		return nil
	}
	between, err := m.db.Prepare(selectPairs + " WHERE git BETWEEN ? AND ?")
	if err != nil {
		return nil
	}
	defer between.Close()
	low := ParseHash(prefix + strings.Repeat("0", digits-len(prefix)))
	high := ParseHash(prefix + strings.Repeat("f", digits-len(prefix)))
	var found []objects.ID
	for _, p := range m.query(between, low[:], high[:]) {
		if strings.HasPrefix(p.git.String(), prefix) && !slices.Contains(found, p.snap) {
			found = append(found, p.snap)
		}
	}
	return found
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
	if m.db != nil && len(m.unsaved) > 0 {
		if err := m.insert(); err != nil {
			m.discard()
		}
	}
	const inMemory = 1 << 20
	m.unsaved = nil
	if m.db != nil && len(m.imported)+len(m.exported) > inMemory {
		m.imported = map[Hash]pair{}
		m.exported = map[objects.ID]pair{}
		m.empty = false
	}
}

func (m *IDMap) insert() error {
	tx, err := m.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.
	insert, err := tx.Prepare("INSERT OR REPLACE INTO pairs2 VALUES (?, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	for _, p := range m.unsaved {
		var annex []byte
		if !p.annex.IsZero() {
			annex = p.annex[:]
		}
		if _, err := insert.Exec(p.git[:], p.snap[:], p.size, annex, p.imports, p.exports, p.sum()); err != nil {
			return err
		}
	}
	return tx.Commit()
}
