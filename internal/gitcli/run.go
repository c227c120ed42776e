package gitcli

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/snap/snap/internal/fault"
)

// ErrNoGit is the kind of failure when git is not installed, or is too old to be asked safely.
var ErrNoGit = errors.New("git is not installed")

// patience bounds each call, because git waits for ever on a FIFO that has replaced one of its files.
const patience = 2 * time.Minute

// Repo is a git folder to ask. Its paths are absolute.
type Repo struct {
	GitDir    string
	WorkTree  string   // Where git runs. It may be empty for a command that needs no working files.
	ObjectDir string   // Replaces the objects folder, unless it is empty.
	Env       []string // More variables, as NAME=VALUE, such as the identity for a reflog entry.

	frozen []setting // The overrides, if [Repo.Freeze] has worked them out.
}

// Freeze returns a Repo that takes the settings to stay as they are now, which halves the calls of git.
// That is safe only for a folder that no run can write, such as a copy that snap has made,
// or for commands that read no working file.
func (r Repo) Freeze(ctx context.Context) (Repo, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var err error
	r.frozen, err = r.overrides(ctx)
	return r, err
}

// ExitError says that git ran, and failed.
type ExitError struct {
	Command string
	Code    int
	Stderr  string
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return "git " + e.Command + " failed"
	}
	return "git " + e.Command + ": " + strings.ReplaceAll(e.Stderr, "\n", "; ")
}

// ExitedWith reports whether err says that git exited with code. Many commands answer no with 1.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Code == code
}

// Run runs the git command args[0], and returns its standard output, even if it fails. stdin may be nil.
// The command must be one of those in safeCommands.
func (r Repo) Run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := r.Stream(ctx, stdin, &stdout, args...)
	return stdout.Bytes(), err
}

// Stream is [Repo.Run] for output that may be large.
func (r Repo) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	if len(args) == 0 {
		return fault.New(fault.ErrInvalid, "no git command was given").Advise("name a git command")
	}
	flags, ok := safeCommands[args[0]]
	if !ok {
		return fault.New(fault.ErrInvalid, "git %s might run a program that the repository names", args[0]).
			Advise("run that git command yourself")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	// git config runs nothing, and overrides would falsify its answers.
	if args[0] == "config" {
		return r.startTo(ctx, stdin, stdout, nil, args)
	}
	overrides, err := r.overrides(ctx)
	if err != nil {
		return err
	}
	return r.startTo(ctx, stdin, stdout, overrides, slices.Concat(args[:1], flags, args[1:]))
}

// overrides returns the settings that switch off every program that the repository now names.
func (r Repo) overrides(ctx context.Context) ([]setting, error) {
	if r.frozen != nil {
		return r.frozen, nil
	}
	// The proof differs at each call, so that the repository's own settings cannot supply it.
	proof := setting{key: "snap.proof" + strings.ToLower(rand.Text()), value: "true"}
	out, err := r.start(ctx, nil, []setting{proof}, []string{"config", "--list", "--name-only", "-z"})
	if err != nil {
		return nil, err
	}
	keys := Fields(out)
	if !slices.Contains(keys, proof.key) {
		return nil, fault.New(ErrNoGit, "this git is too old to be asked safely").Advise("install git 2.35 or later")
	}
	return overridesFor(keys), nil
}

func (r Repo) start(ctx context.Context, stdin io.Reader, overrides []setting, args []string) ([]byte, error) {
	var stdout bytes.Buffer
	err := r.startTo(ctx, stdin, &stdout, overrides, args)
	return stdout.Bytes(), err
}

func (r Repo) startTo(ctx context.Context, stdin io.Reader, stdout io.Writer, overrides []setting, args []string) error {
	// A work tree is always named, or core.worktree would choose it.
	dir := r.WorkTree
	if dir == "" {
		dir = r.GitDir
	}
	global := []string{"--no-pager", "--git-dir=" + r.GitDir, "--work-tree=" + dir}

	p, err := invocation{dir: dir, env: r.environment(overrides), global: global, args: args}.start(ctx)
	if err == nil {
		err = p.Pipe(stdin, stdout)
	}
	switch {
	case err == nil || errors.Is(err, ErrNoGit):
		return err
	case ctx.Err() != nil:
		return fault.New(ctx.Err(), "git %s did not finish in %s", args[0], r.GitDir).Advise("check that git status works there")
	}
	return fault.New(err, "%v", err).Advise("check the repository with git fsck")
}

// Fields splits output in which each field ends with a NUL.
func Fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
