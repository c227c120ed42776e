package gitbridge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// The prefixes of git's branches and tags.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

// Refs returns the branches and tags by their full names.
func (r *Repository) Refs() (map[string]Hash, error) {
	all, err := r.storages[0].IterReferences()
	if err != nil {
		return nil, err
	}
	refs := map[string]Hash{}
	return refs, all.ForEach(func(ref *plumbing.Reference) (err error) {
		name := ref.Name()
		if !name.IsBranch() && !name.IsTag() || strings.HasSuffix(name.String(), ".lock") {
			return nil
		}
		if ref.Type() == plumbing.SymbolicReference {
			if ref, err = storer.ResolveReference(r.storages[0], name); errors.Is(err, plumbing.ErrReferenceNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
		}
		if ref.Hash().IsZero() {
			return fmt.Errorf("the git ref %s is damaged", name)
		}
		refs[name.String()] = ref.Hash()
		return nil
	})
}

// Head returns the full name of the branch that HEAD is on, or else the commit that it is detached at.
func (r *Repository) Head() (branch string, detached Hash) {
	text := readLine(filepath.Join(r.gitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(text, "ref: "); ok {
		return branch, Hash{}
	}
	return "", plumbing.NewHash(text)
}

// CheckedOut reports whether any worktree is on a branch, or is rebasing it.
func (r *Repository) CheckedOut(branch string) bool {
	var dirs []string
	if !r.isBare() {
		dirs = append(dirs, r.commonDir)
	}
	worktrees, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees")) // Most have none.
	for _, w := range worktrees {
		dirs = append(dirs, filepath.Join(r.commonDir, "worktrees", w.Name()))
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return readLine(filepath.Join(dir, "HEAD")) == "ref: "+branch ||
			readLine(filepath.Join(dir, "rebase-merge", "head-name")) == branch || readLine(filepath.Join(dir, "rebase-apply", "head-name")) == branch
	})
}

// Caveats says why the files of a clean checkout may differ from its commit.
func (r *Repository) Caveats() (causes []string) {
	const effect = ", and snap records bytes as they are on disk, so `snap status` may list files that git does not"
	core := r.Config.Section("core")
	for _, setting := range [...][2]string{{"autocrlf", "true"}, {"sparsecheckout", "true"}, {"filemode", "false"}, {"symlinks", "false"}} {
		if strings.EqualFold(core.Option(setting[0]), setting[1]) {
			causes = append(causes, "git's core."+setting[0]+" is "+setting[1]+effect)
		}
	}
	if exists(filepath.Join(r.gitDir, "info", "sparse-checkout")) && !core.HasOption("sparsecheckout") {
		causes = append(causes, "this may be a sparse checkout"+effect)
	}
	rewrite := regexp.MustCompile(`(?m)^[^#].*\s(filter=\S+|eol=crlf|ident|working-tree-encoding=\S+)(\s|$)`)
	if m := rewrite.FindStringSubmatch(readLine(filepath.Join(r.WorkTree, ".gitattributes"))); m != nil {
		causes = append(causes, ".gitattributes has "+m[1]+effect)
	}
	return causes
}

// SetRef moves a ref from old, which is zero for none, under git's own lock.
func (r *Repository) SetRef(name string, old, to Hash) error {
	path := filepath.Join(r.commonDir, filepath.FromSlash(name))
	if err := r.Disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	lock, err := os.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("git has it locked; if no git is running, delete %s.lock", path)
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := r.commitRef(lock, name, old, to); err != nil {
		_ = os.Remove(lock.Name())
		return err
	}
	return r.Disk.SyncDir(filepath.Dir(path))
}

// commitRef checks that a locked ref is still at old, and renames its lock file over it.
func (r *Repository) commitRef(lock *os.File, name string, old, to Hash) error {
	var now Hash
	if ref, err := storer.ResolveReference(r.storages[0], plumbing.ReferenceName(name)); err == nil {
		now = ref.Hash()
	}
	if now != old {
		return errors.New("someone else has just moved it")
	}
	if err := r.Disk.WriteAt(lock, []byte(to.String()+"\n"), 0); err != nil {
		return err
	}
	if err := r.Disk.Sync(lock); err != nil {
		return err
	}
	path := strings.TrimSuffix(lock.Name(), ".lock")
	removeEmptyDirs(path)
	return r.Disk.Rename(lock.Name(), path)
}

// removeEmptyDirs clears what deleted refs beneath path left behind, as git does.
func removeEmptyDirs(path string) {
	entries, _ := os.ReadDir(path) // Nearly always it is no directory.
	for _, e := range entries {
		if e.IsDir() {
			removeEmptyDirs(filepath.Join(path, e.Name()))
		}
	}
	_ = syscall.Rmdir(path)
}

// IsAncestor reports whether one commit is another or lies in its history.
func (r *Repository) IsAncestor(ancestor, of Hash) (bool, error) {
	seen := map[Hash]bool{of: true}
	for queue := []Hash{of}; len(queue) > 0 && !seen[ancestor]; queue = queue[1:] {
		if !r.Has(queue[0]) {
			continue // The history is shallow here.
		}
		data, err := r.read(queue[0], plumbing.CommitObject)
		if err != nil {
			return false, err
		}
		for _, parent := range parseObject(string(data)).parents() {
			if !seen[parent] {
				seen[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	return seen[ancestor], nil
}

// shallow returns the commits whose parents git regards as cut off.
func (r *Repository) shallow() ([]Hash, error) { return r.storages[0].Shallow() }

func (r *Repository) addShallow(commits []Hash) error {
	all, err := r.shallow()
	if err != nil || len(commits) == 0 {
		return err
	}
	all = append(all, commits...)
	plumbing.HashesSort(all)
	var text strings.Builder
	for _, id := range slices.Compact(all) {
		fmt.Fprintln(&text, id)
	}
	return r.Disk.WriteFile(filepath.Join(r.commonDir, "shallow"), []byte(text.String()))
}
