package storage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/report"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

func TestOnlyAMissingOrEmptyFolderBecomesAStore(t *testing.T) {
	c := Config{Report: report.Reporter{OnWarning: func(message string) { t.Error(message) }}}
	path := filepath.Join(t.TempDir(), "store")
	assert.Refused(t, assert.ErrOf(Open(path, c)), fault.ErrNotFound)
	for range 2 {
		s := assert.Must(Init(path, 0o700, c))(t)
		assert.Equal(t, "the location", s.Location(), path)
		assert.NoError(t, s.RequireOwnUpkeep("gc"))
		s.Close()
	}

	used := t.TempDir()
	testenv.WriteFile(t, filepath.Join(used, "notes"), "")
	assert.Refused(t, assert.ErrOf(Init(used, 0o700, c)), fault.ErrNotFound)
	assert.Equal(t, "files in a folder that was in use", len(assert.Must(os.ReadDir(used))(t)), 1)

	testenv.WriteFile(t, layout.Store{Path: path}.Config(), "not toml")
	assert.Refused(t, assert.ErrOf(Open(path, c)), fault.ErrInvalid)
}

func TestAURLThatCannotBeUsedLeavesNoFolder(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, location := range []string{"https://", "s3://", "s3://key:secret@"} {
		assert.Refused(t, assert.ErrOf(Open(location, Config{})), fault.ErrInvalid)
	}
	assert.Equal(t, "temporary folders", len(assert.Must(os.ReadDir(temp))(t)), 0)
}

func TestAGivenPolicyComesFirstAndIsCompiledOnlyWhenUsed(t *testing.T) {
	s := &Store{}
	assert.Equal(t, "policies with none set", len(s.Policies("")), 0)
	s.Settings.Policy = filepath.Join(t.TempDir(), "missing.rego")
	policies := s.Policies(s.Settings.Policy)
	assert.Equal(t, "the first", policies[0].Source.Action, nextstep.SeeGivenPolicy)
	assert.Equal(t, "the second", policies[1].Source.Action, nextstep.SeeStorePolicy)
	assert.Equal(t, "loading fails", assert.ErrOf(policies[1].Load()) != nil, true)
}
