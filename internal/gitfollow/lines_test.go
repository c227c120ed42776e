package gitfollow

import (
	"strings"
	"testing"

	"github.com/snap/snap/merge"
	"github.com/snap/snap/test/assert"
)

// Each text is words, one to a line. An earlier commit changed old to made, and git has just changed before to present.
func TestAnEarlierChangeIsTakenOutOfWhatGitBrought(t *testing.T) {
	lines := func(text string) [][]byte { return merge.Lines([]byte(strings.ReplaceAll(text, " ", "\n") + "\n")) }
	for name, c := range map[string]struct{ old, made, before, present, want string }{
		"an insertion":           {"a b", "a mine b", "a b", "a mine b theirs", "a b theirs"},
		"a replacement":          {"a b c", "a mine c", "a b c", "a mine c", "a b c"},
		"a deletion":             {"a b c", "a c", "a b c d", "a c d", "a b c d"},
		"one that was there":     {"a", "a mine", "a mine", "a mine theirs", "a mine theirs"},
		"one that did not come":  {"a", "a mine", "a", "a theirs", "a theirs"},
		"one in a conflict":      {"a", "a mine", "a theirs", "a <<<<<<< theirs ======= mine >>>>>>>", "a <<<<<<< theirs ======= >>>>>>>"},
		"one in another order":   {"a x y", "a mine x y", "a x y", "a x y mine", "a x y"},
		"only a brace in common": {"a", "a myFunction }", "a", "a theirFunction }", "a theirFunction }"},
	} {
		got := newAlignment(lines(c.old), lines(c.made), lines(c.before), lines(c.present)).without()
		assert.Equal(t, name, strings.Join(strings.Fields(string(got)), " "), c.want)
	}
}
