package grep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/grep"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

func TestLinesAreThoseThatGitFinds(t *testing.T) {
	files := ledgertest.Files{
		"small": "a+b\naab\n(x)\nfoo_bar foo\nFOO\n{2}\n*star\nlast",
		"large": strings.Repeat("filler that goes on\n", 200_000) + "foo at the end\n", // It is read in several blocks.
	}
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "-q")
	testenv.GitCommit(t, dir, "one", files)
	s := objects.NewOverlay(nil)
	tree := ledgertest.Snapshot(t, s, files).Files
	styles := map[string]grep.Style{"-G": {}, "-E": {Syntax: grep.Extended}, "-F": {Syntax: grep.Fixed}, "-i": {IgnoreCase: true}, "-w": {WholeWords: true}}
	for _, typed := range []string{`-G a+b`, `-G a\+b`, `-E a+b`, `-F (x)`, `-G (x)`, `-G a\{2\}`, `-G *star`, `-G ^a\{,2\}b`, `-E ^a{,2}b`, `-G last$`, `-G ^aab\|end$`, `-i foo`, `-w foo`, `-G \<bar\|^[[:upper:]]`} {
		flag, pattern, _ := strings.Cut(typed, " ")
		var found strings.Builder
		query := grep.Query{Pattern: assert.Must(styles[flag].Compile(pattern))(t)}
		assert.NoError(t, grep.Search(t.Context(), query, grep.FilesOf(s, tree, nil, nil), merge.StoreOpener(s), func(l grep.Line) error {
			fmt.Fprintf(&found, "%s:%d:%s\n", l.Path, l.Number, l.Text)
			return nil
		}))
		assert.Equal(t, typed, strings.TrimSpace(found.String()), strings.TrimSpace(testenv.Git(t, dir, "grep", "-n", flag, "-e", pattern)))
	}
}

func TestABadPatternIsRefused(t *testing.T) {
	for _, pattern := range []string{`\(a`, `\(a\)\1`, `[a`} {
		assert.Refused(t, assert.ErrOf(grep.Style{}.Compile(pattern)), fault.ErrInvalid)
	}
}
