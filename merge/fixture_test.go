package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

// state describes a snapshot. A name is a path, "dir/" or "key:name". A value is
// fromWords for the lines of a file, after an optional "0755:"; or "->target".
type state map[string]string

func (st state) write(t testing.TB, s objects.ReadWriter, links ...[]string) (snapshot objects.Snapshot) {
	t.Helper()
	files := objects.NewEditor(s, objects.EmptyTree())
	keys := objects.NewEditor(s, objects.EmptyTree())
	for _, name := range slices.Sorted(maps.Keys(st)) {
		value, mode := st[name], objects.Mode(0o644)
		dir, isDir := strings.CutSuffix(name, "/")
		if isDir {
			mode = 0o755
		}
		if octal, rest, ok := strings.Cut(value, ":"); ok {
			_, err := fmt.Sscanf(octal, "%o", &mode)
			assert.NoError(t, err)
			value = rest
		}
		blob, err := objects.WriteBytes(s, fromWords(value))
		assert.NoError(t, err)
		switch key, isKey := strings.CutPrefix(name, "key:"); {
		case isKey:
			key, err = objects.KeyName(key)
			assert.NoError(t, err)
			assert.NoError(t, keys.Set(key, objects.FileEntry(blob, objects.KeyMode)))
		case isDir:
			assert.NoError(t, files.Set(dir, objects.DirEntry(objects.EmptyTree(), mode)))
		case strings.HasPrefix(value, "->"):
			assert.NoError(t, files.Set(name, objects.SymlinkEntry(blob)))
		default:
			assert.NoError(t, files.Set(name, objects.FileEntry(blob, mode)))
		}
	}
	var err error
	snapshot.Files, err = files.Tree()
	assert.NoError(t, err)
	snapshot.Keys, err = keys.Tree()
	assert.NoError(t, err)
	snapshot.Links, err = objects.WriteLinks(s, snapshot.Files, links)
	assert.NoError(t, err)
	return snapshot
}

// dump spells a snapshot for a failure message.
func dump(t testing.TB, s objects.Reader, snapshot objects.Snapshot) string {
	t.Helper()
	var b strings.Builder
	for _, tree := range []objects.ID{snapshot.Files, snapshot.Keys} {
		assert.Must(t, objects.Walk(s, tree, func(path string, e objects.Entry) (err error) {
			var data []byte
			if e.Type != objects.Dir {
				data, err = objects.ReadBytes(s, e.Blob())
			}
			fmt.Fprintf(&b, "\n\t%s %04o %s %q", e.Type, e.Mode, path, data)
			return err
		}))(t)
	}
	return b.String()
}

func (st state) check(t *testing.T, s objects.ReadWriter, got objects.Snapshot, links ...[]string) {
	t.Helper()
	assert.NoError(t, objects.CheckSnapshot(s, got, objects.EmptySnapshot()))
	if want := st.write(t, s, links...); got != want {
		t.Errorf("got links %s and:%s\nwant links %s and:%s", got.Links.Short(), dump(t, s, got), want.Links.Short(), dump(t, s, want))
	}
}

// summary spells conflicts as "kind path [ours path] [theirs path]; …".
func summary(conflicts []Conflict) string {
	var parts []string
	for _, c := range conflicts {
		if c.Key {
			c.Path = "key:" + c.Path
		}
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprintln(c.Kind, c.Path, c.OursPath, c.TheirsPath)), " "))
	}
	return strings.Join(parts, "; ")
}

// counting counts the objects read from a store.
type counting struct {
	objects.ReadWriter
	reads map[objects.Kind]int
}

func (c counting) Get(kind objects.Kind, id objects.ID) ([]byte, error) {
	c.reads[kind]++
	return c.ReadWriter.Get(kind, id)
}
