package workdir

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/objects"
)

// A scan takes time, and other programs may write meanwhile. Its result is a state
// that really existed in either of two cases:
//
//   - Nothing that it read had been written since it began, or could have been.
//   - The scan before it had the same result, so that state lasted from one to the other.
//
// Otherwise some files are still changing. One that was read whole, or only grows, is recorded
// as it was at one moment. Any other is not recorded, and nor is a database, whose
// files make sense only as of the same moment. All are named.

// maxScans is how often a capture tries for a file that cannot be recorded while it changes.
const maxScans = 5

const (
	reasonBehind = "it would not hold still, so its latest changes are not recorded"
	reasonTorn   = "it would not hold still while it was read; stop what is writing it"
)

// A reading says how a file was read that may have been written during the scan.
type reading int

const (
	readWhole   reading = iota + 1 // it did not change meanwhile, and nobody had it open for writing
	readInDoubt                    // the bytes may be of several versions
)

// sideSuffixes end the names of the files that SQLite keeps beside a database.
var sideSuffixes = [...]string{"-wal", "-shm", "-journal"}

// DatabaseFiles returns the database that path would belong to, and then its side files.
func DatabaseFiles(path string) []string {
	for _, suffix := range sideSuffixes {
		if database, ok := strings.CutSuffix(path, suffix); ok {
			path = database
			break
		}
	}
	files := []string{path}
	for _, suffix := range sideSuffixes {
		files = append(files, path+suffix)
	}
	return files
}

// sqliteMagic starts every SQLite database.
const sqliteMagic = "SQLite format 3\x00"

func startsAsDatabase(content io.Reader) (bool, error) {
	header := make([]byte, len(sqliteMagic))
	_, err := io.ReadFull(content, header)
	return string(header) == sqliteMagic, err
}

func isDatabase(r objects.Reader, e objects.Entry) (bool, error) {
	if e.Type != objects.File || e.Size < int64(len(sqliteMagic)) {
		return false, nil
	}
	return startsAsDatabase(objects.OpenBlob(r, e.Blob()))
}

// IsDatabase reports whether the file at path can be read, and starts as an SQLite database does.
func (d *Dir) IsDatabase(path string) bool {
	f, err := d.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	database, _ := startsAsDatabase(f) // One that is too short is none.
	return database
}

// changing compares s with the tree of the scan before it. It returns the files that
// are recorded though they have changed since, and those that must not be recorded.
func (s *scan) changing(earlier objects.ID) (behind, torn []string, err error) {
	err = objects.Compare(s.store, earlier, s.tree, func(c objects.Change) error {
		if c.From.Type != objects.File && !isLeaf(c.To) {
			return nil
		}
		main, err := objects.Lookup(s.store, s.tree, DatabaseFiles(c.Path)[0])
		if err != nil {
			return err
		}
		if s.private != nil {
			var isPath bool
			c.Path, isPath = attrtree.UnescapePath(c.Path)
			if !isPath {
				return nil
			}
		}
		files := DatabaseFiles(c.Path)
		database, err := isDatabase(s.store, main)
		switch {
		case err != nil:
			return err
		case database, main.Type == objects.File && c.Path != files[0]: // A new or encrypted one has no such start.
			torn = append(torn, files...)
		case s.readings[c.Path] == readWhole:
			behind = append(behind, c.Path)
		case s.readings[c.Path] == readInDoubt:
			grew, err := onlyGrew(s.store, c.From, c.To)
			if grew {
				behind = append(behind, c.Path)
			} else {
				torn = append(torn, c.Path)
			}
			return err
		}
		return nil
	})
	slices.Sort(torn)
	torn = slices.Compact(torn)
	behind = slices.DeleteFunc(behind, func(path string) bool {
		_, isTorn := slices.BinarySearch(torn, path)
		return isTorn
	})
	return behind, torn, err
}

// onlyGrew reports whether the file after is the file before with more at its end.
func onlyGrew(r objects.Reader, before, after objects.Entry) (bool, error) {
	if before.Type != objects.File || after.Type != objects.File || after.Size <= before.Size {
		return false, nil
	}
	err := objects.CopyBlob(&matcher{other: objects.OpenBlob(r, after.Blob())}, r, before.Blob())
	if errors.Is(err, errMismatch) {
		return false, nil
	}
	return err == nil, err
}

var errMismatch = errors.New("the bytes differ")

// matcher fails as soon as what is written to it differs from what other yields.
type matcher struct {
	other io.Reader
	buf   []byte
}

func (m *matcher) Write(p []byte) (int, error) {
	m.buf = slices.Grow(m.buf[:0], len(p))[:len(p)]
	if _, err := io.ReadFull(m.other, m.buf); err != nil {
		return 0, err
	}
	if !bytes.Equal(p, m.buf) {
		return 0, errMismatch
	}
	return len(p), nil
}

// skipChanging reports what changing found as skipped, and gives the torn files their base entries.
func (s *scan) skipChanging(behind, torn []string) error {
	for _, path := range behind {
		s.Skip(Skipped{Path: path, Reason: reasonBehind})
	}
	files := objects.NewEditor(s.store, s.tree)
	for _, path := range torn {
		base, err := objects.Lookup(s.store, s.Base.Files, path)
		if err != nil {
			return err
		}
		now, err := objects.Lookup(s.store, s.tree, path)
		if err != nil {
			return err
		}
		if !now.Exists() && !base.Exists() {
			continue
		}
		s.Skip(Skipped{Path: path, Reason: reasonTorn, Failed: true})
		if err := files.Set(path, base); err != nil {
			return err
		}
	}
	var err error
	s.tree, err = files.Tree()
	return err
}
