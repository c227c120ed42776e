package undo

import (
	"cmp"
	"slices"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Net is what some commits changed, taken together, without the work that came between them.
// Both snapshots hold only the files that they touched.
type Net struct {
	From, To objects.Snapshot
	// Tangled lists where their edits rest on somebody else's, which To then has too.
	Tangled []merge.Conflict
}

// NetOf works out the net change of commits, which are oldest first, or only what lies within paths. What it makes goes to s.
func NetOf(g graph.Graph, s objects.ReadWriter, commits []graph.Commit, paths []string, rules merge.Options) (Net, error) {
	first := map[string]objects.Entry{}
	isOwn := map[objects.ID]bool{}
	steps := make([]step, len(commits))
	for i, c := range commits {
		before, after, err := changedFiles(g, c, paths)
		if err != nil {
			return Net{}, err
		}
		// A revert that also takes back other work counts only in the files that have been touched so far.
		isWider := i > 0 && c.Span == nil && takesBackOthers(c.Message, isOwn)
		isOwn[c.ID] = true
		for path, e := range before {
			switch _, isTouched := first[path]; {
			case isTouched:
			case isWider:
				delete(before, path)
				delete(after, path)
			default:
				first[path] = e
			}
		}
		steps[i], err = stepOf(s, before, after)
		if err != nil {
			return Net{}, err
		}
	}
	from, err := trees.OfFiles(s, first)
	if err != nil {
		return Net{}, err
	}
	net := Net{From: from, To: from}
	for _, st := range steps {
		if err := net.play(s, st, rules); err != nil {
			return Net{}, err
		}
	}
	return net, nil
}

// changedFiles returns each file that a commit changed, as it was before and after. One that is missing has the zero entry.
func changedFiles(g graph.Graph, c graph.Commit, paths []string) (before, after map[string]objects.Entry, err error) {
	to, from, err := ends(g, c, c)
	if err != nil {
		return nil, nil, err
	}
	before, after = map[string]objects.Entry{}, map[string]objects.Entry{}
	err = objects.EachChange(g.Objects(), from.Files, to.Files, paths, func(change objects.Change) error {
		if change.From.Type != objects.Dir && change.To.Type != objects.Dir {
			before[change.Path] = change.From
			after[change.Path] = change.To
		}
		return nil
	})
	return before, after, err
}

func stepOf(s objects.ReadWriter, before, after map[string]objects.Entry) (st step, err error) {
	st.before, err = trees.OfFiles(s, before)
	if err != nil {
		return step{}, err
	}
	st.after, err = trees.OfFiles(s, after)
	return st, err
}

func (n *Net) play(s objects.ReadWriter, st step, rules merge.Options) error {
	merged, err := merge.Snapshots(s, &st.before, n.To, st.after, rules)
	if err == nil && len(merged.Conflicts) > 0 {
		n.Tangled = append(n.Tangled, merged.Conflicts...)
		rules.Prefer = merge.Theirs
		merged, err = merge.Snapshots(s, &st.before, n.To, st.after, rules)
	}
	n.To = merged.Snapshot
	return err
}

// WithReverts returns some spans' commits with those behind head that revert them, and those that revert the reverts, oldest first.
func WithReverts(g graph.Graph, head objects.ID, commits []graph.Commit) ([]graph.Commit, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	oldest := slices.MinFunc(commits, byAge)
	isOwn, spans := map[objects.ID]bool{}, map[string]bool{}
	for _, c := range commits {
		isOwn[c.ID] = true
		spans[c.Span.ID] = true
	}
	var later []graph.Commit
	for id := head; !id.IsZero(); {
		c, err := g.Commit(id)
		if err != nil {
			return nil, err
		}
		if len(c.Parents) == 0 || c.Committer.When.Before(oldest.Committer.When) {
			break
		}
		later = append(later, c)
		id = c.Parents[0]
	}

	all := slices.Clone(commits)
	for _, c := range slices.Backward(later) {
		switch {
		case isOwn[c.ID]:
		case c.Span != nil && spans[c.Span.ID]: // git carried it along.
			isOwn[c.ID] = true
		case !ledger.IsCarried(c.Commit) && takesBack(c.Message, isOwn):
			isOwn[c.ID] = true
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, byAge)
	return all, nil
}

func byAge(a, b graph.Commit) int {
	return cmp.Or(a.Committer.When.Compare(b.Committer.When), cmp.Compare(a.Generation, b.Generation))
}
