package gitundo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitcli"
)

// Reasons why something stays.
const (
	whyChangedSince = "it has changed since"
	whyCreated      = "the run made it"
	whyLocked       = "git has locked the index, with index.lock"
)

// undoer is one call of Undo.
type undoer struct {
	folder  Folder
	dryRun  bool
	scratch string // A private temporary folder.
	outcome Outcome
}

// Undo undoes what happened to the folder between Before and After. What it cannot or should not
// undo is in the outcome, and is no error. A dry run changes nothing.
func Undo(ctx context.Context, f Folder, dryRun bool) (Outcome, error) {
	if !slices.ContainsFunc(f.Files, File.changed) {
		return Outcome{}, nil
	}
	scratch, err := os.MkdirTemp("", "snap-git-")
	if err != nil {
		return Outcome{}, fault.New(err, "cannot make a temporary folder: %v", err).Advise("set TMPDIR to a folder with room")
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	u := &undoer{folder: f, dryRun: dryRun, scratch: scratch}
	for _, repo := range split(f.Files) {
		if err := u.undoRepository(ctx, repo); err != nil {
			return u.outcome, err
		}
	}
	return u.outcome, ctx.Err()
}

func (u *undoer) undoRepository(ctx context.Context, repo repository) error {
	main := repo[0]
	for _, c := range repo {
		if c.created() && c.files["HEAD"].After != "" && c.files["HEAD"].Now != "" {
			u.leave(c, "the git folder", whyCreated, "")
		}
	}
	if main.created() {
		return nil
	}
	repo = slices.DeleteFunc(slices.Clone(repo), (*checkout).created)
	for _, c := range repo {
		if err := u.removeLinks(c); err != nil {
			return err
		}
	}
	if err := u.restoreObjects(main); err != nil {
		return err
	}
	copies := &copies{undoer: u, repo: repo}
	for _, c := range repo {
		if err := u.undoCheckout(ctx, c, copies); err != nil {
			return err
		}
	}
	return nil
}

func (u *undoer) undoCheckout(ctx context.Context, c *checkout, copies *copies) error {
	if c.lostHead() && !c.refsChangedSince() {
		return u.restoreAll(c)
	}
	if !c.needsGit() {
		return u.restoreLooseFiles(c, "")
	}
	v, err := copies.read(ctx, c)
	if err != nil {
		return err
	}
	if c.needsAllFiles(v) {
		return u.restoreAll(c)
	}
	if err := u.restoreLooseFiles(c, c.whySettingsStay(v)); err != nil {
		return err
	}
	if why := u.obstacle(c, copies.repo[0], v); why != "" {
		if len(c.pending(Ref, Index)) > 0 {
			u.leave(c, "the branches, stashes, HEAD and index", why, "")
		}
		return nil
	}
	editor := &editor{undoer: u, checkout: c, views: v, git: gitcli.Repo{GitDir: u.path(c, "")}}
	return editor.undo(ctx)
}

// changedLooseFiles reports whether the run changed any file that restoreLooseFiles deals with.
func (c *checkout) changedLooseFiles() bool {
	return c.hasAny(func(name string, f File) bool {
		class := classifyOwn(name)
		return f.changed() && (class == Program || class == Other)
	})
}

// needsGit reports whether the run changed anything that only git can interpret.
func (c *checkout) needsGit() bool {
	return c.hasAny(func(name string, f File) bool {
		class := classifyOwn(name)
		return f.changed() && (class == Ref || class == Index || name == "config" || isReflog(name))
	})
}

// needsAllFiles reports whether the run left the checkout unusable or in another format, and
// nobody has worked in it since.
func (c *checkout) needsAllFiles(v views) bool {
	switch {
	case v.before.err != nil:
		return false
	case v.after.err != nil:
		return v.now.err != nil || !c.refsChangedSince()
	}
	return v.before.format != v.after.format && !c.refsChangedSince()
}

// whySettingsStay says how the old settings would break the repository as it is now, or returns "".
func (c *checkout) whySettingsStay(v views) string {
	if v.before.err != nil && v.now.err == nil {
		return "git cannot read the repository as it was"
	}
	tables := c.files[tableList]
	if (tables.Before == "") != (tables.Now == "") || (v.now.err == nil && v.before.format != v.now.format) {
		return "the repository is now in another format"
	}
	return ""
}

// obstacle says why git cannot be used on the real folder, or returns "".
func (u *undoer) obstacle(c, main *checkout, v views) string {
	switch {
	case errors.Is(v.before.err, gitcli.ErrNoGit):
		return v.before.err.Error()
	case v.before.err != nil:
		return "git cannot read them as they were: " + v.before.err.Error()
	case v.now.err != nil:
		return "git cannot read them: " + v.now.err.Error()
	case u.dryRun && c.changedLooseFiles():
		// What redirects git may be among the files that a real undo would have put back by now.
		return ""
	case u.redirected(c, main):
		return "a link in the git folder leads to another folder"
	}
	return ""
}

// redirected reports whether git would follow a symlink or a commondir file out of the repository.
func (u *undoer) redirected(c, main *checkout) bool {
	root, err := filepath.EvalSymlinks(u.folder.GitDir)
	if err != nil || gitcli.CommonDir(u.path(c, "")) != filepath.Join(root, main.prefix) {
		return true
	}
	for _, part := range []*checkout{main, c} {
		// An earlier run may have made the link, so it counts whether or not this one changed it.
		links := part.names(func(name string, _ File) bool {
			top, _, _ := strings.Cut(name, "/")
			return slices.Contains([]string{"logs", "packed-refs", "refs", "reftable"}, top) && isSymlink(u.path(part, name))
		})
		if len(links) > 0 {
			return true
		}
	}
	return false
}

// path returns where a file of a checkout really is.
func (u *undoer) path(c *checkout, name string) string {
	return filepath.Join(u.folder.GitDir, c.prefix, name)
}

func (u *undoer) done(c *checkout, what string) {
	u.outcome.Done = append(u.outcome.Done, c.describe(what))
}

func (u *undoer) leave(c *checkout, what, why, command string) {
	u.outcome.Left = append(u.outcome.Left, Left{What: c.describe(what), Why: why, Command: command})
}
