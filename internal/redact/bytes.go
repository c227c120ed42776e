package redact

import (
	"slices"
	"strings"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isLetter(c byte) bool { return isUpper(c) || isLower(c) }

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func isSpace(c byte) bool { return isBlank(c) || c == '\n' || c == '\r' }

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func isVariableByte(c byte) bool { return isAlphanumeric(c) || c == '_' }

func isTokenByte(c byte) bool { return isVariableByte(c) || c == '-' }

func isNameByte(c byte) bool { return isTokenByte(c) || c == '.' }

func isAnyOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func isOneOf(word string, list ...string) bool { return slices.Contains(list, word) }

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// byteAt is 0 outside the text.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the first place at or after i whose byte is not in a class.
func skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

// consistsOf reports whether text has some bytes, all of one class.
func consistsOf(text string, class func(byte) bool) bool {
	return text != "" && skip(text, 0, class) == len(text)
}

// longestRun is the most bytes of a class that text has in a row.
func longestRun(text string, class func(byte) bool) int {
	longest := 0
	for i := 0; i < len(text); i++ {
		end := skip(text, i, class)
		longest = max(longest, end-i)
		i = end
	}
	return longest
}

// isEscapedSpace reports whether a line end or a tab is spelt at i as JSON spells it.
func isEscapedSpace(text string, i int) bool {
	return byteAt(text, i) == '\\' && isAnyOf(byteAt(text, i+1), "nrt")
}

// nextWord finds the first run of a class at or after i. It is empty if there is none.
func nextWord(text string, i int, class func(byte) bool) span {
	for i < len(text) && !class(text[i]) {
		if isEscapedSpace(text, i) {
			i++
		}
		i++
	}
	return span{start: i, end: skip(text, i, class)}
}

// looksRandom reports whether text is more like a generated key than like words.
func looksRandom(text string) bool {
	return len(text) >= 16 && longestRun(text, isDigit) > 0 && longestRun(text, isLetter) > 0 && longestRun(text, isAlphanumeric) >= 12
}
