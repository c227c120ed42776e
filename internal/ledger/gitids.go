package ledger

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/objects"
)

// GitIDs is where the store pairs git's ids with its own.
func (l *Ledger) GitIDs() gitbridge.IDFile {
	if l.Packs.IsRemote() { // A gc elsewhere could not prune a file here.
		return gitbridge.IDFile{}
	}
	return gitbridge.IDFile{Path: l.Folder.GitIDs(), Disk: l.Folder.Disk}
}

// CommitsByGitID lists the commits that were imported or exported under a git id that starts with prefix.
func (l *Ledger) CommitsByGitID(ctx context.Context, prefix string) []objects.ID {
	return slices.DeleteFunc(l.GitIDs().Matches(prefix), func(id objects.ID) bool {
		isCommit, _ := l.Objects(ctx).Has(objects.KindCommit, id) // One that cannot be read is of no use.
		return !isCommit
	})
}
