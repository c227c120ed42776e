// Package logfilter picks commits out of a walk, as git log's filters do.
package logfilter

import (
	"iter"
	"regexp"
	"time"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/objects"
)

// Commits is a walk.
type Commits = iter.Seq2[graph.Commit, error]

// Filter is what can be told from a commit alone. Each field that is set must hold.
type Filter struct {
	Author, Committer, Message *regexp.Regexp
	Until                      time.Time
	Run                        string
	NoMerges, OnlyMerges       bool
}

// Over leaves out the commits that do not pass.
func (f Filter) Over(commits Commits) Commits {
	if f == (Filter{}) {
		return commits
	}
	return where(commits, func(c graph.Commit) (bool, error) { return f.passes(c), nil })
}

func (f Filter) passes(c graph.Commit) bool {
	matches := func(re *regexp.Regexp, text string) bool { return re == nil || re.MatchString(text) }
	nameOf := func(s objects.Signature) string { return s.Name + " <" + s.Email + ">" }
	isMerge := len(c.Parents) > 1
	switch {
	case f.NoMerges && isMerge, f.OnlyMerges && !isMerge:
		return false
	case !f.Until.IsZero() && c.Committer.When.Unix() > f.Until.Unix():
		return false
	case f.Run != "" && (c.Span == nil || c.Span.Run != f.Run):
		return false
	}
	return matches(f.Author, nameOf(c.Author)) && matches(f.Committer, nameOf(c.Committer)) && matches(f.Message, c.Message)
}

// where yields the commits that keep accepts. It clears their Follows, since their parents may be left out.
func where(commits Commits, keep func(graph.Commit) (bool, error)) Commits {
	return func(yield func(graph.Commit, error) bool) {
		for c, err := range commits {
			isKept := false
			if err == nil {
				isKept, err = keep(c)
			}
			c.Follows = nil
			if err != nil {
				yield(c, err)
				return
			}
			if isKept && !yield(c, nil) {
				return
			}
		}
	}
}

// treesOf returns the files of a commit's first parent, and its own.
func treesOf(g graph.Graph, c graph.Commit) (before, after objects.ID, err error) {
	parent, err := g.FirstParent(c.Commit)
	if err != nil {
		return before, after, err
	}
	from, to, err := objects.SnapshotsOf(g.Objects(), parent, c.Revision())
	return from.Files, to.Files, err
}
