package wire

import (
	"encoding/json"
	"fmt"
	"slices"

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

func warningsOf(updates []repo.Update) Warned {
	const shown = 20
	var w Warned
	for _, u := range updates {
		if len(u.Replaced) == 0 {
			continue
		}
		names := fmt.Sprintf("%q", u.Replaced[:min(len(u.Replaced), shown)])
		if more := len(u.Replaced) - shown; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		text := fmt.Sprintf("this replaced ignored files: %s. fs_read with the label %q gives what they held.", names, u.Saved.Commit)
		w.Warnings = append(w.Warnings, Text(text))
	}
	return w
}

// addTo appends the warnings to a JSON object that has at least one field.
func (w Warned) addTo(object json.RawMessage) json.RawMessage {
	if len(w.Warnings) == 0 {
		return object
	}
	unclosed, unopened := object[:len(object)-1], Encode(w)[1:]
	return slices.Concat(unclosed, []byte(","), unopened)
}
