package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/blame"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
)

// BlameLine is a line of a file, and where it was written.
type BlameLine struct {
	Text   string  // with its line end, if it has one
	Commit *Commit // nil if the line is not committed
	Path   string  // the file's name in that commit
	Number int     // the line's number there, from 1
	// Unsure is set if Commit is git's, but a run or a person may have written the line.
	Unsure bool
}

// Blame finds the commit that wrote each line of a file, across renames and merges.
// In a working directory, a rev of "" means the file as it is now. A file that is
// binary, or larger than 64 MiB, is [ErrInvalid].
func (s *Store) Blame(ctx context.Context, rev, path string) ([]BlameLine, error) {
	if err := trees.CheckPaths(path); err != nil {
		return nil, err
	}
	history := blame.History{
		Graph:    s.ledger.Graph(ctx),
		Warn:     s.ledger.Report.Warn,
		Imported: func(gitID string) []ID { return s.ledger.CommitsByGitID(ctx, gitID) },
	}
	if rev == "" && s.tree != nil {
		file, err := s.uncommitted(ctx, path)
		if err != nil {
			return nil, err
		}
		if file.Entry.Exists() {
			return blameLinesOf(blame.Working(ctx, history, file, path))
		}
	}
	c, err := s.names.Commit(ctx, rev)
	if err != nil {
		return nil, err
	}
	return blameLinesOf(blame.Committed(ctx, history, c.ID, path))
}

func blameLinesOf(r blame.Result, err error) ([]BlameLine, error) {
	if err != nil {
		return nil, err
	}
	lines := make([]BlameLine, 0, r.Len())
	for l := range r.Lines() {
		isUnsure := l.Commit != nil && ledger.IsUnsure(l.Commit.Commit, l.Path)
		lines = append(lines, BlameLine{Text: l.Text, Commit: (*Commit)(l.Commit), Path: l.Path, Number: l.Number, Unsure: isUnsure})
	}
	return lines, nil
}

// uncommitted describes a working file. It has no entry unless the file differs from its base.
func (s *Store) uncommitted(ctx context.Context, path string) (blame.Uncommitted, error) {
	state, err := s.tree.LoadForReading(ctx)
	if err != nil {
		return blame.Uncommitted{}, err
	}
	st, err := s.status(ctx, StatusOptions{Paths: []string{path}})
	if err != nil {
		return blame.Uncommitted{}, err
	}
	i := slices.IndexFunc(st.Changes, func(c Change) bool { return c.Path == path && c.To.Exists() })
	if i < 0 {
		return blame.Uncommitted{}, nil
	}
	file := blame.Uncommitted{Entry: st.Changes[i].To, Open: st.Open}
	if !st.Base.IsZero() {
		file.Parents = append(file.Parents, st.Base.Commit)
	}
	if state.Merge != nil && !state.Merge.Theirs.Commit.IsZero() {
		file.Parents = append(file.Parents, state.Merge.Theirs.Commit)
	}
	file.Changes = func(parent ID) ([]Change, error) {
		st, err := s.status(ctx, StatusOptions{Against: parent.String()})
		return st.Changes, err
	}
	return file, nil
}
