package repo

import (
	"context"
	"path/filepath"

	"github.com/snap/snap/internal/history"
)

// readHistory calls read with an index that is up to date and holds the history of also.
// It calls read again if the index had to be made anew.
func (s *Store) readHistory(ctx context.Context, also ID, read func(*history.Index) error) error {
	main, err := s.labelHead(ctx, DefaultLabel)
	if err != nil {
		return err
	}
	_, head, err := s.Head(ctx)
	if err != nil {
		return err
	}
	grafts, err := s.graftsDigest(ctx)
	if err != nil {
		return err
	}
	return history.Read(ctx, history.Source{
		Dir: filepath.Join(s.path, "cache"), Objects: joined{s.packs, s}, Refs: s.refs, Spans: s.spanLog(),
		Grafts: grafts,
		Heads:  []ID{main.Commit, head.Commit, also},
		DecodeSpan: func(record []byte) (Span, ID, error) {
			r, err := decodeSpanRecord(record)
			return r.Span, r.Commit, err
		},
	}, read)
}

func (s *Store) commitAt(id ID) (Commit, error) {
	c, err := s.readCommit(id)
	return Commit{id, c, c.Parents}, err
}

// Write is a commit that wrote a path. Its Span names the action and the run, if there was one.
type Write struct {
	Commit
	Changes []PathChange // only those that concern the path, sorted
	// Actor is who brought the commit to this store, as given to [WithActor]: on a server, a token's name.
	// It comes from the logs, so it is empty once that move has expired, and in a clone.
	Actor string
}

// PathChange is what a commit did to one file or empty directory.
type PathChange struct {
	Path    string
	OldPath string // set for a rename
	Status  string // as from [Change.Status]
}

// Explain lists the commits in the history of rev that wrote path, newest first, and
// at most limit of them if that is positive. It follows renames. The path may be a
// directory, or be gone; one that never existed is [ErrNotFound]. A merge counts
// only where it differs from all its parents.
func (s *Store) Explain(ctx context.Context, rev, path string, limit int) ([]Write, error) {
	if err := checkPaths([]string{path}); err != nil {
		return nil, err
	}
	head, err := s.ReadCommit(ctx, rev)
	if err != nil {
		return nil, err
	}
	var found []history.Write
	err = s.readHistory(ctx, head.ID, func(x *history.Index) (err error) {
		found, err = x.Writers(head.ID, path, limit)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && path != "" {
		return nil, refuse(ErrNotFound, "no commit in the history of %s wrote %q", head.ID.Short(), path).
			try("check the spelling; `snap status --ignored` lists the files that are not committed")
	}
	writes := make([]Write, len(found))
	for i, w := range found {
		if writes[i].Commit, err = s.commitAt(w.Commit); err != nil {
			return nil, err
		}
		writes[i].Actor = w.Actor
		for _, c := range w.Changes {
			writes[i].Changes = append(writes[i].Changes, PathChange(c))
		}
	}
	return writes, nil
}
