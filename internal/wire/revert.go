package wire

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/repo"
)

type revertRequest struct {
	Commit Text   `json:"commit,omitempty" jsonschema:"the commit to undo; if nothing is named, the last step"`
	Span   Text   `json:"span,omitempty" jsonschema:"undo the step that has this span id, as explain and show_run give it"`
	Prompt bool   `json:"prompt,omitempty" jsonschema:"undo the last prompt that changed anything"`
	Shared bool   `json:"shared,omitempty" jsonschema:"also undo the changes that something else may have made"`
	OfRun  Text   `json:"of_run,omitempty" jsonschema:"undo every commit of this run"`
	To     Text   `json:"to,omitempty" jsonschema:"undo everything since this tag, label or id"`
	Paths  []Text `json:"paths,omitempty" jsonschema:"undo only what lies within these"`
	Prefer string `json:"prefer,omitempty" jsonschema:"in a conflict, ours keeps the later work and theirs undoes it too"`
	DryRun bool   `json:"dry_run,omitempty" jsonschema:"list what would change, and change nothing"`
	Target
}

// subject is what the request names to undo, if anything.
func (r revertRequest) subject() Text { return cmp.Or(r.Commit, r.Span, r.OfRun, r.To) }

// outcome is Changed under another name. Embedded by its own, it would hide its field Changed from the schema.
type outcome = Changed

type revertReply struct {
	outcome
	*Preview
	Private *PrivateCount `json:"private,omitempty"`

	updates []repo.Update // What the call did to the working directory, even if it failed.
}

// PrivateCount is all that a caller learns of what a revert did to private files. A git folder counts as one.
type PrivateCount struct {
	Restored int `json:"restored" jsonschema:"how many private files of the working directory, such as ignored ones, are as they were again"`
	Left     int `json:"left" jsonschema:"how many could not be put back"`
}

// privateCountOf is nil if no private file was concerned.
func privateCountOf(u repo.PrivateUndo) *PrivateCount {
	count := PrivateCount{Restored: len(u.Changes), Left: len(u.Left)}
	for _, git := range u.Git {
		if len(git.Done) > 0 {
			count.Restored++
		}
		if len(git.Left) > 0 {
			count.Left++
		}
	}
	for _, step := range u.Expired {
		count.Left += step.Files
		if step.Git {
			count.Left++
		}
	}
	if count == (PrivateCount{}) {
		return nil
	}
	return &count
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
	var reply revertReply
	changed, err := s.publish(ctx, "fs_revert", r.Target, func(o repo.PublishOptions) (repo.Published, error) {
		done, updates, err := s.revertLabel(ctx, r, o)
		reply.Private = privateCountOf(done.Private)
		reply.updates = updates
		return repo.Published{Move: repo.Move{Label: done.Label, To: done.To, Repeated: done.Repeated}, Tally: done.Tally}, err
	}, r.subject())
	reply.outcome = changed
	return reply, err
}

// revertLabel does or previews the revert, in step with the working directory if there is one.
func (s *Service) revertLabel(ctx context.Context, r revertRequest, o repo.PublishOptions) (repo.Reverted, []repo.Update, error) {
	what, err := s.revertOptions(r)
	if err != nil {
		return repo.Reverted{}, nil, err
	}
	if s.Dir != nil {
		return s.Dir.RevertInStep(ctx, "fs_revert", string(r.Label), what, o)
	}
	done, err := s.Store.Revert(ctx, string(r.Label), what, o)
	return done, nil, err
}

func (s *Service) previewRevert(ctx context.Context, r revertRequest) (revertReply, error) {
	planned, updates, planErr := s.revertLabel(ctx, r, repo.PublishOptions{})
	reply := revertReply{updates: updates}
	if r.Expected != "" {
		// An empty edit checks what is expected, and commits nothing.
		_, err := s.Store.Edit(ctx, string(r.Label), repo.PublishOptions{Expected: string(r.Expected)}, func(*repo.Workspace) error { return nil })
		if err != nil && !errors.Is(err, repo.ErrUnchanged) {
			return reply, err
		}
	}
	if planErr != nil && !errors.Is(planErr, repo.ErrUnchanged) {
		return reply, planErr
	}
	head, err := s.Store.Label(ctx, string(r.Label))
	if err != nil {
		return reply, err
	}

	reply.outcome = Changed{
		Head:  Head{Label: Text(head.Name), Version: VersionOf(head.Revision)},
		Run:   Text(cmp.Or(string(r.Run), s.Run, readsRun)),
		Files: tallyOf(planned.Diff.Changes),
	}
	reply.Preview = fit(ctx, Paging{}, func(p Paging) *Preview {
		return &Preview{DryRun: true, Changes: List(pageOf(p, planned.Diff.Changes), ChangeOf), Keys: List(pageOf(p, planned.Diff.Keys), ChangeOf)}
	})
	reply.Private = privateCountOf(planned.Private)
	return reply, nil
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

func (s *Service) revertOptions(r revertRequest) (repo.RevertOptions, error) {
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
	o := repo.RevertOptions{
		Commit: string(r.Commit),
		Span:   string(r.Span),
		Run:    string(r.OfRun),
		To:     string(r.To),
		Paths:  paths,
		Prefer: prefer,
		DryRun: r.DryRun,
		Shared: r.Shared,
	}
	if r.Prompt {
		o.Prompt = repo.LastPrompt
	}
	return o, nil
}
