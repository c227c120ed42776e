package wire

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/snap/snap/internal/redact"
	"github.com/snap/snap/internal/script"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// readsRun groups the reads that name no run, so that they do not crowd the timeline.
const readsRun = "reads"

// Source is the part of a request that says what to read.
type Source struct {
	Label Text `json:"label,omitempty" jsonschema:"the label, or any tag or id, to read; the current label if absent"`
	Run   Text `json:"run,omitempty" jsonschema:"a name that groups this call with others of one task"`
}

// Target is the part of a request that says how to commit a change.
type Target struct {
	Label     Text   `json:"label,omitempty" jsonschema:"the label to change; the current one if absent"`
	Run       Text   `json:"run,omitempty" jsonschema:"a name that groups this call with others of one task, so that fs_revert can undo them together"`
	Message   Text   `json:"message,omitempty" jsonschema:"the commit's message; made up if absent"`
	Expected  Text   `json:"expected,omitempty" jsonschema:"fail unless the label is at this CA id or commit"`
	RequestID string `json:"request_id,omitempty" jsonschema:"any unique text; repeating the call with it returns the first outcome"`
}

// Changed is where a label stands after a change. If the label held that already, no commit is made.
type Changed struct {
	Head
	Changed  bool  `json:"changed"`
	Repeated bool  `json:"repeated,omitempty"` // it is the outcome of an earlier call
	Run      Text  `json:"run"`
	Files    Tally `json:"files"`
}

func (s *Service) begin(name string, run Text, args ...Text) objects.Span {
	return objects.Span{
		Run: cmp.Or(string(run), s.Run), Name: name, Start: time.Now(),
		Args: List(args, spanArg),
	}
}

// spanArg masks an argument before it shortens it, since the start of a credential may not look like one.
func spanArg(arg Text) string {
	text := masked(arg)
	return text[:min(len(text), 4096)]
}

// masked is text without its credentials. The message of a commit that has a span needs no help from it.
func masked(text Text) string { return redact.Text(string(text)) }

// end logs a span that made no commit, and passes on the call's error. A bad run name
// fails the call, but a store that cannot be written can still be read.
func (s *Service) end(ctx context.Context, span *objects.Span, err error) error {
	if err != nil {
		span.Status = objects.SpanFailed
		span.ExitCode = 1
	}
	logged, logErr := s.Store.LogSpan(ctx, *span)
	*span = logged
	if err == nil && errors.Is(logErr, repo.ErrInvalid) {
		return logErr
	}
	return err
}

// observe runs a call that changes nothing as a span.
func observe[Reply any](ctx context.Context, s *Service, name string, run Text, call func() (Reply, error), args ...Text) (Reply, error) {
	span := s.begin(name, run, args...)
	span.Run = cmp.Or(span.Run, readsRun)
	reply, err := call()
	return reply, s.end(ctx, &span, err)
}

// look is observe for a call on one snapshot.
func look[Reply any](ctx context.Context, s *Service, name string, from Source, call func(*repo.Snapshot) (Reply, error), args ...Text) (Reply, error) {
	return observe(ctx, s, name, from.Run, func() (none Reply, err error) {
		rev, err := s.revision(ctx, from.Label)
		if err != nil {
			return none, err
		}
		snapshot, err := s.Store.Snapshot(ctx, rev)
		if err != nil {
			return none, err
		}
		return call(snapshot.WithContext(ctx))
	}, args...)
}

// lookAt is look for a call on one path, which it passes on as from the snapshot's root.
func lookAt[Reply any](ctx context.Context, s *Service, name string, from Source, given Text, call func(at *repo.Snapshot, path string) (Reply, error)) (Reply, error) {
	return look(ctx, s, name, from, func(at *repo.Snapshot) (none Reply, err error) {
		path, err := s.treePath(given)
		if err != nil {
			return none, err
		}
		return call(at, path)
	}, given)
}

// revision reads no label as the current one, which before its first commit is the empty snapshot.
func (s *Service) revision(ctx context.Context, label Text) (string, error) {
	if label != "" {
		return string(label), nil
	}
	head, err := s.Store.Label(ctx, "")
	if errors.Is(err, repo.ErrNotFound) {
		return objects.EmptySnapshot().ID().String(), nil
	}
	return head.Name, err
}

// publish runs a call that makes one commit as a span.
func (s *Service) publish(ctx context.Context, name string, to Target, call func(repo.PublishOptions) (repo.Published, error), args ...Text) (Changed, error) {
	span, err := s.Store.PrepareSpan(s.begin(name, to.Run, args...))
	if err != nil {
		return Changed{}, err
	}
	p, err := call(repo.PublishOptions{Message: string(to.Message), Expected: string(to.Expected), RequestID: to.RequestID, Span: &span})
	reply := Changed{
		Head:     Head{Text(p.Label), VersionOf(p.To)},
		Changed:  true,
		Repeated: p.Repeated,
		Run:      Text(span.Run),
		Files:    Tally(p.Tally),
	}
	if errors.Is(err, repo.ErrUnchanged) {
		reply.Changed = false
		err = nil
		if p.To.IsZero() {
			var head repo.Label
			head, err = s.Store.Label(ctx, string(to.Label))
			reply.Head = Head{Text(head.Name), VersionOf(head.Revision)}
		}
	}
	if err != nil || p.Repeated || !reply.Changed {
		err = s.end(ctx, &span, err)
	}
	return reply, err
}

// edit is publish for a change to the files at paths, none of which may be empty.
func (s *Service) edit(ctx context.Context, name string, to Target, change func(w *repo.Workspace, paths []string) error, paths ...Text) (Changed, error) {
	return s.publish(ctx, name, to, func(o repo.PublishOptions) (repo.Published, error) {
		inTree, err := s.editablePaths(paths...)
		if err != nil {
			return repo.Published{}, err
		}
		return s.Store.Edit(ctx, string(to.Label), o, func(w *repo.Workspace) error { return change(w, inTree) })
	}, paths...)
}

func (s *Service) runJS(ctx context.Context, r script.StartRequest) (script.Started, error) {
	r.Run = cmp.Or(r.Run, s.Run)
	return s.Scripts.Start(ctx, r)
}
