package exec

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitcli"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/sandbox"
	"github.com/snap/snap/repo"
)

// ForkOptions tunes [ForkPrivately].
type ForkOptions struct {
	Push    bool   // Advance the directory's label to the result of a command that succeeds.
	Folder  string // Where commands run, from the root of the directory.
	TempDir string // Where the fork is made; /tmp if empty.
}

// PrivateFork is a temporary fork in which to record a command. Its commits are on no label.
type PrivateFork struct {
	*repo.TempFork
	origin  *repo.Dir
	options ForkOptions
	label   string
}

// ForkPrivately copies a working directory as it is now, private files and all. Remove the result.
func ForkPrivately(ctx context.Context, d *repo.Dir, o ForkOptions) (*PrivateFork, error) {
	label, _, err := d.Store().Head(ctx)
	if err != nil {
		return nil, err
	}
	if o.Push && label == "" {
		return nil, ErrNoLabel
	}
	temp, err := d.TempFork(ctx, repo.TempForkOptions{TempDir: o.TempDir, Publish: o.Push})
	if err != nil {
		return nil, err
	}
	return &PrivateFork{TempFork: temp, origin: d, options: o, label: label}, nil
}

// Record is [PrivateMount.Record] in the fork.
func (f *PrivateFork) Record(ctx context.Context, c Command, o Options) (r repo.Recorded, pushed repo.Move, err error) {
	r, err = Record(ctx, f.Dir, c.movedTo(f.origin.Root(), f.Root, f.options.Folder), o)
	if err != nil || !f.options.Push {
		return r, repo.Move{}, err
	}
	pushed, err = land(ctx, f.origin.Store(), r, f.label, f.OriginBase)
	return r, pushed, err
}

// movedTo returns the command as it runs in a folder of the fork at root. Programs that lie in the original are the fork's own.
func (c Command) movedTo(origin, root, folder string) Command {
	move := func(path string) string {
		if !sandbox.Within(path, origin) {
			return path
		}
		return root + strings.TrimPrefix(path, origin)
	}
	c.Dir = filepath.Join(root, folder)
	if len(c.Args) > 0 {
		c.Args = append([]string{move(c.Args[0])}, c.Args[1:]...)
	}
	folders := filepath.SplitList(getenv(c.Env, "PATH"))
	for i := range folders {
		folders[i] = move(folders[i])
	}
	c.Env = append(slices.Clone(c.Env), "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
	return c
}

// readingLender lets a sandboxed command read the git objects that a fork of d, or d itself, is linked to.
func (c Command) readingLender(ctx context.Context, d *repo.Dir, ofFork bool) Command {
	if c.Sandbox == nil || !c.Sandbox.RestrictReads {
		return c
	}
	var lender string
	if checkout, found := gitcli.Find(d.Root()); found && ofFork {
		lender = checkout.CommonDir
	}
	if state, err := kernel.Of(d.Store()).Dir.Load(ctx); err == nil && state.Fork != nil {
		lender = string(state.Fork.Lender)
	}
	if lender != "" {
		widened := *c.Sandbox
		widened.AllowRead = slices.Concat(widened.AllowRead, existing([]string{filepath.Join(lender, "objects")}))
		c.Sandbox = &widened
	}
	return c
}
