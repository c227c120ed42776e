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
)

// TestMain lets the test binary stand in for other processes that use a store.
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case len(args) == 5 && args[0] == "work":
		work(place(args[1]), operations[args[2]], must(strconv.Atoi(args[3])), must(strconv.Atoi(args[4])))
	case len(args) == 6 && args[0] == "command":
		commandUntilKilled(place(args[1]), args[2], args[3], must(strconv.ParseUint(args[4], 10, 64)), must(strconv.Atoi(args[5])))
	case len(args) == 3 && args[0] == "serve":
		serve(place(args[1]), args[2])
	default:
		m.Run()
	}
}

// work runs rounds from n on until it is killed, and prints each step. If point is
// positive it runs one round, and kills itself at that crash point if there are so many.
func work(p place, op operation, n, point int) {
	s := p.open(ledger{})
	s.onAck = func(commit, digest string) { fmt.Println("ack", commit, digest) }
	var passed atomic.Int64
	die := func(op disk.Op, name string) error {
		if op == disk.OpPoint && passed.Add(1) == int64(point) {
			fmt.Println("point", name)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	}
	for ; ; n++ {
		want := op.prepare(s, n).digest()
		fmt.Println("begin", n, want)
		start := time.Now()
		hooked(die, func() { s.ack(must(op.act(s, n)), want) })
		fmt.Println("end", time.Since(start))
		if point > 0 {
			return
		}
	}
}

// serve mounts rev until its standard input ends, so no mount outlives a test that dies.
func serve(p place, rev string) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	server := must(mount.Serve(ctx, must(repo.Open(p.store(), p.options())), rev, p.path("mnt"), mount.Options{Log: os.Stderr}))
	fmt.Println("ready")
	must(server.Wait(ctx))
}

// spawn starts the test binary in another role.
func spawn(t *testing.T, args ...string) (*exec.Cmd, io.Closer, *bufio.Scanner) {
	limit, cancel := context.WithTimeout(ctx, 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(limit, must(os.Executable()), args...)
	cmd.Stderr = os.Stderr
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(t, cmd.Start())
	return cmd, in, bufio.NewScanner(out)
}
