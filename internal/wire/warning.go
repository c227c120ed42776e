package wire

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// Warned is the field that any reply or failure gains when the call did something to
// the working directory that its caller did not ask for.
type Warned struct {
	Warnings []Text `json:"warnings,omitempty"`
}

// warnedError is a failure that came after something to warn of.
type warnedError struct {
	error
	Warned
}

func (e warnedError) Unwrap() error { return e.error }

// warningsOf counts the private files that were replaced. The caller may not learn which they are.
func warningsOf(updates []repo.Update) Warned {
	replaced := 0
	for _, u := range updates {
		replaced += len(u.Replaced)
	}
	if replaced == 0 {
		return Warned{}
	}
	text := fmt.Sprintf("this replaced %s. No tool can read what was there, but it is saved, and the person who owns the directory can get it back.",
		words.Count(replaced, "private file"))
	return Warned{Warnings: []Text{Text(text)}}
}

// addTo appends the warnings to a JSON object that has at least one field.
func (w Warned) addTo(object json.RawMessage) json.RawMessage {
	if len(w.Warnings) == 0 {
		return object
	}
	unclosed, unopened := object[:len(object)-1], Encode(w)[1:]
	return slices.Concat(unclosed, []byte(","), unopened)
}
