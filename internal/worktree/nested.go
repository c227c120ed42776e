package worktree

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/gitmoves"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// attachWorktree makes a git worktree a workspace, on the label of its branch. A new label starts where the workspace sibling is.
func (d *Dir) attachWorktree(ctx context.Context, sibling string) error {
	l := d.Ledger
	// Commands that start at once must agree on one workspace.
	lock, err := l.Folder.Disk.WaitExclusive(ctx, l.Folder.Workspace(sibling).WorktreesLock(), "another command in a new worktree")
	if err != nil {
		return err
	}
	defer lock.Release()
	if p := d.Home.FiledPointer(d.root); p != nil && p.Identity == workdir.Identity(d.root) {
		d.folder = l.Folder.Workspace(p.Workspace)
		return nil
	}

	label := d.worktreeLabel(ctx)
	head, err := l.LabelHead(ctx, label)
	if err != nil {
		return err
	}
	if head.IsZero() {
		beside, _, _ := dirstate.LogOf(l.Folder.Workspace(sibling), func(string) {}).Read() // Without it, the label starts afresh.
		head = beside.Base
		if err := startLabel(ctx, l, label, head); err != nil {
			return err
		}
	}
	state := dirstate.State{Position: dirstate.At(label, head)}
	if err := d.register(ctx, state); err != nil {
		return err
	}
	return d.writePointer(state.Position)
}

// worktreeLabel is the name of git's branch or, with a detached HEAD, one that no other worktree has.
func (d *Dir) worktreeLabel(ctx context.Context) string {
	if checkout, found := gitmoves.Find(d.root); found {
		at, _, _ := checkout.Since(ctx, nil) // Following it reports any trouble.
		if ledger.CheckLabel(string(at.Branch)) == nil {
			return string(at.Branch)
		}
		if name := "worktree-" + filepath.Base(checkout.GitDir); ledger.CheckLabel(name) == nil {
			return name
		}
	}
	return "worktree-" + d.ID()
}

func startLabel(ctx context.Context, l *ledger.Ledger, label string, at objects.Revision) error {
	if at.IsZero() {
		return nil
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	return createBranchLabel(ctx, l, b, label, at)
}

// nestedNow lists the git worktrees and working directories that lie inside this one, which records none of them.
func (d *Dir) nestedNow() []string {
	roots := d.Home.Beneath(d.root)
	if checkout, found := gitcli.Find(d.root); found {
		roots = append(roots, checkout.Siblings()...)
	}
	roots = slices.DeleteFunc(roots, func(root string) bool { return root == d.root || !home.IsInside(root, d.root) })
	slices.Sort(roots)
	return slices.Compact(roots)
}

// nested adds to [Dir.nestedNow] those from when the last span began. A run that deletes .git unmakes
// every worktree, and their files must not then pass for ones that it added.
func (d *Dir) nested() []string {
	earlier, _ := ReadPaths(d.folder.Nested()) // If it cannot be read, the present ones must do.
	return append(earlier, d.nestedNow()...)
}

// noteNested is called before a span begins.
func (d *Dir) noteNested() error {
	return WritePaths(d.folder.Disk, d.folder.Nested(), d.nestedNow())
}
