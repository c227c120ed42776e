package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/fault"
)

// ErrBusy reports that someone else holds a lock.
var ErrBusy = errors.New("the lock is held")

// longWait is how long a wait for a lock lasts before its [Watcher] hears of it.
const longWait = time.Second

// Lock is a lock on a file of its own, held by the OS, so that a killed process
// leaves none behind. Two Locks on one path exclude each other even within a process.
type Lock struct {
	file    *os.File
	release sync.Once
}

// Watcher hears that a wait for a lock has grown long, and who is likely to hold the lock.
// The wait is given up if the context that it returns ends. done is called when the wait is over.
type Watcher func(holder string) (giveUp context.Context, done context.CancelFunc)

type watcherKey struct{}

// WithWatcher has w hear of the long waits under ctx, even in work that ctx cannot cancel.
func WithWatcher(ctx context.Context, w Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, w)
}

// WaitExclusive waits for the only hold on path, or until ctx ends. A lock that is
// free is taken whatever the state of ctx. holder completes the words "waiting for".
func (d Disk) WaitExclusive(ctx context.Context, path, holder string) (*Lock, error) {
	return d.wait(ctx, path, unix.LOCK_EX, holder)
}

// WaitShared is [Disk.WaitExclusive] for a hold that conflicts only with exclusive ones.
func (d Disk) WaitShared(ctx context.Context, path, holder string) (*Lock, error) {
	return d.wait(ctx, path, unix.LOCK_SH, holder)
}

// TryExclusive is [Disk.WaitExclusive], but fails with [ErrBusy] rather than wait.
func (d Disk) TryExclusive(path string) (*Lock, error) {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return try(path, unix.LOCK_EX)
}

// TryShared is [Disk.WaitShared], but fails with [ErrBusy] rather than wait. It makes no folder.
func TryShared(path string) (*Lock, error) { return try(path, unix.LOCK_SH) }

func try(path string, how int) (*Lock, error) {
	lock, err := openLock(path)
	if err != nil {
		return nil, err
	}
	if err := flock(lock.file, how|unix.LOCK_NB); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

func (d Disk) wait(ctx context.Context, path string, how int, holder string) (*Lock, error) {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if lock, err := try(path, how); !errors.Is(err, ErrBusy) {
		return lock, err
	}
	lock, err := openLock(path)
	if err != nil {
		return nil, err
	}
	// Polling would starve beside a busy lock, and a blocked flock(2) cannot be called off.
	// So the call is left to finish by itself, and what it then gets is given back.
	taken, abandoned := make(chan error), make(chan struct{})
	go func() {
		select {
		case taken <- flock(lock.file, how):
		case <-abandoned:
			lock.Release()
		}
	}()
	defer close(abandoned)

	long := time.NewTimer(longWait)
	defer long.Stop()
	giveUp := context.Background()
	for {
		select {
		case err := <-taken:
			if err != nil {
				lock.Release()
				return nil, err
			}
			return lock, nil
		case <-long.C:
			if watch, ok := ctx.Value(watcherKey{}).(Watcher); ok {
				var done context.CancelFunc
				giveUp, done = watch(holder)
				defer done() // The timer fires only once.
			}
		case <-ctx.Done():
			return nil, errStoppedWaiting(holder, ctx.Err())
		case <-giveUp.Done():
			return nil, errStoppedWaiting(holder, giveUp.Err())
		}
	}
}

// errStoppedWaiting wraps a context's error without its words, which mean nothing to a person.
func errStoppedWaiting(holder string, cause error) error {
	if errors.Is(cause, context.DeadlineExceeded) {
		return fault.New(cause, "ran out of time waiting for %s", holder)
	}
	return fault.New(cause, "stopped waiting for %s", holder)
}

// openLock opens the file for writing if it may, since NFS gives an exclusive lock only then.
func openLock(path string) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		if err := Touch(path); err != nil {
			return nil, err
		}
		file, err = os.OpenFile(path, os.O_RDWR, 0)
	}
	if err != nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, err
	}
	return &Lock{file: file}, nil
}

func flock(f *os.File, how int) error {
	for {
		switch err := unix.Flock(int(f.Fd()), how); {
		case err == nil:
			return nil
		case errors.Is(err, unix.EWOULDBLOCK):
			return ErrBusy
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: "lock", Path: f.Name(), Err: err}
		}
	}
}

// Release gives the lock up. It may be called twice, and on nil.
func (l *Lock) Release() {
	if l == nil {
		return
	}
	l.release.Do(func() {
		// A child that has been forked, and has yet to run its program, shares the descriptor.
		_ = flock(l.file, unix.LOCK_UN)
		_ = l.file.Close() // Nothing was written.
	})
}
