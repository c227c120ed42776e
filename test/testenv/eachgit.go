package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// EachGit runs test with the git on PATH, and again with the one that SNAP_TEST_OTHER_GIT names, if it is set.
// Neither reads the machine's settings. The subtests of test may be parallel.
func EachGit(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	Need(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Run("git", test)
	if other := os.Getenv("SNAP_TEST_OTHER_GIT"); other != "" {
		t.Run("other git", func(t *testing.T) {
			t.Setenv("PATH", filepath.Dir(other)+string(os.PathListSeparator)+os.Getenv("PATH"))
			test(t)
		})
	}
}
