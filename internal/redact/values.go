package redact

import "strings"

// quoteAt returns the quote at i, or "". One inside other quotes is escaped, as JSON or a shell does it.
func quoteAt(text string, i int) string {
	if c := byteAt(text, i); !isQuote(c) && c != '\\' {
		return ""
	}
	for _, quote := range [...]string{`'\''`, `'"'"'`, `\\\"`, `\"`, `\'`, `"`, `'`} {
		if strings.HasPrefix(text[i:], quote) {
			return quote
		}
	}
	return ""
}

// closingQuote returns where a quote that was opened before i is closed, or -1.
func closingQuote(text string, i int, quote string) int {
	for i < len(text) {
		here := quoteAt(text, i)
		switch {
		case here == quote, quote == `'` && here == `\'` && endsValue(text, i+2):
			return i + len(here) - len(quote)
		case quote == `"` && here == `'"'"'`:
			return i + 1
		case here != "":
			i += len(here)
		case text[i] == '\\':
			i += 2
		default:
			i++
		}
	}
	return -1
}

// endsWord reports whether a word with no quotes ends at i.
func endsWord(text string, i int) bool {
	return isSpace(text[i]) || isAnyOf(text[i], ";&|<>)`") || isEscapedSpace(text, i) || quoteAt(text, i) != ""
}

func endsValue(text string, i int) bool { return i >= len(text) || endsWord(text, i) }

// endsLine reports whether only blanks lie between i and the end of a line, a string or a field.
func endsLine(text string, i int) bool {
	i = skip(text, i, isBlank)
	return i == len(text) || isAnyOf(text[i], "\r\n,;}#") || isEscapedSpace(text, i) || quoteAt(text, i) != ""
}

// bareValue is the word at i, less any punctuation at its end.
func bareValue(text string, i int) span {
	end := i
	for !endsValue(text, end) {
		if text[end] == '\\' && end+1 < len(text) && !isAnyOf(text[end+1], "\r\n") {
			end++
		}
		end++
	}
	return span{start: i, end: i + len(strings.TrimRight(text[i:end], `,}]\`))}
}

// valueAt is the value at i, without its quotes. It is empty if it only refers to another.
func valueAt(text string, i int) (value span, isQuoted bool) {
	if strings.HasPrefix(text[i:], "$'") {
		i++
	}
	quote := quoteAt(text, i)
	i += len(quote)
	none := span{start: i, end: i}
	switch {
	case isReference(text[i:]):
		return none, false
	case quote == "":
		return bareValue(text, i), false
	case isSpace(byteAt(text, i)): // The quote closes a string, as in `grep "password=" file`.
		return none, false
	}
	end := closingQuote(text, i, quote)
	if end < 0 {
		return bareValue(text, i), false
	}
	return span{start: i, end: end}, true
}

// restOfLine runs from i to the end of the line, or of the string that it is in. It passes over NAME="VALUE".
func restOfLine(text string, i int) span {
	end := i
	for end < len(text) && !isAnyOf(text[end], "\r\n") && !isEscapedSpace(text, end) {
		quote := quoteAt(text, end)
		if quote == "" {
			end++
			continue
		}
		inside := end + len(quote)
		if byteAt(text, end-1) != '=' || !isAlphanumeric(byteAt(text, inside)) && byteAt(text, inside) != '/' {
			break
		}
		closing := closingQuote(text, inside, quote)
		if closing < 0 {
			break
		}
		end = closing + len(quote)
	}
	return span{start: i, end: end}
}
