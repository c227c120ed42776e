package repo

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Revision is a resolved version. The zero Revision is nothing, and reads as the empty snapshot.
type Revision struct {
	Commit ID // zero for a bare CA id
	CA     ID
}

// IsZero reports whether r is nothing.
func (r Revision) IsZero() bool { return r == Revision{} }

// String is the full id that resolves to r: the commit's if there is one.
func (r Revision) String() string { return r.id().String() }

// Short abbreviates [Revision.String].
func (r Revision) Short() string { return r.id().Short() }

func (r Revision) id() ID {
	if r.Commit.IsZero() {
		return r.CA
	}
	return r.Commit
}

func (r Revision) target() refs.Target {
	if r.IsZero() {
		return refs.Target{}
	}
	return refs.Target{Kind: objects.KindCommit, ID: r.Commit, Snapshot: r.CA}
}

func revisionOf(t refs.Target) Revision { return Revision{t.ID, t.Snapshot} }

func (r Revision) snapshot(from objects.Reader) (objects.Snapshot, error) {
	if r.IsZero() {
		return objects.EmptySnapshot(), nil
	}
	return objects.ReadSnapshot(from, r.CA)
}

func (s *Store) revisionAt(commit ID) (Revision, error) {
	c, err := s.readCommit(commit)
	return Revision{commit, c.Snapshot}, err
}

// resolved is a Revision and how it was reached.
type resolved struct {
	Revision
	label  string // set if the text named a label's head and nothing more
	logged bool   // it was reached from a log, so the store holds it whole
}

// Resolve finds what a revision names. The empty string is HEAD.
func (s *Store) Resolve(ctx context.Context, rev string) (Revision, error) {
	r, err := s.resolve(ctx, rev)
	if err != nil {
		return Revision{}, err
	}
	return r.Revision, nil
}

func (s *Store) resolve(ctx context.Context, text string) (r resolved, err error) {
	expr, err := revision.Parse(text, s.options.Now())
	if err != nil {
		return r, refuse(ErrInvalid, "cannot read the revision %.200q: %v", text, err).
			try("a revision is a label, tag, HEAD or id, followed by any of ~N, ^N, @{N}, @{2h} and @{2026-01-31}")
	}
	if err := s.refreshGrafts(ctx); err != nil {
		return r, err
	}
	if expr.Back != nil {
		r, err = s.resolveEarlier(ctx, expr.Name, *expr.Back)
	} else {
		r, err = s.resolveName(ctx, expr.Name)
	}
	for _, step := range expr.Steps {
		for range step.Count {
			if err != nil {
				return resolved{}, err
			}
			r.Revision, err = s.parent(r.Revision, step.Parent, text)
		}
		r.label = ""
	}
	return r, err
}

func (s *Store) parent(r Revision, n int, text string) (Revision, error) {
	if r.Commit.IsZero() {
		return Revision{}, refuse(ErrInvalid, "%q asks for the parent of a CA id, which names content and has no history", text).
			try("use the commit id; `snap log` shows it")
	}
	c, err := s.readCommit(r.Commit)
	if err != nil {
		return Revision{}, err
	}
	if n > len(c.Parents) {
		return Revision{}, refuse(ErrNotFound, "unknown revision %q: commit %s has %s", text, r.Short(), words.Count(len(c.Parents), "parent")).
			try("`snap log --graph` shows the history")
	}
	return s.revisionAt(c.Parents[n-1])
}

// Head returns the current label ("" if detached) and the commit that HEAD names
// (zero before the first). In a working directory that is the commit which the
// files were staged on, even if the label has since moved. No policy is asked.
func (s *Store) Head(ctx context.Context) (label string, at Revision, err error) {
	if s.dir != nil {
		state, err := s.dir.load(ctx)
		if intent := state.Restoring; intent != nil && !intent.MovesHead {
			state.position = intent.Next // Whatever next uses the files finishes going there first.
		}
		return string(state.Label), state.Base, err
	}
	r, err := s.labelHead(ctx, DefaultLabel)
	return DefaultLabel, r, err
}

func (s *Store) resolveName(ctx context.Context, name string) (resolved, error) {
	if name == revision.Head {
		label, r, err := s.Head(ctx)
		if err == nil {
			err = s.mayPullAt(ctx, label, r)
		}
		if err == nil && r.IsZero() {
			err = refuse(ErrNotFound, "label %q has no commits yet", label).try("`snap commit` makes the first")
		}
		return resolved{r, label, true}, err
	}
	for _, ref := range refsCalled(name) {
		head, err := s.refs.Head(ctx, ref)
		if err == nil && !head.To.IsZero() {
			err = s.mayPull(ctx, ref.Name)
		}
		switch {
		case err != nil:
			return resolved{}, err
		case head.To.IsZero():
		case ref.Space == refs.Labels:
			return resolved{revisionOf(head.To), ref.Name, true}, nil
		default:
			r, err := s.peel(head.To.Kind, head.To.ID)
			return resolved{Revision: r, logged: true}, err
		}
	}
	r, err := s.resolveID(name)
	if err == nil {
		err = s.mayPullAt(ctx, "", r)
	} else if called := refsCalled(name); len(called) > 0 { // A denied name is denied whether or not it exists.
		err = cmp.Or(s.mayPull(ctx, called[len(called)-1].Name), err)
	}
	return resolved{Revision: r}, err
}

// refsCalled lists what name may mean, in order of preference.
func refsCalled(name string) []refs.Ref {
	if refs.CheckName(name) != nil {
		return nil
	}
	all := []refs.Ref{labelRef(name), {Space: refs.Tags, Name: name}}
	if strings.Contains(name, "/") {
		all = append(all, refs.Ref{Space: refs.Remotes, Name: name})
	}
	name = strings.TrimPrefix(name, "refs/")
	if tag, ok := strings.CutPrefix(name, "tags/"); ok {
		all = append(all, refs.Ref{Space: refs.Tags, Name: tag})
	} else if label, ok := strings.CutPrefix(name, "heads/"); ok {
		all = append(all, labelRef(label))
	} else if tracking, ok := strings.CutPrefix(name, "remotes/"); ok {
		all = append(all, refs.Ref{Space: refs.Remotes, Name: tracking})
	}
	return all
}

// peel follows tag objects to a commit or snapshot.
func (s *Store) peel(kind objects.Kind, id ID) (Revision, error) {
	for kind == objects.KindTag {
		tag, err := objects.ReadTag(s.packs, id)
		if err != nil {
			return Revision{}, err
		}
		kind, id = tag.Kind, tag.Target
	}
	switch kind {
	case objects.KindCommit:
		return s.revisionAt(id)
	case objects.KindSnapshot:
		return Revision{CA: id}, nil
	default:
		return Revision{}, refuse(ErrInvalid, "the tag names a %s, not a commit or snapshot", kind)
	}
}

func (s *Store) resolveID(text string) (Revision, error) {
	const shortest = 4
	prefix := strings.ToLower(text)
	if len(prefix) < shortest || len(prefix) > 64 || strings.Trim(prefix, "0123456789abcdef") != "" {
		hint := "`snap label` lists labels, and `snap tag` lists tags"
		if strings.ContainsAny(text, "./") {
			hint += "; a path that no longer exists goes after --"
		}
		return Revision{}, refuse(ErrNotFound, "unknown revision %.200q: no label or tag has that name", text).try("%s", hint)
	}
	if empty := objects.EmptySnapshot().ID(); prefix == empty.String() {
		return Revision{CA: empty}, nil
	}
	matches, err := s.packs.Matches(prefix, objects.KindCommit, objects.KindSnapshot)
	switch {
	case err != nil:
		return Revision{}, err
	case len(matches) == 1:
		return s.peel(matches[0].Kind, matches[0].ID)
	case len(matches) == 0:
		return Revision{}, refuse(ErrNotFound, "unknown revision %q: the store has no commit or snapshot with that id", text).
			try("`snap log --all` and `snap reflog` list the ids it has")
	}
	candidates := make([]string, len(matches))
	for i, m := range matches {
		candidates[i] = fmt.Sprintf("%s %s", m.Kind, m.ID.Short())
	}
	return Revision{}, refuse(ErrInvalid, "the revision %q is ambiguous: it could be %s", text, some(candidates)).try("give more digits")
}

// resolveEarlier finds where a label stood some moves or some time ago.
func (s *Store) resolveEarlier(ctx context.Context, label string, back revision.Back) (resolved, error) {
	label, err := s.labelOrCurrent(ctx, label)
	if err != nil {
		return resolved{}, err
	}
	if err := s.mayPull(ctx, label); err != nil {
		return resolved{}, err
	}
	var oldest refs.Entry
	n := 0
	for e, err := range s.refs.Log(ctx, labelRef(label)) {
		if err != nil {
			return resolved{}, err
		}
		if back.At.IsZero() && n == back.Moves || !back.At.IsZero() && !e.At.After(back.At) {
			if e.To.IsZero() {
				return resolved{}, refuse(ErrNotFound, "label %q was deleted at that point", label).try("`snap reflog %s` lists its moves", label)
			}
			return resolved{Revision: revisionOf(e.To), logged: true}, nil
		}
		oldest = e
		n++
	}
	if n == 0 {
		return resolved{}, errNoLabel(label)
	}
	return resolved{}, refuse(ErrNotFound, "the log of %q has %s and starts at %s", label, words.Count(n, "move"),
		oldest.At.In(s.options.Now().Location()).Format(time.DateTime)).try("`snap reflog %s` lists them", label)
}
