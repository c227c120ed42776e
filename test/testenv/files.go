package testenv

import (
	"crypto/sha256"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/snap/snap/test/assert"
)

// Noise returns bytes that do not compress, and depend on seed alone.
func Noise(seed string, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data) // It cannot fail.
	return data
}

// WriteFile writes a file, and makes the folders above it.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	return string(assert.Must(os.ReadFile(path))(t))
}

// RealTempDir is t.TempDir with its symlinks resolved, as snap and the kernel report it.
func RealTempDir(t testing.TB) string {
	t.Helper()
	return assert.Must(filepath.EvalSymlinks(t.TempDir()))(t)
}
