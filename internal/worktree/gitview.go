package worktree

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/gitview"
	"github.com/snap/snap/internal/ignore"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

func (d *Dir) viewer() gitview.Viewer {
	return gitview.Viewer{Root: d.root, SettingsFile: d.folder.GitSettings(), IndexFile: d.folder.GitIndex(), SummaryFile: d.folder.GitSummary()}
}

// GitAuthor returns the name and address that git is set to use here. Either may be empty.
func (d *Dir) GitAuthor(ctx context.Context) (name, email string) {
	viewer := d.viewer()
	if d.IsMount() { // It may not be served, or be served by this very call.
		viewer.Root = filepath.Dir(d.root)
		viewer.SettingsFile = ""
	}
	name, email, err := viewer.Author(ctx)
	if ctx.Err() == nil {
		d.ReportGitTrouble("author", err)
	}
	return name, email
}

// withRules gives o the rules that are in no file of the directory, and returns the view that git's came from.
func (d *Dir) withRules(ctx context.Context, o workdir.Options) (workdir.Options, gitview.View, error) {
	o.Rules = d.Settings.Ignore
	if d.IsMount() { // Its last capture is made when no path leads to it, and must agree with the others.
		return o, gitview.View{}, nil
	}
	view, err := d.viewer().Look(ctx)
	if err != nil {
		return o, view, err
	}
	d.ReportGitTrouble("view", view.Trouble)
	return WithGitRules(o, view), view, nil
}

// WithGitRules gives o what git ignores from outside the directory, and its submodules.
func WithGitRules(o workdir.Options, view gitview.View) workdir.Options {
	o.Outer = view.Outer
	o.Submodules = view.Index.Submodules()
	return o
}

// Ignores returns a function that says whether a capture would now leave out a new file or folder at a path, by
// rule or by a person's choice. The path need not exist. A file that git tracks is left out only by a .snapignore.
func (d *Dir) Ignores(ctx context.Context) (func(path string, isDir bool) bool, error) {
	o, view, err := d.withRules(ctx, workdir.Options{})
	if err != nil {
		return nil, err
	}
	untracked, err := ReadPaths(d.folder.Untracked())
	if err != nil {
		return nil, err
	}
	leftOut := trees.SetOf(slices.Concat(untracked, o.Submodules)...)
	rules := rulesOnDisk(d.root, o)
	return func(path string, isDir bool) bool {
		ignored, err := rules.Ignored(path, isDir)
		if ignored && len(view.Index.Within(path)) > 0 {
			ignored, err = rules.IgnoredBySnap(path, isDir)
		}
		return err != nil || ignored || leftOut.Holds(path)
	}, nil
}

// TrackedAmong returns those of some files that a span would now put in its commit. They need not exist.
func (d *Dir) TrackedAmong(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ignores, err := d.Ignores(ctx)
	if err != nil {
		return nil, err
	}
	private, err := d.readPrivate()
	names := trees.SetOf(private.names...)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return names.Holds(path) || ignores(path, false) || slices.ContainsFunc(strings.Split(path, "/"), objects.Reserved)
	}), err
}

// rulesOnDisk applies the rules of o, and the ignore files under root as they are now.
func rulesOnDisk(root string, o workdir.Options) *ignore.Tree {
	above, _ := o.Outer.Rules(o.Rules) // A capture reports those that cannot be parsed.
	files := workdir.Dir{Root: root}
	return ignore.OfFiles(above, func(path string) ([]byte, error) {
		if info, err := os.Lstat(filepath.Join(root, path)); err != nil || !info.Mode().IsRegular() {
			return nil, nil //nolint:nilerr // There is no such ignore file.
		}
		f, err := files.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return io.ReadAll(io.LimitReader(f, ignore.MaxSize+1))
	})
}

// TrackedByGit lists the files under root that git tracks, at or beneath the paths that a capture with o left out.
// It omits those that a .snapignore excludes.
func TrackedByGit(root string, o workdir.Options, view gitview.View, leftOut []string) []string {
	leftOut = view.Index.Among(leftOut)
	if len(leftOut) == 0 {
		return nil
	}
	rules := rulesOnDisk(root, o)
	var tracked []string
	for _, path := range leftOut {
		for _, file := range view.Index.Within(path) {
			if ignored, err := rules.IgnoredBySnap(file, false); err == nil && !ignored && isLeafWithin(root, path, file) {
				tracked = append(tracked, file)
			}
		}
	}
	return tracked
}

// isLeafWithin reports whether there is a file or symlink at path, and only real folders from top down to it.
func isLeafWithin(root, top, path string) bool {
	for at := path; ; at = objects.Parent(at) {
		info, err := os.Lstat(filepath.Join(root, at))
		if err != nil || info.IsDir() == (at == path) {
			return false
		}
		if at == top {
			return true
		}
	}
}

// Staging returns what `git add` would make of the directory's files. The caller must have
// called [RequireGitTrust], and must close it. A mount, and a directory in no checkout, convert nothing.
func (d *Dir) Staging(ctx context.Context) (gitbridge.Staging, error) {
	s := gitbridge.Staging{Allowed: trees.SetOf(d.Settings.ShareAllow...)}
	_, view, err := d.withRules(ctx, workdir.Options{})
	if err != nil || view.IsPlain() {
		return s, err
	}
	rules := rulesOnDisk(d.root, workdir.Options{Outer: view.Outer})
	s.Checkout, err = gitbridge.OpenCheckout(ctx, view.Top(), view.Outer.Root, func(path string) bool {
		ignored, err := rules.IgnoredByGit(path)
		return (ignored || err != nil) && len(view.Index.Within(path)) == 0
	})
	return s, err
}

// GitFilters returns the filter that git gives each of some paths, where it gives one. It runs no filter.
func (d *Dir) GitFilters(ctx context.Context, paths []string) (map[string]string, error) {
	_, view, err := d.withRules(ctx, workdir.Options{})
	if err != nil || view.IsPlain() || view.Stale { // A damaged repository must not hold up a push. Each commit's own attributes still count.
		return nil, err
	}
	return view.Filters(ctx, paths)
}
