package redact

import "strings"

// findNamed finds the values of flags, variables, fields, headers and query parameters that have a telling name.
func findNamed(text string) []span {
	var found []span
	previous := ""
	for word := nextWord(text, 0, isNameByte); !word.isEmpty(); {
		value, isSecret := valueOf(text, previous, word)
		if isSecret {
			found = append(found, value)
		}
		previous = word.of(text)
		// A value is read once, even if it is not masked. That keeps the search linear.
		word = nextWord(text, max(word.end, value.end), isNameByte)
	}
	return found
}

// valueOf returns the value that it read for a word, if any, and whether that is a credential.
func valueOf(text, previous string, word span) (span, bool) {
	name := word.of(text)
	closing := quoteAt(text, word.end)
	end := word.end + len(closing)
	if closing != "" && byteAt(text, end) == ']' { // As in env["TOKEN"] = "…".
		end++
	}
	next := skip(text, end, isBlank)
	switch c := byteAt(text, next); {
	case c == '=' && next == word.end && !isAnyOf(byteAt(text, next+1), " =>"):
		return assignedValue(text, previous, word)
	case c == '=', c == ':':
		return fieldValue(text, name, closing != "", next)
	case c == ',' && closing != "" && isFlag(name): // As in ["--token", "…"].
		return flagValue(text, name, skip(text, next+1, isSpace))
	case next > end && takesValue(previous, name):
		return flagValue(text, name, skipContinuation(text, next))
	case next > end && name == "Bearer":
		value := bareValue(text, next)
		isSecret := looksRandom(value.of(text)) && !isReference(value.of(text))
		return value, isSecret
	}
	return span{}, false
}

// skipContinuation passes over a backslash that joins two lines of a command, and the indent after it.
func skipContinuation(text string, i int) int {
	if strings.HasPrefix(text[i:], "\\\n") {
		return skip(text, i+2, isBlank)
	}
	return i
}

// flagValue reads the word at i, which follows a flag.
func flagValue(text, flag string, i int) (span, bool) {
	k := classify(flag)
	if k == ordinary || byteAt(text, i+len(quoteAt(text, i))) == '-' {
		return span{}, false
	}
	value, _ := valueAt(text, i)
	return value, isCredential(k, value.of(text))
}

// assignedValue reads NAME=VALUE.
func assignedValue(text, previous string, word span) (span, bool) {
	name := word.of(text)
	start := word.end + 1
	k := classify(name)
	if isAnyOf(byteAt(text, word.start-1), "?&") && quoteAt(text, start) == "" {
		return parameterValue(text, name, k, start)
	}
	if k == ordinary {
		return span{}, false
	}
	// Quotes around it all may hold one argument, with spaces in its value, or a script.
	if opening := byteAt(text, word.start-1); isQuote(opening) {
		if byteAt(text, start) == opening && quoteAt(text, start) == string(opening) {
			return span{}, false
		}
		if (isFlag(name) || takesVariable(previous)) && quoteAt(text, start) == "" {
			value := restOfLine(text, start)
			return value, isCredential(k, value.of(text))
		}
	}
	value, isQuoted := valueAt(text, start)
	if !isQuoted && isCode(text, value) {
		return value, false
	}
	return value, isCredential(k, value.of(text))
}

// isCode reports whether a value with no quotes is a call or a structure, as in token=next(words).
func isCode(text string, value span) bool {
	callee := skip(text, value.start, isNameByte)
	isCall := callee > value.start && byteAt(text, callee) == '(' && (callee+1 == value.end || byteAt(text, value.end) == ')' && endsValue(text, value.end+1))
	return isCall || hasAnyPrefix(text[value.start:], "{", "[") && value.end-value.start <= 1
}

// parameterValue reads a value in a URL's query, where a few more names are telling.
func parameterValue(text, name string, k kind, start int) (span, bool) {
	_, last := lastWords(name[max(0, len(name)-maxName):])
	if isOneOf(last, "sig", "signature") {
		k = secret
	}
	isDoubtful := k == ordinary && isOneOf(name, "key", "code")
	if k == ordinary && !isDoubtful {
		return span{}, false
	}
	value := span{start: start, end: start}
	for !endsValue(text, value.end) && text[value.end] != '#' {
		value.end++
	}
	if isReference(text[start:]) {
		return value, false
	}
	if isDoubtful {
		return value, looksRandom(value.of(text))
	}
	return value, isCredential(k, value.of(text))
}

// fieldValue reads what follows a colon or a spaced equals sign at i. Sentences and code
// have those too, so a value with no quotes counts only if the rest of its line bears that out.
func fieldValue(text, name string, nameIsQuoted bool, i int) (span, bool) {
	k := classify(name)
	if k == ordinary || hasAnyPrefix(text[i:], "==", "::") {
		return span{}, false
	}
	i++
	if hasAnyPrefix(text[i-1:], "=>", ":= ") {
		i++
	}
	start := skip(text, i, isBlank)
	if k == authorization {
		return authorizationValue(text, start)
	}
	if k == cookie && quoteAt(text, start) == "" {
		return cookieValue(text, start)
	}
	// Without a space it is more likely an image's tag, or a part of an address.
	if start == i && !nameIsQuoted && !isHeader(name) && text[i-1] == ':' && quoteAt(text, start) == "" {
		return span{}, false
	}
	if hasAnyPrefix(text[start:], "{", "[") {
		return span{}, false
	}
	value, isQuoted := valueAt(text, start)
	switch {
	case !isCredential(k, value.of(text)):
		return value, false
	case isQuoted, isHeader(name), looksRandom(value.of(text)):
		return value, true
	case isCode(text, value), !endsLine(text, value.end):
		return value, false
	}
	return value, k == password || !isPlainWord(name) || !consistsOf(value.of(text), isLower)
}

// authorizationValue reads the value of an Authorization header, and leaves its scheme.
func authorizationValue(text string, i int) (span, bool) {
	i += len(quoteAt(text, i))
	schemeEnd := skip(text, i, isTokenByte)
	next := skip(text, schemeEnd, isBlank)
	scheme := strings.ToLower(text[i:min(schemeEnd, i+maxName)])
	switch {
	case isOneOf(scheme, "digest", "oauth", "aws4-hmac-sha256"):
		value := restOfLine(text, next)
		return value, isCredential(secret, value.of(text))
	case isOneOf(scheme, "bearer", "basic", "token", "apikey", "api-key", "key", "bot", "negotiate", "ntlm", "ssws"):
		value, _ := valueAt(text, next)
		return value, isCredential(password, value.of(text))
	case next > schemeEnd && schemeEnd > i:
		if value := bareValue(text, next); !looksRandom(text[i:schemeEnd]) && looksRandom(value.of(text)) {
			return value, true
		}
	}
	value := bareValue(text, i)
	isAlone := endsLine(text, value.end) || looksRandom(value.of(text))
	return value, isAlone && isCredential(secret, value.of(text))
}

// cookieValue reads all the pairs of a Cookie header.
func cookieValue(text string, i int) (span, bool) {
	nameEnd := skip(text, i, isNameByte)
	if byteAt(text, nameEnd) != '=' {
		return span{}, false
	}
	value := restOfLine(text, i)
	isOnlyReference := isReference(text[nameEnd+1:]) && !strings.Contains(value.of(text), ";")
	return value, !isOnlyReference
}
