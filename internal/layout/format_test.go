package layout_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestOnlyAKnownFormatOpens(t *testing.T) {
	s := layout.Store{Path: filepath.Join(t.TempDir(), "store")}
	assert.Refused(t, s.CheckFormat(), fault.ErrNotFound)
	assert.NoError(t, s.Create(0o700, func(warning string) { t.Error(warning) }))
	assert.NoError(t, s.CheckFormat())
	assert.Equal(t, "the mode", assert.Must(os.Stat(s.Path))(t).Mode().Perm(), 0o700)

	for _, text := range []string{"", "snap store 0\n", "snap store 999\n"} {
		testenv.WriteFile(t, s.Format(), text)
		assert.NoError(t, s.Create(0o700, nil))
		assert.Refused(t, s.CheckFormat(), fault.ErrFormat)
		assert.Equal(t, "it counts as missing", s.IsMissing(), false)
	}
}

func TestACreationThatWasKilledCanBeRepeated(t *testing.T) {
	s := layout.Store{Path: t.TempDir()}
	testenv.WriteFile(t, s.Format()+disk.TempSuffix, "snap st")
	assert.NoError(t, s.Create(0o700, nil))
	assert.NoError(t, s.CheckFormat())
}

// gc deletes what is temporary, so a staged file must never pass for that, whatever its name.
func TestAFileIsClassedByWhereItIs(t *testing.T) {
	s := layout.Store{Path: t.TempDir()}
	w := s.Workspace("w")
	want := map[string]layout.Class{
		s.Config():                        layout.State,
		s.Config() + disk.TempSuffix:      layout.Temporary,
		s.Spans():                         layout.Log,
		s.GitIDs():                        layout.Cache,
		w.State():                         layout.State,
		w.StatCache():                     layout.Cache,
		filepath.Join(w.Stage(), "a.tmp"): layout.Staged,
		filepath.Join(s.Packs(), "a"):     layout.Pack,
		filepath.Join(s.Temp(), "a"):      layout.Temporary,
		filepath.Join(s.Refs(), "a"):      layout.Log,
		filepath.Join(s.Damaged(), "a"):   layout.SetAside,
	}
	for path := range want {
		testenv.WriteFile(t, path, "")
	}
	assert.Equal(t, "files", len(s.Files()), len(want))
	for _, f := range s.Files() {
		assert.Equal(t, f.Path, f.Class, want[f.Path])
	}
}
