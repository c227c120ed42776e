package repo

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/policy"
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
	heads, err := s.pullable(ctx, refs.Tags)
	if err != nil {
		return nil, err
	}
	var tags []Tag
	for _, e := range heads {
		tag := Tag{Name: e.Ref.Name, Revision: revisionOf(e.To)}
		if e.To.Kind == objects.KindTag {
			object, err := objects.ReadTag(s.packs, e.To.ID)
			if err != nil {
				return nil, err
			}
			tag.Message = object.Message
			if tag.Revision, err = s.peel(object.Kind, object.Target); err != nil && !errors.Is(err, ErrInvalid) {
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
	r := request{ref: refs.Ref{Space: refs.Tags, Name: name}, id: o.RequestID, op: policy.Label, intent: []string{"tag", rev, o.Message}}
	if err := r.check(); err != nil {
		return Tag{}, err
	}
	// A repeat's revision may no longer resolve.
	if m, found, err := s.earlier(ctx, r); err != nil {
		return Tag{}, err
	} else if found {
		return s.tagOf(m, o.Message)
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return Tag{}, err
	}
	defer b.Close()
	to, err := s.resolve(ctx, rev)
	if err != nil {
		return Tag{}, err
	}
	m, err := s.move(ctx, b, r, func(head refs.Target) (refs.Target, Op, error) {
		if !head.IsZero() {
			return to.target(), "", refuse(ErrExists, "tag %q already exists, and a tag never moves", name).
				try("choose another name, or delete it first with `snap tag -d %s`", name)
		}
		commit, err := s.anyCommit(ctx, b, Revision{}, to, o.Message)
		target := commit.target()
		if err == nil && o.Message != "" {
			target.Kind = objects.KindTag
			target.ID, err = objects.WriteTag(b, objects.Tag{
				Kind: objects.KindCommit, Target: commit.Commit, Name: name, Tagger: s.signature(), Message: o.Message,
			})
		}
		return target, refs.Create, err
	})
	if err != nil {
		return Tag{}, err
	}
	return s.tagOf(m, o.Message)
}

// tagOf is the tag that m made, with the annotation given.
func (s *Store) tagOf(m Move, message string) (Tag, error) {
	tag := Tag{Name: m.Label, Revision: m.To, Message: message}
	if message == "" {
		return tag, nil
	}
	var err error
	tag.Revision, err = s.peel(objects.KindTag, m.To.Commit)
	return tag, err
}

// DeleteTag removes a tag.
func (s *Store) DeleteTag(ctx context.Context, name string) error {
	_, err := s.DeleteTagOnce(ctx, name, "")
	return err
}

// DeleteTagOnce is [Store.DeleteTag] with a request id, which makes it safe to repeat. From is what the tag named.
func (s *Store) DeleteTagOnce(ctx context.Context, name, requestID string) (Move, error) {
	m, err := s.deleteRef(ctx, request{ref: refs.Ref{Space: refs.Tags, Name: name}, id: requestID},
		refuse(ErrNotFound, "there is no tag %q", name).try("`snap tag` lists the tags"))
	if err != nil {
		return Move{}, err
	}
	if peeled, err := s.peel(objects.KindTag, m.From.Commit); err == nil { // It fails for a tag with no annotation.
		m.From = peeled
	}
	return m, nil
}
