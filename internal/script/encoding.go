package script

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// encode turns text into bytes as Node does, which skips or stops at what it cannot read.
func encode(text, encoding string) []byte {
	switch encoding {
	case "hex":
		data, _ := hex.DecodeString(text) // It returns the bytes before the first bad digit.
		return data
	case "base64", "base64url":
		unpadded, _, _ := strings.Cut(text, "=")
		digits := strings.Map(base64Digit, unpadded)
		if len(digits)%4 == 1 {
			digits = digits[:len(digits)-1]
		}
		data, _ := base64.RawStdEncoding.DecodeString(digits) // Only whole, valid digits are left.
		return data
	case "latin1", "ascii":
		data := make([]byte, 0, len(text))
		for _, r := range text {
			if utf16.RuneLen(r) == 2 {
				high, low := utf16.EncodeRune(r)
				data = append(data, byte(high), byte(low))
			} else {
				data = append(data, byte(r))
			}
		}
		return data
	}
	return []byte(text)
}

// base64Digit maps both alphabets to the standard one, and drops anything else.
func base64Digit(r rune) rune {
	switch {
	case r == '-':
		return '+'
	case r == '_':
		return '/'
	case r == '+', r == '/', 'A' <= r && r <= 'Z', 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return r
	}
	return -1
}

// decode turns bytes into text as Node does.
func decode(data []byte, encoding string) (text string, err error) {
	switch {
	case encoding == "hex":
		return hex.EncodeToString(data), nil
	case encoding == "base64":
		return base64.StdEncoding.EncodeToString(data), nil
	case encoding == "base64url":
		return base64.RawURLEncoding.EncodeToString(data), nil
	case encoding == "ascii":
		sevenBits := make([]byte, len(data))
		for i, b := range data {
			sevenBits[i] = b & 0x7f
		}
		return string(sevenBits), nil
	case encoding == "latin1":
		data, err = charmap.ISO8859_1.NewDecoder().Bytes(data)
	case !utf8.Valid(data):
		data, err = unicode.UTF8.NewDecoder().Bytes(data)
	}
	return string(data), err
}
