package history

import (
	"context"
	"errors"
	"time"
)

// ErrQueryTimeout reports a query that used up its time.
var ErrQueryTimeout = errors.New("the query took too long")

// budget is the time that a query may work for. It is paused while the caller
// deals with a row, so that a slow reader such as a pager does not use it up.
type budget struct {
	left    time.Duration
	resumed time.Time
	timer   *time.Timer
}

// withBudget returns a context that ends with [ErrQueryTimeout] once the budget is spent.
func withBudget(ctx context.Context, limit time.Duration) (context.Context, *budget, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	b := &budget{left: limit, resumed: time.Now(), timer: time.AfterFunc(limit, func() { cancel(ErrQueryTimeout) })}
	return ctx, b, func() {
		b.timer.Stop()
		cancel(nil)
	}
}

func (b *budget) pause() {
	b.left -= time.Since(b.resumed)
	if b.left > 0 {
		b.timer.Stop()
	}
}

func (b *budget) resume() {
	if b.left <= 0 {
		return
	}
	b.resumed = time.Now()
	b.timer.Reset(b.left)
}
