package exec

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/channel"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/repo"
)

// The exit codes of a program that never ran, as env(1) has them.
const (
	ExitFailed        = 125 // snap's own failure
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

// Command is a program and all that it gets from its caller.
type Command struct {
	Args []string // the program, found in the PATH of Env, then its arguments
	Dir  string   // absolute
	Env  []string // the whole environment; it is never recorded

	Stdin          io.Reader // an [*os.File] is handed over as it is
	Stdout, Stderr io.Writer

	// Signals are those that this process receives. The program shares its process
	// group, so each is passed on unless it was sent to the group. With Signals
	// set, a program that suspends itself on a terminal suspends this process too.
	Signals <-chan os.Signal

	Sandbox *Sandbox     // nil for none
	Warn    func(string) // told of what the sandbox cannot enforce; may be nil
	// Quiet leaves out the warning that is the same for every run on this kernel,
	// unless the kernel lets a program damage files outside the sandbox directly.
	Quiet bool

	// Starting, if set, is called just before the program gets the streams.
	Starting func()
}

// Error says why a program was not started.
type Error struct {
	ExitCode int
	Err      error
	Hint     string // the next step, in plain words
}

// newError also puts the step on Err, where a surface finds it to word it in its own way.
func newError(exitCode int, cause error, next nextstep.Step) *Error {
	return &Error{ExitCode: exitCode, Err: fault.New(cause, "%v", cause).Then(next), Hint: next.String()}
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Options name the record of a command.
type Options struct {
	Run      string // made up if empty
	Message  string // of the commit; the command line if empty
	NoIgnore bool   // record the files that it makes even if they are ignored
	Parent   string // as in [repo.SpanOptions]
}

// Record runs c in d as a span, whose ExitCode is the program's. Edits made
// beforehand are committed first, once it is known that the program exists and
// the sandbox is sound. ctx can cancel only that: once the program has started,
// c.Signals stop it, and it is recorded however it ends.
//
// If the span began, it is in the result even when there is an error.
func Record(ctx context.Context, d *repo.Dir, c Command, o Options) (repo.Recorded, error) {
	parts := kernel.Of(d.Store())
	checkpoints := parts.Home.PrivatePaths(parts.Ledger.Folder) // The sandbox may have been given another home folder.
	p, err := prepare(c.readingLender(ctx, d, false), d.Root(), d.Store().Path(), checkpoints)
	if err != nil {
		return repo.Recorded{}, err
	}
	defer p.Close()
	dir, err := filepath.Rel(d.Root(), c.Dir)
	if err != nil {
		return repo.Recorded{}, err
	}
	if dir == "." {
		dir = ""
	}
	action, err := d.Begin(ctx, repo.SpanOptions{Run: o.Run, Name: filepath.Base(c.Args[0]), Args: c.Args, Dir: dir, Message: o.Message, NoIgnore: o.NoIgnore, Parent: o.Parent})
	if err != nil {
		return repo.Recorded{}, err
	}
	closeChannel := p.openChannel(ctx, d, action.Span().ID)
	code, runErr := p.Run()
	closeChannel()
	p.Close() // The temporary folder may lie in the working directory.
	r, err := action.End(ctx, code)
	if err != nil {
		return r, err
	}
	return r, runErr
}

// openChannel lets the program open spans inside its own, as an agent's hooks do.
func (p *Process) openChannel(ctx context.Context, d *repo.Dir, span string) (closeChannel func()) {
	p.command.Env = append(p.command.Env, channel.SpanVariable+"="+span)
	if p.sandbox == nil { // It can reach the store itself.
		return func() {}
	}
	socket := filepath.Join(p.temp, ".snap-channel")
	p.command.Env = append(p.command.Env, channel.SocketVariable+"="+socket)
	server, err := channel.Serve(ctx, socket, d, span)
	if err != nil {
		p.command.Warn("hooks inside the command will record nothing: " + err.Error())
		return func() {}
	}
	return server.Close
}
