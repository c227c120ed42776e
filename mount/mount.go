package mount

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/mounts"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/repo"
)

var (
	// ErrNoFUSE reports that this machine or user cannot mount.
	ErrNoFUSE = errors.New("FUSE is not available")
	// ErrInUse reports a mount that some process still has open or stands in.
	ErrInUse = errors.New("the mount is in use")
)

// Options tunes [Serve].
type Options struct {
	repo.MountOptions
	// Log hears of failures that a program in the mount sees only as EIO.
	Log io.Writer
}

// Server is a mount that this process serves. The process must not start a child
// whose working directory is in the mount: until it has run, the child holds up the
// runtime that has to answer it.
type Server struct {
	repo.MountStart
	mount *mounts.Mount
	fuse  *fuse.Server
}

// Serve mounts rev at dir, and returns once it is ready. Call [Server.Wait].
func Serve(ctx context.Context, store *repo.Store, rev, dir string, o Options) (*Server, error) {
	if o.Log == nil {
		o.Log = io.Discard
	}
	fsys := &attacher{log: log.New(o.Log, "", log.LstdFlags)}
	parts := kernel.Of(store)
	m, err := mounts.Start(ctx, parts.Env, parts.Names, rev, dir, fsys, mounts.Options(o.MountOptions))
	if err != nil {
		return nil, err
	}
	return &Server{MountStart: repo.MountStart(m.Started), mount: m, fuse: fsys.server}, nil
}

// Wait serves until the directory is unmounted, and then saves any unpublished changes.
// If ctx ends first, the mount is taken away at once and served until its last user has gone.
func (s *Server) Wait(ctx context.Context) (repo.Unmounted, error) {
	stop := context.AfterFunc(ctx, func() { _ = detach(s.Dir, true) }) // It fails only if someone else came first.
	s.fuse.Wait()
	stop()
	ended, err := s.mount.Close(ctx)
	return repo.Unmounted(ended), err
}

// UnmountOptions tunes [Unmount].
type UnmountOptions struct {
	// Discard drops what a snapshot leaves out, such as ignored files. Otherwise the next mount there has them.
	Discard bool
}

// Unmount ends the mount at dir from any process, whether or not its server is alive. Unpublished changes are saved.
func Unmount(ctx context.Context, dir string, u UnmountOptions, o repo.Options) (repo.Unmounted, error) {
	openStore := func(path string) (worktree.Env, io.Closer, error) {
		store, err := repo.Open(path, o)
		if err != nil {
			return worktree.Env{}, nil, err
		}
		return kernel.Of(store).Env, store, nil
	}
	h := home.Folder{Path: o.Home, Disk: extra.Of(&o).Disk}
	ended, err := mounts.End(ctx, h, openStore, dir, new(attacher), u.Discard)
	return repo.Unmounted(ended), err
}

// attacher implements [stage.Filesystem] with FUSE.
type attacher struct {
	log    *log.Logger
	server *fuse.Server
}

func (a *attacher) Attach(tree *stage.Tree, dir string, readOnly bool) (err error) {
	if err := available(); err != nil {
		return err
	}
	options := &fuse.MountOptions{
		FsName: "snap", Name: "snap", Logger: a.log, Options: []string{"default_permissions", "noatime"},
		MaxWrite: 1 << 20, MaxBackground: 64, DisableXAttrs: true, DisableSplice: true,
		EnableSymlinkCaching: true, ExplicitDataCacheControl: true,
	}
	if readOnly {
		options.Options = append(options.Options, "ro")
	}
	fs := &filesystem{RawFileSystem: fuse.NewDefaultRawFileSystem(), tree: tree, log: a.log}
	if a.server, err = fuse.NewServer(fs, dir, options); err != nil {
		return cannotMount(dir, whyRefused(dir, options.Options, err))
	}
	tree.OnChange(func(stale []stage.Stale) { invalidate(a.server, stale) })
	go a.server.Serve()
	if err := a.server.WaitMount(); err != nil {
		return errors.Join(err, a.server.Unmount())
	}
	return nil
}

// invalidate makes the kernel ask again. That it no longer has a thing cached is no failure.
func invalidate(server *fuse.Server, stale []stage.Stale) {
	contents := map[uint64]bool{}
	for _, s := range stale {
		switch {
		case s.Contents:
			contents[s.Ino] = true
		case s.Name == "":
			server.InodeNotify(s.Ino, -1, 0)
		default:
			server.EntryNotify(s.Ino, s.Name)
			contents[s.Ino] = true
		}
	}
	for ino := range contents {
		server.InodeNotify(ino, 0, 0)
	}
}

var fusermount = sync.OnceValues(func() (string, error) {
	if path, err := exec.LookPath("fusermount3"); err == nil {
		return path, nil
	}
	return exec.LookPath("/bin/fusermount3")
})

func available() error {
	if runtime.GOOS != "linux" {
		return nil
	}
	if _, err := fusermount(); err != nil {
		return fmt.Errorf("%w: fusermount3 is not installed (it is in the package fuse3)", ErrNoFUSE)
	}
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoFUSE, err)
	}
	return device.Close()
}

func (*attacher) Detach(dir string, dead bool) error {
	// After a restart, a dead mount is no mount at all. statfs(2) is never answered from a cache.
	if dead && !errors.Is(syscall.Statfs(dir, new(syscall.Statfs_t)), syscall.ENOTCONN) {
		return nil
	}
	return detach(dir, dead)
}

func detach(dir string, lazily bool) error {
	cmd := exec.Command("/sbin/umount", dir)
	if runtime.GOOS == "linux" {
		program, err := fusermount()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNoFUSE, err)
		}
		cmd = exec.Command(program, "-u", dir)
		if lazily {
			cmd = exec.Command(program, "-u", "-z", dir)
		}
	}
	cmd.Dir, cmd.Env = "/", []string{"LC_ALL=C"}
	switch out, err := cmd.CombinedOutput(); {
	case err == nil:
		return nil
	case bytes.Contains(out, []byte("busy")):
		return fmt.Errorf("cannot unmount %s: %w", dir, ErrInUse)
	default:
		return fmt.Errorf("cannot unmount %s: %s: %w", dir, bytes.TrimSpace(out), err)
	}
}
