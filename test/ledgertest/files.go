package ledgertest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// Files is content by path.
type Files map[string]string

// Deleted is the content that removes what is at a path.
const Deleted = "\x00deleted"

// String lists the files in order, as in "a=1 dir/b=2", so that a test can compare them at a glance.
func (f Files) String() string {
	var pairs []string
	for _, path := range slices.Sorted(maps.Keys(f)) {
		pairs = append(pairs, path+"="+f[path])
	}
	return strings.Join(pairs, " ")
}

// Edit returns a snapshot with some files written or deleted. Their folders are made as needed.
func Edit(t testing.TB, s objects.ReadWriter, snapshot objects.Snapshot, files Files) objects.Snapshot {
	t.Helper()
	editor := objects.NewEditor(s, snapshot.Files)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		var entry objects.Entry
		if files[path] != Deleted {
			blob := assert.Must(objects.WriteBytes(s, []byte(files[path])))(t)
			entry = objects.FileEntry(blob, 0o644)
		}
		assert.NoError(t, editor.Set(path, entry))
	}
	snapshot.Files = assert.Must(editor.Tree())(t)
	return snapshot
}

// Snapshot returns a snapshot of these files alone.
func Snapshot(t testing.TB, s objects.ReadWriter, files Files) objects.Snapshot {
	t.Helper()
	return Edit(t, s, objects.EmptySnapshot(), files)
}

// Read returns the regular files of a snapshot.
func Read(t testing.TB, r objects.Reader, snapshot objects.Snapshot) Files {
	t.Helper()
	files := Files{}
	err := objects.Walk(r, snapshot.Files, func(path string, e objects.Entry) error {
		if e.Type != objects.File {
			return nil
		}
		data, err := objects.ReadBytes(r, e.Blob())
		files[path] = string(data)
		return err
	})
	assert.NoError(t, err)
	return files
}
