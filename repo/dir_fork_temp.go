package repo

import (
	"context"
	"errors"

	"github.com/snap/snap/internal/fork"
)

// TempFork is a fork on no label, which is thrown away with its private files.
type TempFork struct {
	Dir *Dir
	Forked
	// OriginBase is the commit that the original was on.
	OriginBase Revision

	making *forking
	temp   *fork.Temp
}

// TempForkOptions tunes [Dir.TempFork].
type TempForkOptions struct {
	TempDir string // Where it is made; /tmp if empty.
	// Publish first commits the original's edits, if that can be done, so that work in the fork builds on its label.
	Publish bool
}

// TempFork makes a fork in a new temporary folder, and opens it. The caller must call [TempFork.Remove].
func (d *Dir) TempFork(ctx context.Context, o TempForkOptions) (*TempFork, error) {
	temp, err := fork.NewTemp(o.TempDir, d.Root())
	if err != nil {
		return nil, err
	}
	d.forgetDeadForks(ctx)
	t := &TempFork{making: d.newForking(temp.Root, ForkOptions{}), temp: temp}
	t.making.temporary = true
	t.making.publish = o.Publish
	t.Forked, err = t.making.make(ctx)
	if err == nil {
		_, t.OriginBase, err = d.store.Head(ctx)
	}
	if err == nil {
		t.Dir, err = OpenDir(ctx, temp.Root, d.store.options)
	}
	if err != nil {
		return nil, errors.Join(err, t.Remove(ctx))
	}
	return t, nil
}

// Remove deletes the fork, even if ctx has ended. What was committed in it stays in the store.
func (t *TempFork) Remove(ctx context.Context) error {
	if t.Dir != nil {
		_ = t.Dir.Close() // What it recorded is already durable.
	}
	return errors.Join(t.making.undo(context.WithoutCancel(ctx)), t.temp.Remove())
}

// forgetDeadForks drops the records of temporary forks whose processes were killed.
func (d *Dir) forgetDeadForks(ctx context.Context) {
	forks, _ := d.tree.Forks() // The next fork tries again.
	for _, f := range forks {
		if f.Fork.Temporary && f.IsGone() {
			_ = d.tree.Home.RemoveWorkspace(ctx, f.Workspace, string(f.Path))
		}
	}
}
