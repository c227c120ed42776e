package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

// recordInMount is record in a private mount of f.fs. Another process serves it,
// because one that forks a child into its own mount can deadlock.
func (a *app) recordInMount(args []string, f execFlags) (int, error) {
	s, err := a.store()
	if err != nil {
		return 0, err
	}
	var label repo.Label
	if f.push {
		if label, err = s.Label(a.ctx, f.fs); err != nil {
			return 0, fail("--push needs a label after --fs: %v", err).try("without --push the result is kept, and `snap push --local` can publish it")
		}
	}
	root, err := os.MkdirTemp(a.abs(cmp.Or(a.getenv("TMPDIR"), "/tmp")), "snap-fs-")
	if err != nil {
		return 0, fail("cannot make a folder to mount under TMPDIR: %v", err)
	}
	defer os.Remove(root) //nolint:errcheck // A mount that started removes it itself.
	_, release, err := a.spawnMount(cmp.Or(label.Name, f.fs), root, repo.MountOptions{Detach: true, Private: true})
	if err != nil {
		return 0, err
	}
	defer release()
	// However the command is interrupted, what it did must be settled.
	settling := context.WithoutCancel(a.ctx)
	defer a.endPrivateMount(settling, root)
	d, err := repo.OpenDir(a.ctx, root, a.options())
	if err != nil {
		return 0, err
	}
	defer d.Close()
	cwd := filepath.Join(d.Root(), a.here())
	if info, err := os.Lstat(cwd); err != nil || !info.IsDir() {
		return 0, fail("%s has no folder %s to run in", f.fs, quotePath(a.here())).try("run it from the root of the working directory")
	}
	_, start, err := d.Store().Head(a.ctx)
	if err != nil {
		return 0, err
	}
	f.fs = cmp.Or(label.Name, f.fs)
	return a.record(d, cwd, args, f, func(r repo.Recorded) (*wire.Version, error) {
		if !f.push || !r.Changed || r.Span.ExitCode != 0 {
			return nil, nil
		}
		m, err := s.Land(settling, r.String(), label.Name, start, repo.MergeOptions{})
		return wire.VersionOf(m.To), err
	})
}

func (a *app) endPrivateMount(ctx context.Context, root string) {
	switch u, err := mount.Unmount(ctx, root, mount.UnmountOptions{Discard: true}, a.options()); {
	case errors.Is(err, mount.ErrInUse):
		a.warn("the command left a process in its mount; what that still writes is saved when it ends, and listed by `snap reflog --unlabelled`")
	case err != nil:
		a.warn(err.Error())
	case len(u.LeftOut) > 0 && !a.json:
		a.hint("dropped with the mount: %s; --no-ignore records ignored files", somePaths(u.LeftOut))
	}
}
