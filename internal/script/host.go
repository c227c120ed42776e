package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

const maxErrorBytes = 8192

// arguments are those of one call from the prelude. They lie in the engine's memory, and are good only during the call.
type arguments [4][]byte

func (a arguments) text(i int) string { return string(a[i]) }
func (a arguments) flag(i int) bool   { return string(a[i]) == "true" }

func (a arguments) number(i int) int {
	n, _ := strconv.Atoi(a.text(i)) // the prelude has checked it
	return n
}

func (a arguments) mode(i int) fs.FileMode { return fs.FileMode(a.number(i)) }

// host is all that a script can reach.
type host struct {
	files   *files
	console *console
	limits  Config
	result  *string
}

// evaluate runs code on w and returns its completion value.
func evaluate(ctx context.Context, code string, w *repo.Workspace, out *console, limits Config) (string, error) {
	h := host{files: newFiles(w, limits), console: out, limits: limits}
	err := runVM(ctx, code, limits.HeapMB<<20, h.call)
	for _, path := range h.files.dropStreams() {
		out.write(fmt.Appendf(nil, "[%q was not written, because its stream was not closed]\n", path))
	}
	if err != nil {
		return "", err
	}
	if h.result == nil {
		return "", errors.New("the script awaits a promise that nothing is left to settle")
	}
	return *h.result, nil
}

func (h *host) call(ctx context.Context, name string, a arguments) (any, error) {
	switch name {
	case "print":
		h.console.write(a[0])
	case "done":
		if len(a[0]) > h.limits.ResultBytes {
			halt(fmt.Errorf("the result has %d bytes, and the limit is %d; write it to a file instead", len(a[0]), h.limits.ResultBytes))
		}
		h.result = new(a.text(0))
	case "fail":
		halt(errors.New(clip(string(a[0][:min(len(a[0]), maxErrorBytes+1)]), maxErrorBytes)))
	case "encode":
		return encode(a.text(0), a.text(1)), nil
	case "compare":
		return bytes.Compare(a[0], a[1]), nil
	case "index":
		return bytes.Index(a[0], a[1]), nil
	case "lastIndex":
		return bytes.LastIndex(a[0], a[1]), nil
	case "decode":
		return decode(a[0], a.text(1))
	case "isUTF8":
		return utf8.Valid(a[0]), nil
	default:
		return h.files.call(ctx, name, a)
	}
	return nil, nil
}

// errExplained marks an errno whose message was written for the script.
var errExplained = errors.New("explained to the script")

// explained returns an errno that the script sees with this message in place of the usual words.
func explained(errno syscall.Errno, format string, args ...any) error {
	return fault.New(errors.Join(errno, errExplained), format, args...)
}

// thrown is the object that the prelude catches for an error of the host.
type thrown struct {
	Code   string `json:"code"`             // the one that Node would give
	Detail string `json:"detail,omitempty"` // in place of the code's usual words
	Step   string `json:"step,omitempty"`   // the system call, if it came after the file was opened
}

func thrownFor(err error) thrown {
	var f thrown
	errno, isErrno := errors.AsType[syscall.Errno](err)
	if errors.Is(err, errExplained) || !isErrno { // The text around a bare errno may name a path of the host.
		f.Detail = err.Error()
	}
	switch {
	case isErrno:
	case errors.Is(err, repo.ErrInvalid), errors.Is(err, objects.ErrName):
		errno = syscall.EINVAL
	default:
		errno = syscall.EIO
	}
	f.Code = unix.ErrnoName(errno)
	if step, ok := errors.AsType[*os.SyscallError](err); ok {
		f.Step = step.Syscall
	}
	return f
}
