package cli

import (
	"errors"
	"path"
	"strings"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// location is what REV:PATH names.
type location struct {
	snapshot *repo.Snapshot
	path     string
	entry    objects.Entry
}

// locate finds REV:PATH, or a bare PATH in HEAD. As in git, a path after a colon
// starts at the root unless it starts with "." or "..".
func (p *pathResolver) locate(spec string) (at location, err error) {
	s, err := p.repo.openStore()
	if err != nil {
		return at, err
	}
	rev, typed, hasRevision := revision.SplitPath(spec)
	relative := typed
	first, _, _ := strings.Cut(typed, "/")
	if !hasRevision {
		rev, typed = "", spec
	} else if first != "." && first != ".." {
		typed = ":/" + typed
	}
	if at.path, err = p.fromRoot(typed); err != nil {
		return at, err
	}
	if at.snapshot, err = s.Snapshot(p.ctx, rev); err != nil {
		return at, err
	}
	at.entry, err = at.snapshot.Entry(at.path)
	if errors.Is(err, repo.ErrNotFound) && hasRevision {
		if _, nearby := at.snapshot.Entry(path.Join(p.here(), relative)); nearby == nil {
			err = fail("%v", err).Advise("a path after a colon starts at the root; did you mean %s:./%s?", rev, relative)
		}
	}
	return at, err
}
