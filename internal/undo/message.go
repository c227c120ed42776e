package undo

import (
	"slices"
	"strings"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/objects"
)

// A revert's message is the only record of what it took back, and the net change of a run depends on that.

// revertsLine begins each line of a revert's message that names a commit.
const revertsLine = "This reverts commit "

var revertToLine = lazy.Regexp(`(?m)^Revert to [0-9a-f]{12}\b`)

// RevertToSubject is the first line of the message of a revert that goes back to a revision.
func RevertToSubject(to objects.Revision) string { return "Revert to " + to.Short() }

// RevertBody is what follows the first line of the message of a revert of commits.
func RevertBody(commits []graph.Commit) string {
	if len(commits) == 0 {
		return ""
	}
	body := "\n"
	for _, c := range commits {
		body += "\n" + revertsLine + c.ID.String() + "."
	}
	return body
}

// Reword returns a message that a person chose in place of a revert's standard one.
// It adds the standard lines that tell of a run's work.
func Reword(r objects.Reader, chosen, standard string) (string, error) {
	var kept []string
	for line := range strings.Lines(standard) {
		line = strings.TrimSpace(line)
		matters := revertToLine().MatchString(line)
		for _, id := range reverted(line) {
			c, err := objects.ReadCommit(r, id)
			if err != nil {
				return "", err
			}
			matters = c.Span != nil || IsRevert(c.Message)
		}
		if matters && !strings.Contains(chosen, line) {
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return chosen, nil
	}
	return strings.TrimRight(chosen, "\n") + "\n\n" + strings.Join(kept, "\n"), nil
}

// IsRevert reports whether a commit's message says that it takes something back.
func IsRevert(message string) bool {
	return len(reverted(message)) > 0 || revertToLine().MatchString(message)
}

// reverted lists the commits that a message says are reverted.
func reverted(message string) []objects.ID {
	var ids []objects.ID
	for line := range strings.Lines(message) {
		text, isRevert := strings.CutPrefix(strings.TrimSpace(line), revertsLine)
		if id, err := objects.ParseID(strings.TrimSuffix(text, ".")); isRevert && err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// takesBack reports whether a message may take back some of a set of commits.
func takesBack(message string, commits map[objects.ID]bool) bool {
	return revertToLine().MatchString(message) || slices.ContainsFunc(reverted(message), func(id objects.ID) bool { return commits[id] })
}

// takesBackOthers reports whether it may take back commits that are not in the set.
func takesBackOthers(message string, commits map[objects.ID]bool) bool {
	return revertToLine().MatchString(message) || slices.ContainsFunc(reverted(message), func(id objects.ID) bool { return !commits[id] })
}
