package script

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/repo"
)

// ErrBusy means that no more executions can start for now.
var ErrBusy = errors.New("too many executions are running")

type ownerKey struct{}

// WithOwner identifies the caller. An execution can be listed, read and cancelled only
// under the owner that started it. The owner is compared, and never shown or stored.
func WithOwner(ctx context.Context, owner string) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

func ownerOf(ctx context.Context) string {
	owner, _ := ctx.Value(ownerKey{}).(string)
	return owner
}

// Runner runs scripts on one store. It is safe for concurrent use.
type Runner struct {
	store  *repo.Store
	limits Config
	active sync.WaitGroup

	mu         sync.Mutex
	closed     bool
	running    int
	executions map[string]*execution
	finished   []string // ids, in the order in which they will be forgotten
}

// NewRunner returns a runner, which must be closed before s is.
func NewRunner(s *repo.Store, c Config) *Runner {
	return &Runner{store: s, limits: c.withDefaults(), executions: map[string]*execution{}}
}

// Close cancels the executions that are running, and waits for them to end.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	for _, e := range r.executions {
		e.cancel(errCancelled)
	}
	r.mu.Unlock()
	r.active.Wait()
}

// Start begins an execution, which keeps the values of ctx but outlives it.
func (r *Runner) Start(ctx context.Context, q StartRequest) (Started, error) {
	limits, err := r.limits.forRequest(q)
	if err != nil {
		return Started{}, err
	}
	if err := r.reserve(); err != nil {
		return Started{}, err
	}
	e, err := begin(ctx, r.store, q, limits)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.release()
		return Started{}, err
	}
	ctx, e.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if r.closed {
		e.cancel(errCancelled)
	}
	r.executions[e.id] = e
	go func() {
		final := e.run(ctx, q.Code)
		r.share(ctx, e, final)
		r.finish(e, final)
	}()
	return Started{ID: e.id, Warning: e.state.Warning}, nil
}

func (r *Runner) reserve() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return fault.New(ErrBusy, "snap is shutting down, and starts no more executions")
	case r.running >= r.limits.Running:
		return fault.New(ErrBusy, "the limit of %d running executions is reached; wait for one to end, or cancel one", r.limits.Running)
	}
	r.running++
	r.active.Add(1)
	return nil
}

// release undoes reserve. The caller holds r.mu.
func (r *Runner) release() {
	r.running--
	r.active.Done()
}

func (r *Runner) finish(e *execution, final Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.state = final
	e.cancel(nil)
	close(e.done)
	r.finished = append(r.finished, e.id)
	if len(r.finished) > r.limits.Records {
		delete(r.executions, r.finished[0])
		r.finished = r.finished[1:]
	}
	r.release()
}

// find returns an execution, provided that the caller started it.
func (r *Runner) find(ctx context.Context, id string) (*execution, error) {
	r.mu.Lock()
	e := r.executions[strings.ToLower(id)]
	r.mu.Unlock()
	if e == nil {
		var err error
		if e, err = r.findShared(ctx, strings.ToLower(id)); err != nil {
			return nil, err
		}
	}
	switch {
	case e == nil && kernel.Of(r.store).Ledger.IsBucket:
		return nil, fault.New(repo.ErrNotFound, "there is no execution %.64q; one that is still running is known only to the server that runs it", id)
	case e == nil:
		return nil, fault.New(repo.ErrNotFound, "there is no execution %.64q; only the last %d to end are remembered, until snap stops", id, r.limits.Records)
	case e.owner != ownerOf(ctx):
		return nil, errNotOwner(e.id)
	}
	return e, nil
}

func (r *Runner) state(e *execution) Execution {
	r.mu.Lock()
	defer r.mu.Unlock()
	return e.state
}

// Get returns an execution as it is now.
func (r *Runner) Get(ctx context.Context, q IDRequest) (Execution, error) {
	e, err := r.find(ctx, q.ID)
	if err != nil {
		return Execution{}, err
	}
	return r.state(e), nil
}

// Wait returns an execution once it has ended. If ctx ends first, the execution goes on.
func (r *Runner) Wait(ctx context.Context, q IDRequest) (Execution, error) {
	e, err := r.find(ctx, q.ID)
	if err != nil {
		return Execution{}, err
	}
	return r.wait(ctx, e)
}

func (r *Runner) wait(ctx context.Context, e *execution) (Execution, error) {
	select {
	case <-e.done:
		return r.state(e), nil
	case <-ctx.Done():
		return r.state(e), ctx.Err()
	}
}

// List returns the caller's executions that are remembered.
func (r *Runner) List(ctx context.Context, _ struct{}) (List, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]Summary, 0, len(r.executions))
	for _, e := range r.executions {
		if e.owner == ownerOf(ctx) {
			all = append(all, e.state.Summary)
		}
	}
	slices.SortFunc(all, func(a, b Summary) int { return a.StartedAt.Compare(b.StartedAt) })
	return List{all}, nil
}

// Cancel stops an execution and waits for it to end. That it ended by itself first is no error.
func (r *Runner) Cancel(ctx context.Context, q IDRequest) (Cancelled, error) {
	e, err := r.find(ctx, q.ID)
	if err != nil {
		return Cancelled{}, err
	}
	wasRunning := r.state(e).Status == Running
	e.cancel(errCancelled)
	final, err := r.wait(ctx, e)
	if err != nil {
		return Cancelled{}, err
	}
	if !wasRunning || final.Status != Interrupted {
		return Cancelled{Error: new("the execution has already ended, as " + string(final.Status))}, nil
	}
	return Cancelled{OK: true}, nil
}
