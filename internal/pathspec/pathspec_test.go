package pathspec_test

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pathspec"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var files = []string{"a.go", "A.txt", "docs/a.go", "docs/deep/b.go", "docs/deep/c.txt", "docs2/d", "p/[id].tsx", "p/i.tsx"}

func parse(here string, typed ...string) (pathspec.Spec, error) {
	fromRoot := func(typed string) (string, error) {
		if rest, found := strings.CutPrefix(typed, ":/"); found {
			return strings.TrimPrefix(path.Clean("/"+rest), "/"), nil
		}
		return strings.TrimPrefix(path.Join("/", here, typed), "/"), nil
	}
	return pathspec.Parse(typed, pathspec.Place{FromRoot: fromRoot, Exists: func(string) bool { return false }})
}

func TestPatternsSelectWhatGitsDo(t *testing.T) {
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	for _, name := range files {
		testenv.WriteFile(t, filepath.Join(dir, name), "x")
	}
	testenv.Git(t, dir, "add", "-A")
	for _, here := range []string{"", "docs"} {
		for _, typed := range []string{
			"*.go", "?.go", "docs", "doc*", "*/b.go", "deep/*", "[aA].*", ":(glob)*.go", ":(glob)**/*.go", ":(icase)a.*", ":(literal)*.go", ":/*.txt", ":(top)docs/*.go",
			". :!*.go", "*.go :^deep", ":/ :!/docs", ":/p/[id].tsx",
		} {
			words := strings.Fields(typed)
			want := strings.Fields(testenv.Git(t, filepath.Join(dir, here), append([]string{"ls-files", "--full-name", "--"}, words...)...))
			got := assert.Must(parse(here, words...))(t).Select(files)
			assert.Equal(t, typed+" in "+here, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func TestAFolderThatHoldsAnExcludedPathIsNotSpeltOut(t *testing.T) {
	spec := assert.Must(parse("", ":!a/kept"))(t)
	assert.Equal(t, "the paths", fmt.Sprint(spec.Select([]string{"a", "a/kept", "a/other", "b"})), "[a/other b]")
}

func TestEachPatternMustMatchButNoExclusion(t *testing.T) {
	assert.NoError(t, assert.Must(parse("", "*.go", ":!*.rs"))(t).RequireEach(files))
	assert.Refused(t, assert.Must(parse("", "*.go", "*.rs"))(t).RequireEach(files), fault.ErrNotFound)
	assert.Refused(t, assert.ErrOf(parse("", ":(attr:x)a")), fault.ErrInvalid)
}
