package repo

import (
	"context"
	"path/filepath"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// fileSet is where a Dir's files are: on disk, or staged behind a mount. [workdir.Dir] has the contracts.
type fileSet interface {
	Capture(context.Context, objects.ReadWriter, workdir.Options) (workdir.Captured, error)
	Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error)
	Apply(ctx context.Context, r objects.Reader, from, to objects.Snapshot) ([]workdir.Skipped, error)
}

// stagedFiles is a mount's fileSet, which can drop its own copy of what has been committed.
type stagedFiles interface {
	fileSet
	Settle(committed objects.Snapshot, at int64) error
}

// files names its work task in progress reports.
func (d *Dir) files(task string) fileSet {
	if d.mounted {
		return d.staged
	}
	files := plainFiles(d.root, task, d.store.settings, d.store.options)
	files.Cache, files.Clock = d.file("statcache"), workdir.ClockPath(d.root)
	own := []string{d.store.options.Home, d.store.path}
	mounts, _ := mountRecords(d.store.options.Home) // Then a mount in here is captured like any directory.
	for _, m := range mounts {
		if !m.Parked {
			own = append(own, string(m.Dir))
		}
	}
	for _, path := range own {
		if rel, err := filepath.Rel(d.root, path); err == nil && filepath.IsLocal(rel) {
			files.Private = append(files.Private, rel)
		}
	}
	return files
}

// plainFiles is any directory, with no cache.
func plainFiles(root, task string, settings config.Settings, o Options) *workdir.Dir {
	return &workdir.Dir{
		Root: root, ExecutableOnly: settings.Modes == config.ModesExecutable,
		Expect:   func(bytes int64) { o.Progress(Progress{Task: task, ExpectedBytes: bytes}) },
		Progress: func(files int, bytes int64) { o.Progress(Progress{Task: task, Files: files, Bytes: bytes}) },
	}
}

// unstage tells a mount that its base is now at. If that fails, it only goes on holding bytes twice.
func (d *Dir) unstage(at Revision) {
	if !d.mounted || at.IsZero() {
		return
	}
	c, err := d.store.readCommit(at.Commit)
	if err != nil {
		return
	}
	if content, err := at.snapshot(d.store.packs); err == nil {
		_ = d.staged.Settle(content, c.Committer.When.UnixNano())
	}
}
