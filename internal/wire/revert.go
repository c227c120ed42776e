package wire

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type revertRequest struct {
	Commit Text   `json:"commit,omitempty" jsonschema:"the commit to undo; with none of commit, of_run and to, the label's last"`
	OfRun  Text   `json:"of_run,omitempty" jsonschema:"undo every commit of this run"`
	To     Text   `json:"to,omitempty" jsonschema:"undo everything since this tag, label or id"`
	Paths  []Text `json:"paths,omitempty" jsonschema:"undo only what lies within these"`
	Prefer string `json:"prefer,omitempty" jsonschema:"in a conflict, ours keeps the later work and theirs undoes it too"`
	DryRun bool   `json:"dry_run,omitempty" jsonschema:"list what would change, and change nothing"`
	Target
}

// subject is what the request names to undo, if anything.
func (r revertRequest) subject() Text { return cmp.Or(r.Commit, r.OfRun, r.To) }

// outcome is Changed under another name. Embedded by its own, it would hide its field Changed from the schema.
type outcome = Changed

type revertReply struct {
	outcome
	*Preview
}

// Preview is the first page of what a dry run would change. The reply's Files counts it all.
type Preview struct {
	DryRun  bool     `json:"dry_run"`
	Changes []Change `json:"changes"`
	Keys    []Change `json:"keys"`
}

func (s *Service) revert(ctx context.Context, r revertRequest) (revertReply, error) {
	if r.DryRun {
		return observe(ctx, s, "fs_revert", r.Run, func() (revertReply, error) { return s.previewRevert(ctx, r) }, r.subject(), "dry_run")
	}
	changed, err := s.publish(ctx, "fs_revert", r.Target, func(o repo.PublishOptions) (repo.Published, error) {
		what, err := s.revertOptions(ctx, r)
		if err != nil {
			return repo.Published{}, err
		}
		done, err := s.Store.Revert(ctx, string(r.Label), what, o)
		return repo.Published{Move: repo.Move{Label: done.Label, To: done.To, Repeated: done.Repeated}, Tally: done.Tally}, err
	}, r.subject())
	return revertReply{outcome: changed}, err
}

func (s *Service) previewRevert(ctx context.Context, r revertRequest) (revertReply, error) {
	what, err := s.revertOptions(ctx, r)
	if err != nil {
		return revertReply{}, err
	}
	if r.Expected != "" {
		// An empty edit checks what is expected, and commits nothing.
		_, err := s.Store.Edit(ctx, string(r.Label), repo.PublishOptions{Expected: string(r.Expected)}, func(*repo.Workspace) error { return nil })
		if err != nil && !errors.Is(err, repo.ErrUnchanged) {
			return revertReply{}, err
		}
	}
	planned, err := s.Store.Revert(ctx, string(r.Label), what, repo.PublishOptions{})
	if err != nil && !errors.Is(err, repo.ErrUnchanged) {
		return revertReply{}, err
	}
	head, err := s.Store.Label(ctx, string(r.Label))
	if err != nil {
		return revertReply{}, err
	}
	return revertReply{
		outcome: Changed{
			Head:  Head{Label: Text(head.Name), Version: VersionOf(head.Revision)},
			Run:   Text(cmp.Or(string(r.Run), s.Run, readsRun)),
			Files: tallyOf(planned.Diff.Changes),
		},
		Preview: &Preview{
			DryRun:  true,
			Changes: List(pageOf(Paging{}, planned.Diff.Changes), ChangeOf),
			Keys:    List(pageOf(Paging{}, planned.Diff.Keys), ChangeOf),
		},
	}, nil
}

// tallyOf counts a rename as a commit's tally does: as a deletion and an addition.
func tallyOf(changes []repo.Change) Tally {
	var t Tally
	for _, c := range changes {
		switch {
		case c.OldPath != "":
			t.Deleted++
			t.Added++
		case !c.From.Exists():
			t.Added++
		case !c.To.Exists():
			t.Deleted++
		default:
			t.Modified++
		}
	}
	return t
}

func (s *Service) revertOptions(ctx context.Context, r revertRequest) (repo.RevertOptions, error) {
	prefer, err := merge.ParseSide(r.Prefer)
	if err != nil {
		return repo.RevertOptions{}, fault.Invalid(err)
	}
	if slices.Contains(r.Paths, "") {
		return repo.RevertOptions{}, badRequest("one of `paths` is empty; leave the field out to undo every path")
	}
	paths, err := s.treePaths(r.Paths)
	if err != nil {
		return repo.RevertOptions{}, err
	}
	if err := s.requireExplicitSubject(ctx, r); err != nil {
		return repo.RevertOptions{}, err
	}
	return repo.RevertOptions{Commit: string(r.Commit), Run: string(r.OfRun), To: string(r.To), Paths: paths, Prefer: prefer, DryRun: r.DryRun}, nil
}

// requireExplicitSubject refuses to guess what "the last commit" means in a working directory. Edits to the
// files are committed before each call, so it may be one that the caller has never heard of.
func (s *Service) requireExplicitSubject(ctx context.Context, r revertRequest) error {
	if s.Dir == nil || r.subject() != "" {
		return nil
	}
	if _, err := s.Store.Receipt(ctx, r.RequestID); r.RequestID != "" && err == nil {
		return nil
	}
	last, err := s.Store.ReadCommit(ctx, cmp.Or(string(r.Label), "HEAD"))
	if err != nil || last.Span != nil {
		return nil // Revert has its own words for a label that cannot be read.
	}
	return badRequest("the last commit, %s (%q), was not made by a tool call; say what to undo with `commit` or `of_run`",
		last.ID.Short(), words.Subject(last.Message))
}
