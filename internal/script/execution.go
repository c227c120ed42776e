package script

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

var (
	errCancelled = errors.New("the execution was cancelled")
	errTimedOut  = errors.New("the execution timed out")
)

// execution is one script, from its start until its record is forgotten.
type execution struct {
	id      string
	owner   string
	limits  Config
	console console
	cancel  context.CancelCauseFunc
	done    chan struct{}
	state   Execution // guarded by the runner's lock

	store     *repo.Store
	workspace *repo.Workspace // nil once it has ended
	span      objects.Span
}

func begin(ctx context.Context, s *repo.Store, q StartRequest, limits Config) (*execution, error) {
	id, now := strings.ToLower(rand.Text()), time.Now().UTC()
	span := objects.Span{ID: id, Run: q.Run, Name: "run_js", Args: spanArgs(q)}
	span, err := s.PrepareSpan(span)
	if err != nil {
		return nil, err
	}
	var w *repo.Workspace
	if q.FS == "" {
		w, err = s.EmptyWorkspace()
	} else {
		w, err = s.Workspace(ctx, q.FS)
	}
	if err != nil {
		return nil, errors.Join(err, logFailure(ctx, s, span, objects.SpanFailed))
	}
	state := Execution{Summary: Summary{ID: id, Status: Running, StartedAt: now}, Artifacts: []string{}}
	if q.FS != "" && w.Base().IsZero() {
		state.Warning = fmt.Sprintf("there is no label %q, so the script started from an empty snapshot", q.FS)
	}
	return &execution{
		id: id, owner: ownerOf(ctx), limits: limits, console: console{limit: limits.OutputBytes}, done: make(chan struct{}),
		state: state, store: s, workspace: w, span: span,
	}, nil
}

// spanArgs is the start of the code, then the tags.
func spanArgs(q StartRequest) []string {
	args := []string{clip(q.Code, 1024)}
	for _, name := range slices.Sorted(maps.Keys(q.Tags)) {
		args = append(args, name+"="+q.Tags[name])
	}
	return args
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func logFailure(ctx context.Context, s *repo.Store, span objects.Span, status objects.SpanStatus) error {
	span.Status, span.ExitCode = status, 1
	_, err := s.LogSpan(ctx, span)
	return err
}

// run carries the script out, and returns its final state.
func (e *execution) run(ctx context.Context, code string) Execution {
	timed, stop := context.WithTimeoutCause(ctx, e.limits.Timeout,
		fmt.Errorf("%w after %v; execution_timeout_secs allows more", errTimedOut, e.limits.Timeout))
	defer stop()
	result, err := evaluate(timed, code, e.workspace, &e.console, e.limits)

	ctx = context.WithoutCancel(ctx)
	var made repo.Revision
	if err == nil {
		made, err = e.publish(ctx)
	}
	_ = e.workspace.Close() // it only drops what was not published
	e.workspace = nil

	final, status := e.state, objects.SpanInterrupted
	switch {
	case err == nil:
		final.Status, final.Result = Completed, &result
		final.FS, final.Commit = new(made.CA.String()), new(made.Commit.String())
	case errors.Is(err, errCancelled):
		final.Status = Interrupted
	case errors.Is(err, errTimedOut):
		final.Status = TimedOut
	default:
		final.Status, status = Failed, objects.SpanFailed
	}
	if err != nil {
		final.Error = new(errors.Join(err, logFailure(ctx, e.store, e.span, status)).Error())
	}
	final.CompletedAt = new(time.Now().UTC())
	return final
}

func (e *execution) publish(ctx context.Context) (repo.Revision, error) {
	// With no base there is no commit to stand for an unchanged snapshot, so one is made.
	o := repo.PublishOptions{Detach: true, Span: &e.span, AllowEmpty: e.workspace.Base().IsZero()}
	if _, err := e.workspace.Publish(ctx, o); err != nil && !errors.Is(err, repo.ErrUnchanged) {
		return repo.Revision{}, err
	}
	return e.workspace.Base(), nil
}
