package jsonedit

import (
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func isNew(item []byte) bool { return string(item) == `{"new":1}` }

func add(t *testing.T, f *File) (undo func(*File)) {
	var added [][]string
	for i, value := range []string{"{}", "[]"} {
		if path := []string{"a", "b"}[:i+1]; !f.Has(path...) {
			assert.NoError(t, f.Add(value, path...))
			added = append([][]string{path}, added...)
		}
	}
	assert.NoError(t, f.Append(`{"new": 1}`, "a", "b"))
	return func(f *File) {
		f.Remove(isNew, "a", "b")
		for _, path := range added {
			f.Delete(path...)
		}
	}
}

func TestWhatIsAddedCanBeTakenOutByteForByte(t *testing.T) {
	for _, text := range []string{
		"{}", "{}\n", `{"x":1}`, `{ "x": 1 }`, `{"a":{}}`, `{"a":{"b":[]}}`, `{"a":{"b":[1,2]},"z":0}`, `{"a":1,"a":{"b":[0]}}`,
		"// head\n{\n\t\"x\": 1 // why\n}\n// tail\n",
		"{\n    \"x\": [1,],\n    \"a\": {\n        \"b\": [\n            1, // one\n        ],\n    },\n}\n",
		"{\n  // nothing yet\n}\n",
		"{\n  \"a\": { \"b\": [ /* none */ ] } /* after */\n\n}",
	} {
		for _, text := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n")} {
			f := assert.Must(Parse([]byte(text)))(t)
			undo := add(t, f)
			edited := string(f.Bytes())
			if strings.Contains(text, "\r") && strings.Count(edited, "\n") != strings.Count(edited, "\r\n") {
				t.Errorf("%q has mixed line ends", edited)
			}
			f = assert.Must(Parse(f.Bytes()))(t)
			var list []any
			assert.NoError(t, Decode(f, &list, "a", "b"))
			assert.Equal(t, "the last item of "+edited, list[len(list)-1].(map[string]any)["new"], 1.0)
			undo(f)
			assert.Equal(t, "after "+edited, string(f.Bytes()), text)
		}
	}
}

func TestAnItemIsIndentedAndACommentKeepsItsLine(t *testing.T) {
	f := assert.Must(Parse([]byte("{\n\t\"x\": 1 // why\n}\n")))(t)
	add(t, f)
	assert.Equal(t, "the file", string(f.Bytes()), "{\n\t\"x\": 1, // why\n\t\"a\": {\n\t\t\"b\": [\n\t\t\t{\"new\": 1}\n\t\t]\n\t}\n}\n")
}

func TestRemovingKeepsWhatWasWrittenAroundAnItem(t *testing.T) {
	for text, want := range map[string]string{
		"{\"b\":[\n // mine\n {\"new\":1}, 2]}": "{\"b\":[\n // mine\n  2]}",
		"{\"b\":[1 /* one */, {\"new\":1}]}":    "{\"b\":[1 /* one */ ]}",
	} {
		f := assert.Must(Parse([]byte(text)))(t)
		f.Remove(isNew, "b")
		assert.Equal(t, "the file", string(f.Bytes()), want)
	}
}

func TestWhatCannotBeEditedIsRefused(t *testing.T) {
	for _, text := range []string{"[]", "{", "{} {}", "\xff\xfe{\x00}\x00"} {
		assert.Equal(t, "it parses "+text, assert.ErrOf(Parse([]byte(text))) == nil, false)
	}
	f := assert.Must(Parse([]byte(`{"a":null}`)))(t)
	assert.Equal(t, "the error", f.Append("1", "a").Error(), "a is not a list")
}
