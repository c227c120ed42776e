package worktree

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/rawjson"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Files is where a directory's files are: on disk, or staged behind a mount. [workdir.Dir] has the contracts.
type Files interface {
	Capture(context.Context, objects.ReadWriter, workdir.Options) (workdir.Captured, error)
	Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error)
	Apply(ctx context.Context, r objects.Reader, from, to objects.Snapshot) ([]workdir.Skipped, error)
}

// MountedFiles is the files of a mount, which can drop its own copy of what has been committed.
type MountedFiles interface {
	Files
	Settle(committed objects.Snapshot, at int64) error
}

// OnMount returns the working directory of a mount at root, for the process that serves it or ends it.
// The workspace must have its state.
func OnMount(env Env, root string, files MountedFiles) *Dir {
	d := newDir(env, root, home.MountWorkspace(root))
	d.mount = files
	return d
}

// MountState returns the state of the mount at root. If it has none, that is a new one at start, which is not yet written.
func MountState(ctx context.Context, env Env, root string, start dirstate.Position) (state dirstate.State, isNew bool, err error) {
	d := newDir(env, root, home.MountWorkspace(root))
	d.unsaved = dirstate.State{Path: rawjson.String(root), Position: start}
	_, found, err := d.read()
	if err != nil {
		return dirstate.State{}, false, err
	}
	state, err = d.Load(ctx)
	return state, !found, err
}

// files returns the directory's files. task names the work in reports of progress.
func (d *Dir) files(task string) Files {
	if d.IsMount() {
		return d.mount
	}
	files := PlainFiles(d.root, task, *d.Settings, d.Ledger.Report)
	files.Disk = d.folder.Disk
	files.Cache = d.folder.StatCache()
	files.Clock = workdir.ClockPath(d.root)
	files.Own = d.ownFolders()
	files.Baseline = d.folder.Baseline()
	d.useWatcher(files)
	return d.partial(files)
}

// ownFolders lists snap's own folders, mounts and other working directories that lie inside the directory.
func (d *Dir) ownFolders() []string {
	own := append(d.nested(), d.Home.Path, d.Ledger.Folder.Path)
	mounts, _ := d.Home.Mounts() // If they cannot be listed, a mount in here is captured like any directory.
	for _, m := range mounts {
		if !m.Parked {
			own = append(own, string(m.Dir))
		}
	}
	var inside []string
	if overlooked := d.overlooked.Load(); overlooked != nil {
		inside = slices.Clone(*overlooked)
	}
	for _, path := range own {
		if rel, err := filepath.Rel(d.root, path); err == nil && filepath.IsLocal(rel) {
			inside = append(inside, rel)
		}
	}
	return inside
}

// overlookMountPoints keeps some empty folders out of every capture, until done is called.
// Codex's sandbox makes them for as long as a command runs, so another call's hook may meet them.
func (d *Dir) overlookMountPoints() (done func()) {
	names := slices.DeleteFunc([]string{".agents", ".aws", ".codex"}, func(name string) bool {
		if d.IsMount() {
			return true
		}
		entries, err := os.ReadDir(filepath.Join(d.root, name))
		return err != nil || len(entries) > 0
	})
	d.overlooked.Store(&names)
	return func() { d.overlooked.Store(nil) }
}

// PlainFiles is any directory, with no cache.
func PlainFiles(root, task string, settings config.Settings, r report.Reporter) *workdir.Dir {
	return &workdir.Dir{
		Root:           root,
		ExecutableOnly: settings.Modes == config.ModesExecutable,
		Expect:         func(bytes int64) { r.Progress(report.Progress{Task: task, ExpectedBytes: bytes}) },
		Progress:       func(files int, bytes int64) { r.Progress(report.Progress{Task: task, Files: files, Bytes: bytes}) },
	}
}

// Hash captures the files into store without their content, under the store's settings.
func (d *Dir) Hash(ctx context.Context, store objects.ReadWriter, o workdir.Options) (workdir.Captured, error) {
	o, view, err := d.withRules(ctx, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	o.HashOnly = true
	now, err := d.files("reading").Capture(ctx, store, o)
	if err != nil {
		return workdir.Captured{}, err
	}
	now, _, err = d.admitTracked(ctx, store, o, now, view, admitPublic)
	return now, err
}

// unstage tells a mount that its base is now at. If that fails, it only goes on holding bytes twice.
func (d *Dir) unstage(ctx context.Context, at objects.Revision) {
	if !d.IsMount() || at.IsZero() {
		return
	}
	c, err := d.Ledger.Graph(ctx).Read(at.Commit)
	if err != nil {
		return
	}
	if content, err := objects.SnapshotOf(d.Ledger.Objects(ctx), at); err == nil {
		_ = d.mount.Settle(content, c.Committer.When.UnixNano())
	}
}

// Opener reads from the store what it holds, and the rest from the files under root.
func Opener(r objects.Reader, root string) merge.Opener {
	stored := merge.StoreOpener(r)
	return func(path string, e objects.Entry, old bool) (io.ReadCloser, error) {
		if old || objects.CheckBlob(r, e.Blob()) == nil {
			return stored(path, e, old)
		}
		return (&workdir.Dir{Root: root}).Open(path)
	}
}

// Failures words the first few paths that could not be read or written, or returns "".
func Failures(list []workdir.Skipped) string {
	var failed []string
	for _, s := range list {
		if s.Failed {
			failed = append(failed, fmt.Sprintf("%q (%s)", s.Path, s.Reason))
		}
	}
	return words.Some(failed)
}

// StoreWorkingFiles stores whatever the store's working directories hold and it lacks, to mend damage.
// It does what it can, and the check that follows reports the rest.
func StoreWorkingFiles(ctx context.Context, env Env) {
	workspaces, _ := env.Ledger.Folder.Workspaces()
	b, err := env.Ledger.Begin(ctx)
	if err != nil {
		return
	}
	defer b.Close()
	for _, w := range workspaces {
		state, err := newDir(env, "", w.ID).Load(ctx)
		if err != nil || state.Identity == "" || state.IsGone() {
			continue
		}
		d := newDir(env, string(state.Path), w.ID)
		files := d.files("reading")
		// The base says which ignored files are tracked, and may be readable only once the rest is stored.
		o, _, err := d.withRules(ctx, workdir.Options{Base: objects.EmptySnapshot(), Distrust: true})
		if err != nil {
			break
		}
		for range 2 {
			if now, err := files.Capture(ctx, b, o); err == nil {
				_, _ = objects.WriteSnapshot(b, now.Snapshot)
			}
			o.Base, err = state.Tracked(b)
			if err != nil {
				break
			}
		}
	}
	_ = b.Sync()
}
