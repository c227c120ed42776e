package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Some joins the first few of items for a message, and counts the rest.
func Some(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// SomeQuoted is [Some] with each item in quotes.
func SomeQuoted(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return Some(quoted)
}

// Title shortens a commit message to what a reflog shows of it.
func Title(message string) string {
	const limit = 200
	line := Subject(message)
	if len(line) > limit {
		return strings.ToValidUTF8(line[:limit], "") + "…"
	}
	return strings.TrimSpace(line)
}
