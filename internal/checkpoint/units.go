package checkpoint

import (
	"slices"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/workdir"
)

// Some files make sense only together. They are saved, and put back, whole or not at all.

// databaseMarks are files that only the folder of a database has: PostgreSQL's, MongoDB's, MySQL's,
// LMDB's, and LevelDB's or RocksDB's.
var databaseMarks = [...]string{"PG_VERSION", "WiredTiger", "ibdata1", "data.mdb", "CURRENT"}

// marksDatabase reports whether a file's name shows that its folder is a database.
func marksDatabase(name string) bool { return slices.Contains(databaseMarks[:], name) }

// IsUnitFolder reports whether the directory at path is a database, or the folder of a version control
// system other than git. The root never is, nor a folder whose mark is tracked.
func IsUnitFolder(v *attrtree.View, path string) (bool, error) {
	dir, err := v.Lookup(path)
	if err != nil || path == "" || !dir.IsDir() {
		return false, err
	}
	if workdir.IsVersionControl(path) {
		return true, nil
	}
	children, err := v.Children(dir)
	return slices.ContainsFunc(children, func(n attrtree.Node) bool { return n.Class != attrtree.Tracked && marksDatabase(n.Name) }), err
}
