package exec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snap/snap/internal/nextstep"
)

// find looks for the program as a shell would, by the command's own PATH and folder.
func find(c Command) (string, error) {
	name := c.Args[0]
	candidates := []string{name}
	searched := !strings.Contains(name, "/")
	if searched {
		candidates = nil
		for _, dir := range filepath.SplitList(cmp.Or(getenv(c.Env, "PATH"), "/usr/local/bin:/usr/bin:/bin")) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	failure := newError(ExitNotFound, fmt.Errorf("%q: command not found", name), nextstep.Say("check its spelling and PATH; shell syntax needs sh -c '...'"))
	for _, path := range candidates {
		if !filepath.IsAbs(path) {
			path = c.Dir + "/" + path // Joining would drop a ".." that follows a symlink.
		}
		_, err := osexec.LookPath(path)
		if err == nil {
			return path, nil
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if info, err := os.Stat(path); searched && (err != nil || info.IsDir()) {
			continue
		}
		failure = newError(ExitNotExecutable, fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err)), nextstep.Say("it must be a file that you may execute; see chmod +x"))
	}
	return "", failure
}

func getenv(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
