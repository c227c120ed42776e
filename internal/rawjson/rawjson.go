// Package rawjson lets names and messages of any bytes pass through JSON, which holds only UTF-8.
package rawjson

import "strconv"

// String is written as the inside of a Go string literal.
type String string

// MarshalText implements [encoding.TextMarshaler].
func (s String) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(s))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *String) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(`"` + string(text) + `"`)
	*s = String(plain)
	return err
}

// Strings converts a list.
func Strings(texts []string) []String {
	var converted []String
	for _, text := range texts {
		converted = append(converted, String(text))
	}
	return converted
}

// Plain is the inverse of [Strings].
func Plain(texts []String) []string {
	var converted []string
	for _, text := range texts {
		converted = append(converted, string(text))
	}
	return converted
}
