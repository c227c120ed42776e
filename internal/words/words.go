// Package words has the turns of phrase that the command line shares with the packages beneath it.
package words

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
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

// Size words a number of bytes, as "1.5 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

// Days words a length of time in days, if it is a whole number of them.
func Days(d time.Duration) string {
	const day = 24 * time.Hour
	if d == 0 || d%day != 0 {
		return d.String()
	}
	return Count(int(d/day), "day")
}
