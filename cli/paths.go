package cli

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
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

func (p *pathResolver) allFromRoot(typed []string) (paths []string, err error) {
	paths = make([]string, len(typed))
	for i := range typed {
		if paths[i], err = p.fromRoot(typed[i]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// dirAndPaths opens the working directory and finds the typed paths in it.
func (p *pathResolver) dirAndPaths(typed []string) (*repo.Dir, []string, error) {
	d, err := p.repo.openDir()
	if err != nil {
		return nil, nil, err
	}
	paths, err := p.allFromRoot(typed)
	return d, paths, err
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
func (p *pathResolver) revisionsAndPaths(cmd *cobra.Command, args []string) (s *repo.Store, revisions, paths []string, err error) {
	return p.splitArgs(cmd, args, p.isPath)
}

func (p *pathResolver) splitArgs(cmd *cobra.Command, args []string, isPath func(string) bool) (s *repo.Store, revisions, paths []string, err error) {
	if s, err = p.repo.openStore(); err != nil {
		return nil, nil, nil, err
	}
	split := cmd.ArgsLenAtDash()
	if split < 0 {
		split = 0
		for split < len(args) && !isPath(args[split]) {
			split++
		}
	}
	paths, err = p.allFromRoot(args[split:])
	return s, args[:split], paths, err
}

// isPath reports whether an argument that could be a revision is better read as a path.
func (p *pathResolver) isPath(typed string) bool {
	if strings.HasPrefix(typed, ":/") {
		return true
	}
	if _, err := os.Lstat(p.env.abs(typed)); err != nil && !p.existsIn("", typed) {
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

func (p *pathResolver) storeAndPath(typed string) (*repo.Store, string, error) {
	s, err := p.repo.openStore()
	if err != nil {
		return nil, "", err
	}
	path, err := p.fromRoot(typed)
	return s, path, err
}
