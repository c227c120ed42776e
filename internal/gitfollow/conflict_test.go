package gitfollow

import (
	"strings"
	"testing"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// Each text is words, one to a line.
func TestAConflictIsMarkedAsGitMarksIt(t *testing.T) {
	for name, c := range map[string]struct{ base, ours, theirs string }{
		"one line":             {"a b c", "a x c", "a y c"},
		"a shared start":       {"a", "a s x", "a s y"},
		"three shared lines":   {"", "w a b c x", "y a b c z"},
		"four shared lines":    {"", "w a b c d x", "y a b c d z"},
		"only one side's line": {"", "a b", "a x b"},
	} {
		dir := t.TempDir()
		write := func(name, words string) []byte {
			var text []byte
			for word := range strings.FieldsSeq(words) {
				text = append(text, word+"\n"...)
			}
			testenv.WriteFile(t, dir+"/"+name, string(text))
			return text
		}
		merged := merge.Text(write("base", c.base), write("ours", c.ours), write("theirs", c.theirs), merge.Options{Strict: true})
		want, _ := testenv.GitCommand(t, dir, "merge-file", "-p", "ours", "base", "theirs").Output() // It exits with the number of conflicts.
		assert.Equal(t, name, string(markAsGit(merged.Bytes)), string(want))
	}
}
