package gitbridge

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/objects"
)

// These methods put a change on one of a checkout's commits. They touch neither its index nor its files.

// Repository is the checkout's.
func (c *Checkout) Repository() *Repository { return c.repo }

// Resolve finds the commit that a revision of git's names.
func (c *Checkout) Resolve(revision string) (Hash, error) {
	out, err := c.repo.run("", "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if gitcli.ExitedWith(err, 1) {
		return Hash{}, fault.New(fault.ErrNotFound, "git has no commit %.200q", revision).Advise("`git log --all` lists them")
	}
	return ParseHash(strings.TrimSpace(string(out))), err
}

// FilesAt reads some paths of a commit into s, as git would write them to disk, with any file that is in the way of one.
func (c *Checkout) FilesAt(s objects.Writer, commit Hash, paths []string) (map[string]objects.Entry, error) {
	out, err := c.repo.run("", "ls-tree", "-r", "-z", commit.String())
	if err != nil {
		return nil, err
	}
	wanted, above := trees.SetOf(paths...), map[string]bool{}
	for _, path := range paths {
		for dir := objects.Parent(path); dir != ""; dir = objects.Parent(dir) {
			above[dir] = true
		}
	}
	files := map[string]objects.Entry{}
	for _, line := range gitcli.Fields(out) {
		described, fromTop, _ := strings.Cut(line, "\t")
		path, isInside := strings.CutPrefix(fromTop, c.prefix)
		if !isInside || !wanted.Holds(path) && !above[path] {
			continue
		}
		fields := strings.Fields(described) // The mode, the type and the id.
		files[path], err = c.checkOut(s, path, fields[0], ParseHash(fields[len(fields)-1]))
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c *Checkout) checkOut(s objects.Writer, path, mode string, id Hash) (objects.Entry, error) {
	if mode == "160000" {
		return gitlinkTo(id), nil
	}
	rules, err := c.conversionOf(path)
	if err != nil {
		return objects.Entry{}, err
	}
	read := c.readPlain
	if mode != "120000" && (rules.hasProgram || rules.rewrites || rules.lineEnds) {
		read = func(s objects.Writer, id Hash) (objects.Blob, error) { return c.readConverted(s, path, id, rules) }
	}
	blob, err := read(s, id)
	switch mode {
	case "120000":
		return objects.SymlinkEntry(blob), err
	case "100755":
		return objects.FileEntry(blob, 0o755), err
	}
	return objects.FileEntry(blob, 0o644), err
}

func (c *Checkout) readPlain(s objects.Writer, id Hash) (objects.Blob, error) {
	content, err := c.repo.open(id, plumbing.BlobObject)
	if err != nil {
		return objects.Blob{}, err
	}
	defer content.close()
	return objects.WriteBlob(s, content)
}

func (c *Checkout) readConverted(s objects.Writer, path string, id Hash, rules conversion) (objects.Blob, error) {
	p, err := c.gitFor(rules).Start(c.repo.ctx, "cat-file", "--filters", "--path="+c.prefix+path, id.String())
	if err != nil {
		return objects.Blob{}, err
	}
	defer p.Close()
	blob, err := objects.WriteBlob(s, p.Stdout)
	if err != nil {
		return objects.Blob{}, err
	}
	return blob, p.Wait()
}

// Dirty lists the paths that `git status` does.
func (c *Checkout) Dirty() ([]string, error) {
	out, err := c.repo.run("", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	var paths []string
	for _, line := range gitcli.Fields(out) {
		if path, isInside := strings.CutPrefix(line[len("XY "):], c.prefix); isInside {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// NewCommit is a commit that is to be made in a checkout's repository.
type NewCommit struct {
	Parent  Hash
	Message string
	Runs    []string // They become trailers.
	Store   objects.Reader
	Changes []objects.Change // Of files, from Parent's as [Checkout.FilesAt] gives them.
}

// Commit writes a commit as `git commit` would, by git's own author. It runs no hook, and moves no ref.
func (s Staging) Commit(n NewCommit) (Hash, error) {
	c := s.Checkout
	var edits bytes.Buffer
	for _, change := range n.Changes {
		mode, id, err := s.add(n, change)
		if err != nil {
			return Hash{}, err
		}
		fmt.Fprintf(&edits, "%s %s\t%s\x00", mode, id, c.prefix+change.Path)
	}
	tree, err := c.editTree(n.Parent, &edits)
	if err != nil {
		return Hash{}, err
	}

	settings, err := c.repo.allSettings()
	if err != nil {
		return Hash{}, err
	}
	args := []string{"commit-tree", "-p", n.Parent.String(), tree}
	if gitcli.IsTrue(settings["commit.gpgsign"]) {
		args = append(args, "-S")
	}
	message := formatMessage(n.Message) + "\n"
	for _, run := range n.Runs {
		message += formatRun(run)
	}
	out, err := c.gitFor(conversion{}).Run(c.repo.ctx, strings.NewReader(message), args...)
	return ParseHash(strings.TrimSpace(string(out))), err
}

// add stores the new side of a change. The mode of a deletion is 0.
func (s Staging) add(n NewCommit, change objects.Change) (mode string, id Hash, err error) {
	e := change.To
	switch {
	case !e.Exists():
		return "0", Hash{}, nil
	case e.Type == objects.Gitlink:
		return objects.GitMode(e), Hash(e.ID[:]), nil
	case e.Type == objects.File:
		id, err = s.convertChange(n, change)
	}
	if err != nil || !id.IsZero() {
		return objects.GitMode(e), id, err
	}
	c := s.Checkout
	out, err := c.gitFor(conversion{}).Run(c.repo.ctx, objects.OpenBlob(n.Store, e.Blob()), "hash-object", "-w", "--stdin", "--no-filters")
	return objects.GitMode(e), ParseHash(strings.TrimSpace(string(out))), err
}

// convertChange is [Staging.Convert] for the new side of a change. What git does to its line ends depends on the old side's.
func (s Staging) convertChange(n NewCommit, change objects.Change) (Hash, error) {
	f := StagedFile{Path: change.Path, Store: n.Store, Blob: change.To.Blob()}
	isKept, err := s.Checkout.keepsCarriageReturns(n, change)
	if err != nil {
		return Hash{}, err
	}
	if isKept {
		f.InGit = change.From.Blob()
	}
	return s.Convert(f, true)
}

// keepsCarriageReturns reports whether the old side of a change has carriage returns in the parent commit, and not only on disk.
func (c *Checkout) keepsCarriageReturns(n NewCommit, change objects.Change) (bool, error) {
	if change.From.Type != objects.File {
		return false, nil
	}
	old := change.From.Blob()
	if found, err := hasCarriageReturn(n.Store, old); err != nil || !found {
		return false, err
	}
	onDisk := plumbing.NewHasher(plumbing.BlobObject, old.Size)
	if err := objects.CopyBlob(onDisk, n.Store, old); err != nil {
		return false, err
	}
	stored, err := c.repo.run("", "rev-parse", "--verify", "--quiet", n.Parent.String()+":"+c.prefix+change.Path)
	if gitcli.ExitedWith(err, 1) {
		return false, nil
	}
	return ParseHash(strings.TrimSpace(string(stored))) == onDisk.Sum(), err
}

// editTree makes a commit's tree with some edits, in an index of its own.
func (c *Checkout) editTree(commit Hash, edits io.Reader) (string, error) {
	scratch, err := os.MkdirTemp("", "snap-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is a temporary folder.
	git := c.gitFor(conversion{}).With("core.splitIndex", "false").With("core.sparseCheckout", "false").With("core.fsmonitor", "false")
	git.Env = append(git.Env, "GIT_INDEX_FILE="+filepath.Join(scratch, "index"))
	if _, err := git.Run(c.repo.ctx, nil, "read-tree", commit.String()); err != nil {
		return "", err
	}
	if _, err := git.Run(c.repo.ctx, edits, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	out, err := git.Run(c.repo.ctx, nil, "write-tree")
	return strings.TrimSpace(string(out)), err
}
