package gitundo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
)

// format is how a repository names its objects and keeps its refs.
type format struct{ sha256, reftable bool }

// value is what a ref holds.
type value struct {
	id     string // Empty for a branch with no commit yet.
	target string // The ref that it follows, if it is symbolic.
}

// view is what git says of a checkout in one state.
type view struct {
	err    error       // Why git cannot read it.
	git    gitcli.Repo // Asks the copy.
	format format
	head   value
	refs   map[string]value  // A linked worktree has only those that it does not share.
	marks  map[string]value  // Refs such as CHERRY_PICK_HEAD, where they are not files.
	index  [sha256.Size]byte // A digest of the entries.
}

type views struct{ before, after, now view }

// copies holds a repository's small files in each state, once they are needed.
type copies struct {
	undoer *undoer
	repo   repository
	states []stateCopy
}

type stateCopy struct {
	root   string
	format format
	err    error // Why git cannot read its settings.
}

func (u *undoer) extract(state State, want func(path string) bool) (string, error) {
	dir, err := os.MkdirTemp(u.scratch, "")
	if err != nil {
		return "", err
	}
	return dir, u.folder.Extract(state, dir, want)
}

// read asks git about a checkout in each state.
func (cs *copies) read(ctx context.Context, c *checkout) (views, error) {
	for state := State(len(cs.states)); state <= Now; state++ {
		made, err := cs.copyState(ctx, state)
		if err != nil {
			return views{}, err
		}
		cs.states = append(cs.states, made)
	}
	var all [Now + 1]view
	for state, s := range cs.states {
		if earlier := slices.IndexFunc(cs.states[:state], func(other stateCopy) bool { return other.root == s.root }); earlier >= 0 {
			all[state] = all[earlier]
			all[state].refs = maps.Clone(all[earlier].refs)
			continue
		}
		v := view{err: s.err, format: s.format, git: gitcli.Repo{GitDir: filepath.Join(s.root, c.prefix)}}
		objects := cs.undoer.path(cs.repo[0], "objects")
		if info, err := os.Stat(objects); err == nil && info.IsDir() {
			v.git.ObjectDir = objects
		}
		if v.err == nil {
			v.err = v.load(ctx, c.linked)
		}
		// Only git's own refusal shows that a state is unusable.
		if _, refused := errors.AsType[*gitcli.ExitError](v.err); v.err != nil && !refused && !errors.Is(v.err, gitcli.ErrNoGit) {
			return views{}, v.err
		}
		all[state] = v
	}
	return views{before: all[Before], after: all[After], now: all[Now]}, nil
}

// wanted returns the files that a copy holds, by path.
func (cs *copies) wanted() map[string]File {
	wanted := map[string]File{}
	for _, c := range cs.repo {
		for name, f := range c.files {
			class := classifyOwn(name)
			isRef := class == Ref && !operationPattern().MatchString(name)
			if isRef || name == "config" || class == Index || strings.HasPrefix(name, "logs/refs/") {
				wanted[f.Path] = f
			}
		}
	}
	return wanted
}

func sameIn(files map[string]File, a, b State) bool {
	for _, f := range files {
		if f.in(a) != f.in(b) {
			return false
		}
	}
	return true
}

// copyState makes a git folder that has a state's refs and indexes, and no setting but its format.
// If an earlier state has the same files, as it mostly does, the two share a copy.
func (cs *copies) copyState(ctx context.Context, state State) (stateCopy, error) {
	wanted := cs.wanted()
	for earlier := range state {
		if sameIn(wanted, earlier, state) {
			return cs.states[earlier], nil
		}
	}
	root, err := cs.undoer.extract(state, func(path string) bool { return wanted[path].Path != "" })
	if err != nil {
		return stateCopy{}, err
	}
	if err := sanitise(root); err != nil {
		return stateCopy{}, err
	}
	main := filepath.Join(root, cs.repo[0].prefix)
	for _, name := range []string{"objects", "refs"} {
		if err := os.MkdirAll(filepath.Join(main, name), 0o700); err != nil {
			return stateCopy{}, err
		}
	}
	for _, c := range cs.repo[1:] {
		if err := os.MkdirAll(filepath.Join(root, c.prefix), 0o700); err != nil {
			return stateCopy{}, err
		}
		if err := os.WriteFile(filepath.Join(root, c.prefix, "commondir"), []byte("../..\n"), 0o600); err != nil {
			return stateCopy{}, err
		}
	}
	s := stateCopy{root: root}
	config := filepath.Join(main, "config")
	if settings := cs.repo[0].files["config"]; state > Before && settings.in(state) == settings.Before {
		s.format, s.err = cs.states[Before].format, cs.states[Before].err
	} else {
		s.format, s.err = readFormat(ctx, cs.undoer.scratch, config)
	}
	if err := os.RemoveAll(config); err != nil {
		return stateCopy{}, err
	}
	return s, os.WriteFile(config, []byte(s.format.settings()), 0o600)
}

// sanitise removes the symlinks from a copy, apart from a HEAD of the old kind.
func sanitise(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		if entry.Name() == "HEAD" && strings.HasPrefix(filepath.Clean(target), "refs/") {
			return nil
		}
		return os.Remove(path)
	})
}

func readFormat(ctx context.Context, scratch, config string) (format, error) {
	out, err := gitcli.Repo{GitDir: scratch}.Run(ctx, nil, "config", "--file", config, "-z", "--get-regexp", `^extensions\.`)
	if err != nil && !gitcli.ExitedWith(err, 1) {
		return format{}, err
	}
	var f format
	for _, s := range gitcli.ParseSettings(out) {
		switch s.Key {
		case "extensions.objectformat":
			f.sha256 = s.Value == "sha256"
		case "extensions.refstorage":
			f.reftable = s.Value == "reftable"
		}
	}
	return f, nil
}

func (f format) settings() string {
	// Without the sparse settings git would expand a sparse index, which needs objects.
	text := "[core]\nrepositoryformatversion = 1\nsparseCheckout = true\nsparseCheckoutCone = true\n" +
		"[index]\nsparse = true\n[sparse]\nexpectFilesOutsideOfPatterns = true\n[extensions]\n"
	if f.sha256 {
		text += "objectformat = sha256\n"
	}
	if f.reftable {
		text += "refstorage = reftable\n"
	}
	return text
}

// load reads no object, since in a dry run those may still be missing.
func (v *view) load(ctx context.Context, linked bool) (err error) {
	v.git, err = v.git.Freeze(ctx)
	if err != nil {
		return err
	}
	if err := v.loadRefs(ctx, linked); err != nil {
		return err
	}
	if v.head.target == "" {
		if err := v.loadHead(ctx); err != nil {
			return err
		}
	}
	entries, err := v.git.Run(ctx, nil, "ls-files", "--stage", "--sparse", "-v", "-z")
	v.index = sha256.Sum256(entries)
	return err
}

// loadHead reads a HEAD that is detached, or on a branch with no commit yet.
func (v *view) loadHead(ctx context.Context) error {
	target, err := v.git.Run(ctx, nil, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !gitcli.ExitedWith(err, 1) {
		return err
	}
	id, err := v.git.Run(ctx, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	if err != nil && (len(target) == 0 || !gitcli.ExitedWith(err, 1)) {
		return err
	}
	v.head = value{id: strings.TrimSpace(string(id)), target: strings.TrimSuffix(string(target), "\n")}
	return nil
}

// loadRefs reads the refs, and HEAD too if it is on one of them.
func (v *view) loadRefs(ctx context.Context, linked bool) error {
	args := []string{"for-each-ref", "--format=%(refname) %(objectname) %(symref) %(if)%(HEAD)%(then)HEAD%(end)"}
	if v.format.reftable {
		args = append(args, "--include-root-refs")
	}
	out, err := v.git.Run(ctx, nil, args...)
	if err != nil {
		return err
	}
	v.refs = map[string]value{}
	v.marks = map[string]value{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(fields) != 4 {
			return fmt.Errorf("git listed a ref as %q", line)
		}
		name, held := fields[0], value{id: fields[1], target: fields[2]}
		if fields[3] == "HEAD" && strings.HasPrefix(name, "refs/") {
			v.head = value{id: held.id, target: name}
		}
		switch {
		case operationPattern().MatchString(name):
			v.marks[name] = held
		case !strings.HasPrefix(name, "refs/"):
		case !linked || isPerWorktree(name):
			v.refs[name] = held
		}
	}
	return nil
}

func isPerWorktree(ref string) bool {
	return strings.HasPrefix(ref, "refs/worktree/") || strings.HasPrefix(ref, "refs/bisect/") ||
		strings.HasPrefix(ref, "refs/rewritten/")
}
