package ignore

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestLoadReadsBothFiles(t *testing.T) {
	files := map[string]string{".gitignore": "*.log\n", ".snapignore": "!keep.log\n"}
	r := assert.Must(child(t, nil, "", "*.o\n", "").Load("d", func(name string) ([]byte, error) { return []byte(files[name]), nil }))(t)
	for path, want := range map[string]bool{"d/a.log": true, "d/keep.log": false, "a.log": false, "d/a.o": true} {
		assert.Equal(t, path, r.Ignored(path, false), want)
	}
}

func TestLoadNamesTheFileThatItCannotRead(t *testing.T) {
	_, err := (*Rules)(nil).Load("d", func(string) ([]byte, error) { return nil, fs.ErrPermission })
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "d/.gitignore") {
		t.Errorf("got %v", err)
	}
}

func TestTreeAppliesTheRulesOfEachLevel(t *testing.T) {
	store := objects.NewMemory()
	blob := func(text string) objects.Blob { return assert.Must(objects.WriteBytes(store, []byte(text)))(t) }
	editor := objects.NewEditor(store, objects.EmptyTree())
	for path, e := range map[string]objects.Entry{
		".gitignore":        objects.FileEntry(blob("*.log\nout/\n"), 0o644),
		"d/.snapignore":     objects.FileEntry(blob("!keep.log\n"), 0o644),
		"out/.gitignore":    objects.FileEntry(blob("!f\n"), 0o644),
		"broken/.gitignore": objects.FileEntry(blob("f\n"+strings.Repeat("x", maxPattern+1)), 0o644),
		"link/.gitignore":   objects.SymlinkEntry(blob("f")),
	} {
		assert.NoError(t, editor.Set(path, e))
	}
	root := assert.Must(editor.Tree())(t)

	tree := OfTree(store, root)
	for path, want := range map[string]bool{
		"a.log": true, "d/keep.log": false, "d/e/keep.log": false, "keep.log": true, "absent/a.log": true,
		"out": false, "out/f": true, "out/deep/f": true,
		"broken/f": false, "broken/a.log": true, "link/f": false,
	} {
		assert.Equal(t, path, assert.Must(tree.Ignored(path, false))(t), want)
	}
	assert.Equal(t, "the directory out", assert.Must(tree.Ignored("out", true))(t), true)

	_, err := OfTree(objects.NewMemory(), root).Ignored("a.log", false)
	assert.Equal(t, "an object is missing", fault.Is[*objects.MissingError](err), true)
}
