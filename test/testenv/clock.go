package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// NextTick returns once the clock of the filesystem that holds the test's temporary
// folders has moved on, so that all written so far is older than all written later.
func NextTick(t testing.TB) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tick")
	now := func() time.Time {
		if err := os.WriteFile(path, []byte{0}, 0o600); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.ModTime()
	}
	for first := now(); !now().After(first); {
		runtime.Gosched()
	}
}
