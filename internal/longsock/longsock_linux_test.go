package longsock

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snap/snap/test/assert"
)

func TestASocketIsReachedByALongPath(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	assert.NoError(t, os.Mkdir(folder, 0o700))
	listener, err := Listen(folder + "/socket")
	assert.NoError(t, err)
	defer listener.Close()
	conn, err := Dial(folder + "/socket")
	assert.NoError(t, err)
	assert.NoError(t, conn.Close())
}
