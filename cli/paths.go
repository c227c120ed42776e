package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/pathspec"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/repo"
)

// pathResolver translates between paths as the user types them and paths from the root of a snapshot.
type pathResolver struct {
	ctx  context.Context
	env  *environment
	repo *repository
}

// here is the current folder within the working directory. A store opened alone is seen from its root.
func (p *pathResolver) here() string {
	if p.repo.dir == nil {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(p.env.cwd, p.repo.dir.Root()), "/")
}

// fromRoot turns a path as typed into one from the root. The store must be open.
func (p *pathResolver) fromRoot(typed string) (string, error) {
	if typed == "" {
		return "", usage("a path cannot be empty").Advise("write . for the current folder")
	}
	inside := path.Join(p.here(), typed)
	if rest, ok := strings.CutPrefix(typed, ":/"); ok {
		inside = path.Clean("./" + rest)
	} else if p.repo.dir != nil && !filepath.IsLocal(typed) {
		inside = workdir.Relative(p.repo.dir.Root(), p.env.abs(typed))
	}
	if !filepath.IsLocal(inside) {
		return "", fail("%s is outside the working directory", term.QuotePath(typed)).Advise("paths are relative to the current folder, and :/ is the root")
	}
	if inside == "." {
		return "", nil
	}
	return inside, nil
}

// spec reads typed paths, which may have git's globs and exclusions. The store must be open.
func (p *pathResolver) spec(typed []string) (pathspec.Spec, error) {
	return pathspec.Parse(typed, pathspec.Place{FromRoot: p.fromRoot, Exists: p.exists})
}

// dirAndSpec opens the working directory and reads the typed paths in it.
func (p *pathResolver) dirAndSpec(typed []string) (*repo.Dir, pathspec.Spec, error) {
	d, err := p.repo.openDir()
	if err != nil {
		return nil, pathspec.Spec{}, err
	}
	spec, err := p.spec(typed)
	return d, spec, err
}

// spellOut gives the paths that a spec stands for, to a command that changes them. If it has patterns, they choose among
// candidates, and each must match one of those or a file of rev. If they choose none, the error is [repo.ErrUnchanged].
func (p *pathResolver) spellOut(spec pathspec.Spec, rev string, candidates func() ([]string, error)) ([]string, error) {
	if spec.IsPlain() {
		return spec.Roots(), nil
	}
	among, err := candidates()
	if err != nil {
		return nil, err
	}
	if spec.RequireEach(among) != nil {
		files, err := p.filesOf(rev)
		if err != nil {
			return nil, err
		}
		if err := spec.RequireEach(append(files, among...)); err != nil {
			return nil, err
		}
	}
	chosen := spec.Select(among)
	if len(chosen) == 0 {
		return nil, fault.New(repo.ErrUnchanged, "there is nothing to do in the files that those paths match").Advise("`snap status` lists what has changed")
	}
	return chosen, nil
}

// spellOutChanged is spellOut among the files that differ from rev.
func (p *pathResolver) spellOutChanged(spec pathspec.Spec, o repo.StatusOptions) ([]string, error) {
	return p.spellOut(spec, o.Against, func() ([]string, error) {
		o.Paths = spec.Roots()
		st, err := p.repo.dir.Status(p.ctx, o)
		return changedPaths(st.Diff), err
	})
}

// changedPaths lists both names of a renamed file.
func changedPaths(d repo.Diff) (paths []string) {
	for _, c := range d.Changes {
		paths = append(paths, c.Path, cmp.Or(c.OldPath, c.Path))
	}
	return paths
}

// filesOf lists the files of a revision. Before the first commit, HEAD has none.
func (p *pathResolver) filesOf(rev string) ([]string, error) {
	files, err := p.repo.trackedFiles(rev)
	if rev == "" && errors.Is(err, repo.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return leavesOf(files)
}

func leavesOf(files fileTree) (paths []string, err error) {
	err = files.Walk("", func(path string, e repo.Entry) error {
		if e.Type != repo.EntryDir {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// shown is a path from the root as the user would type it here. That of a git folder outside the directory stays absolute.
func (p *pathResolver) shown(fromRoot string) string {
	if fromRoot != "/" && filepath.IsAbs(fromRoot) {
		return term.QuotePath(fromRoot)
	}
	relative, _ := filepath.Rel("/"+p.here(), "/"+fromRoot) // Both are absolute.
	if strings.HasSuffix(fromRoot, "/") {
		relative += "/"
	}
	return term.QuotePath(relative)
}

// revisionsAndPaths opens the store and splits args as git does: at "--", or else
// at the first that is a file and no revision.
func (p *pathResolver) revisionsAndPaths(cmd *cobra.Command, args []string) (*repo.Store, []string, pathspec.Spec, error) {
	return p.splitArgs(cmd, args, p.isPath)
}

func (p *pathResolver) splitArgs(cmd *cobra.Command, args []string, isPath func(string) bool) (*repo.Store, []string, pathspec.Spec, error) {
	return p.splitAt(cmd.ArgsLenAtDash(), args, isPath)
}

// splitAt takes the number of arguments before "--", which is negative if there was none.
func (p *pathResolver) splitAt(split int, args []string, isPath func(string) bool) (*repo.Store, []string, pathspec.Spec, error) {
	s, err := p.repo.openStore()
	if err != nil {
		return nil, nil, pathspec.Spec{}, err
	}
	if split < 0 {
		split = 0
		for split < len(args) && !isPath(args[split]) {
			split++
		}
	}
	spec, err := p.spec(args[split:])
	return s, args[:split], spec, err
}

// exists reports whether a path is on disk or in HEAD, just as it is typed.
func (p *pathResolver) exists(typed string) bool {
	onDisk := p.env.abs(typed)
	if rest, isFromRoot := strings.CutPrefix(typed, ":/"); isFromRoot && p.repo.dir != nil {
		onDisk = filepath.Join(p.repo.dir.Root(), rest)
	}
	_, err := os.Lstat(onDisk)
	return err == nil || p.existsIn("", typed)
}

// isPath reports whether an argument that could be a revision is better read as a path.
func (p *pathResolver) isPath(typed string) bool {
	if strings.HasPrefix(typed, ":/") {
		return true
	}
	if _, _, isInRevision := revision.SplitPath(strings.TrimPrefix(typed, ":")); !p.exists(typed) && (isInRevision || !pathspec.IsPattern(typed)) {
		return false
	}
	return !p.repo.resolves(typed)
}

// isPathIn is isPath where, with private, an argument could also name a checkpoint or a path that only checkpoints have.
func (p *pathResolver) isPathIn(private bool, typed string) bool {
	if !private || typed == "" {
		return p.isPath(typed)
	}
	if _, err := p.repo.privateFiles(typed); err == nil {
		return false
	}
	_, err := p.locateIn(p.repo.privateFiles, "^:./"+typed)
	return err == nil || p.isPath(typed)
}

// existsIn reports whether rev has something at a typed path, which may be gone from the disk.
func (p *pathResolver) existsIn(rev, typed string) bool {
	inside, err := p.fromRoot(typed)
	if err != nil {
		return false
	}
	snapshot, err := p.repo.store.Snapshot(p.ctx, rev)
	if err != nil {
		return false
	}
	e, err := snapshot.Entry(inside)
	return err == nil && e.Exists()
}

// storeAndPath is for a command that takes one path. A pattern must match just one file of rev.
func (p *pathResolver) storeAndPath(typed, rev string) (*repo.Store, string, error) {
	s, err := p.repo.openStore()
	if err != nil {
		return nil, "", err
	}
	spec, err := p.spec([]string{typed})
	if err != nil {
		return nil, "", err
	}
	if spec.IsPlain() {
		return s, spec.Roots()[0], nil
	}
	files, err := p.filesOf(rev)
	if err != nil {
		return nil, "", err
	}
	switch matches := spec.Select(files); len(matches) {
	case 0: // It may be the very name of a file that has gone.
		path, err := p.fromRoot(typed)
		return s, path, err
	case 1:
		return s, matches[0], nil
	default:
		return nil, "", usage("%q matches %s, and this takes one path", typed, words.SomeQuoted(matches)).
			Advise("name one or their folder; `snap log -- %s` lists the commits that changed any", term.ShellWord(typed))
	}
}
