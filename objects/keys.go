package objects

import (
	"fmt"
	"net/url"
	"strings"
)

// MaxKey bounds a key, in bytes.
const MaxKey = 1024

// KeyMode is the mode of every entry in a key tree.
const KeyMode Mode = 0o644

// KeyName is the name under which key stands in the key tree. That tree is flat,
// so "a" and "a/b" are unrelated keys; bytes that a name cannot hold are escaped.
func KeyName(key string) (string, error) {
	if key == "" || len(key) > MaxKey {
		return "", fmt.Errorf("%w: a key has 1 to %d bytes, and this one has %d", ErrName, MaxKey, len(key))
	}
	var name strings.Builder
	for i, c := range []byte(key) {
		if c == '/' || c == '%' || c == 0 || i == 0 && (c == '.' || c >= 0x80) {
			fmt.Fprintf(&name, "%%%02X", c)
		} else {
			name.WriteByte(c)
		}
	}
	return name.String(), nil
}

// KeyOf is the inverse of [KeyName].
func KeyOf(name string) string {
	key, _ := url.PathUnescape(name) // CheckSnapshot refuses a name that does not decode.
	return key
}
