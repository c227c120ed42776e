package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// gatherTime is how long events are left to pile up after a read, so that a busy writer does not wake the watcher for each.
	gatherTime = 2 * time.Millisecond
	// backlogDelay is how long the backlog waits, so that a file which is soon gone costs nothing.
	backlogDelay = 100 * time.Millisecond
	// workSlice is the longest that work on the backlog holds up an answer.
	workSlice = 5 * time.Millisecond
	// longWork is how much work on the backlog leaves enough garbage to be worth giving back to the system.
	longWork = 20 * workSlice
)

// server is a running watcher.
type server struct {
	Options
	ctx     context.Context
	end     context.CancelFunc
	program string // The path that it was started from.
	tasks   sync.WaitGroup
	wake    chan struct{} // There has been an event.
	used    chan struct{} // There has been a question.

	mu       sync.Mutex
	tree     *tree
	answers  int
	stoppers []net.Conn // They are closed last, which tells those who asked it to stop that it has.
}

// Serve watches a directory until ctx ends, it is told to stop, it is left alone for long, or the
// directory, its store or the socket goes. If the directory has a watcher already, it returns at once.
func Serve(ctx context.Context, o Options) error {
	if err := Supports(o.Root); err != nil {
		return err
	}
	t, err := newTree(o)
	if err != nil {
		return err
	}
	s := &server{Options: o, tree: t, wake: make(chan struct{}, 1), used: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancel(ctx)
	s.program, _ = os.Executable() // Without it, the watcher takes itself for replaced when another build calls.
	err = s.run()
	s.end()
	s.tasks.Wait()
	t.close()
	for _, conn := range s.stoppers {
		_ = conn.Close() // Nothing was sent.
	}
	if errors.Is(err, errRunning) {
		return nil
	}
	return err
}

func (s *server) run() error {
	listener, err := listen(s.ctx, s.Socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	ownsSocket := stillThere(s.Socket)
	defer func() {
		if ownsSocket() {
			_ = os.Remove(s.Socket) // Otherwise the next watcher does.
		}
	}()
	hasStore := stillThere(s.Store)
	checkPlace := func() {
		if !ownsSocket() || !hasStore() {
			s.end()
		}
	}
	// The socket is in use, so all that its removal changes is its number of links.
	masks := map[string]uint32{s.Socket: unix.IN_ATTRIB | unix.IN_MOVE_SELF, s.Store: unix.IN_DELETE_SELF | unix.IN_MOVE_SELF}
	if stop, err := onEvents(masks, checkPlace); err == nil { // With no watch to spare, it ends once it has lingered.
		defer stop()
	}
	checkPlace()
	ended, ending, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ending.Close()
	signal(s.wake)
	s.tasks.Go(func() { s.follow(ended) })
	s.tasks.Go(s.catchUp)
	s.tasks.Go(func() { s.accept(listener) })
	s.rest()
	return nil
}

// stillThere returns a function that reports whether path leads to the file that it does now.
func stillThere(path string) func() bool {
	first, firstErr := os.Stat(path)
	return func() bool {
		now, err := os.Stat(path)
		return firstErr == nil && err == nil && os.SameFile(first, now)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// use calls f with the tree to itself.
func (s *server) use(f func(t *tree)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.tree)
	if s.tree.gone {
		s.end()
	}
}

// follow empties the kernel's queues as they fill, until the other end of the pipe is closed.
func (s *server) follow(ended *os.File) {
	defer ended.Close()
	var fds []unix.PollFd
	for _, fd := range [...]int{int(ended.Fd()), s.tree.inotify, s.tree.marks.fd} {
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	for s.ctx.Err() == nil {
		_, _ = unix.Poll(fds, -1) // If it is interrupted, there is only nothing to read.
		s.use((*tree).drain)
		signal(s.wake)
		time.Sleep(gatherTime)
	}
}

// catchUp works through the backlog soon after each event.
func (s *server) catchUp() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wake:
		}
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(backlogDelay):
		}
		start := time.Now()
		for more := true; more && s.ctx.Err() == nil; {
			s.use(func(t *tree) { more = t.work(workSlice) })
		}
		if time.Since(start) > longWork {
			debug.FreeOSMemory()
		}
	}
}

func (s *server) accept(listener *net.UnixListener) {
	defer s.end()
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		s.tasks.Go(func() { s.serve(conn) })
	}
}

func (s *server) serve(conn *net.UnixConn) {
	r, ok := readRequest(conn)
	if ok && r.verb == verbStop {
		s.use(func(*tree) { s.stoppers = append(s.stoppers, conn) })
		s.end()
		return
	}
	defer conn.Close()
	if ok {
		_, _ = conn.Write(s.reply(r)) // A caller that has gone needs no answer.
	}
}

func readRequest(conn *net.UnixConn) (request, bool) {
	const longest = 4096
	if _, err := ownPeer(conn); err != nil || conn.SetDeadline(time.Now().Add(patience)) != nil {
		return request{}, false
	}
	data, err := io.ReadAll(io.LimitReader(conn, longest))
	if err != nil {
		return request{}, false
	}
	return decodeRequest(data)
}

func (s *server) reply(r request) []byte {
	if r.caller != identity() && programAt(s.program) != programAt("/proc/self/exe") {
		s.end() // The program has been replaced, and the new one will start its own watcher.
		return nil
	}
	if r.verb == verbStatus {
		data, _ := json.Marshal(s.status()) // Its fields are plain.
		return data
	}
	if r.verb != verbSince || r.caller != identity() {
		return nil
	}
	signal(s.used)
	var a answer
	s.use(func(t *tree) {
		a = t.since(r.token)
		if a.token != "" && (len(a.paths) == 0 || a.paths[0] != "") {
			s.answers++
		}
		if !t.isEmpty() {
			signal(s.wake)
		}
	})
	return a.encode()
}

func (s *server) status() (status Status) {
	s.use(func(t *tree) {
		status = Status{
			PID:          os.Getpid(),
			Folders:      len(t.byWatch),
			Starting:     t.starting,
			Unsure:       len(t.unsure),
			SeesNewLinks: !t.marks.missed && t.trouble == "",
			Trouble:      t.trouble,
			Answers:      s.answers,
		}
	})
	return status
}

// rest does the upkeep whenever the directory has been used and left alone, until it is time to end.
func (s *server) rest() {
	pause := cmp.Or(s.Rest, time.Minute)
	linger := cmp.Or(s.Linger, 30*time.Minute)
	upkeep := time.NewTimer(pause)
	exit := time.NewTimer(linger)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-exit.C:
			s.end()
		case <-s.used:
			upkeep.Reset(pause)
			exit.Reset(linger)
		case <-upkeep.C:
			s.lookForLinks()
			if !s.keepUp() {
				upkeep.Reset(pause)
			}
		}
	}
}

// lookForLinks examines every file afresh if some have no mark, since those may have got other names unseen.
func (s *server) lookForLinks() {
	s.use(func(t *tree) {
		if t.marks.missed {
			t.restart()
			signal(s.wake)
		}
	})
}

// keepUp runs the upkeep until it is done or the directory is used, and reports whether it finished.
func (s *server) keepUp() (finished bool) {
	if s.Upkeep == nil || !s.IsLocal {
		return true
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.tasks.Go(func() {
		select {
		case <-ctx.Done():
		case <-s.used:
			cancel()
			signal(s.used)
		}
	})
	return s.Upkeep(ctx)
}
