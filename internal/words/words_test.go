package words

import (
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestCountsAndLists(t *testing.T) {
	assert.Equal(t, "one", Count(1, "file"), "1 file")
	assert.Equal(t, "many", Count(1200, "entry"), "1200 entries")
	assert.Equal(t, "five", Some(strings.Fields("a b c d e")), "a, b, c, d, e")
	assert.Equal(t, "six", Some(strings.Fields("a b c d e f")), "a, b, c, d, e and 1 more")
	assert.Equal(t, "quoted", SomeQuoted([]string{"a\nb", ""}), `"a\nb", ""`)
}

func TestATitleIsOneLineCutBetweenCharacters(t *testing.T) {
	assert.Equal(t, "of several lines", Title("\n first \r\nsecond"), "first")
	assert.Equal(t, "of a long line", Title("a"+strings.Repeat("é", 200)), "a"+strings.Repeat("é", 99)+"…")
}
