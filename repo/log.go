package repo

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/snap/snap/objects"
)

// Commit is a commit and its id.
type Commit struct {
	ID ID
	objects.Commit
	// Follows is Parents as a log shows them: the nearest ancestors that it lists.
	Follows []ID
}

// Revision names c.
func (c Commit) Revision() Revision { return Revision{c.ID, c.Snapshot} }

func (s *Store) firstParent(c objects.Commit) (Revision, error) {
	if len(c.Parents) == 0 {
		return Revision{}, nil
	}
	return s.revisionAt(c.Parents[0])
}

// ReadCommit returns the commit that rev names. For a bare CA id, that is the newest logged commit of it.
func (s *Store) ReadCommit(ctx context.Context, rev string) (Commit, error) {
	r, err := s.Resolve(ctx, rev)
	if err == nil && r.Commit.IsZero() {
		if r, err = s.producer(ctx, r.CA); err == nil && r.IsZero() {
			err = refuse(ErrNotFound, "%q is a CA id that no logged commit has", rev).try("`snap ls %s` lists its files", rev)
		}
	}
	if err != nil {
		return Commit{}, err
	}
	c, err := s.readCommit(r.Commit)
	return Commit{r.Commit, c, c.Parents}, err
}

// LogOptions says which commits [Store.Log] lists.
type LogOptions struct {
	// Revisions are where to start; HEAD if there are none. "A..B" starts at B and leaves out A's history.
	Revisions []string
	All       bool     // start at every label, tracking label and tag too
	Paths     []string // list only commits that changed one of these
}

// Log streams commits, newest first and never before their children.
func (s *Store) Log(ctx context.Context, o LogOptions) iter.Seq2[Commit, error] {
	w := s.newWalk(ctx, o.Paths)
	tips, err := s.logTips(ctx, o, w)
	if err != nil {
		return func(yield func(Commit, error) bool) { yield(Commit{}, err) }
	}
	return w.from(tips...)
}

func (s *Store) logTips(ctx context.Context, o LogOptions, w *walk) (tips []ID, err error) {
	ctx = s.askOnce(ctx)
	if len(o.Revisions) == 0 && !o.All {
		o.Revisions = []string{""}
	}
	for _, rev := range o.Revisions {
		if hidden, shown, isRange := strings.Cut(rev, ".."); isRange {
			c, err := s.ReadCommit(ctx, hidden)
			if err != nil {
				return nil, err
			}
			w.hide(c.ID)
			rev = shown
		}
		c, err := s.ReadCommit(ctx, rev)
		if err != nil {
			return nil, err
		}
		tips = append(tips, c.ID)
	}
	if !o.All {
		return tips, nil
	}
	current, head, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.mayPullAt(ctx, current, head); err == nil {
		tips = append(tips, head.Commit)
	} else if !errors.Is(err, errSaidNo) {
		return nil, err
	}
	labels, err := s.Labels(ctx)
	if err != nil {
		return nil, err
	}
	tracking, err := s.TrackingLabels(ctx)
	if err != nil {
		return nil, err
	}
	tags, err := s.Tags(ctx)
	for _, label := range append(labels, tracking...) {
		tips = append(tips, label.Commit)
	}
	for _, tag := range tags {
		tips = append(tips, tag.Commit)
	}
	return tips, err
}
