package plaindir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/plaindir"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

func TestAnUpdateWritesOnlyWhatDiffers(t *testing.T) {
	s := ledgertest.New(t)
	first := s.Write(files{"same": "1", "changes": "1", "file": "1", "folder/x": "1"})
	second := s.Write(files{"same": "1", "changes": "2", "file/x": "2", "folder": "2"})
	root := filepath.Join(testenv.RealTempDir(t), "out")
	d := plaindir.Dir{Files: &workdir.Dir{Root: root}, Objects: s.Objects(t.Context()), Home: home.Folder{Path: t.TempDir()}}
	assert.Must(d.Fill(t.Context(), s.Snapshot(first)))(t)
	before := assert.Must(os.Stat(root + "/same"))(t)

	testenv.WriteFile(t, root+"/folder/built", "by someone else")
	assert.Refused(t, assert.ErrOf(d.Update(t.Context(), s.Snapshot(second))), fault.ErrDirty)
	assert.NoError(t, os.Rename(root+"/folder/built", root+"/built"))
	for _, to := range []objects.Revision{second, first, second} {
		assert.Equal(t, "skipped", len(assert.Must(d.Update(t.Context(), s.Snapshot(to)))(t).Skipped), 0)
		for name, want := range s.Files(to) {
			assert.Equal(t, name, testenv.ReadFile(t, filepath.Join(root, name)), want)
		}
	}
	assert.Equal(t, "the other's file", testenv.ReadFile(t, root+"/built"), "by someone else")
	assert.Equal(t, "the unchanged file was left", os.SameFile(before, assert.Must(os.Stat(root+"/same"))(t)), true)
}
