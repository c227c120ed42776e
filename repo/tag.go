package repo

import (
	"context"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Tag is a name that never moves. Its Revision is zero if it names only a file or directory.
type Tag struct {
	Name string
	Revision
	Message string // its annotation, if any
}

// Tags lists the tags that the policy lets the caller pull, sorted by name.
func (s *Store) Tags(ctx context.Context) ([]Tag, error) {
	heads, err := s.ledger.Pullable(ctx, refs.Tags)
	if err != nil {
		return nil, err
	}
	var tags []Tag
	for _, e := range heads {
		tag := Tag{Name: e.Ref.Name, Revision: e.To.Revision()}
		if e.To.Kind == objects.KindTag {
			object, err := objects.ReadTag(s.ledger.Objects(ctx), e.To.ID)
			if err != nil {
				return nil, err
			}
			tag.Message = object.Message
			tag.Revision, err = s.ledger.Graph(ctx).PeelIfAny(object.Kind, object.Target)
			if err != nil {
				return nil, err
			}
		}
		tags = append(tags, tag)
	}
	return tags, nil
}

// TagOptions tunes [Store.CreateTag].
type TagOptions struct {
	Message   string // an annotation, of any length
	RequestID string
}

// CreateTag names rev for good. It copies nothing.
func (s *Store) CreateTag(ctx context.Context, name, rev string, o TagOptions) (Tag, error) {
	r := ledger.Request{Ref: refs.Tag(name), ID: o.RequestID, Access: ledger.Label, Intent: []string{"tag", rev, o.Message}}
	if err := r.Check(); err != nil {
		return Tag{}, err
	}
	// A repeat's revision may no longer resolve.
	m, found, err := s.ledger.Earlier(ctx, r)
	if err != nil {
		return Tag{}, err
	}
	if found {
		return tagOf(s.ledger.Graph(ctx), m, o.Message)
	}
	b, err := s.ledger.Begin(ctx)
	if err != nil {
		return Tag{}, err
	}
	defer b.Close()
	to, err := s.names.Resolve(ctx, rev)
	if err != nil {
		return Tag{}, err
	}
	m, err = s.ledger.Move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		if !head.IsZero() {
			return refs.TargetOf(to.Revision), "", fault.New(ErrExists, "tag %q already exists, and a tag never moves", name).
				Try(nextstep.RenameOrDeleteTag, name)
		}
		commit, err := s.ledger.CommitFor(ctx, b, Revision{}, to, o.Message)
		target := refs.TargetOf(commit)
		if err == nil && o.Message != "" {
			target.Kind = objects.KindTag
			target.ID, err = objects.WriteTag(b, objects.Tag{
				Kind: objects.KindCommit, Target: commit.Commit, Name: name, Tagger: s.ledger.Signature(), Message: o.Message,
			})
		}
		return target, refs.Create, err
	})
	if err != nil {
		return Tag{}, err
	}
	return tagOf(s.ledger.Graph(ctx), m, o.Message)
}

// tagOf is the tag that m made, with the annotation given.
func tagOf(g graph.Graph, m Move, message string) (Tag, error) {
	tag := Tag{Name: m.Label, Revision: m.To, Message: message}
	if message == "" {
		return tag, nil
	}
	var err error
	tag.Revision, err = g.Peel(objects.KindTag, m.To.Commit)
	return tag, err
}

// DeleteTag removes a tag.
func (s *Store) DeleteTag(ctx context.Context, name string) error {
	_, err := s.DeleteTagOnce(ctx, name, "")
	return err
}

// DeleteTagOnce is [Store.DeleteTag] with a request id, which makes it safe to repeat. From is what the tag named.
func (s *Store) DeleteTagOnce(ctx context.Context, name, requestID string) (Move, error) {
	missing := fault.New(ErrNotFound, "there is no tag %q", name).Try(nextstep.ListTags)
	m, err := s.ledger.Delete(ctx, ledger.Request{Ref: refs.Tag(name), ID: requestID}, missing)
	if err != nil {
		return Move{}, err
	}
	if peeled, err := s.ledger.Graph(ctx).Peel(objects.KindTag, m.From.Commit); err == nil { // It fails for a tag with no annotation.
		m.From = peeled
	}
	return m, nil
}
