package purge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/words"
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

func TestAStringIsFoundInAToolsInput(t *testing.T) {
	const text = `pa"ss\&<wörd>`
	w := &rewriter{record: newRecord(), needles: newNeedles([]string{text})}
	for _, input := range []string{`{"content":"pa\"ss\\&<wörd>"}`, `{"content":"pa\"ss\\\u0026\u003cwörd\u003e"}`} {
		document := assert.Must(json.Marshal(rawjson.String(input)))(t)
		var got rawjson.String
		assert.NoError(t, json.Unmarshal(w.JSON(document), &got))
		assert.Equal(t, input, string(got), `{"content":"***REMOVED***"}`)
	}
}

func TestAStringThatATitleCutShortIsRedacted(t *testing.T) {
	token := "start-of-token-" + strings.Repeat("0123456789", 30)
	n := newNeedles([]string{token})
	title := words.Title("login " + token)
	assert.Equal(t, "a title", n.redact(title), "login ***REMOVED***…")
	assert.Equal(t, "a quoted title", n.redact(`Revert "`+title+`"`), `Revert "login ***REMOVED***…"`)
	assert.Equal(t, "too little to tell", n.redact("a fresh start…"), "a fresh start…")
}

func TestAnErrorNeverRepeatsAString(t *testing.T) {
	for _, list := range []string{"long enough\nhunter2\n", "\n \r\n", "*REMOVED*"} {
		_, err := ReadTexts(strings.NewReader(list))
		assert.Equal(t, "refused, quietly", err != nil && !strings.Contains(err.Error(), "hunter2"), true)
	}
}
