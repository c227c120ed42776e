package wire

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"unicode/utf8"
)

// Text is any bytes, as a JSON string that every parser keeps intact. A byte that
// is not part of valid UTF-8 is written as U+FFFD and two hex digits, and so is
// each byte of a real U+FFFD. All other text stands as it is.
type Text string

const escape = string(utf8.RuneError)

// MarshalText escapes t.
func (t Text) MarshalText() ([]byte, error) {
	out := make([]byte, 0, len(t))
	for s := string(t); s != ""; {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError {
			out = fmt.Appendf(out, "%s%02x", escape, s[0])
			size = 1
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return out, nil
}

// UnmarshalText undoes MarshalText. A U+FFFD that no two hex digits follow stands for itself.
func (t *Text) UnmarshalText(text []byte) error {
	out := make([]byte, 0, len(text))
	for {
		before, after, found := bytes.Cut(text, []byte(escape))
		out = append(out, before...)
		if !found {
			*t = Text(out)
			return nil
		}
		if b, _ := hex.DecodeString(string(after[:min(2, len(after))])); len(b) == 1 {
			out, text = append(out, b[0]), after[2:]
		} else {
			out, text = append(out, escape...), after
		}
	}
}

// TextOf converts s, for use with [List].
func TextOf(s string) Text { return Text(s) }
