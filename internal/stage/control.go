package stage

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// Endpoint is how another process reaches a tree. The token keeps out whoever
// cannot read the store, such as other users and sandboxed commands.
type Endpoint struct{ Address, Token string }

type operation int

const (
	opCapture operation = iota + 1
	opObstacles
	opApply
	opSettle
	opWrites
)

// A connection carries the token, one call and one reply. Objects travel through the store.
type call struct {
	Op       operation
	Options  workdir.Options
	From, To objects.Snapshot
	At       int64
}

type reply struct {
	Captured workdir.Captured
	Paths    []string
	Skipped  []workdir.Skipped
	Writes   uint64
	Err      string
	Errno    syscall.Errno
}

// Server lets other processes capture and change a tree.
type Server struct {
	Endpoint
	listener net.Listener
	running  sync.WaitGroup
}

// Listen serves t until the result is closed. Where it can, it does so on a socket at path.
func Listen(t *Tree, packs *pack.Store, path string) (s *Server, err error) {
	s = &Server{Endpoint: Endpoint{Token: rand.Text()}}
	if s.listener, s.Address, err = listen(path); err != nil {
		return nil, err
	}
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil {
				s.running.Go(func() { s.serve(conn, t, packs) })
			}
		}
	})
	return s, nil
}

// Close waits for the calls under way.
func (s *Server) Close() {
	_ = s.listener.Close() // It fails only if it is closed already.
	s.running.Wait()
}

func (s *Server) serve(conn net.Conn, t *Tree, packs *pack.Store) {
	defer conn.Close()
	token := make([]byte, len(s.Token))
	_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadFull(conn, token); err != nil {
		return
	}
	if subtle.ConstantTimeCompare(token, []byte(s.Token)) != 1 {
		return
	}
	var c call
	if err := gob.NewDecoder(conn).Decode(&c); err != nil {
		return
	}
	// A caller that gives up closes the connection, and a capture must then let go of the tree.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
	}()
	r, err := c.run(ctx, t, packs)
	if err != nil {
		r.Err = err.Error()
		r.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	_ = gob.NewEncoder(conn).Encode(r) // If the caller has gone, there is nobody to tell.
}

func (c call) run(ctx context.Context, t *Tree, packs *pack.Store) (r reply, err error) {
	switch c.Op {
	case opCapture:
		b, err := packs.Join(ctx)
		if err != nil {
			return r, err
		}
		defer b.Close()
		c.Options.HashOnly = false
		if r.Captured, err = t.Capture(ctx, b, c.Options); err != nil {
			return r, err
		}
		return r, b.Sync()
	case opObstacles:
		r.Paths, err = t.Obstacles(packs.Reader(ctx), c.From, c.To)
	case opApply:
		// A caller that gives up must not leave the tree half changed.
		r.Skipped, err = t.Apply(ctx, packs.Reader(context.WithoutCancel(ctx)), c.From, c.To)
	case opSettle:
		err = t.Settle(c.To, c.At)
	case opWrites:
		r.Writes = t.Writes()
	default:
		err = errors.New("the mount is served by another version of snap")
	}
	return r, err
}

// Client is a [Tree] that another process has mounted at Root.
type Client struct {
	Endpoint
	Root string
}

func (c Client) call(ctx context.Context, request call) (reply, error) {
	r, err := c.exchange(ctx, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return r, ctx.Err()
	case err != nil:
		return r, fmt.Errorf("the server of the mount does not answer (%w): %w", syscall.ENOTCONN, err)
	case r.Err != "":
		return r, fault.New(r.Errno, "%s", r.Err)
	}
	return r, nil
}

// exchange sends one call on a new connection, and reads its reply.
func (c Client) exchange(ctx context.Context, request call) (r reply, err error) {
	conn, err := dial(c.Address)
	if err != nil {
		return r, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()

	if _, err := io.WriteString(conn, c.Token); err != nil {
		return r, err
	}
	if err := gob.NewEncoder(conn).Encode(request); err != nil {
		return r, err
	}
	err = gob.NewDecoder(conn).Decode(&r)
	return r, err
}

// Capture is [Tree.Capture]. The server writes the objects to the store, even if
// o.HashOnly, so the caller must have a batch open.
func (c Client) Capture(ctx context.Context, _ objects.ReadWriter, o workdir.Options) (workdir.Captured, error) {
	if err := c.drain(ctx); err != nil {
		return workdir.Captured{}, err
	}
	r, err := c.call(ctx, call{Op: opCapture, Options: o})
	return r.Captured, err
}

// drain has the kernel hand over the pages that were written through mappings.
// syncfs(2) starts that but, on FUSE, need not wait. A statfs(2) queues behind
// the writes, so they are over once one passes with no write beside it.
func (c Client) drain(ctx context.Context) error {
	before, err := c.call(ctx, call{Op: opWrites})
	if err != nil {
		return err
	}
	if err := flushPages(c.Root); err != nil {
		return err
	}
	// A program that never stops writing must not hold up the capture.
	for deadline, quiet := time.Now().Add(2*time.Second), 0; quiet < 2 && time.Now().Before(deadline); quiet++ {
		if err := syscall.Statfs(c.Root, new(syscall.Statfs_t)); err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		after, err := c.call(ctx, call{Op: opWrites})
		if err != nil {
			return err
		}
		if after.Writes != before.Writes {
			before = after
			quiet = -1
			time.Sleep(2 * time.Millisecond)
		}
	}
	return nil
}

// Obstacles is [Tree.Obstacles]. Like Apply, it needs both snapshots to be in the store.
func (c Client) Obstacles(r objects.Reader, from, to objects.Snapshot) ([]string, error) {
	if b, ok := r.(*pack.Batch); ok {
		if err := b.Sync(); err != nil {
			return nil, err
		}
	}
	answer, err := c.call(context.Background(), call{Op: opObstacles, From: from, To: to})
	return answer.Paths, err
}

// Apply is [Tree.Apply].
func (c Client) Apply(ctx context.Context, _ objects.Reader, from, to objects.Snapshot) ([]workdir.Skipped, error) {
	r, err := c.call(ctx, call{Op: opApply, From: from, To: to})
	return r.Skipped, err
}

// Settle is [Tree.Settle].
func (c Client) Settle(committed objects.Snapshot, at int64) error {
	_, err := c.call(context.Background(), call{Op: opSettle, To: committed, At: at})
	return err
}
