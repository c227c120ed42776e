package gitbridge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
)

// Hash is a git object's id.
type Hash = plumbing.Hash

// IsHash reports whether text is a full git id.
func IsHash(text string) bool { return plumbing.IsHash(text) }

// ParseHash reads a full git id.
func ParseHash(text string) Hash { return plumbing.NewHash(text) }

// ErrNoRepository reports a path that is not a git repository.
var ErrNoRepository = errors.New("not a git repository")

// Repository is a git repository on disk, as the git program shows it. It is not safe for concurrent use.
type Repository struct {
	WorkTree string // "" if it is bare
	// Disk writes the packs of an [Exporter].
	Disk disk.Disk

	ctx                  context.Context // It bounds every process.
	git                  gitcli.Typed
	commonDir, objectDir string
	settings             map[string]string // nil until they are needed
	contents, presence   *gitcli.Process   // Each is started when it is first needed.
}

// Open opens a checkout, a linked worktree, a submodule or a bare repository, for as long as ctx lasts.
// Hooks and filters may run, so the caller must first have asked package gittrust.
func Open(ctx context.Context, path string) (*Repository, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	notFound := fault.New(errors.Join(fault.ErrNotFound, ErrNoRepository), "%s is %v", path, ErrNoRepository).
		Advise("name the top of a checkout, or a bare repository")
	dir, err := filepath.EvalSymlinks(path)
	if err != nil || !exists(dir+"/.") {
		return nil, notFound
	}
	inEnglish := gitcli.Typed{Dir: dir, Env: []string{"LC_ALL=C"}}
	out, err := inEnglish.Run(ctx, nil, "rev-parse", "--show-object-format", "--is-bare-repository", "--is-inside-work-tree",
		"--path-format=absolute", "--git-common-dir", "--git-path", "objects")
	if exit, ok := errors.AsType[*gitcli.ExitError](err); ok {
		if strings.Contains(exit.Stderr, "not a git repository") {
			return nil, notFound
		}
		return nil, fault.New(fault.ErrFormat, "git cannot open %s: %s", path, strings.Join(strings.Fields(exit.Stderr), " ")).
			Advise("check that git status works there")
	}
	if err != nil {
		return nil, err
	}
	answers := lines(out)
	if len(answers) != 5 {
		return nil, fault.New(fault.ErrInvalid, "git described %q in a way that snap cannot read", path).Advise("give it a path with no line break")
	}
	format, isBare, isCheckout := answers[0], answers[1] == "true", answers[2] == "true"
	if format != "sha1" {
		return nil, fault.New(fault.ErrFormat, "%s names its objects with %s, and snap knows only git's SHA-1 ids", path, format).
			Advise("`git fast-export --all`, piped to `git fast-import` in a new repository, makes a SHA-1 copy")
	}

	r := &Repository{ctx: ctx, git: gitcli.Typed{Dir: dir}, commonDir: answers[3], objectDir: answers[4]}
	if isCheckout {
		r.WorkTree = dir
	} else if !isBare && filepath.Base(dir) == ".git" {
		r.WorkTree = filepath.Dir(dir)
	}
	return r, nil
}

// CreateBare makes a bare repository in a directory that is missing or empty, and opens it.
func CreateBare(ctx context.Context, path, branch string) (*Repository, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	_, err := gitcli.Typed{Dir: path}.Run(ctx, nil, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch="+branch)
	if err != nil {
		return nil, err
	}
	return Open(ctx, path)
}

// Close stops the processes that read objects.
func (r *Repository) Close() {
	for _, p := range []*gitcli.Process{r.contents, r.presence} {
		if p != nil {
			p.Close()
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func lines(out []byte) []string {
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == '\n' })
}

// run runs a git command with some input, and returns what it prints.
func (r *Repository) run(input string, args ...string) ([]byte, error) {
	return r.git.Run(r.ctx, strings.NewReader(input), args...)
}

// allSettings returns the last value of each of git's settings.
func (r *Repository) allSettings() (map[string]string, error) {
	if r.settings != nil {
		return r.settings, nil
	}
	out, err := r.run("", "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	r.settings = map[string]string{}
	for _, s := range gitcli.ParseSettings(out) {
		r.settings[s.Key] = s.Value
	}
	return r.settings, nil
}

// explainMissing is the error for an object that the repository lacks.
func (r *Repository) explainMissing(id Hash) error {
	settings, err := r.allSettings()
	if err != nil {
		return err
	}
	for key, value := range settings {
		if key == "extensions.partialclone" || strings.HasSuffix(key, ".promisor") && gitcli.IsTrue(value) {
			return fault.New(fault.ErrFormat, "%s is a partial clone, and lacks some of its objects", r.git.Dir).
				Advise("import from its remote, or from a clone made without --filter")
		}
	}
	return fmt.Errorf("git object %s is missing", id)
}

// share widens the permissions of a file that snap has written, as core.sharedRepository has git do for its own.
func (r *Repository) share(path string) error {
	settings, err := r.allSettings()
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	value := strings.ToLower(settings["core.sharedrepository"])
	octal, _ := strconv.ParseUint(value, 8, 32) // A word gives zero.
	switch {
	case octal > 2:
		mode = fs.FileMode(octal) & 0o666
	case octal == 2 || value == "all" || value == "world" || value == "everybody":
		mode |= 0o664
	case value == "group" || gitcli.IsTrue(value):
		mode |= 0o660
	default:
		return nil
	}
	if info.Mode()&0o200 == 0 {
		mode &^= 0o222
	}
	return os.Chmod(path, mode)
}
