package cli

import (
	"context"
	"encoding/json"
	"errors"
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
func (c *mountCommand) serveMount(ctx context.Context, rev string, dir string, ready func(mountedJSON)) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	server, err := mount.Serve(c.ctx, s, rev, dir, mount.Options{MountOptions: c.opts, Log: c.env.Stderr})
	if err != nil {
		return err
	}
	// The threads that wait for the kernel each hold a processor. With none to spare, the
	// runtime takes one back and hands it over again for nearly every request.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 4))
	ready(mountedOf(server.MountStart, c.opts))
	u, err := server.Wait(ctx)
	if err == nil && u.Dir != "" {
		c.report.unmounted(u, c.opts.Private)
	}
	return err
}

// serveForParent is the other side of spawnMount.
func (c *mountCommand) serveForParent(rev string, dir string) error {
	syscall.CloseOnExec(reportFD)
	syscall.CloseOnExec(lifelineFD)
	dropInherited(lifelineFD)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	if c.opts.Private {
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")) // However it ends, the parent is done.
			cancel()
		}()
	}
	pipe := os.NewFile(reportFD, "report")
	reported := false
	report := func(r serverReport) {
		_ = json.NewEncoder(pipe).Encode(r) // A parent that has gone needs no answer.
		_ = pipe.Close()
		reported = true
	}
	err := c.serveMount(ctx, rev, dir, func(m mountedJSON) { report(serverReport{Mounted: &m}) })
	if err != nil && !reported {
		report(serverReport{Failure: new(describe(err))})
		return exitFailed
	}
	return err
}

// dropInherited closes the descriptors that the caller left open, which would keep its pipes
// and locks held for as long as this process lasts. This program's own all close on exec.
func dropInherited(lastKept int) {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > lastKept && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// spawnMount has another process serve a mount, and waits until it is ready. That
// one outlives this one, unless the mount is private: then it ends once release is
// called or this process dies.
func spawnMount(a *app, rev, dir string, o repo.MountOptions) (m mountedJSON, release func(), err error) {
	s, err := a.repo.openStore()
	if err != nil {
		return m, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return m, nil, err
	}
	log, err := openMountLog(a)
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
		return m, nil, errors.Join(err, reporter.Close())
	}
	release = func() { _ = lifeline.Close() } // Nothing is written to it.
	server := &exec.Cmd{
		Path: self, Dir: "/", Env: append(slices.Clone(a.env.Environ), "SNAP_TOKEN="+a.repo.token()), Stdout: log, Stderr: log, ExtraFiles: []*os.File{reporter, held},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // The terminal's signals are not for it.
		Args: []string{
			a.env.Args[0], "mount", "--spawned", "-C", a.env.cwd, "--store", s.Path(), "--cache-dir", a.repo.options().CacheDir,
			fmt.Sprint("--read-only=", o.ReadOnly), fmt.Sprint("--detach=", o.Detach), fmt.Sprint("--private=", o.Private),
		},
	}
	if a.repo.cacheSize != 0 {
		server.Args = append(server.Args, fmt.Sprint("--cache-size=", a.repo.cacheSize))
	}
	server.Args = append(server.Args, "--", rev, dir)
	// Started or not, this process has no use for the server's ends of the pipes.
	if err := errors.Join(server.Start(), reporter.Close(), held.Close()); err != nil {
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
		return m, nil, fail("the mount's server stopped before it was ready").Advise("its last words are in %s", log.Name())
	}
	return m, nil, r.Failure.withCode(r.Failure.ExitCode)
}

// openMountLog opens the one log that all background servers append to.
func openMountLog(a *app) (*os.File, error) {
	home := a.repo.options().Home
	if home == "" {
		return nil, fail("a mount needs a home folder").Advise("set SNAP_HOME")
	}
	path := filepath.Join(home, "mounts", "log")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
