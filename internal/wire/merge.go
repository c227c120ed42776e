package wire

import (
	"context"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/patch"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// MergeRequest combines two versions and moves no label.
type MergeRequest struct {
	Ours   Text   `json:"ours" jsonschema:"a CA id, commit id or label"`
	Theirs Text   `json:"theirs" jsonschema:"a CA id, commit id or label"`
	Base   Text   `json:"base,omitempty" jsonschema:"what both sides started from; commits find their own, but CA ids need it to merge by line"`
	Prefer string `json:"prefer,omitempty" jsonschema:"ours, theirs or none: the side that wins what still conflicts"`

	AllowUnrelatedHistories bool `json:"allow_unrelated_histories,omitempty" jsonschema:"merge commits or labels even if they have no commit in common"`
}

// MergeReply has a Version if its Status is Merged, and otherwise Conflicts.
type MergeReply struct {
	Status Status `json:"status"`
	*Version
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Neighbours lists the paths that git would have stopped at, for edits to neighbouring lines.
	Neighbours []Text `json:"neighbours,omitempty"`
	// RenameLimits says which limits may have hidden a rename.
	RenameLimits []string `json:"rename_limits,omitempty"`
}

// Conflict is a path or key that needs a decision. Each side is a content id, or null.
type Conflict struct {
	Path       Text               `json:"path"`
	Base       *objects.ID        `json:"base"`
	Ours       *objects.ID        `json:"ours"`
	Theirs     *objects.ID        `json:"theirs"`
	Kind       merge.ConflictKind `json:"kind"`
	Key        bool               `json:"key,omitempty"`
	OursPath   Text               `json:"ours_path,omitempty"`
	TheirsPath Text               `json:"theirs_path,omitempty"`
	*TextConflict
}

// TextConflict is the whole file with markers, and each side's unified diff from the base.
type TextConflict struct {
	Markers    Text `json:"markers"`
	DiffOurs   Text `json:"diff_ours"`
	DiffTheirs Text `json:"diff_theirs"`
}

// merge gives conflicts as a reply, not as an error.
func (s *Service) merge(ctx context.Context, r MergeRequest) (MergeReply, error) {
	if err := require("ours", r.Ours); err != nil {
		return MergeReply{}, err
	}
	if err := require("theirs", r.Theirs); err != nil {
		return MergeReply{}, err
	}
	prefer, err := merge.ParseSide(r.Prefer)
	if err != nil {
		return MergeReply{}, fault.Invalid(err)
	}
	o := repo.MergeOptions{Base: string(r.Base), Prefer: prefer, AllowUnrelatedHistories: r.AllowUnrelatedHistories}
	merged, err := s.Store.Merge(ctx, string(r.Ours), string(r.Theirs), o)
	if err != nil {
		return MergeReply{}, err
	}
	return MergeReplyOf(merged)
}

// MergeReplyOf translates m, reading the files of its text conflicts.
func MergeReplyOf(m repo.Merged) (reply MergeReply, err error) {
	reply = MergeReply{
		Status: Merged, Version: VersionOf(m.Revision), Conflicts: List(m.Conflicts, conflictOf),
		Neighbours: List(m.Neighbours, TextOf), RenameLimits: m.RenameLimits,
	}
	for i, c := range m.Conflicts {
		reply.Status = Conflicted
		if c.Kind == merge.ConflictText {
			if reply.Conflicts[i].TextConflict, err = readConflict(c, m.Open); err != nil {
				return MergeReply{}, err
			}
		}
	}
	return reply, nil
}

func conflictOf(c repo.Conflict) Conflict {
	id := func(e *objects.Entry) *objects.ID {
		if e == nil {
			return nil
		}
		return &e.ID
	}
	return Conflict{
		Path:         Text(c.Path),
		Base:         id(c.Base),
		Ours:         id(c.Ours),
		Theirs:       id(c.Theirs),
		Kind:         c.Kind,
		Key:          c.Key,
		OursPath:     Text(c.OursPath),
		TheirsPath:   Text(c.TheirsPath),
		TextConflict: nil,
	}
}

func readConflict(c repo.Conflict, open merge.Opener) (*TextConflict, error) {
	var markers, base, ours, theirs []byte
	for _, side := range []struct {
		entry *objects.Entry
		text  *[]byte
	}{{c.Merged, &markers}, {c.Base, &base}, {c.Ours, &ours}, {c.Theirs, &theirs}} {
		if side.entry == nil {
			continue
		}
		text, _, err := open.ReadText(c.Path, *side.entry, true)
		if err != nil {
			return nil, err
		}
		*side.text = text
	}
	return &TextConflict{
		Markers:    Text(markers),
		DiffOurs:   Text(patch.Unified(base, ours, "original", "ours")),
		DiffTheirs: Text(patch.Unified(base, theirs, "original", "theirs")),
	}, nil
}
