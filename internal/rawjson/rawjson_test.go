package rawjson

import (
	"encoding/json"
	"testing"

	"github.com/snap/snap/test/assert"
)

func FuzzAnyBytesSurviveJSON(f *testing.F) {
	for _, text := range []string{"", "plain", "caf\xe9", "é\u2028\ufffd", "\x00\n\"\\x41"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got String
		assert.NoError(t, json.Unmarshal(assert.Must(json.Marshal(String(text)))(t), &got))
		assert.Equal(t, "the text", string(got), text)
	})
}

func TestTheSpellingInAStoreDoesNotChange(t *testing.T) {
	assert.Equal(t, "the JSON", string(assert.Must(json.Marshal(String("é\xe9")))(t)), `"é\\xe9"`)
	assert.Equal(t, "a bad escape is refused", json.Unmarshal([]byte(`"\\q"`), new(String)) != nil, true)
}
