// Package sshlink joins two snaps through the user's own ssh program.
//
// The near one runs ssh, which runs the far one. That opens its store and prints a greeting. From then
// on the two streams are one connection, which carries the protocol of package peer as HTTP/2.
package sshlink

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/lazy"
	"github.com/snap/snap/internal/pack"
)

const (
	// FarCommand is the command that the far snap is given, before the path of its store.
	FarCommand = "serve-ssh"
	greeting   = "snap ssh 1\n"
	// maxNoise bounds what a login may print before the greeting, and what is kept of ssh's complaints.
	maxNoise = 64 << 10
)

// Config says how to run ssh. The zero value runs the one on PATH.
type Config struct {
	Command string   // a shell command that stands for ssh
	Program string   // a shell command that stands for snap on the far side
	Env     []string // nil for this process's own
}

var homeOfUser = lazy.Regexp(`^~[A-Za-z0-9._-]*(/|$)`)

// quote makes a path one word for the far shell, which is left only a leading ~ to expand.
func quote(path string) string {
	home := homeOfUser().FindString(path)
	if home == path {
		return home
	}
	return home + "'" + strings.ReplaceAll(path[len(home):], "'", `'\''`) + "'"
}

// Dial runs ssh, and waits for the far snap's greeting for as long as ctx lasts, since ssh may be asking for a password.
func Dial(ctx context.Context, to address.SSH, c Config) (net.Conn, error) {
	// The user's command gets no exec before it, since it may begin by setting a variable.
	args := []string{"-c", cmp.Or(c.Command, "exec ssh") + ` "$@"`, "ssh"}
	if to.Port != "" {
		args = append(args, "-p", to.Port)
	}
	args = append(args, to.Host, cmp.Or(c.Program, "snap")+" "+FarCommand+" -- "+quote(to.Path))
	p := &process{cmd: exec.Command("/bin/sh", args...)}
	p.cmd.Env = c.Env
	p.cmd.Stderr = &p.said
	p.cmd.WaitDelay = time.Second // A master connection that stays behind keeps stderr open.
	in, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.in = in
	defer context.AfterFunc(ctx, p.end)()
	reader := bufio.NewReader(out)
	if !awaitGreeting(reader) {
		p.end()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, p.failure(to)
	}
	return &conn{Reader: reader, Writer: in, close: p.end}, nil
}

// awaitGreeting passes over whatever the far user's login prints first.
func awaitGreeting(r *bufio.Reader) bool {
	for read := 0; read < maxNoise; {
		line, err := r.ReadSlice('\n')
		if bytes.HasSuffix(line, []byte(greeting)) {
			return true
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return false
		}
		read += len(line)
	}
	return false
}

// process is one run of ssh.
type process struct {
	cmd   *exec.Cmd
	in    io.Closer
	said  boundedBuffer
	ended sync.Once
}

// end hangs up, and gives ssh a moment to notice.
func (p *process) end() {
	p.ended.Do(func() {
		_ = p.in.Close() // It may have exited.
		kill := time.AfterFunc(2*time.Second, func() { _ = p.cmd.Process.Kill() })
		defer kill.Stop()
		_ = p.cmd.Wait() // Its status is read from cmd.
	})
}

// failure says why a run that has ended gave no greeting.
func (p *process) failure(to address.SSH) error {
	const notFound, sshFailed = 127, 255
	said := strings.Join(strings.Fields(string(p.said)), " ")
	switch code := p.cmd.ProcessState.ExitCode(); {
	case code == notFound && strings.HasPrefix(said, "ssh: "):
		return fault.New(nil, "cannot run ssh: %s", said).Advise("install OpenSSH's client, or name another in SNAP_SSH_COMMAND")
	case code == notFound:
		return fault.New(nil, "%s has no snap: %s", to.Host, said).
			Advise("install snap there, on the PATH of `ssh %s COMMAND`, or set SNAP_SSH_PROGRAM to where it is", to.Host)
	case code == sshFailed:
		return fault.New(pack.ErrOffline, "ssh cannot reach %s: %s", to.Host, said).Advise("check that `ssh %s true` works", to.Host)
	case strings.Contains(said, FarCommand):
		return fault.New(nil, "the snap on %s is too old to be reached by SSH", to.Host).Advise("upgrade it there")
	}
	said, _, _ = strings.Cut(strings.TrimPrefix(said, "error: "), " hint: ")
	return fault.New(nil, "%s did not open %q: %s", to.Host, to.Path, cmp.Or(said, "it said nothing")).
		Advise("check the path; `snap init --bare PATH` there makes a store")
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxNoise-len(*b))]...)
	return len(p), nil
}

// Accept greets the near snap, and returns a listener with the one connection to it. hungUp is called once that is closed.
func Accept(in io.Reader, out io.Writer, hungUp func()) (net.Listener, error) {
	l := &listener{conns: make(chan net.Conn, 1)}
	l.conns <- &conn{Reader: in, Writer: out, close: hungUp}
	l.close = sync.OnceFunc(func() { close(l.conns) })
	_, err := io.WriteString(out, greeting)
	return l, err
}

type listener struct {
	conns chan net.Conn
	close func()
}

func (l *listener) Accept() (net.Conn, error) {
	if c, open := <-l.conns; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.close()
	return nil
}

func (*listener) Addr() net.Addr { return pipeAddress }

var pipeAddress = &net.UnixAddr{Net: "ssh", Name: "ssh"}

// conn is two streams as a connection. It has no deadlines: HTTP/2 keeps its own for each request.
type conn struct {
	io.Reader
	io.Writer
	close func()
}

func (c *conn) Close() error {
	c.close()
	return nil
}

func (*conn) LocalAddr() net.Addr              { return pipeAddress }
func (*conn) RemoteAddr() net.Addr             { return pipeAddress }
func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
