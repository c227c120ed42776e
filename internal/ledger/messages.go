package ledger

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
)

// snap commits a person's edits by itself before an action begins, and before it overwrites
// them. Such a commit is known by its message, which travels with it to every clone.
const (
	EditsPrefix = "Edits made before "
	SavedPrefix = "Saved before "
	// MeanwhilePrefix is for the edits beside those that an open span declared.
	MeanwhilePrefix = "Edits made during "
	// ForkPoint is the message of a fork's first commit, which holds the edits that were uncommitted in its original.
	ForkPoint = EditsPrefix + "the fork"
)

// IsAutomatic reports whether snap made c by itself.
func IsAutomatic(c objects.Commit) bool {
	return c.Span == nil && (isAutomaticMessage(c.Message) || IsGits(c) || IsCarried(c) || !DoubtOf(c).IsZero())
}

func isAutomaticMessage(message string) bool {
	if strings.Contains(message, "\n") {
		return false
	}
	return strings.HasPrefix(message, EditsPrefix) || strings.HasPrefix(message, SavedPrefix) || strings.HasPrefix(message, MeanwhilePrefix)
}

// PersonsMessage ends a message with a newline if it would otherwise pass for one of snap's own.
func PersonsMessage(message string) string {
	if isAutomaticMessage(message) {
		return message + "\n"
	}
	return message
}

// CommandLine words a span for the message of its commit.
func CommandLine(span objects.Span) string {
	line := []string{span.Name}
	args := span.Args
	if len(args) > 0 && filepath.Base(args[0]) == filepath.Base(span.Name) {
		line[0] = args[0]
		args = args[1:]
	}
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'\\$&|;<>()*?`") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line = append(line, arg)
	}
	return words.Title(strings.Join(strings.Fields(strings.Join(line, " ")), " "))
}

// summarise counts a change, and words it for a commit that was given no message.
func summarise(r objects.Reader, from, to objects.Snapshot) (objects.Tally, string, error) {
	var tally objects.Tally
	var first string
	err := objects.EachChange(r, from.Files, to.Files, nil, func(c objects.Change) error {
		first = cmp.Or(first, c.Path)
		tally = objects.Count(tally, c)
		return nil
	})
	if err != nil {
		return objects.Tally{}, "", err
	}
	verb := "Update"
	switch tally.Total() {
	case 0:
		summary, err := summariseKeys(r, from, to)
		return tally, summary, err
	case tally.Added:
		verb = "Add"
	case tally.Deleted:
		verb = "Delete"
	}
	if tally.Total() > 1 {
		return tally, fmt.Sprintf("%s %s and %d more", verb, first, tally.Total()-1), nil
	}
	return tally, verb + " " + first, nil
}

func summariseKeys(r objects.Reader, from, to objects.Snapshot) (string, error) {
	keys, err := objects.Diff(r, from.Keys, to.Keys)
	if err != nil {
		return "", err
	}
	switch {
	case len(keys) == 0:
		return "Change no files", nil
	case len(keys) > 1:
		return "Update " + words.Count(len(keys), "key"), nil
	case keys[0].To.Exists():
		return "Set key " + objects.KeyOf(keys[0].Path), nil
	}
	return "Delete key " + objects.KeyOf(keys[0].Path), nil
}
