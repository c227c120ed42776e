package workload

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

// Otherwise a surface could skip a step and still reach the same ids.
func TestEveryStepChangesTheID(t *testing.T) {
	dir := t.TempDir()
	options := repo.Options{Home: t.TempDir()}
	id := func() repo.ID { return assert.Must(repo.HashDir(t.Context(), dir, repo.HashOptions{}, options))(t).CA }
	for _, step := range Steps() {
		before := id()
		assert.NoError(t, InDir(dir, []Step{step}))
		if id() == before {
			t.Errorf("%s of %s changes nothing", step.Op, step.Path)
		}
	}
}

func TestTheUmaskChangesNoMode(t *testing.T) {
	dir := t.TempDir()
	previous := syscall.Umask(0o077)
	defer syscall.Umask(previous)
	assert.NoError(t, InDir(dir, Steps()))
	for name, want := range map[string]os.FileMode{"src": 0o755, "notes": 0o644, "build.sh": 0o755, "private": 0o600} {
		info := assert.Must(os.Stat(filepath.Join(dir, name)))(t)
		assert.Equal(t, name, info.Mode().Perm(), want)
	}
}
