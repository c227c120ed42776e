package exec

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

var (
	// ErrNoLabel reports that a push was asked for, but the revision is not a label that can be read.
	ErrNoLabel = errors.New("there is no label to push to")
	// ErrNoFolder reports that the mounted snapshot lacks the folder to run in.
	ErrNoFolder = errors.New("there is no such folder to run in")
)

// MountOptions say what a [PrivateMount] shows, and how it is served.
type MountOptions struct {
	Rev    string
	Push   bool   // Advance the label Rev to the result of a command that succeeds.
	Folder string // Where commands run, from the root of the snapshot.

	TempDir string       // Where the mount point is made; /tmp if empty.
	Store   repo.Options // How to open the mount as a working directory.

	// Serve has another process mount rev at dir, and returns once it is ready. It cannot be this
	// process, which could deadlock when it forks a child into its own mount. release is called last.
	Serve func(rev, dir string, o repo.MountOptions) (release func(), err error)
}

// PrivateMount is a temporary mount in which to record a command. Its commits are on no label.
type PrivateMount struct {
	store   *repo.Store
	options MountOptions // If it pushes, Rev is the label's own name.
	point   string
	release func()
	dir     *repo.Dir
	start   repo.Revision
}

// MountPrivately mounts a revision of s in a new temporary folder. Close the result.
func MountPrivately(ctx context.Context, s *repo.Store, o MountOptions) (*PrivateMount, error) {
	if o.Push {
		label, err := s.Label(ctx, o.Rev)
		if err != nil {
			return nil, fault.Wrap(ErrNoLabel, err)
		}
		o.Rev = label.Name
	}
	point, err := os.MkdirTemp(cmp.Or(o.TempDir, "/tmp"), "snap-fs-")
	if err != nil {
		return nil, fault.New(nil, "cannot make a folder to mount under TMPDIR: %v", err)
	}
	release, err := o.Serve(o.Rev, point, repo.MountOptions{Detach: true, Private: true})
	if err != nil {
		_ = os.Remove(point) // It is empty, and the failure to mount matters more.
		return nil, err
	}
	m := &PrivateMount{store: s, options: o, point: point, release: release}
	if err := m.open(ctx); err != nil {
		_, closeErr := m.Close(ctx)
		return nil, errors.Join(err, closeErr)
	}
	return m, nil
}

// open opens the mount as a working directory, and notes the commit that it starts from.
func (m *PrivateMount) open(ctx context.Context) (err error) {
	m.dir, err = repo.OpenDir(ctx, m.point, m.options.Store)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(m.folder()); err != nil || !info.IsDir() {
		return fault.New(ErrNoFolder, "%s has no folder %q to run in", m.options.Rev, m.options.Folder)
	}
	_, m.start, err = m.dir.Store().Head(ctx)
	return err
}

// Root is the folder at which the snapshot is mounted.
func (m *PrivateMount) Root() string { return m.dir.Root() }

func (m *PrivateMount) folder() string { return filepath.Join(m.Root(), m.options.Folder) }

// Record is [Record] in the mount, in place of c.Dir. If the mount pushes, and the command succeeded
// and changed something, that is merged into the label as by [repo.Store.Land], and pushed is the label's move.
func (m *PrivateMount) Record(ctx context.Context, c Command, o Options) (r repo.Recorded, pushed repo.Move, err error) {
	c.Dir = m.folder()
	r, err = Record(ctx, m.dir, c, o)
	if err != nil || !m.options.Push {
		return r, repo.Move{}, err
	}
	pushed, err = land(ctx, m.store, r, m.options.Rev, m.start)
	return r, pushed, err
}

// land merges into a label what a command that began on from has changed, if it succeeded.
func land(ctx context.Context, s *repo.Store, r repo.Recorded, label string, from repo.Revision) (repo.Move, error) {
	if !r.Changed || r.Span.ExitCode != 0 {
		return repo.Move{}, nil
	}
	// The command has succeeded, so an interruption no longer stops its result from landing.
	return s.Land(context.WithoutCancel(ctx), r.String(), label, from, repo.MergeOptions{})
}

// Close unmounts, even if ctx has ended, and drops the files that no snapshot holds.
// The error is [mount.ErrInUse] if the command left a process there.
func (m *PrivateMount) Close(ctx context.Context) (repo.Unmounted, error) {
	if m.dir != nil {
		_ = m.dir.Close() // What it recorded is already durable.
	}
	unmounted, err := mount.Unmount(context.WithoutCancel(ctx), m.point, mount.UnmountOptions{Discard: true}, m.options.Store)
	m.release()
	_ = os.Remove(m.point) // Usually the server has removed it.
	return unmounted, err
}
