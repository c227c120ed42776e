package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/address"
	"github.com/snap/snap/internal/gitbridge"
)

// environment is the process as a command sees it: its variables, its folder and the name that it was run by.
type environment struct {
	Env
	program string // the file that was run
	name    string // what the user types to run it

	chdir []string // -C
	cwd   string   // absolute, after -C, with symlinks resolved
}

func newEnvironment(process Env) *environment {
	e := &environment{Env: process, program: filepath.Base(process.Args[0])}
	e.name = e.program
	if subcommand, ok := strings.CutPrefix(e.program, "git-"); ok {
		e.name = "git " + subcommand
	}
	return e
}

// findFolder sets cwd.
func (e *environment) findFolder() (err error) {
	if e.cwd, err = filepath.Abs(e.Dir); err != nil {
		return fail("cannot find the current folder: %v", err).Advise("change to a folder that exists")
	}
	for _, dir := range append([]string{"."}, e.chdir...) {
		if e.cwd, err = realFolder(e.abs(dir)); err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			return fail("cannot work in %s: %v", term.QuotePath(dir), err)
		}
	}
	return nil
}

func realFolder(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, syscall.ENOTCONN):
		return filepath.Clean(path), nil // Opening it says how to bring the mount back.
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", syscall.ENOTDIR
	}
	return filepath.EvalSymlinks(path)
}

// abs locates a path on the host, heeding -C.
func (e *environment) abs(path string) string { return relativeTo(e.cwd, path) }

// xdg is a path under one of the XDG base folders, or "" if there is no home.
func (e *environment) xdg(variable, fallback, path string) string {
	if base := e.getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, path)
	}
	return e.inHome(filepath.Join(fallback, path))
}

func (e *environment) inHome(path string) string {
	if home := e.getenv("HOME"); home != "" {
		return filepath.Join(home, path)
	}
	return ""
}

func (e *environment) userConfig() string {
	return e.xdg("XDG_CONFIG_HOME", ".config", "snap/config.toml")
}

func (e *environment) getenv(key string) string {
	for _, entry := range slices.Backward(e.Environ) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// lookPath finds a program on PATH, or returns "".
func (e *environment) lookPath(name string) string {
	for _, dir := range filepath.SplitList(e.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

func relativeTo(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func sameFolder(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// hostPaths makes paths absolute. No shell expands the ~ in a setting, or in --flag=~/x.
func (e *environment) hostPaths(base string, typed []string) (paths []string) {
	for _, path := range typed {
		if first, rest, _ := strings.Cut(path, "/"); first == "~" {
			path = e.inHome(rest)
		}
		if path != "" {
			paths = append(paths, relativeTo(base, path))
		}
	}
	return paths
}

func (e *environment) runName(flag string) string { return cmp.Or(flag, e.getenv("SNAP_RUN")) }

func (e *environment) pathOrURL(typed string) string {
	if _, err := os.Stat(e.abs(typed)); err != nil && gitbridge.IsURL(typed) {
		return typed
	}
	return e.abs(typed)
}

// remoteLocation heeds -C for a path, and leaves a URL as it is. A path that exists means itself, though it has a colon.
func (e *environment) remoteLocation(text string) string {
	if _, err := os.Lstat(e.abs(text)); strings.Contains(text, "://") || err != nil && address.IsSSH(text) {
		return text
	}
	return e.abs(text)
}

func (e *environment) localTime(t time.Time) string {
	return t.In(e.Now().Location()).Format(time.DateTime)
}

// rename gives the commands in backticks the name that this program was run by.
func (e *environment) rename(text string) string {
	return strings.ReplaceAll(text, "`snap ", "`"+e.name+" ")
}

// renameExample is rename for shell commands.
func (e *environment) renameExample(text string) string {
	return regexp.MustCompile(`(?m)(^|[ (])snap `).ReplaceAllString(text, "${1}"+strings.ReplaceAll(e.name, "$", "$$")+" ")
}

// forDisplay renames the commands in an error, a warning or a hint, and takes out its secrets.
func (e *environment) forDisplay(message string) string { return e.rename(e.withoutSecrets(message)) }
