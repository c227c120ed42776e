package worktree

import (
	"fmt"

	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
)

func (env Env) newWatcher(root string) *watch.Client {
	place := watch.Place{Root: root, Socket: env.Home.WatcherSocket(root), Store: env.Ledger.Folder.Path, IsLocal: !env.Ledger.Packs.IsRemote()}
	start := func(place watch.Place) error {
		if err := env.Home.MakeWatchersFolder(); err != nil {
			return err
		}
		return env.StartWatcher(place)
	}
	return &watch.Client{Place: place, Start: start, Eager: env.Settings.Watch.Verify}
}

// Watcher reaches the directory's watcher, which may not be running.
func (d *Dir) Watcher() *watch.Client { return d.watcher }

func (d *Dir) isWatched() bool {
	return d.StartWatcher != nil && d.Settings.Watch.Enabled && !d.IsMount() && !d.throwaway
}

// useWatcher has the scans of files ask the watcher, unless that is turned off.
func (d *Dir) useWatcher(files *workdir.Dir) {
	if d.isWatched() {
		files.Watcher = d.watcher
		files.Verify = d.Settings.Watch.Verify
	} else if d.StartWatcher != nil {
		_ = d.watcher.Stop() // One may be left from before the setting changed.
	}
}

// canRelyOnUpkeep reports whether a watcher could look after the store, and no other machine's snap reads its folder.
func (d *Dir) canRelyOnUpkeep() bool {
	return d.isWatched() && !d.mayShareState() && watch.Supports(d.root) == nil
}

// WhyUnwatched says why a directory that has no watcher has none.
func (d *Dir) WhyUnwatched() string {
	if d.IsMount() {
		return "a mount knows its own changes"
	}
	if !d.Settings.Watch.Enabled {
		return "watch.enabled is false"
	}
	if err := watch.Supports(d.root); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("one starts when a command has looked at %s or more", words.Count(watch.WorthWatching, "file"))
}
