//go:build linux

package mount_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/workload"
)

// oneCall makes a step a commit of its own.
func oneCall(store *repo.Store, s workload.Step) (repo.Published, error) {
	var o repo.PublishOptions
	switch s.Op {
	case workload.Write:
		return store.WriteFile(ctx, "main", s.Path, bytes.NewReader(s.Data), o)
	case workload.Remove:
		return store.Remove(ctx, "main", s.Path, o)
	case workload.Rename:
		return store.Rename(ctx, "main", s.From, s.Path, o)
	}
	return store.Edit(ctx, "main", o, func(w *repo.Workspace) error {
		switch s.Op {
		case workload.Mkdir:
			return w.Mkdir(s.Path)
		case workload.Link:
			return w.Link(s.From, s.Path)
		case workload.Symlink:
			return w.Symlink(s.Target, s.Path)
		default:
			return w.Chmod(s.Path, s.Mode)
		}
	})
}

func commits(t *testing.T, store *repo.Store) (n int) {
	for _, err := range store.Log(ctx, repo.LogOptions{}) {
		check(t, err)
		n++
	}
	return n
}

// byEveryRoute returns the CA id on which the SDK, a plain directory and a mount must agree.
func byEveryRoute(t *testing.T, steps []workload.Step) objects.ID {
	sdk := newFixture(t).store
	for _, s := range steps {
		must(oneCall(sdk, s))
	}
	id := must(sdk.Resolve(ctx, "main")).CA

	plain := plainDir(t)
	check(t, workload.InDir(plain.Root(), steps))
	equal(t, "the directory's id", must(plain.Commit(ctx, repo.CommitOptions{})).To.CA, id)

	f := mounted(t)
	check(t, workload.InDir(f.dir, steps))
	equal(t, "the mount's id", f.commit().CA, id)
	equal(t, "the mount's commits", commits(t, f.store), 1)
	equal(t, "the SDK's commits", commits(t, sdk), len(steps))
	return id
}

func plainDir(t *testing.T) *repo.Dir {
	d, _, err := repo.InitDir(ctx, t.TempDir(), "", options(t.TempDir()))
	check(t, err)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func TestOneWorkloadHasOneID(t *testing.T) {
	id := byEveryRoute(t, workload.Steps())
	first := func(steps []workload.Step, op workload.Op) *workload.Step {
		return &steps[slices.IndexFunc(steps, func(s workload.Step) bool { return s.Op == op })]
	}
	mode, target, leftover := workload.Steps(), workload.Steps(), workload.Steps()
	first(mode, workload.Chmod).Mode ^= 0o001
	first(target, workload.Symlink).Target += "2"
	leftover = leftover[:len(leftover)-1]
	for name, twin := range map[string][]workload.Step{"one mode bit": mode, "one link target": target, "one leftover file": leftover} {
		t.Run(name, func(t *testing.T) { equal(t, "the id changed", byEveryRoute(t, twin) != id, true) })
	}
}
