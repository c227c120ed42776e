package purge

import (
	"strings"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
)

func TestRedacting(t *testing.T) {
	n := newNeedles([]string{"aaaabbbb", "bbbbcccc", "aaaabbbbXX"})
	for text, want := range map[string]string{
		"nothing":           "nothing",
		"1aaaabbbb2":        "1***REMOVED***2",
		"aaaabbbbcccc":      "***REMOVED***",
		"aaaabbbbXX.":       "***REMOVED***.",
		"aaaabbbb bbbbcccc": "***REMOVED*** ***REMOVED***",
	} {
		assert.Equal(t, text, n.redact(text), want)
	}
	for lead := 1<<20 - 9; lead <= 1<<20; lead++ { // Across the end of a window.
		start := strings.Repeat("-", lead)
		assert.Equal(t, "the end of a long text", n.redact(start + "aaaabbbb!")[lead:], "***REMOVED***!")
	}
}

func TestOnlyTheValuesOfJSONChange(t *testing.T) {
	old, now := objects.ID{1}, objects.ID{2}
	w := &rewriter{record: newRecord(), needles: newNeedles([]string{"Workspace", `a "quoted" word`})}
	w.Mapped[old] = now
	got := w.JSON([]byte(`{"Workspace":"my Workspace","Args":["is a \"quoted\" word"],"Base":"` + old.String() + `"}`))
	assert.Equal(t, "the document", string(got), `{"Workspace":"my ***REMOVED***","Args":["is ***REMOVED***"],"Base":"`+now.String()+`"}`)
}

func TestAnErrorNeverRepeatsAString(t *testing.T) {
	for _, list := range []string{"long enough\nhunter2\n", "\n \r\n", "*REMOVED*"} {
		_, err := ReadTexts(strings.NewReader(list))
		assert.Equal(t, "refused, quietly", err != nil && !strings.Contains(err.Error(), "hunter2"), true)
	}
}
