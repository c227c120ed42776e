package repo

import (
	"context"
	"strings"

	"github.com/snap/snap/objects"
)

// snap commits a person's edits by itself before an action begins, and before it
// overwrites them. Such a commit is known by its message, which travels with it to every clone.
const (
	editsPrefix = "Edits made before "
	savedPrefix = "Saved before "
)

// isAutomatic reports whether snap made c by itself.
func isAutomatic(c objects.Commit) bool {
	return c.Span == nil && isAutomaticMessage(c.Message)
}

func isAutomaticMessage(message string) bool {
	if strings.Contains(message, "\n") {
		return false
	}
	return strings.HasPrefix(message, editsPrefix) || strings.HasPrefix(message, savedPrefix)
}

// personsMessage ends a message with a newline if it would otherwise pass for one of snap's own.
func personsMessage(message string) string {
	if isAutomaticMessage(message) {
		return message + "\n"
	}
	return message
}

// commitEdits commits what the files hold as belonging to no run, ahead of the action that is named.
func (t *turn) commitEdits(ctx context.Context, now objects.Snapshot, action string) (Published, error) {
	t.summary = editsPrefix + action
	defer func() { t.summary = "" }()
	return t.commit(ctx, now, PublishOptions{})
}

// lastUndoable is the commit that a revert with no argument undoes: the head, unless snap made
// that by itself. Then it is the last step of the newest run, provided that no person has committed since.
func (s *Store) lastUndoable(head Revision) (Commit, error) {
	newest, err := s.commitAt(head.Commit)
	if err != nil || !isAutomatic(newest.Commit) {
		return newest, err
	}
	c := newest
	for isAutomatic(c.Commit) && len(c.Parents) > 0 {
		c, err = s.commitAt(c.Parents[0])
		if err != nil {
			return Commit{}, err
		}
	}
	if c.Span != nil {
		return c, nil
	}
	unclear := refuse(ErrInvalid, "there is no run to undo: the last commit holds edits that were made outside any run")
	if isAutomatic(c.Commit) {
		return Commit{}, unclear.try("`snap revert %s` undoes those edits", newest.ID.Short())
	}
	return Commit{}, unclear.try("`snap revert %s` undoes those edits, and `snap revert %s` the commit %q; `snap runs` lists earlier runs",
		newest.ID.Short(), c.ID.Short(), subject(c.Message))
}
