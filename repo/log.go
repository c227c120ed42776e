package repo

import (
	"context"
	"errors"
	"iter"
	"regexp"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/logfilter"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Commit is a commit and its id.
type Commit struct {
	ID ID
	objects.Commit
	// Follows is Parents as a log shows them: the nearest ancestors that it lists.
	Follows []ID
}

// Revision names c.
func (c Commit) Revision() Revision { return graph.Commit(c).Revision() }

// ReadCommit returns the commit that rev names. For a bare CA id, that is the newest logged commit of it.
func (s *Store) ReadCommit(ctx context.Context, rev string) (Commit, error) {
	c, err := s.names.Commit(ctx, rev)
	return Commit(c), err
}

// LogOptions says which commits [Store.Log] lists.
type LogOptions struct {
	// Revisions are where to start; HEAD if there are none. Each may be a range: see [Store.ResolveRange].
	Revisions []string
	All       bool     // start at every label, tracking label and tag too
	Paths     []string // list only commits that changed one of these
	// Match, if set, picks the files that count among Paths.
	Match func(path string) bool
	// Follow, if set, goes on under the old name of the one path where it was renamed.
	// Before each commit it is told what the file is called there.
	Follow      func(names ...string)
	FirstParent bool // follow no other parent of a merge

	// Each of these that is set must hold. A person is matched as "Name <email>", and the times are the committer's.
	Author, Committer, Message *regexp.Regexp
	Since, Until               time.Time
	Run                        string
	NoMerges, OnlyMerges       bool
	// Text lists the commits that change how often a file holds it.
	Text string
}

// Log streams commits, newest first and never before their children.
func (s *Store) Log(ctx context.Context, o LogOptions) iter.Seq2[Commit, error] {
	commits, err := s.log(ctx, o)
	return func(yield func(Commit, error) bool) {
		if err != nil {
			yield(Commit{}, err)
			return
		}
		for c, err := range commits {
			if !yield(Commit(c), err) {
				return
			}
		}
	}
}

func (s *Store) log(ctx context.Context, o LogOptions) (logfilter.Commits, error) {
	r, err := s.logRange(s.ledger.Gate.AskOnce(ctx), o)
	if err != nil {
		return nil, err
	}
	filter := logfilter.Filter{Author: o.Author, Committer: o.Committer, Message: o.Message, Until: o.Until, NoMerges: o.NoMerges, OnlyMerges: o.OnlyMerges}
	if o.Run != "" {
		filter.Run, err = s.RunName(ctx, o.Run)
		if err != nil {
			return nil, err
		}
	}
	g := s.ledger.Graph(ctx)
	if o.Follow == nil {
		commits := filter.Over(g.Walk(r))
		if o.Text != "" {
			commits = logfilter.Pickaxe(g, r, o.Text, commits)
		}
		return commits, nil
	}
	if len(o.Paths) != 1 || o.Paths[0] == "" || o.Match != nil || o.Text != "" {
		return nil, fault.New(ErrInvalid, "a log follows exactly one file, and then looks for no text").Advise("name one path, which is no pattern")
	}
	r.Paths = nil
	return filter.Over(logfilter.Follow(g, o.Paths[0], o.FirstParent, o.Follow, g.Walk(r))), nil
}

func (s *Store) logRange(ctx context.Context, o LogOptions) (graph.Range, error) {
	all := graph.Range{Paths: o.Paths, Match: o.Match, FirstParent: o.FirstParent, Since: o.Since}
	if len(o.Revisions) == 0 && !o.All {
		o.Revisions = []string{""}
	}
	for _, rev := range o.Revisions {
		r, err := s.ResolveRange(ctx, rev)
		if err != nil {
			return graph.Range{}, err
		}
		all.Tips = append(all.Tips, r.Tips...)
		all.Hidden = append(all.Hidden, r.Hidden...)
	}
	if !o.All {
		return all, nil
	}

	current, head, err := s.Head(ctx)
	if err != nil {
		return graph.Range{}, err
	}
	err = s.ledger.Gate.MayPullAt(ctx, current, head)
	if err == nil {
		all.Tips = append(all.Tips, head.Commit)
	} else if !errors.Is(err, ledger.ErrSaidNo) {
		return graph.Range{}, err
	}
	for _, space := range [...]refs.Space{refs.Labels, refs.Remotes, refs.Tags} {
		heads, err := s.ledger.Pullable(ctx, space)
		if err != nil {
			return graph.Range{}, err
		}
		for _, e := range heads {
			at, err := s.ledger.Graph(ctx).PeelIfAny(e.To.Kind, e.To.ID)
			if err != nil {
				return graph.Range{}, err
			}
			all.Tips = append(all.Tips, at.Commit)
		}
	}
	return all, nil
}

// Reflog returns a label's moves, newest first, and at most limit of them if
// that is positive. A label that never existed has none.
func (s *Store) Reflog(ctx context.Context, label string, limit int) ([]Move, error) {
	label, err := s.names.LabelOrCurrent(ctx, label)
	if err != nil {
		return nil, err
	}
	if err := s.ledger.Gate.MayPull(ctx, label); err != nil {
		return nil, err
	}
	ref, err := s.names.LoggedRef(ctx, label)
	if err != nil {
		return nil, err
	}
	entries, err := s.ledger.Entries(ctx, ref, limit)
	return convertAll(entries, refs.Entry.Move), err
}

// Results is [Store.Reflog] for the commits that were logged without a label.
func (s *Store) Results(ctx context.Context, limit int) ([]Move, error) {
	if err := s.ledger.Gate.MayReadAll(ctx); err != nil {
		return nil, err
	}
	entries, err := s.ledger.Entries(ctx, refs.Results, limit)
	return convertAll(entries, refs.Entry.Move), err
}

// Receipt answers "did it land?" with the move that a request id made, or [ErrNotFound].
func (s *Store) Receipt(ctx context.Context, requestID string) (Move, error) {
	return s.ledger.Receipt(ctx, requestID)
}
