package testenv

import (
	"os"
	"sync"
	"testing"

	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/test/assert"
)

// NeedWatcher skips the test unless a watcher can run in the temporary folder.
func NeedWatcher(t testing.TB) {
	t.Helper()
	if err := watch.Supports(t.TempDir()); err != nil {
		t.Skipf("no watcher can run in the temporary folder: %v", err)
	}
}

// WatcherStarter returns a function that runs a watcher in this process, at a place and otherwise as o says. Each ends with the test.
func WatcherStarter(t testing.TB, o watch.Options) func(watch.Place) error {
	NeedWatcher(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	return func(place watch.Place) error {
		o := o
		o.Place = place
		running.Go(func() {
			if err := watch.Serve(t.Context(), o); err != nil && t.Context().Err() == nil {
				t.Errorf("the watcher failed: %v", err)
			}
		})
		return nil
	}
}

// Watch returns a client that starts a watcher of root when it first asks for changes.
func Watch(t testing.TB, root string, o watch.Options) *watch.Client {
	folder := t.TempDir()
	place := watch.Place{Root: root, Socket: folder + "/socket", Store: folder + "/store", IsLocal: true}
	assert.NoError(t, os.Mkdir(place.Store, 0o700))
	return &watch.Client{Place: place, Start: WatcherStarter(t, o), Eager: true}
}
