package graph

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Graph reads history with its grafts applied. It is a small value, made for one call.
type Graph struct {
	ctx     context.Context
	objects objects.Reader
	grafts  *Grafts
}

// New returns the history that r holds.
func New(ctx context.Context, r objects.Reader, grafts *Grafts) Graph {
	return Graph{ctx: ctx, objects: r, grafts: grafts}
}

// Over is the same history read through r, such as a batch that holds new commits.
func (g Graph) Over(r objects.Reader) Graph { return New(g.ctx, r, g.grafts) }

// Objects reads objects as they are stored.
func (g Graph) Objects() objects.Reader { return g.objects }

// Commit is a commit and its id.
type Commit struct {
	ID objects.ID
	objects.Commit
	// Follows is Parents as a log shows them: the nearest ancestors that it lists.
	Follows []objects.ID
}

// Revision names c.
func (c Commit) Revision() objects.Revision { return objects.Revision{Commit: c.ID, CA: c.Snapshot} }

// Read reads a commit with all the parents that are known, and a generation above theirs.
func (g Graph) Read(id objects.ID) (objects.Commit, error) {
	c, err := objects.ReadCommit(g.objects, id)
	if err != nil || c.Generation < objects.CutGeneration {
		return c, err
	}
	replacements, err := g.grafts.Replacements(g.ctx)
	if err != nil || !replacements.AnyJoined() {
		return c, err
	}
	c, err = objects.ReadCommit(g.Grafted(), id)
	if err != nil {
		return objects.Commit{}, err
	}
	c.Generation, err = g.grafts.generation(g.Grafted(), id)
	return c, err
}

// Commit is [Graph.Read] with the id.
func (g Graph) Commit(id objects.ID) (Commit, error) {
	c, err := g.Read(id)
	return Commit{ID: id, Commit: c, Follows: c.Parents}, err
}

// Revision adds its CA id to a commit's id.
func (g Graph) Revision(id objects.ID) (objects.Revision, error) {
	c, err := g.Commit(id)
	return c.Revision(), err
}

// FirstParent is zero for a commit that has none.
func (g Graph) FirstParent(c objects.Commit) (objects.Revision, error) {
	if len(c.Parents) == 0 {
		return objects.Revision{}, nil
	}
	return g.Revision(c.Parents[0])
}

// IsAncestor reports whether one revision is in the history of another. The zero revision is in every history.
func (g Graph) IsAncestor(ancestor, of objects.Revision) (bool, error) {
	if ancestor.IsZero() || of.Commit.IsZero() {
		return ancestor.IsZero(), nil
	}
	return merge.IsAncestor(g.Read, ancestor.Commit, of.Commit)
}

// Peel follows tags, and returns the first object that is not one.
func Peel(r objects.Reader, kind objects.Kind, id objects.ID) (objects.Part, error) {
	at := objects.Part{Kind: kind, ID: id}
	for at.Kind == objects.KindTag {
		tag, err := objects.ReadTag(r, at.ID)
		if err != nil {
			return objects.Part{}, err
		}
		at = objects.Part{Kind: tag.Kind, ID: tag.Target, Size: tag.Size}
	}
	return at, nil
}

// Peel follows tags to a commit or a snapshot. Anything else is [fault.ErrInvalid].
func (g Graph) Peel(kind objects.Kind, id objects.ID) (objects.Revision, error) {
	at, err := Peel(g.objects, kind, id)
	if err != nil {
		return objects.Revision{}, err
	}
	switch at.Kind {
	case objects.KindCommit:
		return g.Revision(at.ID)
	case objects.KindSnapshot:
		return objects.Revision{CA: at.ID}, nil
	default:
		return objects.Revision{}, fault.New(fault.ErrInvalid, "the tag names a %s, not a commit or snapshot", at.Kind)
	}
}

// PeelIfAny is [Graph.Peel], but gives the zero revision for a tag of a file or a directory.
func (g Graph) PeelIfAny(kind objects.Kind, id objects.ID) (objects.Revision, error) {
	at, err := g.Peel(kind, id)
	if errors.Is(err, fault.ErrInvalid) {
		return objects.Revision{}, nil
	}
	return at, err
}

// IsDamage reports whether err is about an object that is missing or corrupt.
func IsDamage(err error) bool {
	return fault.Is[*objects.MissingError](err) || fault.Is[*objects.CorruptError](err)
}
