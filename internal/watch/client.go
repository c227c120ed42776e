package watch

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/longsock"
)

const (
	// WorthWatching is how many names make a scan slow enough for a watcher to start.
	WorthWatching = 4000
	// patience is how long a watcher may take to reply. One that takes longer is killed.
	patience = 2 * time.Second
	// startAgainAfter keeps a process that runs long from starting watchers faster than they come up.
	startAgainAfter = 5 * time.Second
)

// ErrNotRunning reports that a directory has no watcher.
var ErrNotRunning = errors.New("no watcher is running")

// Client is one process's use of a directory's watcher. It implements workdir.Watcher, and is safe for concurrent use.
type Client struct {
	Place
	// Start runs [Serve] in the background, and does not wait for it.
	Start func(Place) error
	// Eager starts a watcher however small the directory is, and waits for it.
	Eager bool

	mu      sync.Mutex
	started time.Time
}

// Since returns a token for now, and the paths that may have changed since an earlier one. The token is "" if nothing can say.
func (c *Client) Since(earlier string) (token string, paths []string) {
	reply, err := c.call(verbSince, earlier)
	if errors.Is(err, ErrNotRunning) && c.Eager && c.start() {
		for deadline := time.Now().Add(patience); errors.Is(err, ErrNotRunning) && time.Now().Before(deadline); {
			time.Sleep(2 * time.Millisecond)
			reply, err = c.call(verbSince, earlier)
		}
	}
	a := decodeAnswer(reply)
	return a.token, a.paths
}

// Scanned starts a watcher, if a scan that had none was slow enough.
func (c *Client) Scanned(names int) {
	if names >= WorthWatching {
		c.Ensure()
	}
}

// Ensure starts a watcher unless there is one, and does not wait for it.
func (c *Client) Ensure() {
	if _, err := c.Status(); errors.Is(err, ErrNotRunning) {
		c.start()
	}
}

func (c *Client) start() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.started) < startAgainAfter && !c.Eager || Supports(c.Root) != nil {
		return false
	}
	c.started = time.Now()
	return c.Start(c.Place) == nil // Without one, scans are only slower.
}

// Status asks the watcher how it stands. It fails with [ErrNotRunning] if there is none.
func (c *Client) Status() (Status, error) {
	reply, err := c.call(verbStatus, "")
	if err != nil {
		return Status{}, err
	}
	var s Status
	if json.Unmarshal(reply, &s) != nil {
		return Status{}, ErrNotRunning // It was ending.
	}
	return s, nil
}

// Stop ends the watcher, and returns once that has let go of the directory. It fails with [ErrNotRunning] if there is none.
func (c *Client) Stop() error {
	_, err := c.call(verbStop, "")
	if errors.Is(err, errKilled) {
		return nil
	}
	return err
}

var errKilled = fault.New(ErrNotRunning, "the watcher did not reply, and was killed")

func (c *Client) call(v verb, token string) ([]byte, error) {
	conn, err := longsock.Dial(c.Socket)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errors.ErrUnsupported) {
		return nil, ErrNotRunning
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	pid, err := ownPeer(conn)
	if err != nil {
		return nil, err
	}
	reply, err := exchange(conn, request{verb: v, caller: identity(), token: token})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded) && pid > 0 && syscall.Kill(pid, syscall.SIGKILL) == nil:
		// The connection was still open, so the id was still the watcher's. Its end closes the connection.
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = io.Copy(io.Discard, conn)
		return nil, errKilled
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return nil, ErrNotRunning
	}
	return reply, err
}

func exchange(conn *net.UnixConn, r request) ([]byte, error) {
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := conn.Write(r.encode()); err != nil {
		return nil, err
	}
	if err := conn.CloseWrite(); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}
