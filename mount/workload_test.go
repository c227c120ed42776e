//go:build linux

package mount_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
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
		assert.NoError(t, err)
		n++
	}
	return n
}

// byEveryRoute returns the CA id on which the SDK, a plain directory and a mount must agree.
func byEveryRoute(t *testing.T, steps []workload.Step) objects.ID {
	sdk := newFixture(t).store
	for _, s := range steps {
		assert.Must(oneCall(sdk, s))(t)
	}
	id := assert.Must(sdk.Resolve(ctx, "main"))(t).CA

	plain := plainDir(t)
	assert.NoError(t, workload.InDir(plain.Root(), steps))
	assert.Equal(t, "the directory's id", assert.Must(plain.Commit(ctx, repo.CommitOptions{}))(t).To.CA, id)

	f := mounted(t)
	assert.NoError(t, workload.InDir(f.dir, steps))
	assert.Equal(t, "the mount's id", f.commit().CA, id)
	assert.Equal(t, "the mount's commits", commits(t, f.store), 1)
	assert.Equal(t, "the SDK's commits", commits(t, sdk), len(steps))
	return id
}

func plainDir(t *testing.T) *repo.Dir {
	d, _, err := repo.InitDir(ctx, t.TempDir(), "", options(t.TempDir()))
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestOneWorkloadHasOneID(t *testing.T) {
	id := byEveryRoute(t, workload.Steps())
	first := func(steps []workload.Step, op workload.Op) *workload.Step {
		return &steps[slices.IndexFunc(steps, func(s workload.Step) bool { return s.Op == op })]
	}
	mode := workload.Steps()
	target := workload.Steps()
	leftover := workload.Steps()
	first(mode, workload.Chmod).Mode ^= 0o001
	first(target, workload.Symlink).Target += "2"
	leftover = leftover[:len(leftover)-1]
	for name, twin := range map[string][]workload.Step{"one mode bit": mode, "one link target": target, "one leftover file": leftover} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, "the id changed", byEveryRoute(t, twin) != id, true) })
	}
}
