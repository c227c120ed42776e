package stress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// TestMain lets the test binary stand in for other processes that use a store.
func TestMain(m *testing.M) {
	t := assert.Process{}
	number := func(arg string) int { return assert.Must(strconv.Atoi(arg))(t) }
	switch args := os.Args[1:]; {
	case len(args) == 5 && args[0] == "work":
		work(t, site(args[1]), operations[args[2]], number(args[3]), number(args[4]))
	case len(args) == 6 && args[0] == "command":
		seed := assert.Must(strconv.ParseUint(args[4], 10, 64))(t)
		commandUntilKilled(t, site(args[1]), args[2], args[3], seed, number(args[5]))
	case len(args) == 5 && args[0] == "private":
		actUntilKilled(t, site(args[1]), privateOperations[args[2]], number(args[3]), args[4] == "true")
	case len(args) == 3 && args[0] == "serve":
		serve(t, site(args[1]), args[2])
	default:
		m.Run()
	}
}

// killSelf ends the process as a crash would, and never returns.
func killSelf() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func wasKilled(cmd *exec.Cmd) bool {
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// work runs rounds from n on until it is killed, and prints each step. If point is
// positive it runs one round, and kills itself at that crash point if there are so many.
func work(t assert.T, at site, op operation, n, point int) {
	s := at.open(t, acknowledged{})
	s.onAck = func(commit, digest string) { fmt.Println("ack", commit, digest) }
	var passed atomic.Int64
	die := func(op disk.Op, name string) error {
		if op == disk.OpPoint && passed.Add(1) == int64(point) {
			fmt.Println("point", name)
			killSelf()
		}
		return nil
	}
	for ; ; n++ {
		want := op.prepare(s, n).digest()
		fmt.Println("begin", n, want)
		start := time.Now()
		s.faults.During(die, func() { s.ack(assert.Must(op.act(s, n))(t), want) })
		fmt.Println("end", time.Since(start))
		if point > 0 {
			return
		}
	}
}

// serve mounts rev until its standard input ends, so no mount outlives a test that dies.
func serve(t assert.T, at site, rev string) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	store := assert.Must(repo.Open(at.store(), at.options()))(t)
	server := assert.Must(mount.Serve(ctx, store, rev, at.path("mnt"), mount.Options{Log: os.Stderr}))(t)
	fmt.Println("ready")
	assert.Must(server.Wait(ctx))(t)
}

// spawn starts the test binary in another role.
func spawn(t *testing.T, args ...string) (*exec.Cmd, io.Closer, *bufio.Scanner) {
	limit, cancel := context.WithTimeout(ctx, 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(limit, assert.Must(os.Executable())(t), args...)
	cmd.Stderr = os.Stderr
	in := assert.Must(cmd.StdinPipe())(t)
	out := assert.Must(cmd.StdoutPipe())(t)
	assert.NoError(t, cmd.Start())
	return cmd, in, bufio.NewScanner(out)
}

// spawnMount returns once another process serves rev at the site's mnt. Closing stop unmounts it.
func spawnMount(t *testing.T, at site, rev string) (server *exec.Cmd, stop io.Closer) {
	testenv.NeedFUSE(t)
	server, stop, lines := spawn(t, "serve", string(at), rev)
	if !lines.Scan() {
		t.Fatal("the server did not start")
	}
	return server, stop
}
