package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

// Promised compares the lines that describe one of snap's surfaces with those in
// testdata/promises/NAME.txt. A line that has gone is a broken promise, and always fails.
// A new one fails until UPDATE=1 adds it, so that nothing is promised by accident.
func Promised(t *testing.T, name string, now []string) {
	t.Helper()
	path := filepath.Join(Root(t), "testdata", "promises", name+".txt")
	text := assert.Must(os.ReadFile(path))(t)
	was := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	now = slices.Compact(slices.Sorted(slices.Values(now)))
	for _, line := range without(was, now) {
		t.Errorf("promised, and gone or changed: %s", line)
	}
	added := without(now, was)
	if len(added) == 0 {
		return
	}
	if os.Getenv("UPDATE") == "" {
		t.Errorf("these are new; UPDATE=1 promises them for good:\n%s", strings.Join(added, "\n"))
		return
	}
	all := slices.Sorted(slices.Values(slices.Concat(was, added)))
	assert.NoError(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666))
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// Root is the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	start := assert.Must(os.Getwd())(t)
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("%s is not in the module", start)
	return ""
}

// DependOnSource makes go test drop a cached result when any Go file of the module changes.
// A test needs it if another process, such as go build, reads them on its behalf.
func DependOnSource(t testing.TB) {
	t.Helper()
	err := filepath.WalkDir(Root(t), func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if e.Name() == ".git" && e.IsDir() {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".go" {
			_, err = os.Stat(path) // The cache is keyed by what a test looks at.
		}
		return err
	})
	assert.NoError(t, err)
}
