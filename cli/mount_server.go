package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

// A spawned server gets two pipes from its parent. It writes one serverReport to
// the first. If its mount is private, it serves only until the second is closed.
const (
	reportFD   = 3
	lifelineFD = 4
)

type serverReport struct {
	Mounted *mountedJSON
	Failure *errorJSON
}

// serveMount serves a mount from this process until it is unmounted or ctx ends.
func (a *app) serveMount(ctx context.Context, rev, dir string, o repo.MountOptions, ready func(mountedJSON)) error {
	s, err := a.store()
	if err != nil {
		return err
	}
	server, err := mount.Serve(a.ctx, s, rev, dir, mount.Options{MountOptions: o, Log: a.env.Stderr})
	if err != nil {
		return err
	}
	// The threads that wait for the kernel each hold a processor. With none to spare, the
	// runtime takes one back and hands it over again for nearly every request.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 4))
	ready(mountedOf(server.MountStart, o))
	u, err := server.Wait(ctx)
	if err == nil && u.Dir != "" {
		a.reportUnmounted(u, o.Private)
	}
	return err
}

// serveForParent is the other side of spawnMount.
func (a *app) serveForParent(rev, dir string, o repo.MountOptions) error {
	syscall.CloseOnExec(reportFD)
	syscall.CloseOnExec(lifelineFD)
	dropInherited()
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	if o.Private {
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")) // However it ends, the parent is done.
			cancel()
		}()
	}
	pipe, reported := os.NewFile(reportFD, "report"), false
	report := func(r serverReport) {
		_ = json.NewEncoder(pipe).Encode(r) // A parent that has gone needs no answer.
		_, reported = pipe.Close(), true
	}
	err := a.serveMount(ctx, rev, dir, o, func(m mountedJSON) { report(serverReport{Mounted: &m}) })
	if err != nil && !reported {
		report(serverReport{Failure: new(describe(err))})
		return exitFailed
	}
	return err
}

// dropInherited closes the descriptors that the caller left open, which would keep its pipes
// and locks held for as long as the mount lasts. This program's own all close on exec.
func dropInherited() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > lifelineFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// spawnMount has another process serve a mount, and waits until it is ready. That
// one outlives this one, unless the mount is private: then it ends once release is
// called or this process dies.
func (a *app) spawnMount(rev, dir string, o repo.MountOptions) (m mountedJSON, release func(), err error) {
	s, err := a.store()
	if err != nil {
		return m, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return m, nil, err
	}
	log, err := a.openMountLog()
	if err != nil {
		return m, nil, err
	}
	defer log.Close()
	reports, reporter, err := os.Pipe()
	if err != nil {
		return m, nil, err
	}
	defer reports.Close()
	held, lifeline, err := os.Pipe()
	if err != nil {
		return m, nil, cmp.Or(err, reporter.Close())
	}
	release = func() { _ = lifeline.Close() } // Nothing is written to it.
	server := &exec.Cmd{
		Path: self, Dir: "/", Env: append(slices.Clone(a.env.Environ), "SNAP_TOKEN="+a.token()), Stdout: log, Stderr: log, ExtraFiles: []*os.File{reporter, held},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // The terminal's signals are not for it.
		Args: []string{
			a.env.Args[0], "mount", "--spawned", "-C", a.cwd, "--store", s.Path(), "--cache-dir", a.options().CacheDir,
			fmt.Sprint("--read-only=", o.ReadOnly), fmt.Sprint("--detach=", o.Detach), fmt.Sprint("--private=", o.Private),
		},
	}
	if a.cacheSize != 0 {
		server.Args = append(server.Args, fmt.Sprint("--cache-size=", a.cacheSize))
	}
	server.Args = append(server.Args, "--", rev, dir)
	if err := cmp.Or(server.Start(), reporter.Close(), held.Close()); err != nil {
		release()
		return m, nil, err
	}
	go server.Wait() //nolint:errcheck // It only reaps; the server reports for itself.
	var r serverReport
	if json.NewDecoder(reports).Decode(&r) == nil && r.Mounted != nil {
		return *r.Mounted, release, nil
	}
	release()
	if r.Failure == nil {
		return m, nil, fail("the mount's server stopped before it was ready").try("its last words are in %s", log.Name())
	}
	return m, nil, &failure{r.Failure.ExitCode, string(r.Failure.Error), string(r.Failure.Hint)}
}

// openMountLog opens the one log that all background servers append to.
func (a *app) openMountLog() (*os.File, error) {
	home := a.options().Home
	if home == "" {
		return nil, fail("a mount needs a home folder").try("set SNAP_HOME")
	}
	path := filepath.Join(home, "mounts", "log")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
