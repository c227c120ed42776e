package disk

import (
	"errors"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrBusy reports that someone else holds a lock.
var ErrBusy = errors.New("the lock is held")

// Lock is a lock on a file of its own, held by the OS, so that a killed process
// leaves none behind. Two Locks on one path exclude each other even within a process.
type Lock struct{ file *flock.Flock }

// Exclusive waits for the only hold on path.
func Exclusive(path string) (*Lock, error) { return acquire(path, (*flock.Flock).Lock) }

// Shared waits for a hold on path that only [Exclusive] conflicts with.
func Shared(path string) (*Lock, error) { return acquire(path, (*flock.Flock).RLock) }

// TryExclusive is [Exclusive], but fails with [ErrBusy] rather than wait.
func TryExclusive(path string) (*Lock, error) { return acquire(path, orBusy((*flock.Flock).TryLock)) }

// TryShared is [Shared], but fails with [ErrBusy] rather than wait. It makes no folder.
func TryShared(path string) (*Lock, error) {
	lock := &Lock{flock.New(path, flock.SetPermissions(0o666))}
	return lock, orBusy((*flock.Flock).TryRLock)(lock.file)
}

func orBusy(try func(*flock.Flock) (bool, error)) func(*flock.Flock) error {
	return func(f *flock.Flock) error {
		held, err := try(f)
		if err == nil && !held {
			return ErrBusy
		}
		return err
	}
}

func acquire(path string, take func(*flock.Flock) error) (*Lock, error) {
	if err := MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetPermissions(0o666))
	if err := take(file); err != nil {
		return nil, err
	}
	return &Lock{file}, nil
}

// Release gives the lock up. It may be called twice, and on nil.
func (l *Lock) Release() {
	if l != nil {
		_ = l.file.Unlock() // Closing the descriptor frees the lock even if this fails.
	}
}
