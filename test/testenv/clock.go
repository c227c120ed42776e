package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/snap/snap/test/assert"
)

// NextTick returns once the clock of the filesystem that holds the test's temporary
// folders has moved on, so that all written so far is older than all written later.
func NextTick(t testing.TB) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tick")
	now := func() time.Time {
		assert.NoError(t, os.WriteFile(path, []byte{0}, 0o600))
		info := assert.Must(os.Stat(path))(t)
		return info.ModTime()
	}
	for first := now(); !now().After(first); {
		runtime.Gosched()
	}
}
