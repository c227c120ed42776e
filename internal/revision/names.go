package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/stash"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// RefsCalled lists what a name may mean, in order of preference.
func RefsCalled(name string) []refs.Ref {
	if refs.CheckName(name) != nil {
		return nil
	}
	all := []refs.Ref{refs.Label(name), refs.Tag(name)}
	if strings.Contains(name, "/") {
		all = append(all, refs.Ref{Space: refs.Remotes, Name: name})
	}
	prefix, rest, found := strings.Cut(strings.TrimPrefix(name, "refs/"), "/")
	spaces := map[string]refs.Space{"heads": refs.Labels, "tags": refs.Tags, "remotes": refs.Remotes}
	if space, known := spaces[prefix]; found && known {
		all = append(all, refs.Ref{Space: space, Name: rest})
	}
	return all
}

// FindRef returns the head of the label, tag or tracking label that a name means, or nothing. No policy is asked.
func FindRef(ctx context.Context, store refs.Store, name string) (refs.Entry, error) {
	return firstHead(ctx, store, RefsCalled(name))
}

// FindOwnRef is [FindRef] without the tracking labels.
func FindOwnRef(ctx context.Context, store refs.Store, name string) (refs.Entry, error) {
	own := slices.DeleteFunc(RefsCalled(name), func(ref refs.Ref) bool { return ref.Space == refs.Remotes })
	return firstHead(ctx, store, own)
}

func firstHead(ctx context.Context, store refs.Store, candidates []refs.Ref) (refs.Entry, error) {
	for _, ref := range candidates {
		head, err := store.Head(ctx, ref)
		if err != nil || !head.To.IsZero() {
			return head, err
		}
	}
	return refs.Entry{}, nil
}

func (r Resolver) byName(ctx context.Context, name string) (ledger.Resolved, error) {
	if name == Head {
		return r.head(ctx)
	}
	gate := r.ledger.Gate
	head, err := FindRef(ctx, r.ledger.Refs, name)
	if err != nil {
		return ledger.Resolved{}, err
	}
	if !head.To.IsZero() {
		if err := gate.MayPull(ctx, head.Ref.Name); err != nil {
			return ledger.Resolved{}, err
		}
		if head.Ref.Space == refs.Labels {
			return ledger.Resolved{Revision: head.To.Revision(), Label: head.Ref.Name, Logged: true}, nil
		}
		at, err := r.ledger.Graph(ctx).Peel(head.To.Kind, head.To.ID)
		return ledger.Resolved{Revision: at, Logged: true}, err
	}

	at, err := r.byID(ctx, name)
	if err == nil {
		return ledger.Resolved{Revision: at}, gate.MayPullAt(ctx, "", at)
	}
	if at, found, err := r.bySpan(ctx, name); found {
		return ledger.Resolved{Revision: at}, errors.Join(err, gate.MayPullAt(ctx, "", at))
	}
	// A denied name is denied whether or not it exists.
	if called := RefsCalled(name); len(called) > 0 {
		if err := gate.MayPull(ctx, called[len(called)-1].Name); err != nil {
			return ledger.Resolved{}, err
		}
	}
	return ledger.Resolved{}, err
}

// bySpan finds the last commit of the span whose id starts with text.
func (r Resolver) bySpan(ctx context.Context, text string) (_ objects.Revision, found bool, err error) {
	const shortest = 8
	if len(text) < shortest {
		return objects.Revision{}, false, nil
	}
	span, err := r.ledger.Spans.Find(text)
	if err != nil || span.Commit.IsZero() {
		return objects.Revision{}, false, nil //nolint:nilerr // It is then an unknown revision.
	}
	at, err := r.ledger.Graph(ctx).Revision(span.Commit)
	return at, true, err
}

func (r Resolver) head(ctx context.Context) (ledger.Resolved, error) {
	label, at, err := r.Head(ctx)
	if err != nil {
		return ledger.Resolved{}, err
	}
	if err := r.ledger.Gate.MayPullAt(ctx, label, at); err != nil {
		return ledger.Resolved{}, err
	}
	if at.IsZero() {
		return ledger.Resolved{}, fault.New(fault.ErrNotFound, "label %q has no commits yet", label).Try(nextstep.CommitFirst)
	}
	return ledger.Resolved{Revision: at, Label: label, Logged: true}, nil
}

func (r Resolver) byID(ctx context.Context, text string) (objects.Revision, error) {
	const shortest = 4
	prefix := strings.ToLower(text)
	if len(prefix) < shortest || len(prefix) > 64 || strings.Trim(prefix, "0123456789abcdef") != "" {
		action := nextstep.ListLabelsAndTags
		if strings.ContainsAny(text, "./") {
			action = nextstep.NameRevisionOrPath
		}
		return objects.Revision{}, fault.New(fault.ErrNotFound, "unknown revision %.200q: no label or tag has that name", text).Try(action)
	}
	if empty := objects.EmptySnapshot().ID(); prefix == empty.String() {
		return objects.Revision{CA: empty}, nil
	}
	matches, err := r.ledger.Objects(ctx).Matches(prefix, objects.KindCommit, objects.KindSnapshot)
	if err != nil {
		return objects.Revision{}, err
	}
	if len(matches) == 0 {
		return r.byGitID(ctx, prefix)
	}
	if len(matches) == 1 {
		return r.ledger.Graph(ctx).Peel(matches[0].Kind, matches[0].ID)
	}
	candidates := make([]string, len(matches))
	for i, m := range matches {
		candidates[i] = fmt.Sprintf("%s %s", m.Kind, m.ID.Short())
	}
	return objects.Revision{}, errAmbiguous(text, candidates)
}

func (r Resolver) byGitID(ctx context.Context, prefix string) (objects.Revision, error) {
	commits := r.ledger.CommitsByGitID(ctx, prefix)
	switch len(commits) {
	case 0:
		return objects.Revision{}, fault.New(fault.ErrNotFound, "unknown revision %q: the store has no commit or snapshot with that id", prefix).Try(nextstep.ListIDs)
	case 1:
		return r.ledger.Graph(ctx).Revision(commits[0])
	}
	candidates := make([]string, len(commits))
	for i, id := range commits {
		candidates[i] = "commit " + id.Short()
	}
	return objects.Revision{}, errAmbiguous(prefix, candidates)
}

func errAmbiguous(text string, candidates []string) error {
	return fault.New(fault.ErrInvalid, "the revision %q is ambiguous: it could be %s", text, words.Some(candidates)).Advise("give more digits")
}

// LoggedRef is the ref whose log a name means: a label's if there has ever been one, or else a tracking label's.
func (r Resolver) LoggedRef(ctx context.Context, name string) (refs.Ref, error) {
	label := refs.Label(name)
	head, err := r.ledger.Refs.Head(ctx, label)
	if err != nil || head.Seq > 0 || !strings.Contains(name, "/") {
		return label, err
	}
	return refs.Ref{Space: refs.Remotes, Name: name}, nil
}

// isStash reports whether e names a stash. A label or tag of that name comes first.
func (r Resolver) isStash(ctx context.Context, e Expr) bool {
	if e.Name != "stash" || r.Workspace == "" || e.Back != nil && !e.Back.At.IsZero() {
		return false
	}
	head, err := FindRef(ctx, r.ledger.Refs, e.Name)
	return err == nil && head.To.IsZero()
}

func (r Resolver) stashed(ctx context.Context, back *Back) (ledger.Resolved, error) {
	at, err := stash.List{Ledger: r.ledger, Workspace: r.Workspace}.At(ctx, cmp.Or(back, &Back{}).Moves)
	if err != nil {
		return ledger.Resolved{}, err
	}
	return ledger.Resolved{Revision: at, Logged: true}, r.ledger.Gate.MayPullAt(ctx, "", at)
}
