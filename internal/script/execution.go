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

	"github.com/snap/snap/internal/redact"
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
	id := strings.ToLower(rand.Text())
	now := time.Now().UTC()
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

// spanArgs is the start of the code, then the tags. The code is masked whole, since the start of a credential may not look like one.
func spanArgs(q StartRequest) []string {
	args := []string{clip(redact.Text(q.Code), 1024)}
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
	span.Status = status
	span.ExitCode = 1
	_, err := s.LogSpan(ctx, span)
	return err
}

// run carries the script out, and returns its final state.
func (e *execution) run(ctx context.Context, code string) Execution {
	timed, stop := context.WithTimeoutCause(ctx, e.limits.Timeout,
		fmt.Errorf("%w after %v; execution_timeout_secs allows more", errTimedOut, e.limits.Timeout))
	defer stop()
	ctx = context.WithoutCancel(ctx)
	result, made, err := e.evaluateAndPublish(ctx, timed, code)
	_ = e.workspace.Close() // it only drops what was not published
	e.workspace = nil

	final := e.state
	spanStatus := objects.SpanInterrupted
	switch {
	case err == nil:
		final.Status = Completed
		final.Result = &result
		final.FS = new(made.CA.String())
		final.Commit = new(made.Commit.String())
	case errors.Is(err, errCancelled):
		final.Status = Interrupted
	case errors.Is(err, errTimedOut):
		final.Status = TimedOut
	default:
		final.Status = Failed
		spanStatus = objects.SpanFailed
	}
	if err != nil {
		final.Error = new(errors.Join(err, logFailure(ctx, e.store, e.span, spanStatus)).Error())
	}
	final.CompletedAt = new(time.Now().UTC())
	return final
}

// evaluateAndPublish runs the script until timed ends. Publishing uses ctx, so that a script which has succeeded is not lost.
func (e *execution) evaluateAndPublish(ctx, timed context.Context, code string) (result string, made repo.Revision, err error) {
	result, err = evaluate(timed, code, e.workspace, &e.console, e.limits)
	if err != nil {
		return "", repo.Revision{}, err
	}
	// With no base there is no commit to stand for an unchanged snapshot, so one is made.
	o := repo.PublishOptions{Detach: true, Span: &e.span, AllowEmpty: e.workspace.Base().IsZero()}
	if _, err := e.workspace.Publish(ctx, o); err != nil && !errors.Is(err, repo.ErrUnchanged) {
		return "", repo.Revision{}, err
	}
	return result, e.workspace.Base(), nil
}
