package repo

import "context"

// RunCommits lets tests outside the package reach what revert relies on.
func RunCommits(ctx context.Context, s *Store, run string, head Revision) ([]Commit, error) {
	commits, err := s.runCommits(ctx, run, head)
	return revertPlan{commits: commits}.undone(), err
}
