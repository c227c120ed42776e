package script

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/snap/snap/internal/objects"
	"github.com/snap/snap/repo"
)

const maxErrorBytes = 8192

// arguments are those of one call from the prelude. They lie in the engine's memory, and are good only during the call.
type arguments [3][]byte

func (a arguments) text(i int) string { return string(a[i]) }
func (a arguments) flag(i int) bool   { return string(a[i]) == "true" }

func (a arguments) number(i int) int {
	n, _ := strconv.Atoi(a.text(i)) // the prelude has checked it
	return n
}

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

func (h *host) call(name string, a arguments) (any, error) {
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
		data, err := encode(a.text(0), a.text(1))
		if err != nil {
			return nil, refuse(syscall.EINVAL, "the text is not %s", a[1])
		}
		return data, nil
	case "decode":
		return decode(a[0], a.text(1))
	case "isUTF8":
		return utf8.Valid(a[0]), nil
	default:
		return h.files.call(name, a)
	}
	return nil, nil
}

func encode(text, encoding string) ([]byte, error) {
	switch encoding {
	case "hex":
		return hex.DecodeString(text)
	case "base64":
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	case "latin1":
		return charmap.ISO8859_1.NewEncoder().Bytes([]byte(text))
	}
	return []byte(text), nil
}

func decode(data []byte, encoding string) (text string, err error) {
	switch {
	case encoding == "hex":
		return hex.EncodeToString(data), nil
	case encoding == "base64":
		return base64.StdEncoding.EncodeToString(data), nil
	case encoding == "latin1":
		data, err = charmap.ISO8859_1.NewDecoder().Bytes(data)
	case !utf8.Valid(data):
		data, err = unicode.UTF8.NewDecoder().Bytes(data)
	}
	return string(data), err
}

// thrown words err for the prelude, with the code that Node would give.
func thrown(err error) map[string]string {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	message := err.Error()
	switch _, explained := errors.AsType[*refusal](err); {
	case isErrno && !explained:
		message = errno.Error() // without any path of the host
	case isErrno:
	case errors.Is(err, repo.ErrInvalid), errors.Is(err, objects.ErrName):
		errno = syscall.EINVAL
	default:
		errno = syscall.EIO
	}
	return map[string]string{"code": unix.ErrnoName(errno), "message": message}
}
