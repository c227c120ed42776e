package exec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/sandbox"
)

// Sandbox limits a program and its children. They may always write the workspace,
// a private TMPDIR, a cache folder kept for each store, the usual devices, and
// the files open as their output. They get none of snap's tokens. All paths are absolute.
type Sandbox struct {
	// Home is snap's home folder. It holds the cache folder, and is otherwise out of reach.
	Home string
	// UserConfig is the user's settings file, if any. It stays read-only, or one
	// command could loosen the sandbox of the next.
	UserConfig string

	AllowWrite    []string
	AllowRead     []string // adds to the system's folders under RestrictReads
	RestrictReads bool
	NoNetwork     bool
}

var (
	devices = []string{
		"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
		"/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm", "/dev/dtracehelper",
	}
	systemPaths = []string{
		"/bin", "/sbin", "/usr", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys", "/nix/store",
		"/etc/resolv.conf", // often a symlink out of /etc
		"/System", "/Library", "/opt/homebrew", "/private/var/db/timezone", "/private/var/select",
	}
)

// confine makes the private folders and the sandbox.
func (p *Process) confine(root, store string, hidden []string) (err error) {
	c := &p.command
	s := c.Sandbox
	if !filepath.IsAbs(s.Home) {
		return errors.New("the sandbox needs the absolute path of snap's home folder")
	}
	cache := config.SandboxCache(s.Home, store)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return fmt.Errorf("cannot make the command's cache folder: %w", err)
	}
	tempRoot := getenv(c.Env, "TMPDIR")
	if !filepath.IsAbs(tempRoot) {
		tempRoot = "/tmp"
	}
	if p.temp, err = os.MkdirTemp(tempRoot, "snap-"); err != nil {
		return fmt.Errorf("cannot make the command's temporary folder under TMPDIR: %w", err)
	}
	folders := toolFolders{cache: cache, temp: p.temp, writable: append([]string{root}, s.AllowWrite...)}
	c.Env = folders.redirect(withoutTokens(c.Env))
	checkpoints := home.Folder{Path: s.Home}.PrivatePaths(layout.Store{Path: store})
	git := gitAccessFor(root, s.Home)
	policy := sandbox.Policy{
		Own:           []string{root, cache, p.temp},
		Write:         slices.Concat(existing(devices), s.AllowWrite, git.write),
		Read:          slices.Concat(existing(systemPaths), s.AllowRead, git.read, []string{p.path}),
		RestrictReads: s.RestrictReads, NoNetwork: s.NoNetwork,
		Hidden: slices.Concat([]string{store, s.Home}, checkpoints, hidden),
	}
	if s.UserConfig != "" {
		policy.ReadOnly = []string{s.UserConfig}
	}
	for _, stream := range [...]any{c.Stdin, c.Stdout, c.Stderr} {
		if f, ok := stream.(*os.File); ok {
			policy.Streams = append(policy.Streams, f)
		}
	}
	if p.sandbox, err = sandbox.New(policy); err != nil {
		return err
	}
	notes := p.sandbox.Notes
	if !c.Quiet {
		notes = append(notes, p.sandbox.Remarks...)
	}
	for _, note := range notes {
		c.Warn(note)
	}
	return nil
}

func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func sandboxError(err error) *Error {
	if errors.Is(err, sandbox.ErrUnavailable) {
		return newError(ExitFailed, err, nextstep.Do(nextstep.RunUnsandboxed))
	}
	return newError(ExitFailed, err, nextstep.Do(nextstep.ChangePathOrRunUnsandboxed))
}
