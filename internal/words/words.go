// Package words has the turns of phrase that the command line shares with the packages beneath it.
package words

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Count is "1 file" or "2 files". It has no separators, since scripts read some of these.
func Count(n int, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(n, noun, ""))
}

// Subject is the first line of a message.
func Subject(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(line)
}
