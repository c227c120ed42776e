package term

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isControl reports whether a terminal might act on r, or reorder text around it, instead of showing it.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// replaceRunes rewrites the characters of text, each with what follows it. A byte that is not UTF-8 is not valid.
func replaceRunes(text string, replace func(r rune, valid bool, char, rest string) string) string {
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		b.WriteString(replace(r, r != utf8.RuneError || size > 1, text[:size], text[size:]))
		text = text[size:]
	}
	return b.String()
}

// EscapeControls makes text safe for a terminal. Tabs and line ends stay.
func EscapeControls(text string) string {
	return replaceRunes(text, func(r rune, valid bool, char, rest string) string {
		if valid && !isControl(r) || r == '\t' || r == '\n' || r == '\r' && strings.HasPrefix(rest, "\n") {
			return char
		}
		quoted := strconv.QuoteToASCII(char)
		return quoted[1 : len(quoted)-1]
	})
}

// escapeJSON respells the controls that encoding/json leaves as they are.
func escapeJSON(line []byte) []byte {
	return []byte(replaceRunes(string(line), func(r rune, _ bool, char, _ string) string {
		if isControl(r) {
			return fmt.Sprintf(`\u%04x`, r)
		}
		return char
	}))
}

// QuotePath spells a name as git does with core.quotePath off, and also quotes what is not printable UTF-8.
func QuotePath(name string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	quoted := replaceRunes(name, func(r rune, valid bool, char, _ string) (octal string) {
		if i := strings.IndexRune(special, r); i >= 0 {
			return `\` + letters[i:i+1]
		}
		if valid && !isControl(r) {
			return char
		}
		for _, b := range []byte(char) {
			octal += fmt.Sprintf(`\%03o`, b)
		}
		return octal
	})
	if quoted == name {
		return name
	}
	return `"` + quoted + `"`
}

// ShellWord quotes a word so that a shell reads it back, on one line.
func ShellWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%~"
	switch {
	case word != "" && word[0] != '~' && strings.Trim(word, safe) == "":
		return word
	case strings.ContainsFunc(word, isControl) || !utf8.ValidString(word):
		quoted := QuotePath(word)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
